//! The host's processes, from /proc.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;

use super::tree::{all_pids, numbered};

#[derive(Clone, Debug)]
pub struct ProcessStat {
    pub pid: i32,
    pub name: String,
    pub state: char,
    pub parent: i32,
    pub session: i32,
    /// With that of the children that it has waited for.
    pub cpu: u64,
    /// Tells it from a later process with the same pid.
    pub born: u64,
}

impl ProcessStat {
    pub fn is_alive(&self) -> bool {
        !matches!(self.state, 'Z' | 'X')
    }
}

/// All of them at one moment, read when first asked for. Hundreds of jobs may share an agent, so those that need
/// it in the same turn share one.
#[derive(Default)]
pub struct Census(OnceCell<Table>);

#[derive(Default)]
struct Table {
    entries: HashMap<i32, ProcessStat>,
    by_parent: HashMap<i32, Vec<i32>>,
    by_session: HashMap<i32, Vec<i32>>,
}

impl Census {
    pub fn get(&self, pid: i32) -> Option<&ProcessStat> {
        self.table().entries.get(&pid)
    }

    pub fn children(&self, parent: i32) -> impl Iterator<Item = &ProcessStat> {
        self.table().by_parent.get(&parent).into_iter().flatten().filter_map(|pid| self.get(*pid))
    }

    pub fn session(&self, leader: i32) -> impl Iterator<Item = &ProcessStat> {
        self.table().by_session.get(&leader).into_iter().flatten().filter_map(|pid| self.get(*pid))
    }

    fn table(&self) -> &Table {
        self.0.get_or_init(|| {
            let mut table = Table::default();
            for entry in all_pids().filter_map(read_entry) {
                table.by_parent.entry(entry.parent).or_default().push(entry.pid);
                table.by_session.entry(entry.session).or_default().push(entry.pid);
                table.entries.insert(entry.pid, entry);
            }
            table
        })
    }
}

/// Nothing, if the process is gone or the kernel keeps no such lists.
pub fn children(pid: i32) -> Option<Vec<i32>> {
    let list = |thread| fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).ok();
    let lists: Vec<String> = numbered(&format!("/proc/{pid}/task")).filter_map(list).collect();
    let pids = lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|pid| pid.parse().ok());
    (!lists.is_empty()).then(|| pids.collect())
}

pub fn read_entry(pid: i32) -> Option<ProcessStat> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name may hold any character, so it ends at the last bracket.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
    let state = match rest.chars().next()? {
        // Only its first thread has ended.
        'Z' if number(17)? > 1 => 'S',
        state => state,
    };
    Some(ProcessStat {
        pid,
        name: name.into(),
        state,
        parent: number(1)? as i32,
        session: number(3).unwrap_or_default() as i32,
        cpu: (11..=14).filter_map(number).sum(),
        born: number(19)?,
    })
}
