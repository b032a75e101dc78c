//! Which of several programs a generic name stands for, with Debian's update-alternatives.

use fleetplay_wire::Json;
use serde_json::json;

use super::read;
use super::tool::{self, Tool};
use crate::builtin::files::turn::Turn;
use crate::module::{
    Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits, expand_path,
};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.general.alternatives", "alternatives"],
    summary: "Installs, selects and removes an alternative, on Debian and its relatives.",
    params: &[&[
        Param::new("name", ParamType::Str).required(),
        Param::new("path", ParamType::Path).required(),
        Param::new("link", ParamType::Path),
        Param::new("priority", ParamType::Int),
        Param::new("state", ParamType::Str).default("selected").choices(&["present", "selected", "auto", "absent"]),
        Param::new("subcommands", ParamType::List).aliases(&["slaves"]),
    ]],
    lacks: &["family"],
    check_mode: true,
    traits: Traits::NONE,
};

const DATABASE: &str = "/var/lib/dpkg/alternatives";

/// Its link, name and path.
type Follower = [String; 3];

#[derive(Clone, Default, PartialEq)]
struct Choice {
    priority: i64,
    /// Sorted.
    followers: Vec<Follower>,
}

/// A group as it is, with the one choice that the task is about.
#[derive(Default)]
struct Group<'a> {
    link: Option<&'a str>,
    is_manual: bool,
    selected: Option<&'a str>,
    choice: Option<Choice>,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    if !read::exists(DATABASE) {
        return Err(Failure::new("the native alternatives knows only Debian's program").for_python(true));
    }
    let (name, path) = (tool::operand(args.text("name"))?, args.text("path"));
    let followers = args.raw("subcommands").and_then(Json::as_array).map(|stated| followers(stated)).transpose()?;
    let _turn = Turn::at(context, DATABASE.as_ref())?;
    let program = || Tool::new(context, "update-alternatives");
    let listed = program()?.args(["--query", name]).ask()?.stdout;
    let group = Group::parse(&listed, path);

    let commands = plan(args, &group, followers)?;
    if commands.iter().any(|words| words[0] == "--install") && !read::exists(path) {
        return Err(Failure::not_found(format!("Specified path {path} does not exist")));
    }
    for words in commands.iter().filter(|_| !context.check_mode) {
        program()?.args(words).run()?;
    }
    let lines: String = commands.iter().map(|words| format!("update-alternatives {}\n", words.join(" "))).collect();
    let diff = (context.diff && !commands.is_empty()).then(|| json!({"prepared": lines}));
    Ok(Outcome::new(!commands.is_empty()).with("msg", lines.trim_end()).with_some("diff", diff))
}

fn followers(stated: &[Json]) -> Result<Vec<Follower>> {
    let one = |item: &Json| {
        let field = |name| item.as_object().filter(|fields| fields.len() == 3)?.get(name)?.as_str();
        Some([expand_path(field("link")?), field("name")?.into(), expand_path(field("path")?)])
    };
    let odd = || Failure::new("each of subcommands needs a name, a link and a path, as text").for_python(true);
    let mut all = stated.iter().map(one).collect::<Option<Vec<_>>>().ok_or_else(odd)?;
    all.sort();
    Ok(all)
}

/// The arguments of each call to make.
fn plan(args: &Args, group: &Group, followers: Option<Vec<Follower>>) -> Result<Vec<Vec<String>>> {
    let (name, path, state) = (args.text("name"), args.text("path"), args.text("state"));
    let words = |words: &[&str]| words.iter().map(ToString::to_string).collect::<Vec<_>>();
    if state == "absent" {
        return Ok(group.choice.iter().map(|_| words(&["--remove", name, path])).collect());
    }
    let mut commands = Vec::new();
    let old = group.choice.clone().unwrap_or(Choice { priority: 50, followers: Vec::new() });
    let priority = args.int("priority").unwrap_or(old.priority);
    // As in Ansible, an empty list is by itself no reason to install again.
    let has_others = followers.as_ref().is_some_and(|stated| !stated.is_empty() && *stated != old.followers);
    if group.choice.is_none() || priority != old.priority || has_others {
        let unknown =
            || Failure::new("Needed to install the alternative, but unable to do so as we are missing the link");
        let link = args.given("link").or(group.link).ok_or_else(unknown)?;
        let mut install = words(&["--install", link, name, path, &priority.to_string()]);
        for [link, name, path] in followers.unwrap_or(old.followers) {
            install.extend(["--slave".into(), link, name, path]);
        }
        commands.push(install);
    }
    match state {
        "selected" if group.selected != Some(path) => commands.push(words(&["--set", name, path])),
        "auto" if group.is_manual => commands.push(words(&["--auto", name])),
        _ => {}
    }
    Ok(commands)
}

impl<'a> Group<'a> {
    /// From `--query`, which has a paragraph for the group and one for each choice.
    fn parse(listed: &'a str, path: &str) -> Self {
        let field = |paragraph: &'a str, name: &str| paragraph.lines().find_map(|line| line.strip_prefix(name));
        let pairs = |paragraph: &'a str| paragraph.lines().filter_map(|line| line.strip_prefix(' ')?.split_once(' '));
        let head = listed.split("\n\n").next().unwrap_or_default();
        let choice = listed.split("\n\n").find(|paragraph| field(paragraph, "Alternative: ") == Some(path));
        let follower = |(name, path): (&str, &str)| {
            Some([pairs(head).find(|(known, _)| *known == name)?.1, name, path].map(String::from))
        };
        let choice = choice.map(|paragraph| {
            let mut followers: Vec<_> = pairs(paragraph).filter_map(follower).collect();
            followers.sort();
            Choice {
                priority: field(paragraph, "Priority: ").and_then(|text| text.parse().ok()).unwrap_or(0),
                followers,
            }
        });
        let is_manual = field(head, "Status: ") == Some("manual");
        Self { link: field(head, "Link: "), is_manual, selected: field(head, "Value: "), choice }
    }
}
