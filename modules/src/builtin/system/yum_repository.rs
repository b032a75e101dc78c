//! A section of a `.repo` file.

use std::collections::BTreeMap;

use fleetplay_pycompat::to_text;
use fleetplay_wire::Json;
use indexmap::IndexMap;
use serde_json::json;

use super::edit::Edit;
use crate::builtin::files::atomic;
use crate::builtin::files::attributes::{self, text};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

/// Each is written under its own name.
const OPTIONS: &[Param] = &[
    Param::new("bandwidth", ParamType::Str),
    Param::new("baseurl", ParamType::Strings),
    Param::new("cost", ParamType::Str),
    Param::new("countme", ParamType::Bool),
    Param::new("deltarpm_percentage", ParamType::Str),
    Param::new("enabled", ParamType::Bool),
    Param::new("enablegroups", ParamType::Bool),
    Param::new("exclude", ParamType::Strings).aliases(&["excludepkgs"]),
    Param::new("failovermethod", ParamType::Str).choices(&["roundrobin", "priority"]),
    Param::new("gpgcheck", ParamType::Bool),
    Param::new("gpgkey", ParamType::Strings),
    Param::new("include", ParamType::Str),
    Param::new("includepkgs", ParamType::Strings),
    Param::new("ip_resolve", ParamType::Str).choices(&["4", "6", "IPv4", "IPv6", "whatever"]),
    Param::new("metadata_expire", ParamType::Str),
    Param::new("metalink", ParamType::Str),
    Param::new("mirrorlist", ParamType::Str),
    Param::new("module_hotfixes", ParamType::Bool),
    Param::new("password", ParamType::Str).secret(),
    Param::new("priority", ParamType::Str),
    Param::new("proxy", ParamType::Str),
    Param::new("proxy_password", ParamType::Str).secret(),
    Param::new("proxy_username", ParamType::Str),
    Param::new("repo_gpgcheck", ParamType::Bool),
    Param::new("retries", ParamType::Str),
    Param::new("s3_enabled", ParamType::Bool),
    Param::new("skip_if_unavailable", ParamType::Bool),
    Param::new("sslcacert", ParamType::Str).aliases(&["ca_cert"]),
    Param::new("sslclientcert", ParamType::Str).aliases(&["client_cert"]),
    Param::new("sslclientkey", ParamType::Str).aliases(&["client_key"]),
    Param::new("sslverify", ParamType::Bool).aliases(&["validate_certs"]),
    Param::new("throttle", ParamType::Str),
    Param::new("timeout", ParamType::Str),
    Param::new("username", ParamType::Str),
];

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.yum_repository"],
    summary: "Adds and removes a repository of dnf or yum.",
    params: &[
        &[
            Param::new("name", ParamType::Str).required(),
            Param::new("description", ParamType::Str),
            Param::new("file", ParamType::Str),
            Param::new("reposdir", ParamType::Path).default("/etc/yum.repos.d"),
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
        ],
        OPTIONS,
        attributes::PARAMS,
    ],
    // Ansible has deprecated these, and its module says until when they work.
    lacks: &[
        "async",
        "deltarpm_metadata_percentage",
        "gpgcakey",
        "http_caching",
        "keepalive",
        "keepcache",
        "metadata_expire_filter",
        "mirrorlist_expire",
        "protect",
        "ssl_check_cert_permissions",
        "ui_repoid_vars",
    ],
    check_mode: true,
    traits: Traits::NONE,
};

type Section = IndexMap<String, String>;
type Sections = IndexMap<String, Section>;

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (name, folder, state) = (args.text("name"), args.path("reposdir"), args.text("state"));
    let wanted = (state == "present").then(|| section(args)).transpose()?;
    if !folder.is_dir() {
        return Err(Failure::not_found(format!("Repo directory '{}' does not exist.", folder.display())));
    }
    let mut file = Edit::open(context, folder.join(format!("{}.repo", args.str("file").unwrap_or(name))))?;
    let path = text(&file.path);
    let unusual = || Failure::new(format!("the native yum_repository cannot edit [{name}] in {path}")).for_python(true);
    let content = str::from_utf8(file.before()).ok().filter(|_| name != "DEFAULT" && !name.contains('\n'));
    let before = content.and_then(parse).ok_or_else(unusual)?;
    let mut after = before.clone();
    after.shift_remove(name);
    after.extend(wanted.map(|section| (name.to_owned(), section)));

    let options = atomic::Options::from_args(args)?;
    let mut changed = before != after;
    if changed && !context.check_mode {
        file.lines = render(&after, false).lines().map(String::from).collect();
        if after.is_empty() { file.remove()? } else { drop(file.save(context, &options)?) }
    }
    if file.path.is_file() {
        changed |= options.attributes.apply(context, &file.path)?;
    }
    let (before, after) = (render(&before, true), render(&after, true));
    let diff =
        context.diff.then(|| json!({"before_header": path, "before": before, "after_header": path, "after": after}));
    Ok(Outcome::new(changed).with("repo", name).with("state", state).with_some("diff", diff))
}

fn section(args: &Args) -> Result<Section> {
    args.at_least_one_of(&["baseurl", "metalink", "mirrorlist"])?;
    args.at_least_one_of(&["description"])?;
    let mut options = BTreeMap::from([("name", args.text("description").to_owned())]);
    for (name, value) in OPTIONS.iter().filter_map(|option| Some((option.name, args.raw(option.name)?))) {
        let value = match value {
            Json::Bool(flag) => u8::from(*flag).to_string(),
            Json::Array(_) => args.strings(name).join(if matches!(name, "baseurl" | "gpgkey") { "\n" } else { " " }),
            _ => to_text(value),
        };
        options.insert(name, value);
    }
    Ok(options.into_iter().map(|(name, value)| (name.into(), value)).collect())
}

/// `None` for a file that is faulty, has defaults, repeats a name, or indents an option.
fn parse(content: &str) -> Option<Sections> {
    let (mut sections, mut gap) = (Sections::new(), 0);
    for line in content.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let trimmed = line.trim();
        gap += 1;
        if trimmed.is_empty() {
            continue;
        } else if line.starts_with(char::is_whitespace) {
            *sections.last_mut()?.1.last_mut()?.1 += &("\n".repeat(gap) + trimmed);
        } else if let Some(name) = trimmed.strip_prefix('[') {
            let name = name.strip_suffix(']').filter(|name| !["", "DEFAULT"].contains(name))?;
            sections.insert(name.into(), Section::new()).is_none().then_some(())?;
        } else {
            let (name, value) = trimmed.split_once(['=', ':']).filter(|(name, _)| !name.is_empty())?;
            sections.last_mut()?.1.insert(name.trim().to_lowercase(), value.trim().into()).is_none().then_some(())?;
        }
        gap = 0;
    }
    Some(sections)
}

/// For a diff it is sorted, so that only what counts as a change shows, and has no passwords.
fn render(sections: &Sections, is_for_diff: bool) -> String {
    let (mut sections, mut text) = (sections.clone(), String::new());
    if is_for_diff {
        sections.sort_keys();
        sections.values_mut().for_each(Section::sort_keys);
    }
    for (name, options) in sections {
        text += &format!("[{name}]\n");
        for (name, value) in options {
            let value = if is_for_diff && name.ends_with("password") { "********" } else { &value };
            text += &format!("{name} = {}\n", value.replace('\n', "\n\t"));
        }
        text.push('\n');
    }
    text
}
