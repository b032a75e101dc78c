//! known_hosts files, read as OpenSSH reads them.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use russh::keys::PublicKey;
use russh::keys::ssh_key::public::KeyData;

use super::cache::{self, Cache};
use super::pattern;

#[derive(Clone, Copy, PartialEq)]
pub enum Marker {
    Plain,
    Authority,
    Revoked,
}

pub struct KnownKey {
    pub marker: Marker,
    pub key: KeyData,
    pub file: PathBuf,
    pub line: usize,
}

pub struct Line {
    number: usize,
    marker: Marker,
    hosts: Hosts,
    /// Decoded only if the line is about the host.
    key: String,
}

enum Hosts {
    Patterns(String),
    Hashed { salt: Vec<u8>, hash: Vec<u8> },
}

/// `name` is `host` or `[host]:port`.
pub fn entries(files: &[PathBuf], name: &str, cache: &Cache) -> Vec<KnownKey> {
    let mut found = Vec::new();
    for file in files {
        let parse =
            |text: &str, _: &_| text.lines().zip(1..).filter_map(|(text, number)| parse(text, number)).collect();
        let Some(lines) = cache::parsed(&cache.known_hosts_files, file, parse) else { continue };
        found.extend(lines.iter().filter(|line| line.hosts.include(name)).filter_map(|line| {
            let key = PublicKey::from_openssh(&line.key).ok()?.key_data().clone();
            Some(KnownKey { marker: line.marker, key, file: file.clone(), line: line.number })
        }));
    }
    found
}

fn parse(text: &str, number: usize) -> Option<Line> {
    let mut words = text.split_ascii_whitespace();
    let (marker, hosts) = match words.next()? {
        "@cert-authority" => (Marker::Authority, words.next()?),
        "@revoked" => (Marker::Revoked, words.next()?),
        other if other.starts_with(['#', '@']) => return None,
        hosts => (Marker::Plain, hosts),
    };
    let hosts = match hosts.strip_prefix("|1|").and_then(|rest| rest.split_once('|')) {
        Some((salt, hash)) => {
            Hosts::Hashed { salt: BASE64_STANDARD.decode(salt).ok()?, hash: BASE64_STANDARD.decode(hash).ok()? }
        }
        None => Hosts::Patterns(hosts.to_ascii_lowercase()),
    };
    Some(Line { number, marker, hosts, key: format!("{} {}", words.next()?, words.next()?) })
}

impl Hosts {
    fn include(&self, name: &str) -> bool {
        match self {
            Self::Patterns(patterns) => pattern::list_matches(patterns.split(','), name),
            Self::Hashed { salt, hash } => hashed(salt, name) == *hash,
        }
    }
}

fn hashed(salt: &[u8], name: &str) -> Vec<u8> {
    let hash = Hmac::<sha1::Sha1>::new_from_slice(salt).map(|hmac| hmac.chain_update(name).finalize().into_bytes());
    hash.map(|hash| hash.to_vec()).unwrap_or_default()
}

pub fn add(file: &Path, name: &str, key: &KeyData, hide_name: bool) -> io::Result<()> {
    let salt = rand::random::<[u8; 20]>();
    let hidden = || format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(hashed(&salt, name)));
    let name = if hide_name { hidden() } else { name.into() };
    let key = PublicKey::from(key.clone()).to_openssh().map_err(io::Error::other)?;
    if let Some(folder) = file.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let mut file = File::options().create(true).read(true).append(true).open(file)?;
    let mut last = [b'\n'];
    file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    // One write, so that lines from other runs cannot get in between.
    file.write_all(format!("{}{name} {key}\n", if last == [b'\n'] { "" } else { "\n" }).as_bytes())
}
