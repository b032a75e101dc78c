//! What a plan's tasks would have done to one host so far. It goes with each job, and the job's result adds to it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use fleetplay_transport::{Request, Target};
use fleetplay_wire::{Body, FileText, Forecast, Foreseen, Json, Node, Step};
use parking_lot::Mutex;

use super::{Call, Outcome};

#[derive(Default)]
pub struct HostForecast(Mutex<Forecast>);

/// One call's use of a forecast.
pub struct Foresight {
    pub host: Arc<HostForecast>,
    /// The task would not act in the run either.
    pub only_checks: bool,
    /// Of the latest job, if its module foresees.
    pub latest: Mutex<Option<Foreseen>>,
}

impl HostForecast {
    pub fn add(&self, task: &str, steps: impl IntoIterator<Item = Step>) {
        self.0.lock().extend(steps.into_iter().map(|step| (task.into(), step)));
    }

    /// The name of the latest task that has such a step.
    pub fn latest(&self, is_such: impl Fn(&Step) -> bool) -> Option<String> {
        self.0.lock().iter().rfind(|(_, step)| is_such(step)).map(|(task, _)| task.clone())
    }

    /// Without what later steps have replaced, and with the text of those files only that `is_read`.
    fn for_job(&self, is_read: impl Fn(&str) -> bool) -> (Forecast, usize) {
        let (all, mut paths, mut words) = (self.0.lock(), HashSet::new(), HashSet::new());
        let sent = all.iter().rev().filter_map(|(task, step)| {
            let step = match step {
                Step::File(path, _) if !paths.insert(path) => return None,
                Step::Named(word) if !words.insert(word) => return None,
                Step::File(
                    path,
                    Node { body: Body::File { size, sha1, text: FileText::Here(_) }, mode, owner, group },
                ) if !is_read(path) => {
                    let body = Body::File { size: *size, sha1: sha1.clone(), text: FileText::Withheld };
                    Step::File(path.clone(), Node { body, mode: *mode, owner: owner.clone(), group: group.clone() })
                }
                other => other.clone(),
            };
            Some((task.clone(), step))
        });
        let mut sent: Vec<_> = sent.collect();
        sent.reverse();
        (sent, all.len())
    }

    /// Refuses the steps of a job that has looked at what another has changed since the first `known` steps.
    fn accept(&self, task: &str, foreseen: &Foreseen, known: usize) -> bool {
        let mut all = self.0.lock();
        let is_seen = |changed: &String| {
            foreseen.paths.as_ref().is_none_or(|paths| paths.iter().any(|path| Path::new(path).starts_with(changed)))
        };
        let matters = |step: &Step| match step {
            Step::File(path, _) | Step::Removed(path) => is_seen(path),
            Step::Named(word) if word.starts_with('/') => is_seen(word),
            _ => true,
        };
        if all[known..].iter().any(|(_, step)| matters(step)) {
            return false;
        }
        for mut step in foreseen.steps.iter().cloned() {
            if let Step::File(_, Node { body: Body::File { sha1, text: text @ FileText::Withheld, .. }, .. }) =
                &mut step
            {
                let kept = all.iter().rev().find_map(|(_, step)| match step {
                    Step::File(_, Node { body: Body::File { sha1: same, text, .. }, .. }) if same == sha1 => Some(text),
                    _ => None,
                });
                *text = kept.cloned().unwrap_or(FileText::NotKept);
            }
            all.push((task.into(), step));
        }
        true
    }
}

impl Foresight {
    /// The job changes nothing, so it can be sent again if it has missed something: the items of a loop go together.
    pub(super) async fn send(&self, call: &Call, target: &Target, request: Request) -> Outcome {
        *self.latest.lock() = None;
        let job = &request.job;
        if !request.traits.foresees || !job.check_mode && !request.traits.only_reads {
            return call.send_once(target, request, true).await;
        }
        let is_named = |path: &str| {
            let name = path.rsplit('/').next().unwrap_or_default();
            job.args.values().filter_map(Json::as_str).any(|value| value.ends_with(name))
        };
        let (mut needs_text, mut is_first) = (false, true);
        loop {
            let (mut request, (forecast, known)) =
                (request.clone(), self.host.for_job(|path| needs_text || is_named(path)));
            request.job.forecast = Some(forecast);
            let outcome = call.send_once(target, request, std::mem::take(&mut is_first)).await;
            let mut latest = self.latest.lock();
            let Some(foreseen) = latest.as_mut().filter(|_| outcome.is_ok()) else {
                *latest = None;
                return outcome;
            };
            if self.only_checks || outcome.as_ref().is_ok_and(|fields| fields.contains("failed")) {
                foreseen.steps.retain(|step| *step == Step::PackageLists);
            }
            if foreseen.needs_text && !needs_text {
                needs_text = true;
            } else if self.host.accept(&call.who.task.name, foreseen, known) {
                return outcome;
            }
        }
    }
}
