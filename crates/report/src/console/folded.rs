//! `exec --group`: equal answers, told once.

use fleetplay_context::{Finished, Status, some_of};
use fleetplay_value::Text;
use indexmap::IndexMap;

use crate::digest;
use crate::page::{Channel, Color, Page};
use crate::text::counted;

#[derive(Default)]
pub struct Folded(IndexMap<Likeness, Answer>);

#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Text(String),
    /// The reason why a host was not reached has its address in it.
    Unreachable(u64),
}

struct Answer {
    color: Color,
    text: String,
    hosts: Vec<Text>,
}

impl Folded {
    /// `text` is what follows the host's name.
    pub fn add(&mut self, done: &Finished, color: Color, text: String) {
        let (likeness, text) = match done.status {
            Status::Unreachable => {
                let likeness = digest::likeness(&digest::cause(done), &done.who.host);
                let lines: String = digest::verdict(done).iter().map(|(_, line)| format!("\n{line}")).collect();
                (Likeness::Unreachable(likeness), format!("UNREACHABLE! >>{lines}"))
            }
            _ => (Likeness::Text(text.clone()), text),
        };
        self.0.entry(likeness).or_insert(Answer { color, text, hosts: Vec::new() }).hosts.push(done.who.host.clone());
    }

    /// The largest group comes first, and only its hosts are abridged. The odd ones stand at the end.
    pub fn print(self, page: &mut Page, names_all: bool) {
        let mut answers: Vec<_> = self.0.into_values().collect();
        answers.sort_by_key(|answer| std::cmp::Reverse(answer.hosts.len()));
        for (rank, Answer { color, text, mut hosts }) in answers.into_iter().enumerate() {
            digest::sort(&mut hosts);
            let names = match rank == 0 && !names_all {
                true => some_of(&hosts),
                false => hosts.iter().map(Text::as_str).collect::<Vec<_>>().join(", "),
            };
            let gap = if rank == 0 { "" } else { "\n" };
            page.line(Channel::Out, color, &format!("{gap}{}: {names} | {text}", counted(hosts.len(), "host")));
        }
    }
}
