//! Which attempts of an `until` loop are worth a line, and what the line says.

use std::fmt::Write;

use fleetplay_context::{Retry, duration};
use fleetplay_value::{Map, Value};

use crate::json::{Layout, dump};
use crate::text::{abridge, has_clock, shape};

/// Of a whole result, these say why it is not yet good. The rest is noise, or changes with every attempt.
const TELLING: &[&str] = &["failed", "rc", "status", "finished", "msg", "stdout", "stderr"];

#[derive(Default)]
pub struct Retries {
    answer: Option<u64>,
    /// Attempts in a row with that answer.
    streak: u64,
    /// The latest attempt that was tried again.
    pub attempt: u64,
    pub condition: String,
    /// What the condition read in it, such as `; node.stdout is "NotReady"`.
    pub readings: String,
}

impl Retries {
    /// What follows the host's name, and what it has in common with like lines of other hosts.
    pub fn line(&mut self, retry: &Retry) -> Option<(String, u64)> {
        let readings: Vec<_> = retry.seen.iter().map(|(name, value)| (name, reading(value))).collect();
        let all: String = readings.iter().map(|(_, value)| value.as_str()).collect();
        // A clock in the answer is no change of answer.
        let answer = shape(all.as_bytes(), has_clock);
        self.streak = if self.answer.replace(answer) == Some(answer) { self.streak + 1 } else { 1 };
        (self.attempt, self.condition) = (retry.attempt, abridge(&retry.condition, 200));
        self.readings = readings.iter().map(|(name, value)| format!("; {name} is {}", abridge(value, 300))).collect();
        if self.streak == 2 || !self.streak.is_power_of_two() {
            return None;
        }
        let left = retry.attempts.saturating_sub(retry.attempt);
        let mut line = format!("]: {} ({left} retries left).", retry.who.task.name);
        if let Some(item) = &retry.who.item {
            let _ = write!(line, " (item={})", abridge(&item.to_string(), 80));
        }
        if !retry.condition.is_empty() {
            let _ = write!(line, " Until `{}`;", self.condition);
        }
        let likeness = answer ^ shape(line.as_bytes(), |_| false);
        for (name, value) in &readings {
            let _ = write!(line, " {name} is {};", abridge(value, 300));
        }
        if self.streak > 1 {
            let _ = write!(line, " the same {} times;", self.streak);
        }
        let time = if retry.time_left.as_secs() == 0 { "under 1s".into() } else { duration(retry.time_left) };
        let _ = write!(line, " attempt {} of {}, {time} left", retry.attempt, retry.attempts);
        Some((line, likeness))
    }
}

fn reading(value: &Value) -> String {
    let Some(result) = value.as_map().filter(|map| map.contains("changed")) else { return dump(value, Layout::Line) };
    let tells =
        |field: &Value, value: &Value| TELLING.contains(&field.as_str().unwrap_or("")) && value.as_str() != Some("");
    dump(&result.iter().filter(|(field, value)| tells(field, value)).collect::<Map>().into(), Layout::Line)
}
