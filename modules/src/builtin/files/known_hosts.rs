use base64::prelude::{BASE64_STANDARD, Engine};
use fleetplay_http::random_bytes;
use fleetplay_pycompat::encoding::{narrow, widen};
use fleetplay_pycompat::fnmatch;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use super::atomic::{self, Options, folder_of};
use super::attributes::describe;
use super::edit::Edit;
use crate::forecast::{self, Seen};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.known_hosts"],
    summary: "Adds, replaces or removes a host's keys in a known_hosts file.",
    params: &[&[
        Param::new("name", ParamType::Str).required().aliases(&["host"]),
        Param::new("key", ParamType::Str),
        Param::new("path", ParamType::Path).default("~/.ssh/known_hosts"),
        Param::new("hash_host", ParamType::Bool).default("no"),
        Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.foresees(),
};

#[derive(Clone, Copy)]
struct HostKey<'a> {
    /// `@cert-authority` or `@revoked`
    marker: Option<&'a str>,
    hosts: &'a str,
    kind: &'a str,
    key: &'a str,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (host, present, path) = (args.text("name").to_lowercase(), args.text("state") == "present", args.path("path"));
    let edit = Edit::open(context, path, Options::default())?;
    let before = widen(edit.content());
    let mut lines: Vec<String> = before.split_inclusive('\n').map(String::from).collect();
    match args.str("key").filter(|key| !key.is_empty()) {
        None if present => return Err(Failure::new("No key specified when adding a host")),
        None => {
            lines.retain(|line| !HostKey::parse(line).is_some_and(|entry| entry.marker.is_none() && entry.names(&host)))
        }
        Some(keys) => {
            for key in checked(&host, &widen(keys), args.flag("hash_host"))? {
                update(&mut lines, &host, &key, present);
            }
        }
    }
    let after = lines.concat();
    if after != before && (!context.check_mode || forecast::is_exact()) && !folder_of(path).seen_is_dir() {
        return Err(Failure::not_found(format!(
            "Failed to write to file {}: its folder does not exist",
            path.display()
        )));
    }
    if after != before {
        // As in Ansible, a link is replaced.
        atomic::write(context, path, &narrow(&after), &Options::default())?;
    }
    let before_header = if edit.before.is_some() { args.text("path") } else { "/dev/null" };
    let diff =
        json!({"before_header": before_header, "after_header": args.text("path"), "before": before, "after": after});
    let outcome = Outcome::new(after != before).with("diff", diff);
    let is_brief = context.check_mode && (present || after != before || args.given("key").is_none());
    Ok(if is_brief { outcome } else { describe(outcome.with_arguments(&SPEC, args), path) })
}

/// The given lines, as they are to stand in the file.
fn checked(host: &str, keys: &str, hash: bool) -> Result<Vec<String>> {
    if host.contains(',') {
        let advice = "Please pass a single name to lookup in the known_hosts file.";
        return Err(Failure::new(format!("Comma separated list of names is not supported. {advice}")));
    }
    let own = keys.lines().filter_map(|line| Some((line, HostKey::parse(line).filter(|entry| entry.names(host))?)));
    let written = |(line, entry): (&str, HostKey)| match hash {
        true => format!("{}\n", line.replacen(entry.hosts, &hashed(host, &random_bytes::<20>()), 1)),
        false => format!("{line}\n"),
    };
    let lines: Vec<String> = own.map(written).collect();
    if lines.is_empty() {
        Err(Failure::new("Host parameter does not match hashed host field in supplied key"))
    } else {
        Ok(lines)
    }
}

/// A host has one plain key of each kind, which a new one replaces, and any number of marked ones.
fn update(lines: &mut Vec<String>, host: &str, line: &str, present: bool) {
    let Some(new) = HostKey::parse(line) else { return };
    let position = |wanted: &dyn Fn(HostKey) -> bool| {
        let is_rival = |old: &HostKey| old.marker == new.marker && old.kind == new.kind && old.names(host);
        lines.iter().position(|line| HostKey::parse(line).filter(is_rival).is_some_and(wanted))
    };
    let same = position(&|old| old.key == new.key && (old.hosts == new.hosts || old.is_hashed() && new.is_hashed()));
    if same.is_some() && present {
        return;
    }
    if let Some(index) = same.or(position(&|old| old.marker.is_none())) {
        lines.remove(index);
    }
    if present {
        if let Some(last) = lines.last_mut()
            && !last.ends_with('\n')
        {
            last.push('\n');
        }
        lines.push(line.into());
    }
}

impl<'a> HostKey<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@'));
        Some(Self {
            marker,
            hosts: words.next().filter(|hosts| !hosts.starts_with('#'))?,
            kind: words.next()?,
            key: words.next()?,
        })
    }

    fn is_hashed(self) -> bool {
        self.hosts.starts_with("|1|")
    }

    fn names(self, host: &str) -> bool {
        if self.is_hashed() {
            let salt = self.hosts.split('|').nth(2).and_then(|salt| BASE64_STANDARD.decode(salt).ok());
            return salt.is_some_and(|salt| hashed(host, &salt) == self.hosts);
        }
        // Brackets are part of a name with a port, and no class of characters.
        let fits = |pattern: &str| fnmatch::matches(&pattern.to_lowercase().replace('[', "[[]"), host);
        self.hosts.split(',').any(fits)
            && !self.hosts.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
    }
}

fn hashed(host: &str, salt: &[u8]) -> String {
    let mut mac = Hmac::<sha1::Sha1>::new_from_slice(salt).expect("HMAC takes a key of any length");
    mac.update(host.as_bytes());
    format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(mac.finalize().into_bytes()))
}
