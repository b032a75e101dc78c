//! The stage that every event passes before a consumer sees it.

mod credentials;
mod old_values;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use fleetplay_context::secrets::{MASK, SHORTEST, Secrets, masked, replace};
use fleetplay_context::steering::Standing;
use fleetplay_context::{Event, Finished, TaskInfo, Who, WorkKey};
use fleetplay_value::{Error, List, Map, Value};
use fleetplay_wire::{Evidence, Fate, Process, Stream};

use crate::shown_as::ShownAs;

/// Output that is nothing but overlapping secrets is masked and let go at this size.
const MOST_HELD: usize = 256 << 10;

#[derive(Default)]
struct Held {
    /// The end of the output so far, which may be the start of a secret.
    tail: Vec<u8>,
    /// Output was dropped, so the rest of the line may be the end of one.
    after_gap: bool,
    credentials: credentials::Stream,
}

#[derive(Default)]
pub struct Redactor {
    secrets: Arc<Secrets>,
    is_on: bool,
    debug_reveals: bool,
    held: HashMap<(WorkKey, Stream), Held>,
}

impl Redactor {
    pub fn configure(&mut self, secrets: Option<Arc<Secrets>>, debug_reveals: bool) {
        (self.is_on, self.secrets, self.debug_reveals) =
            (secrets.is_some(), secrets.unwrap_or_default(), debug_reveals);
    }

    pub fn pass(&mut self, mut event: Event, consumer: &mut dyn FnMut(Event)) {
        if !self.is_on {
            return consumer(event);
        }
        self.mask_names(&mut event);
        match &mut event {
            Event::Output { who, stream, data } => *data = self.mask_chunk(who, *stream, data),
            Event::OutputDropped { who, stream, .. } => {
                self.held.insert((who.work(), *stream), Held { after_gap: true, ..Held::default() });
            }
            Event::AttemptStarted { who, .. } => self.release(who, true, consumer),
            Event::Retry(retry) => {
                self.release(&retry.who, true, consumer);
                self.text(&mut retry.condition);
                retry.result = self.map(&retry.result, false).map_or_else(|| retry.result.clone(), Arc::new);
                for (_, value) in &mut retry.seen {
                    self.value_in_place(value);
                    *value = credentials::in_value(value);
                }
            }
            Event::CutShort(cut) => {
                self.release(&cut.who, false, consumer);
                self.evidence(&mut cut.evidence);
                if let Fate::Survived(processes) = &mut cut.fate {
                    self.processes(processes);
                }
            }
            Event::Finished(done) | Event::Held(done) => {
                self.release(&done.who, true, consumer);
                if self.result(done) && ShownAs::of(&done.who.task) == ShownAs::Debug {
                    let warning = Error::new("`debug` was given a vault value or a password, which is masked");
                    consumer(Event::Warning(warning.with_hint("run with --show-secrets to see it")));
                }
            }
            Event::Notice { evidence, .. } => self.evidence(evidence),
            Event::Diagnosis { command, output, .. } => {
                self.live_text(command);
                self.live_text(output);
            }
            Event::Included { what, item, .. } => {
                self.text(what);
                if let Some(item) = item {
                    self.value_in_place(item);
                }
            }
            Event::PlayStarted { name: text, .. }
            | Event::HandlerNotified { handler: text, .. }
            | Event::Printed { text, .. }
            | Event::Detail { text, .. } => self.text(text),
            Event::Waiting { what: text, .. } | Event::Said { text, .. } => self.live_text(text),
            Event::Warning(error) | Event::Deprecation(error) | Event::Error(error) => self.error(error),
            Event::Recap { custom, .. } => {
                if let Some(masked) = self.map(custom, false) {
                    *custom = masked;
                }
            }
            Event::TaskStarted(task) => self.task(task),
            Event::Resumable { pending_handlers, .. } => {
                for (handler, _) in pending_handlers {
                    self.text(handler);
                }
            }
            Event::Steered(_) | Event::Paused { .. } => {}
            Event::RunStarted(_) | Event::BatchStarted(_) | Event::RunEnded { .. } => {}
            Event::PlaybookStarted { .. } | Event::NoHostsMatched | Event::NoHostsLeft | Event::Stopping => {}
        }
        consumer(event);
    }

    pub fn standing(&self, standing: &mut Standing) {
        self.text(&mut standing.play);
        for work in standing.hosts.iter_mut().filter_map(|host| host.work.as_mut()) {
            self.task(&mut work.who.task);
            work.waiting_for.iter_mut().for_each(|what| self.live_text(what));
            work.sighting.evidence.iter_mut().for_each(|evidence| self.evidence(evidence));
        }
    }

    /// Host names stay: a report that cannot say where something happened is of no use.
    fn mask_names(&self, event: &mut Event) {
        if let Some(who) = event.who_mut() {
            self.task(&mut who.task);
            if let Some(item) = &mut who.item {
                self.value_in_place(item);
            }
        }
    }

    fn task(&self, task: &mut Arc<TaskInfo>) {
        if let Cow::Owned(name) = self.secrets.mask(&task.name) {
            *task = Arc::new(TaskInfo { name, ..TaskInfo::clone(task) });
        }
    }

    fn mask_chunk(&mut self, who: &Who, stream: Stream, mut data: &[u8]) -> Vec<u8> {
        let held = self.held.entry((who.work(), stream)).or_default();
        if held.after_gap {
            let line_end = data.iter().position(|byte| b"\r\n".contains(byte));
            held.after_gap = line_end.is_none();
            data = &data[line_end.unwrap_or(data.len())..];
        }
        let mut text = std::mem::take(&mut held.tail);
        text.extend_from_slice(data);
        let mut ranges = self.secrets.find(&text);
        let mut safe = self.secrets.unfinished(&text).min(credentials::unfinished(&text));
        while let Some(open) = ranges.pop_if(|range| range.end > safe && range.len() < MOST_HELD) {
            safe = safe.min(open.start);
        }
        held.tail = text.split_off(ranges.last().map_or(safe, |last| safe.max(last.end)));
        held.credentials.mask(&replace(&text, &ranges))
    }

    /// Lets go of what was held back. If the program was killed, that may really be half of a secret.
    fn release(&mut self, who: &Who, ended_itself: bool, consumer: &mut dyn FnMut(Event)) {
        if self.held.is_empty() {
            return;
        }
        for stream in [Stream::Stdout, Stream::Stderr] {
            let Some(Held { tail, mut credentials, .. }) = self.held.remove(&(who.work(), stream)) else { continue };
            let data = match ended_itself || tail.len() < SHORTEST {
                true => credentials.mask(&replace(&tail, &self.secrets.find(&tail))),
                false => MASK.into(),
            };
            consumer(Event::Output { who: who.clone(), stream, data });
        }
    }

    /// Says whether anything was masked.
    fn result(&self, done: &mut Finished) -> bool {
        if let Some(error) = &mut done.error {
            self.error(error);
        }
        if let Some(outlook) = done.outlook.as_mut().map(Arc::make_mut) {
            for text in &mut outlook.may_notify {
                self.text(text);
            }
            self.live_text(&mut outlook.text);
        }
        credentials::hide_diffs(&mut done.result);
        if self.debug_reveals && ShownAs::of(&done.who.task) == ShownAs::Debug {
            return false;
        }
        let is_masked = self.map(&done.result, false).map(|masked| done.result = Arc::new(masked)).is_some();
        // Last, since a known secret that has lost a part is no longer recognised.
        credentials::mask_evidence(&mut done.result);
        is_masked
    }

    /// `None` if there is nothing to mask. The keys of a result are field names, but those further in are data.
    fn map(&self, map: &Map, keys_too: bool) -> Option<Map> {
        if self.secrets.is_empty() {
            return None;
        }
        let masked_entry = |(key, value): (&Value, &Value)| {
            let masked = self.value(value);
            let masked = match key.as_str() {
                Some("diff") if masked.is_some() => {
                    let hidden = old_values::hide(value, &self.secrets);
                    self.value(&hidden).or(Some(hidden))
                }
                _ => masked,
            };
            (keys_too.then(|| self.value(key)).flatten(), masked)
        };
        let changes: Vec<_> = map.iter().map(masked_entry).collect();
        changes.iter().find(|(key, value)| key.is_some() || value.is_some())?;
        let mut masked = Map::new();
        for (index, ((key, value), (new_key, new_value))) in map.iter().zip(changes).enumerate() {
            let key = match new_key {
                Some(taken) if masked.get_by(&taken).is_some() => format!("{taken}{index}").into(),
                other => other.unwrap_or_else(|| key.clone()),
            };
            masked.insert(key, new_value.unwrap_or_else(|| value.clone()));
        }
        Some(masked)
    }

    fn value(&self, value: &Value) -> Option<Value> {
        match value {
            Value::Str(text) => match self.secrets.mask(text) {
                Cow::Owned(masked) => Some(masked.into()),
                Cow::Borrowed(_) => None,
            },
            Value::Int(_) | Value::Big(_) | Value::Float(_) => self.secrets.occur_in_value(value).then(|| MASK.into()),
            Value::List(items) if self.is_clean(items) => None,
            Value::List(items) => {
                let (first, masked) = items.iter().enumerate().find_map(|(at, item)| Some((at, self.value(item)?)))?;
                let rest = items[first + 1..].iter().map(|item| self.value(item).unwrap_or_else(|| item.clone()));
                Some(items[..first].iter().cloned().chain([masked]).chain(rest).collect())
            }
            Value::Map(map) => self.map(map, true).map(Value::from),
            Value::Null | Value::Bool(_) | Value::Time(_) | Value::Vaulted(_) => None,
            Value::Omit | Value::Undefined(_) | Value::NotKnownYet(_) => None,
        }
    }

    /// Spares a list that is not at hand the making of its items.
    fn is_clean(&self, list: &List) -> bool {
        match list.as_text() {
            Some(text) => !text.contains('\x1b') && !self.secrets.occur_in(text),
            None if list.finished_height().is_none() => false,
            None => list.all_pass(self.secrets.count() + 1, |item| self.value(item).is_none()),
        }
    }

    fn value_in_place(&self, value: &mut Value) {
        if let Some(masked) = self.value(value) {
            *value = masked;
        }
    }

    fn text(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.secrets.mask(text) {
            *text = masked;
        }
    }

    /// With plain credentials too, in text that Ansible would not show, and so nobody has thought of hiding.
    fn live_text(&self, text: &mut String) {
        self.text(text);
        if let Cow::Owned(masked) = masked(text, &credentials::find(text.as_bytes())) {
            *text = masked;
        }
    }

    /// The host cuts these to a length, maybe in the middle of a secret.
    fn clipped_text(&self, text: &mut String) {
        self.live_text(text);
        let kept = text.trim_end_matches(['.', '…']).len();
        let start = self.secrets.unfinished(&text.as_bytes()[..kept]);
        if kept - start >= SHORTEST && text.is_char_boundary(start) {
            text.replace_range(start..kept, MASK);
        }
    }

    fn error(&self, error: &mut Error) {
        let masked = Error::of(error.kind(), self.secrets.mask(error.message())).at(error.origin());
        *error = match error.hint() {
            Some(hint) => masked.with_hint(self.secrets.mask(hint)),
            None => masked,
        };
    }

    fn evidence(&self, evidence: &mut Evidence) {
        if let Some(line) = &mut evidence.last_output {
            self.clipped_text(line);
        }
        self.processes(&mut evidence.stuck_on);
    }

    fn processes(&self, processes: &mut [Process]) {
        for process in processes {
            self.clipped_text(&mut process.command);
            for name in &mut process.under {
                self.clipped_text(name);
            }
            if let Some(what) = &mut process.waiting_on {
                self.live_text(what);
            }
        }
    }
}
