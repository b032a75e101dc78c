//! Lines that many hosts have in common, gathered for a moment so that they are printed once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::{TaskInfo, some_of};
use fleetplay_value::Text;
use indexmap::IndexMap;

use crate::page::Color;

const GATHER: Duration = Duration::from_millis(500);
const MOST_DOUBLINGS: u32 = 6;
/// With this few hosts, each one's own log is the easier to follow.
const FEW_HOSTS: usize = 4;
const LINES_REMEMBERED: usize = 20_000;
const GROUPS_HELD: usize = 2_000;

/// A line with a place for its hosts.
pub struct Remark {
    pub task: Arc<TaskInfo>,
    /// The same for the remarks that may be printed as one.
    pub likeness: u64,
    pub color: Color,
    pub before: &'static str,
    pub after: String,
    /// It says that the task is slow, so the reader wants to know how the other hosts are doing.
    pub is_notice: bool,
    /// It stands for notices that differ in their numbers.
    pub is_sample: bool,
}

impl Remark {
    pub fn text(&self, hosts: &[Text]) -> String {
        let whose = match hosts.first() {
            Some(host) if self.is_sample => format!("\n  the details are those of {host}"),
            _ => String::new(),
        };
        format!("{}{}{}{whose}", self.before, some_of(hosts), self.after)
    }
}

struct Group {
    remark: Remark,
    hosts: Vec<Text>,
    due: Instant,
}

#[derive(Default)]
pub struct Crowd {
    /// For each line, the first host to say it, and how many groups of others have since.
    said: HashMap<(u64, u64), (Text, u32)>,
    groups: IndexMap<(u64, u64), Group>,
    due: Option<Instant>,
}

impl Crowd {
    /// Hands the remark back if it is to be printed now. The first host to say a line is never kept waiting.
    pub fn offer(&mut self, now: Instant, host: &Text, remark: Remark) -> Option<Remark> {
        let key = (remark.task.id, remark.likeness);
        if remark.task.host_count <= if remark.is_notice { 1 } else { FEW_HOSTS } {
            return Some(remark);
        }
        if self.said.len() >= LINES_REMEMBERED {
            self.said.clear();
        }
        let mut gather = GATHER;
        if !remark.is_notice {
            let (first, groups) = self.said.entry(key).or_insert_with(|| (host.clone(), 0));
            if first == host {
                return Some(remark);
            }
            // Hosts drift apart, and a line that has been seen is less urgent each time.
            gather *= 1 << (*groups).min(MOST_DOUBLINGS);
            *groups += u32::from(!self.groups.contains_key(&key));
        }
        match self.groups.get_mut(&key) {
            Some(group) if group.hosts.contains(host) => {}
            Some(group) => {
                group.remark.is_sample |= remark.is_notice && remark.after != group.remark.after;
                group.hosts.push(host.clone());
            }
            None => {
                let due = now + gather;
                self.groups.insert(key, Group { remark, hosts: vec![host.clone()], due });
                self.due = Some(self.due.map_or(due, |earliest| earliest.min(due)));
            }
        }
        None
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn has_notice_of(&self, host: &Text) -> bool {
        self.groups.values().any(|group| group.remark.is_notice && group.hosts.contains(host))
    }

    pub fn take_due(&mut self, now: Instant) -> Vec<(Remark, Vec<Text>)> {
        if self.groups.len() >= GROUPS_HELD {
            return self.take();
        }
        if self.due.is_none_or(|due| now < due) {
            return Vec::new();
        }
        // Those that are nearly due come along, so that like lines stay together.
        self.take_if(|group| group.due <= now + GATHER)
    }

    pub fn take(&mut self) -> Vec<(Remark, Vec<Text>)> {
        self.take_if(|_| true)
    }

    fn take_if(&mut self, is_due: impl Fn(&Group) -> bool) -> Vec<(Remark, Vec<Text>)> {
        let taken = self.groups.extract_if(.., |_, group| is_due(group));
        let taken = taken.map(|(_, group)| (group.remark, group.hosts)).collect();
        self.due = self.groups.values().map(|group| group.due).min();
        taken
    }
}
