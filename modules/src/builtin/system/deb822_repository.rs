//! A source of Debian packages in a `.sources` file of its own, with its key.

use std::path::Path;

use fleetplay_pycompat::to_text;
use fleetplay_wire::Json;

use crate::builtin::files::attributes::{self, Attributes, Mode};
use crate::builtin::files::turn::Turn;
use crate::builtin::files::{atomic, diff};
use crate::builtin::network::http;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

/// In the order in which they are written.
const FIELDS: &[Param] = &[
    Param::new("allow_downgrade_to_insecure", ParamType::Bool),
    Param::new("allow_insecure", ParamType::Bool),
    Param::new("allow_weak", ParamType::Bool),
    Param::new("architectures", ParamType::Strings),
    Param::new("by_hash", ParamType::Bool),
    Param::new("check_date", ParamType::Bool),
    Param::new("check_valid_until", ParamType::Bool),
    Param::new("components", ParamType::Strings),
    Param::new("date_max_future", ParamType::Int),
    Param::new("enabled", ParamType::Bool),
    Param::new("inrelease_path", ParamType::Str),
    Param::new("languages", ParamType::Strings),
    Param::new("name", ParamType::Str).required(),
    Param::new("pdiffs", ParamType::Bool),
    Param::new("signed_by", ParamType::Str),
    Param::new("suites", ParamType::Strings),
    Param::new("targets", ParamType::Strings),
    Param::new("trusted", ParamType::Bool),
    Param::new("types", ParamType::Strings).default("deb").choices(&["deb", "deb-src"]),
    Param::new("uris", ParamType::Strings),
];

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.deb822_repository"],
    summary: "Adds and removes a source of Debian packages in the deb822 format.",
    params: &[
        FIELDS,
        &[
            Param::new("mode", ParamType::Raw).default("0644"),
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
        ],
    ],
    lacks: &["install_python_debian", "include", "exclude"],
    check_mode: true,
    traits: Traits::NONE,
};

const KEYRINGS: &str = "/etc/apt/keyrings";
const ARMOR: &[u8] = b"-----BEGIN PGP PUBLIC KEY BLOCK-----";

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let stem = stem(args.text("name"));
    let dest = format!("/etc/apt/sources.list.d/{stem}.sources");
    let key_file = |ending: &str| format!("{KEYRINGS}/{stem}.{ending}");
    let _turn = Turn::at(context, dest.as_ref())?;
    let (mut diffs, mut changed, mut key_name, mut repo) = (Vec::new(), false, None, None);

    if args.text("state") == "absent" {
        for path in [dest.clone(), key_file("asc"), key_file("gpg")] {
            if let Some(before) = diff::head(path.as_ref()) {
                diffs.push(diff::of_content(&path, &before, "/dev/null", b""));
                if !context.check_mode {
                    std::fs::remove_file(&path).map_err(Failure::during(format!("could not remove {path}")))?;
                }
            }
        }
        key_name = Some(key_file("gpg"));
    } else {
        let mode = attributes::parse_mode(args, "mode")?;
        let mut key = Vec::new();
        if let Some(url) = args.str("signed_by").filter(|text| is_url(text)) {
            http::download(context, http::request(url, args), &mut key)?;
            let is_armored = key.windows(ARMOR.len()).any(|part| part == ARMOR);
            key_name = Some(key_file(if is_armored { "asc" } else { "gpg" }));
        }
        let text = render(args, key_name.as_deref())?;
        if let Some(path) = &key_name {
            if !context.check_mode && !Path::new(KEYRINGS).exists() {
                std::fs::create_dir(KEYRINGS).map_err(Failure::during(format!("could not create {KEYRINGS}")))?;
                Attributes::default().with_mode(Some(Mode::Exact(0o755))).apply(context, KEYRINGS.as_ref())?;
            }
            changed |= put(context, path, &key, Some(Mode::Exact(0o644)), &mut diffs)?;
        }
        changed |= put(context, &dest, text.as_bytes(), mode, &mut diffs)?;
        key_name = key_name.or(args.str("signed_by").filter(|path| Path::new(path).is_file()).map(String::from));
        repo = Some(text);
    }
    let outcome = Outcome::new(changed || !diffs.is_empty()).with("repo", repo).with("dest", dest.as_str());
    let outcome = attributes::describe(outcome, dest.as_ref());
    Ok(outcome.with("key_filename", key_name).with_some("diff", context.diff.then_some(diffs)))
}

fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic()))
}

/// The files' name, without an ending.
pub fn stem(name: &str) -> String {
    let (mut stem, mut is_in_gap) = (String::new(), false);
    for c in name.to_lowercase().chars() {
        let is_gap = c == '_' || c.is_whitespace();
        if is_gap && !is_in_gap {
            stem.push('-');
        } else if c.is_ascii_alphanumeric() || c == '-' {
            stem.push(c);
        }
        is_in_gap = is_gap;
    }
    stem
}

fn render(args: &Args, key_file: Option<&str>) -> Result<String> {
    let mut text = String::new();
    for (name, value) in FIELDS.iter().filter_map(|field| Some((field.name, args.raw(field.name)?))) {
        let value = match (name, value) {
            (_, Json::Bool(flag)) => if *flag { "yes" } else { "no" }.into(),
            (_, Json::Array(_)) => args.strings(name).join(" "),
            ("signed_by", Json::String(key)) => key_file.map_or_else(|| signer(key), String::from),
            _ => to_text(value),
        };
        if name != "signed_by" && value.contains('\n') {
            return Err(Failure::new(format!("{name} has a line break")).for_python(true));
        }
        let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
        text += &match name {
            "name" => "X-Repolib-Name".into(),
            "uris" => "URIs".into(),
            _ => name.split('_').map(capital).collect::<Vec<_>>().join("-"),
        };
        text += if value.is_empty() || value.starts_with('\n') { ":" } else { ": " };
        text += &(value + "\n");
    }
    Ok(text)
}

/// A key of several lines starts on the next, and has a dot for each empty one.
fn signer(stated: &str) -> String {
    if !stated.contains('\n') {
        return stated.into();
    }
    let lines = stated.trim().lines().map(str::trim);
    lines.map(|line| format!("\n    {}", if line.is_empty() { "." } else { line })).collect()
}

/// Says whether the file's content or mode had to change.
fn put(context: &Context, path: &str, content: &[u8], mode: Option<Mode>, diffs: &mut Vec<Json>) -> Result<bool> {
    let attributes = Attributes::default().with_mode(mode);
    if std::fs::read(path).is_ok_and(|before| before == content) {
        return attributes.apply(context, path.as_ref());
    }
    diffs.push(diff::of_replacement(path.as_ref(), path, content));
    if !context.check_mode {
        atomic::write(context, path.as_ref(), content, &atomic::Options { attributes, ..Default::default() })?;
    }
    Ok(true)
}
