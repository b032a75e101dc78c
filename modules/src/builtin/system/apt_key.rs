//! The keys that apt trusts, on releases that still have apt-key.

use super::tool::Tool;
use crate::builtin::files::turn::Turn;
use crate::builtin::network::http;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.apt_key"],
    summary: "Adds and removes a key that apt trusts.",
    params: &[&[
        Param::new("id", ParamType::Str),
        Param::new("url", ParamType::Str),
        Param::new("data", ParamType::Str),
        Param::new("file", ParamType::Path),
        Param::new("keyserver", ParamType::Str),
        Param::new("keyring", ParamType::Path),
        Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
        Param::new("validate_certs", ParamType::Bool).default("yes"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    args.at_most_one_of(&["data", "file", "keyserver", "url"])?;
    let apt_key = || Ok::<_, Failure>(Tool::new(context, "apt-key")?.option("--keyring", args.given("keyring")));
    let mut key = None;
    let id = match args.given("id") {
        Some(id) => id.to_owned(),
        None if args.has("keyserver") => return Err(Failure::new("Missing key_id, required with keyserver.")),
        None => {
            let ids = ids_in(context, key.insert(fetch(context, args)?))?;
            ids.into_iter().next().ok_or_else(|| Failure::new("Unable to extract a key that has not expired"))?
        }
    };
    let whole = id.to_uppercase();
    let whole = whole.strip_prefix("0X").unwrap_or(&whole);
    if !(whole.len() == 8 || whole.len() >= 16) || !whole.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Failure::new(format!("Invalid key_id: {id}. It must have 8, 16 or more hexadecimal digits")));
    }
    let sought = last(whole, 16);
    let trusted = || {
        let listed = apt_key()?.args(["adv", "--list-public-keys", "--with-colons"]).run()?.stdout;
        Ok::<Vec<_>, Failure>(ids(&listed).map(|id| last(id, sought.len()).to_owned()).collect())
    };
    let _turn = Turn::at(context, "/etc/apt/trusted.gpg.d".as_ref())?;
    let (before, is_wanted) = (trusted()?, args.text("state") == "present");
    let is_right = |ids: &[String]| ids.iter().any(|id| id == sought) == is_wanted;
    let changed = !is_right(&before);
    let outcome = Outcome::new(changed).with("id", id.as_str()).with("key_id", whole).with("fp", sought);
    let outcome = outcome.with("short_id", last(whole, 8)).with("before", before);
    if !changed || context.check_mode {
        return Ok(outcome);
    }

    if is_wanted {
        let key = key.map_or_else(|| fetch(context, args), Ok)?;
        if !ids_in(context, &key)?.iter().any(|id| id.ends_with(sought)) {
            return Err(Failure::new(format!("the key that was given is not {id}, or has expired. It was not added")));
        }
        apt_key()?.args(["add", "-"]).input(key).run()?;
    } else {
        apt_key()?.args(["del", sought]).run()?;
    }
    let after = trusted()?;
    if !is_right(&after) {
        return Err(
            outcome.fail(format!("apt-key succeeded, but left {id} as it was. A subkey cannot be removed alone"))
        );
    }
    Ok(outcome.with("after", after))
}

fn fetch(context: &Context, args: &Args) -> Result<Vec<u8>> {
    let mut key = args.text("data").as_bytes().to_vec();
    if let Some(url) = args.given("url") {
        http::download(context, http::request(url, args), &mut key)?;
    } else if let Some(file) = args.given("file") {
        key = std::fs::read(file).map_err(Failure::during(format!("could not read {file}")))?;
    } else if args.has("keyserver") {
        return Err(Failure::new("the native apt_key asks no key server").for_python(true));
    } else if key.is_empty() {
        return Err(Failure::new("No key to add: give data, file, url or keyserver"));
    }
    Ok(key)
}

fn ids_in(context: &Context, key: &[u8]) -> Result<Vec<String>> {
    let listed = Tool::new(context, "gpg")?.args(["--batch", "--with-colons"]).input(key).run()?.stdout;
    Ok(ids(&listed).map(String::from).collect())
}

/// Of the keys and subkeys in gpg's listing that have not expired.
fn ids(listed: &str) -> impl Iterator<Item = &str> {
    listed.lines().filter_map(|line| match line.split(':').collect::<Vec<_>>()[..] {
        ["pub" | "sub", validity, _, _, id, ..] if validity != "e" => Some(id),
        _ => None,
    })
}

fn last(id: &str, digits: usize) -> &str {
    id.get(id.len().saturating_sub(digits)..).unwrap_or(id)
}
