use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fleetplay_pycompat::encoding::{narrow, widen};

use super::atomic::{self, Options, folder_of};
use super::attributes::{Account, Attributes, Mode, describe, text};
use super::diff::{self, Changes};
use super::edit::Edit;
use super::paths::make_folders;
use crate::accounts::User;
use crate::builtin::network::http;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.posix.authorized_key", "authorized_key"],
    summary: "Adds or removes the SSH keys that may log in as a user.",
    params: &[&[
        Param::new("user", ParamType::Str).required(),
        Param::new("key", ParamType::Str).required(),
        Param::new("path", ParamType::Path),
        Param::new("manage_dir", ParamType::Bool).default("yes"),
        Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
        Param::new("key_options", ParamType::Str),
        Param::new("exclusive", ParamType::Bool).default("no"),
        Param::new("comment", ParamType::Str),
        Param::new("validate_certs", ParamType::Bool).default("yes"),
        Param::new("follow", ParamType::Bool).default("no"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.foresees(),
};

#[derive(Clone, Copy)]
struct Key<'a> {
    options: &'a str,
    kind: &'a str,
    blob: &'a str,
    comment: &'a str,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (name, user) = (args.text("user"), User::named(args.text("user")));
    let path = match (args.str("path"), &user) {
        (_, None) if !context.check_mode || crate::forecast::is_exact() => {
            return Err(Failure::not_found(format!("Failed to lookup user {name}: no such user")));
        }
        (Some(path), _) => PathBuf::from(path),
        (None, Some(user)) => Path::new(&user.home).join(".ssh/authorized_keys"),
        (None, None) => {
            return Err(Failure::not_found(
                "Either user must exist or you must provide full path to key file in check mode",
            ));
        }
    };
    let (given, edit) = (given_keys(context, args)?, Edit::open(context, &path, Options::default())?);
    let before = widen(edit.content());
    let (options, comment) = (args.str("key_options").map(widen), args.str("comment").map(widen));
    let mut keys = Vec::new();
    for line in given.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let key = Key::parse(line).ok_or_else(|| Failure::new(format!("invalid key specified: {line}")))?;
        keys.push(Key {
            options: options.as_deref().unwrap_or(key.options),
            comment: comment.as_deref().unwrap_or(key.comment),
            ..key
        });
    }
    let after = rewrite(&before, &keys, args.text("state") == "present", args.flag("exclusive"));
    let mut outcome = Outcome::new(after != before).with_arguments(&SPEC, args).with("keyfile", text(&path));
    if after != before {
        if context.diff {
            outcome.set("diff", diff::of_content(&text(&path), &narrow(&before), &text(&path), &narrow(&after)));
        }
        if let Some(user) = user
            && (!context.check_mode || crate::forecast::is_on())
        {
            store(context, &user, &path, &narrow(&after), args)?;
        }
    }
    Ok(describe(outcome, args.path("path")))
}

fn given_keys(context: &Context, args: &Args) -> Result<String> {
    let key = args.text("key");
    if !["http://", "https://", "file://"].iter().any(|scheme| key.starts_with(scheme)) {
        return Ok(widen(key));
    }
    let mut keys = Vec::new();
    http::download(context, http::request(key, args), &mut keys)
        .map_err(|failure| failure.after("Error getting key"))?;
    Ok(widen(keys))
}

fn rewrite(before: &str, keys: &[Key], present: bool, exclusive: bool) -> String {
    let mut lines: Vec<String> = before.split_inclusive('\n').map(String::from).collect();
    let holds = |line: &str, key: &Key| Key::parse(line).is_some_and(|old| old.blob == key.blob);
    if present && exclusive {
        lines.retain(|line| keys.iter().any(|key| holds(line, key)));
    }
    for key in keys {
        if present && lines.iter().filter_map(|line| Key::parse(line)).any(|old| old.equals(key)) {
            continue;
        }
        lines.retain(|line| !holds(line, key));
        if present {
            if let Some(last) = lines.last_mut()
                && !last.ends_with('\n')
            {
                last.push('\n');
            }
            let Key { options, kind, blob, comment } = key;
            lines.push(format!("{options} {kind} {blob} {comment}\n").trim_start().into());
        }
    }
    lines.concat()
}

fn store(context: &Context, user: &User, path: &Path, content: &[u8], args: &Args) -> Result<()> {
    let mut owned = Attributes::default();
    if nix::unistd::geteuid().is_root() {
        (owned.owner, owned.group) = (Some(Account::with_id(user.uid)), Some(Account::with_id(user.gid)));
    }
    let folder = folder_of(path);
    if args.flag("manage_dir") {
        let private = owned.with_mode(Some(Mode::Exact(0o700)));
        make_folders(context, folder, &private.with_default_label(), &mut Changes::default())?;
        private.apply(context, folder)?;
    } else {
        make_folders(context, folder, &Attributes::default(), &mut Changes::default())?;
    }
    let attributes = owned.with_mode(Some(Mode::Exact(0o600)));
    let options = Options { attributes, follow: args.flag("follow"), ..Options::default() };
    atomic::write(context, path, content, &options).map(drop)
}

impl<'a> Key<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim_ascii();
        let word = |text: &'a str| {
            let (word, rest) = text.split_at(unquoted(text, &[' ', '\t']).next().unwrap_or(text.len()));
            (word, rest.trim_ascii_start())
        };
        let is_kind =
            |word: &str| ["ssh-", "ecdsa-", "sk-", "rsa-", "webauthn-"].iter().any(|start| word.starts_with(start));
        let (options, rest) = if is_kind(line) { ("", line) } else { word(line) };
        let (kind, rest) = word(rest);
        let (blob, comment) = word(rest);
        (is_kind(kind) && !blob.is_empty() && !line.starts_with('#')).then_some(Self { options, kind, blob, comment })
    }

    /// The order of the options makes no difference.
    fn equals(&self, other: &Self) -> bool {
        let options = |text: &'a str| {
            let ends: Vec<usize> = unquoted(text, &[',']).chain([text.len()]).collect();
            let starts = [0].into_iter().chain(ends.iter().map(|end| end + 1));
            starts.zip(&ends).map(|(start, end)| text[start..*end].trim()).collect::<BTreeSet<_>>()
        };
        (self.kind, self.blob, self.comment, options(self.options))
            == (other.kind, other.blob, other.comment, options(other.options))
    }
}

/// Where the separators are that stand outside double quotes.
fn unquoted<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = usize> {
    let (mut quoted, mut escaped) = (false, false);
    text.char_indices().filter_map(move |(index, c)| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        (!quoted && separators.contains(&c)).then_some(index)
    })
}
