//! Carries out the operator's orders. One that cannot be met on every host that it names changes nothing.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::steering::{Action, Course, HostStage, HostStanding, Order, Point, Standing, Steered};
use fleetplay_context::{Event, duration, some_of};
use fleetplay_value::{Error, Result, Text, Value};
use fleetplay_wire::Steer;
use futures::future::join_all;

use super::run::{Out, Run};
use crate::result::Remains;
use crate::steering::{Compliance, Running, Steering, Verdict};

/// More than a host takes to end a tree, or the controller to abandon its work.
const TIME_TO_END: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Steerer(pub(super) Arc<Run>);

pub enum Reply {
    Done(String),
    Standing(Standing),
}

struct Aimed {
    running: Arc<Running>,
    in_transaction: bool,
}

impl Steerer {
    pub async fn obey(&self, order: &Order) -> Result<Reply> {
        if order.task.is_some() && (order.hosts.is_none() || order.action == Action::Status) {
            return Err(unchanged(Error::new("--task is for fail, skip, retry and extend")));
        }
        let point = order.after.unwrap_or_default();
        let done = match order.action {
            Action::Status => return self.standing(order).await.map(Reply::Standing),
            Action::Fail => self.end(order, Verdict::Fail).await,
            Action::Skip => self.end(order, Verdict::Skip).await,
            Action::Retry => self.end(order, Verdict::Retry).await,
            Action::Extend => self.extend(order).await,
            Action::Pause => self.turn(order, Course::Pause(point)),
            Action::Continue => self.turn(order, Course::Go),
            Action::Stop | Action::HangUp => self.turn(order, Course::Stop(point)),
        };
        done.map(Reply::Done)
    }

    fn steering(&self) -> &Steering {
        &self.0.services.steering
    }

    fn put_on_record(&self, &Order { action, time, after, is_forced, .. }: &Order, hosts: Vec<Text>) {
        self.0.context().emit(Event::Steered(Steered { action, hosts, time, after, is_forced }));
    }

    fn turn(&self, order: &Order, course: Course) -> Result<String> {
        if self.0.context().is_stopping() {
            return Err(Error::new("the run is already stopping"));
        }
        if course == Course::Go && self.steering().course() == Course::Go && !self.steering().awaits_consent() {
            return Err(Error::new("the run is not paused").with_hint("a held host takes retry, skip or fail"));
        }
        self.put_on_record(order, Vec::new());
        self.steering().set_course(course);
        if course == Course::Go {
            self.steering().give_consent();
        }
        let after = |point| if point == Point::Task { "the running task" } else { "this batch" };
        Ok(match course {
            Course::Go => "The run goes on.".into(),
            Course::Pause(point) => format!("The run pauses after {}.", after(point)),
            Course::Stop(point) => format!("The run stops after {}.", after(point)),
        })
    }

    fn hosts(&self, pattern: &str) -> Result<Vec<Text>> {
        let inventory = &self.0.world().inventory;
        for term in pattern.split([',', ':']).map(|term| term.trim().trim_start_matches(['!', '&'])) {
            let is_name = !term.is_empty() && !pattern.contains(['[', '~']) && !inventory.has_host(pattern);
            if is_name && inventory.select_unlimited(term)?.is_empty() {
                let names = inventory.host_names();
                let error = Error::new(format!("the run has no host '{term}'"));
                return Err(error.suggesting(term, names.iter().map(Text::as_str)));
            }
        }
        inventory.select_unlimited(pattern)
    }

    /// The tasks that the order is meant for, on hosts that answer.
    async fn aim(&self, order: &Order) -> Result<Vec<Aimed>> {
        let (pattern, mut tasks) = (order.hosts.as_deref().unwrap_or_default(), Vec::new());
        let named: HashSet<_> = pattern.split([',', ':']).map(str::trim).collect();
        let mut refusal = None;
        for host in self.hosts(pattern)? {
            let running =
                self.steering().running(&host).filter(|running| order.task.is_none_or(|id| id == running.who.task.id));
            let missed = self.steering().take_missed(&host);
            match (running, missed) {
                (Some(running), Some(missed)) if order.task.is_none() && !running.is_shown() => {
                    let (then, now) = (&missed.name, &running.who.task.name);
                    let error = Error::new(format!("\"{then}\" has finished on {host}, which is now in \"{now}\""));
                    refusal.get_or_insert(error.with_hint("if you mean that task, give the order again"));
                }
                (Some(running), _) => tasks.push(running),
                (None, _) if !named.contains(host.as_str()) => {}
                (None, missed) => {
                    refusal.get_or_insert(Error::new(match (order.task, missed) {
                        (_, Some(missed)) => format!("\"{}\" has finished on {host}", missed.name),
                        (Some(id), _) => format!("{host} is not in task {id}, which may have finished"),
                        (None, None) => format!("{host} is in no task now"),
                    }));
                }
            }
        }
        if tasks.is_empty() {
            refusal.get_or_insert_with(|| Error::new(format!("no host of '{pattern}' is in a task now")));
        }
        refusal.map_or(Ok(()), Err)?;
        let sightings = join_all(tasks.iter().map(|running| running.steer(Steer::default()))).await;
        let mut aimed = Vec::new();
        for (running, sighting) in tasks.into_iter().zip(sightings) {
            if sighting.is_none() && !(order.is_forced && order.action == Action::Fail) {
                let error = Error::new(format!("{} does not answer, and its task may run on", running.who.host));
                return Err(error.with_hint("wait for the link, or give the host up with `fail --force`"));
            }
            aimed.push(Aimed { running, in_transaction: sighting.is_some_and(|sighting| sighting.in_transaction) });
        }
        Ok(aimed)
    }

    async fn end(&self, order: &Order, verdict: Verdict) -> Result<String> {
        let aimed = self.aim(order).await.map_err(unchanged)?;
        for Aimed { running, in_transaction } in aimed.iter().filter(|_| !order.is_forced) {
            let risk = match running.held() {
                _ if *in_transaction => "is in a transaction, and ending that can break the host",
                Some(Remains::Work) if verdict != Verdict::Fail => "may have run, or may still be running",
                Some(Remains::Survivors) if verdict == Verdict::Retry => "has processes that could not be killed",
                _ => continue,
            };
            let error = Error::new(format!("\"{}\" on {} {risk}", running.who.task.name, running.who.host));
            return Err(unchanged(error.with_hint("look at the host, and add --force if you are sure")));
        }
        let hosts = || aimed.iter().map(|Aimed { running, .. }| running.who.host.clone());
        self.put_on_record(order, hosts().collect());
        let answers = aimed.iter().map(|Aimed { running, .. }| running.order(verdict, order.is_forced));
        let answers = join_all(answers.map(|answer| tokio::time::timeout(TIME_TO_END, answer))).await;
        let mut groups = indexmap::IndexMap::<_, Vec<Text>>::new();
        for (Aimed { running, .. }, answer) in aimed.iter().zip(answers) {
            groups
                .entry((&running.who.task.name, answer.ok().map(Result::ok)))
                .or_default()
                .push(running.who.host.clone());
        }
        let meant = match verdict {
            Verdict::Fail => "counts as failed",
            Verdict::Skip => "counts as skipped",
            Verdict::Retry => "starts again",
        };
        let (mut lines, mut is_met) = (Vec::new(), true);
        for ((task, answer), hosts) in groups {
            let (as_meant, outcome) = match answer {
                Some(Some(Compliance::Whole)) => (true, meant.into()),
                Some(Some(Compliance::WithSurvivors)) => {
                    (true, format!("{meant}, but some of its processes could not be killed"))
                }
                Some(Some(Compliance::Unsafe)) => {
                    (verdict == Verdict::Fail, "may still be running, so the host has failed".into())
                }
                Some(None) => (false, "has finished meanwhile, and keeps its result".into()),
                None => (false, "has not ended yet".into()),
            };
            is_met &= as_meant;
            lines.push(format!("\"{task}\" on {} {outcome}.", some_of(&hosts)));
        }
        if is_met { Ok(lines.join("\n")) } else { Err(Error::new(lines.join("\n"))) }
    }

    async fn extend(&self, order: &Order) -> Result<String> {
        let (aimed, more_time) = (self.aim(order).await.map_err(unchanged)?, order.time.unwrap_or_default());
        if let Some(Aimed { running: held, .. }) = aimed.iter().find(|Aimed { running, .. }| running.held().is_some()) {
            return Err(unchanged(Error::new(format!("{} is held, and its task has ended", held.who.host))));
        }
        let hosts: Vec<_> = aimed.iter().map(|Aimed { running, .. }| running.who.host.clone()).collect();
        self.put_on_record(order, hosts.clone());
        let answers =
            join_all(aimed.iter().map(|Aimed { running, .. }| running.steer(Steer { more_time, ..Steer::default() })))
                .await;
        match hosts.iter().zip(answers).find(|(_, answer)| answer.is_none()) {
            Some((host, _)) => Err(Error::new(format!("{host} has not confirmed that its task has more time"))),
            None => Ok(format!("Each limit of the task on {} is {} longer.", some_of(&hosts), duration(more_time))),
        }
    }

    async fn standing(&self, order: &Order) -> Result<Standing> {
        let wanted =
            order.hosts.as_deref().map(|pattern| self.hosts(pattern).map(HashSet::<Text>::from_iter)).transpose()?;
        let position = self.0.position.lock().clone();
        let hosts = position.hosts.as_items().iter().filter_map(Value::as_text).enumerate();
        let hosts = hosts.filter(|(_, host)| wanted.as_ref().is_none_or(|wanted| wanted.contains(*host)));
        let of = async |(place, host): (usize, &Text)| {
            let running = self.steering().running(host);
            let state = match (&running, self.0.out(host)) {
                (Some(running), _) if running.held().is_some() => HostStage::Held,
                (Some(_), _) => HostStage::Running,
                (None, Some(Out::Failed)) => HostStage::Failed,
                (None, Some(Out::Unreachable)) => HostStage::Unreachable,
                (None, None) if place < position.batch.start => HostStage::Done,
                (None, None) if place < position.batch.end => HostStage::Waiting,
                (None, None) => HostStage::NotStarted,
            };
            let mut work = None;
            if let Some(running) = running {
                running.note_shown();
                work = Some(running.look().await);
            }
            HostStanding { host: host.clone(), state, work }
        };
        let hosts = join_all(hosts.map(of)).await;
        self.put_on_record(order, Vec::new());
        let course = if self.0.context().is_stopping() { Course::Stop(Point::Task) } else { self.steering().course() };
        Ok(Standing { play: position.play.clone(), course, hosts })
    }
}

fn unchanged(error: Error) -> Error {
    error.during("nothing was changed")
}
