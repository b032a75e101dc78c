use fleetplay_pycompat::encoding::{narrow, widen};
use fleetplay_pycompat::regex::{self, Flags, Regex, Replacement};

use super::attributes;
use super::edit::{self, Edit, bytes_pattern};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Syntax, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.lineinfile"],
    summary: "Adds, replaces or removes a line of a text file.",
    params: &[
        edit::PARAMS,
        &[
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
            Param::new("regexp", ParamType::Str).aliases(&["regex"]).syntax(Syntax::Pattern),
            Param::new("search_string", ParamType::Str),
            Param::new("line", ParamType::Str).aliases(&["value"]),
            Param::new("insertafter", ParamType::Str).syntax(Syntax::Anchor),
            Param::new("insertbefore", ParamType::Str).syntax(Syntax::Anchor),
            Param::new("backrefs", ParamType::Bool).default("no"),
            Param::new("create", ParamType::Bool).default("no"),
            Param::new("firstmatch", ParamType::Bool).default("no"),
            edit::ENCODING,
        ],
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.can_be_batched().foresees(),
};

/// All its text is widened, like the file's.
struct Wish {
    line: String,
    /// From `regexp` or `search_string`.
    search: Option<Regex>,
    place: Place,
    backrefs: bool,
    first_match: bool,
}

enum Place {
    Start,
    End,
    After(Regex),
    Before(Regex),
}

enum Plan {
    Keep,
    Replace(usize, String),
    Insert(usize),
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let present = args.text("state") == "present";
    check_arguments(context, args, present)?;
    let (edit, wish) = (Edit::decoded(context, args)?, Wish::from_args(args)?);
    if edit.before.is_none() && !present {
        return Ok(Outcome::unchanged().with("msg", "file not present"));
    }
    if edit.before.is_none() && !args.flag("create") {
        return Err(edit.missing("Destination"));
    }
    let mut lines: Vec<String> = edit.content().split_inclusive(|byte| *byte == b'\n').map(widen).collect();
    let mut outcome = Outcome::unchanged();
    let message = if present {
        wish.plan(&lines)?.apply(&mut lines, &wish.line).to_owned()
    } else {
        let unwanted = lines.iter().map(|line| wish.identifies(line)).collect::<Result<Vec<_>>>()?;
        lines = lines.into_iter().zip(&unwanted).filter(|(_, unwanted)| !**unwanted).map(|(line, _)| line).collect();
        let found = unwanted.len() - lines.len();
        outcome.set("found", found);
        if found > 0 { format!("{found} line(s) removed") } else { String::new() }
    };
    let after = (!message.is_empty()).then(|| narrow(&lines.concat()));
    let saved = edit.save(context, after.as_deref())?;
    let outcome = outcome.with("changed", saved.changed).with("msg", saved.message(&message));
    Ok(outcome.with("diff", edit.both_diffs(&saved)).with("backup", saved.backup.unwrap_or_default()))
}

fn check_arguments(context: &Context, args: &Args, present: bool) -> Result<()> {
    args.at_most_one_of(&["insertbefore", "insertafter"])?;
    args.at_most_one_of(&["regexp", "search_string"])?;
    if args.flag("backrefs") {
        args.at_most_one_of(&["backrefs", "search_string"])?;
    }
    // Playbooks compare these warnings with Ansible's text.
    const EMPTY: &str = "is an empty string, which will match every line in the file. This may have unintended \
        consequences, such as replacing the last line in the file rather than appending.";
    if args.str("regexp") == Some("") {
        let advice = "If this is desired, use '^' to match every line in the file and avoid this warning.";
        context.warn(format!("The regular expression {EMPTY} {advice}"));
    } else if args.str("search_string") == Some("") {
        context.warn(format!("The search string {EMPTY}"));
    }
    Err(Failure::new(match (present, args.has("line"), args.has("regexp")) {
        (true, _, false) if args.flag("backrefs") => "regexp is required with backrefs=true",
        (true, false, _) => "line is required with state=present",
        (false, false, false) if !args.has("search_string") => {
            "one of line, search_string, or regexp is required with state=absent"
        }
        _ => return Ok(()),
    }))
}

impl Wish {
    fn from_args(args: &Args) -> Result<Self> {
        let pattern = |text: &str| bytes_pattern(text, Flags::default());
        let search = args.str("regexp").map(String::from).or(args.str("search_string").map(regex::escape));
        let stated = |name| args.str(name).filter(|text| !text.is_empty());
        let place = match (stated("insertafter"), stated("insertbefore")) {
            (Some("BOF"), _) | (_, Some("BOF")) => Place::Start,
            (Some("EOF"), _) | (None, None) => Place::End,
            (Some(after), _) => Place::After(pattern(after)?),
            (_, Some(before)) => Place::Before(pattern(before)?),
        };
        let (line, search) = (widen(args.text("line")), search.as_deref().map(pattern).transpose()?);
        Ok(Self { line, search, place, backrefs: args.flag("backrefs"), first_match: args.flag("firstmatch") })
    }

    fn is(&self, line: &str) -> bool {
        line.trim_end_matches(['\r', '\n']) == self.line
    }

    fn identifies(&self, line: &str) -> Result<bool> {
        let found = self.search.as_ref().map(|search| regex::occurs(search, line));
        found.unwrap_or_else(|| Ok(self.is(line))).map_err(Failure::new)
    }

    /// The last line that matches, or the first if the task says so.
    fn locate(&self, pattern: &Regex, lines: &[String]) -> Result<Option<usize>> {
        for step in 0..lines.len() {
            let index = if self.first_match { step } else { lines.len() - 1 - step };
            if regex::occurs(pattern, &lines[index]).map_err(Failure::new)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn plan(&self, lines: &[String]) -> Result<Plan> {
        let replace = |index: usize, line: &str| match terminated(line) {
            line if line == lines[index] => Plan::Keep,
            line => Plan::Replace(index, line),
        };
        if let Some(search) = &self.search
            && let Some(index) = self.locate(search, lines)?
        {
            let captures = regex::search(search, &lines[index]).map_err(Failure::new)?;
            let (Some(captures), true) = (captures, self.backrefs) else { return Ok(replace(index, &self.line)) };
            return Ok(replace(
                index,
                &Replacement::parse(&self.line, search).map_err(Failure::new)?.expand(&captures),
            ));
        }
        let anchor = match &self.place {
            Place::After(anchor) | Place::Before(anchor) => self.locate(anchor, lines)?,
            Place::Start | Place::End => None,
        };
        // With `firstmatch`, a copy of the line further down than the anchor does not count.
        let searched = anchor.filter(|anchor| self.first_match && !self.is(&lines[*anchor]));
        if let Some(index) = lines[..searched.unwrap_or(lines.len())].iter().rposition(|line| self.is(line)) {
            return Ok(replace(index, &self.line));
        }
        Ok(match (&self.place, anchor) {
            _ if self.backrefs => Plan::Keep,
            (Place::After(_), Some(anchor)) if lines.get(anchor + 1).is_some_and(|next| self.is(next)) => Plan::Keep,
            (Place::After(_), Some(anchor)) => Plan::Insert(anchor + 1),
            (_, Some(anchor)) => Plan::Insert(anchor),
            (Place::Start, None) => Plan::Insert(0),
            (_, None) => Plan::Insert(lines.len()),
        })
    }
}

impl Plan {
    /// Says what it did.
    fn apply(self, lines: &mut Vec<String>, line: &str) -> &'static str {
        match self {
            Self::Keep => "",
            Self::Replace(index, line) => {
                lines[index] = line;
                "line replaced"
            }
            Self::Insert(index) => {
                if let Some(previous) = lines[..index].last_mut().filter(|previous| !previous.ends_with(['\n', '\r'])) {
                    previous.push('\n');
                }
                lines.insert(index, format!("{line}\n"));
                "line added"
            }
        }
    }
}

fn terminated(line: &str) -> String {
    format!("{}\n", line.strip_suffix('\n').unwrap_or(line))
}
