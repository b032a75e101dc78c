//! A drawn playbook is stopped at a drawn job, maybe changed, and resumed. Then its effects are those of an unbroken
//! run, unless the resume refused or said that an outcome is unknown. `ROUNDS=10000` runs more than the usual slice.

mod playbooks;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use fleetplay_context::settings::Settings;
use fleetplay_context::{Event, RunContext};
use fleetplay_engine::resume::{self, Choices, Command, Resume, RunFolder, RunRecord, Stopped};
use fleetplay_template::NoPlugins;
use fleetplay_transport::{Cause, Progress, Request, Target, Ticket, Transport, Unreachable, Watch};
use fleetplay_value::Result;
use fleetplay_wire::{End, Evidence, Fate, Limit};
use parking_lot::Mutex;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::fake::{self, changed, command};

const ROUNDS: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    Failure,
    Unreachable,
    Interrupt,
    Stop,
    KillBeforeSending,
    KillWhileRunning,
    /// And the host forgets the job.
    KillAndReboot,
}

const MISHAPS: [Mishap; 7] = {
    use Mishap::*;
    [Failure, Unreachable, Interrupt, Stop, KillBeforeSending, KillWhileRunning, KillAndReboot]
};

#[derive(Default)]
struct Hosts {
    effects: Vec<String>,
    /// By job. `None` for one that is forgotten.
    results: HashMap<u64, Option<End>>,
    jobs: u64,
    /// It befalls the first job from this one on that it can.
    mishap: Option<(u64, Mishap)>,
    /// The record as a controller that was killed has left it.
    left_behind: Option<Vec<u8>>,
}

struct Link {
    hosts: Arc<Mutex<Hosts>>,
    context: RunContext,
    record: PathBuf,
}

#[async_trait]
impl Transport for Link {
    async fn run(
        &self,
        _: &Target,
        request: Request,
        watch: Watch<'_>,
        _: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let (hosts, command) = (&mut *self.hosts.lock(), command(&request.job));
        let result = |fields| End::Result(serde_json::from_value(fields).unwrap());
        if hosts.left_behind.is_some() {
            return Err(Unreachable::new("the controller is dead"));
        }
        hosts.jobs += 1;
        // Any other failure leads to a `rescue`, or to an `always` that a resume rightly repeats.
        let may_fail = command.starts_with("plain") || command.starts_with("handler");
        let befalls = |(job, mishap): &mut (u64, Mishap)| {
            hosts.jobs >= *job && (may_fail || !matches!(mishap, Mishap::Failure | Mishap::Unreachable))
        };
        let mishap = hosts.mishap.take_if(befalls).map(|(_, mishap)| mishap);
        if mishap == Some(Mishap::Unreachable) {
            return Err(Unreachable::new("no route"));
        }
        watch(Progress::Sending(Ticket { session: "model".into(), key: [0; 32], job: hosts.jobs }));
        match mishap {
            Some(Mishap::Failure) => return Ok(result(json!({"failed": true, "rc": 1}))),
            Some(Mishap::Stop) => self.context.stop(),
            Some(Mishap::Interrupt) => {
                self.context.cancel.cancel();
                let (stdout, stderr) = Default::default();
                return Ok(End::CutShort {
                    limit: Limit::Cancelled,
                    evidence: Evidence::default(),
                    fate: Fate::Killed,
                    stdout,
                    stderr,
                });
            }
            Some(_) => {
                hosts.left_behind = Some(std::fs::read(&self.record).unwrap());
                self.context.cancel.cancel();
            }
            None => {}
        }
        let end = result(if command.starts_with("bad") { json!({"failed": true, "rc": 1}) } else { changed() });
        if mishap != Some(Mishap::KillBeforeSending) {
            hosts.effects.extend((!command.starts_with("bad")).then(|| command.into()));
            hosts.results.insert(hosts.jobs, (mishap != Some(Mishap::KillAndReboot)).then(|| end.clone()));
        }
        Ok(end)
    }

    fn expect(&self, _: Vec<Ticket>) {}

    async fn attach(
        &self,
        _: &Target,
        ticket: &Ticket,
        _: Request,
        _: Watch<'_>,
        _: &CancellationToken,
    ) -> Result<End, Unreachable> {
        let known = self.hosts.lock().results.get(&ticket.job).cloned().ok_or(Unreachable::new("it never started"))?;
        known.ok_or(Unreachable::of(Cause::OutcomeUnknown, "outcome unknown"))
    }

    async fn tunnel(&self, _: &Target) -> Result<fleetplay_transport::Tunnel, Unreachable> {
        Err(Unreachable::new("the fake has no shell"))
    }

    async fn reset(&self, _: &Target) {}

    async fn close(&self) {}
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Done,
    Stopped,
    Refused,
    Unknown,
}

/// `choices` make it a resume.
fn run(project: &Path, name: &str, hosts: &Arc<Mutex<Hosts>>, release: &str, choices: Option<Choices>) -> Ending {
    let (context, events) = RunContext::unattended(Settings {
        inventory: vec!["h1,h2,h3".into()],
        limit: choices.as_ref().and_then(|choices| choices.limit.clone()),
        environment: Arc::new([("RELEASE".into(), release.into())].into()),
        ..Settings::default()
    });
    let folder = RunFolder { id: name.into(), path: project.join(name).join("runs/0") };
    let (record, playbooks) = (folder.path.join(resume::FILE), [project.join("site.yml")]);
    std::fs::create_dir_all(&folder.path).unwrap();
    let link = Link { hosts: hosts.clone(), context: context.clone(), record: record.clone() };
    let (engine, command) =
        (fake::engine(&context, project, Arc::new(NoPlugins), Arc::new(link)), Command::new(Vec::new(), &[]));
    let ended = (|| {
        let resume = match choices {
            Some(choices) => Resume::take_over(&context, None, Stopped::open(&context, &folder)?, command, choices)?,
            None => Resume::begin(&context, &folder, command).unwrap(),
        };
        engine.run(engine.load(&playbooks)?, RunRecord::new(resume, Some(&folder), &playbooks), |_| Ok(()))
    })();
    // The threads of the run may hold the old file, and its lock, for a moment more.
    let left = hosts.lock().left_behind.take().unwrap_or_else(|| std::fs::read(&record).unwrap());
    std::fs::remove_file(&record).and_then(|()| std::fs::write(&record, left)).unwrap();
    let tells_of_doubt = |event: &Event| match event {
        Event::Finished(done) => done.error.iter().any(|error| error.message().starts_with("outcome unknown")),
        Event::Warning(warning) => warning.message().starts_with("outcome unknown"),
        _ => false,
    };
    match ended {
        Err(error) if error.message().starts_with("cannot resume") => Ending::Refused,
        Err(error) => panic!("{error}"),
        Ok(ended) if ended.exit_code() == 0 => Ending::Done,
        Ok(_) if events.lock().iter().any(tells_of_doubt) => Ending::Unknown,
        Ok(_) => Ending::Stopped,
    }
}

fn round(seed: u64) -> Ending {
    let (mut dice, folder) = (SmallRng::seed_from_u64(seed), tempfile::tempdir().unwrap());
    let (project, mut drawn) = (folder.path(), playbooks::draw(&mut dice));
    let write =
        |name: &str, content: &serde_json::Value| std::fs::write(project.join(name), content.to_string()).unwrap();
    drawn.parts.iter().for_each(|(name, tasks)| write(name, tasks));
    write("site.yml", &drawn.plays);
    let (unbroken, hosts) = (Arc::<Mutex<Hosts>>::default(), Arc::<Mutex<Hosts>>::default());
    assert_eq!(run(project, "unbroken", &unbroken, "old", None), Ending::Done);
    let jobs = unbroken.lock().jobs.max(1);
    let mut story = vec![
        drawn.plays.to_string(),
        format!("{:?}", drawn.parts.iter().map(|(name, tasks)| format!("{name}: {tasks}")).collect::<Vec<_>>()),
    ];
    let mut befall = |dice: &mut SmallRng| {
        let mut hosts = hosts.lock();
        hosts.mishap = Some((hosts.jobs + dice.random_range(1..=jobs), MISHAPS[dice.random_range(0..MISHAPS.len())]));
        story.push(format!("{:?}", hosts.mishap));
    };
    befall(&mut dice);
    let mut ending = run(project, "broken", &hosts, "old", None);
    if ending == Ending::Stopped && dice.random_ratio(1, 4) {
        befall(&mut dice);
        ending = run(project, "broken", &hosts, "old", Some(Choices::default()));
    }
    hosts.lock().mishap = None;

    let (change, mut excepted) = (dice.random_range(0..8), None);
    story.push(format!("change {change}"));
    if ending == Ending::Stopped {
        let release = if change == 0 { "new" } else { "old" };
        if change == 1 || change == 2 {
            excepted = playbooks::edit(&mut drawn.plays, &mut dice);
            write("site.yml", &drawn.plays);
            story.push(drawn.plays.to_string());
        } else if change == 3 || change == 4 {
            let limit = Some(format!("h{}", dice.random_range(1..=3)));
            story.push(format!("{limit:?}"));
            run(project, "broken", &hosts, release, Some(Choices { limit, ..Choices::default() }));
        }
        ending = run(project, "broken", &hosts, release, Some(Choices::default()));
    }

    let has_forgotten = hosts.lock().results.values().any(Option::is_none);
    let (expected, found) = (&unbroken.lock().effects, &hosts.lock().effects);
    let story = format!("seed {seed}, {ending:?}\n{}\nexpected {expected:?}\nfound {found:?}", story.join("\n"));
    let has = |release| found.iter().any(|effect| effect.contains(release));
    assert!(!(has("release=old") && has("release=new")), "two releases: {story}");
    // The turns of an include hand a fact on, so an edit of their order rightly changes who sees which.
    let is_reordered = drawn.plays.to_string().contains(r#"["y","x"]"#);
    let [expected, found] = [expected, found].map(|effects| counted(effects, excepted.as_deref(), is_reordered));
    assert!(found.iter().all(|(effect, count)| Some(count) <= expected.get(effect)), "an effect too many: {story}");
    assert!(ending != Ending::Stopped, "the resume has failed: {story}");
    assert!(ending != Ending::Done || found == expected, "an effect is missing: {story}");
    let is_unchanged = change > 4 && !has_forgotten;
    assert!(ending == Ending::Done || !is_unchanged, "nothing stood in the way: {story}");
    ending
}

fn counted(effects: &[String], excepted: Option<&str>, without_facts: bool) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for effect in effects.iter().filter(|effect| effect.split(' ').next() != excepted) {
        let words = effect.split(' ').filter(|word| !(without_facts && (word.is_empty() || word.starts_with("fact"))));
        let effect = words.collect::<Vec<_>>().join(" ");
        *counts.entry(effect.replace(" mended", "").replace("release=new", "release=old")).or_default() += 1;
    }
    counts
}

#[test]
fn a_resume_has_the_effects_of_an_unbroken_run_or_says_why_not() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let (first, rounds) = (number("SEED").unwrap_or(0), number("ROUNDS").unwrap_or(ROUNDS));
    let mut endings = BTreeMap::<_, u64>::new();
    for seed in first..first + rounds {
        *endings.entry(std::panic::catch_unwind(|| round(seed)).ok()).or_default() += 1;
    }
    println!("{endings:?}");
    assert!(!endings.contains_key(&None), "{endings:?}");
    assert!(rounds < ROUNDS || endings.len() == 3 && endings[&Some(Ending::Done)] > rounds / 2, "{endings:?}");
}
