//! What results come to, told once for all the hosts that have it in common.

mod describe;

use fleetplay_value::Text;
use indexmap::{IndexMap, IndexSet};

use crate::page::Color;
use crate::text::pieces;

pub use describe::{cause, change, failure, likeness, verdict, with_item};

/// Stands for each host's own name in lines that differ in nothing else.
const ANY_HOST: &str = "<host>";

pub type Lines = Vec<(Color, String)>;

pub struct Group {
    pub hosts: Vec<Text>,
    pub lines: Lines,
}

#[derive(Default)]
pub struct Groups(IndexMap<Lines, IndexSet<Text>>);

impl Groups {
    pub fn add(&mut self, host: &Text, lines: Lines) {
        self.0.entry(lines).or_default().insert(host.clone());
    }

    /// The largest first, so that the odd ones out stand apart at the end.
    pub fn settle(&self) -> Vec<Group> {
        let mut alike: IndexMap<Lines, (&Lines, Vec<Text>)> = IndexMap::new();
        for (lines, hosts) in &self.0 {
            let general = match hosts.first() {
                Some(host) if hosts.len() == 1 => {
                    lines.iter().map(|(color, line)| (*color, without_name(line, host))).collect()
                }
                _ => lines.clone(),
            };
            alike.entry(general).or_insert((lines, Vec::new())).1.extend(hosts.iter().cloned());
        }
        let mut by_hosts: IndexMap<Vec<Text>, Lines> = IndexMap::new();
        for (general, (first, mut hosts)) in alike {
            sort(&mut hosts);
            let lines = if hosts.len() > 1 { general } else { first.clone() };
            by_hosts.entry(hosts).or_default().extend(lines);
        }
        let mut groups: Vec<_> = by_hosts.into_iter().map(|(hosts, lines)| Group { hosts, lines }).collect();
        groups.sort_by_cached_key(|group| (std::cmp::Reverse(group.hosts.len()), group.hosts.first().map(rank)));
        groups
    }
}

/// With `h2` before `h10`, and each host once.
pub fn sort(hosts: &mut Vec<Text>) {
    hosts.sort_by_cached_key(rank);
    hosts.dedup();
}

fn rank(host: &Text) -> Vec<(usize, Vec<u8>)> {
    pieces(host.as_bytes())
        .map(|(piece, is_number)| (if is_number { piece.len() } else { 0 }, piece.to_vec()))
        .collect()
}

fn without_name(line: &str, host: &str) -> String {
    if host.is_empty() {
        return line.into();
    }
    let (mut general, mut copied) = (String::new(), 0);
    for (at, _) in line.match_indices(host) {
        let (before, after) = (&line[..at], &line[at + host.len()..]);
        if !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric) {
            general.extend([&line[copied..at], ANY_HOST]);
            copied = at + host.len();
        }
    }
    general + &line[copied..]
}
