//! The file of `plan --save`: fingerprints of what a plan was made from, and of what it found. docs/plan.md describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fleetplay_context::{RunContext, some_of};
use fleetplay_engine::Ledger;
use fleetplay_model::World;
use fleetplay_value::{Error, Result, Text, Value, source, tagged};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::stored::Format;

pub const FORMAT: Format = Format { name: "fleetplay-plan", version: 1, made_by: "fleetplay plan --save" };
/// As for a vault's key.
const ROUNDS: u32 = 10_000;
/// Of the differences.
const MOST_NAMED: usize = 20;
const SECRET: &str = "secret";

/// By the name of each thing. They have four digits: enough to name a difference, and too few to confirm a guess.
type Marks = BTreeMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
pub struct SavedPlan {
    pub playbooks: Vec<PathBuf>,
    salt: String,
    options: Marks,
    variables: Marks,
    hosts: Marks,
    files: Marks,
    /// By where each is written.
    tasks: BTreeMap<String, SavedTask>,
    /// A slow hash of all the full digests, which decides whether two plans are the same.
    seal: String,
    #[serde(skip)]
    digests: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct SavedTask {
    name: String,
    /// By `change` or `unknown`, and a mark.
    hosts: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    /// Tells damage from a difference.
    checksum: String,
    plan: serde_json::Value,
}

fn sha256(data: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(data))
}

fn checksum(plan: &serde_json::Value) -> String {
    let mut plan = plan.clone();
    plan.sort_all_objects();
    sha256(plan.to_string())
}

/// So that a plan can be applied from another checkout.
fn relative(path: &Path) -> String {
    let below = std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok());
    below.unwrap_or(path).to_string_lossy().into()
}

impl SavedPlan {
    /// With what is known before any host is asked. `like` is the plan that it will be compared with.
    pub fn of_inputs(world: &World, playbooks: &[PathBuf], like: Option<&Self>) -> Result<Self> {
        let salt = like.map_or_else(|| hex::encode(rand::random::<[u8; 16]>()), |other| other.salt.clone());
        let mut plan =
            Self { playbooks: playbooks.iter().map(|path| relative(path).into()).collect(), salt, ..Self::default() };
        let (settings, secrets) = (world.settings(), &world.context().secrets);
        let connection = &settings.connection;
        let names: Value = playbooks.iter().map(|path| relative(&fleetplay_value::path::normalise(path))).collect();
        for (name, value) in [
            ("the list of playbooks", names),
            ("--tags", settings.tags.iter().map(String::as_str).collect()),
            ("--skip-tags", settings.skip_tags.iter().map(String::as_str).collect()),
            ("--start-at-task", settings.start_at_task.as_deref().into()),
            ("--force-handlers", settings.force_handlers.into()),
            ("--connection", connection.kind.as_str().into()),
            ("--user", connection.user.as_deref().into()),
            ("--become", connection.becomes.into()),
            ("--become-user", connection.become_user.as_deref().into()),
            ("--become-method", connection.become_method.as_str().into()),
        ] {
            let mark = plan.mark(name, &tagged::digest(&value), false);
            plan.options.insert(name.into(), mark);
        }
        // Each variable has one mark for all hosts, and each host one for all its variables.
        let mut variables: BTreeMap<String, (String, bool)> = BTreeMap::new();
        let mut hosts = world.inventory.select_quietly("all")?;
        hosts.sort_unstable_by(|a, b| a.as_str().cmp(b));
        let mut add = |name: &Value, value: &Value| {
            let (digest, is_secret) = (tagged::digest(value), secrets.occur_in_value(value));
            let all = variables.entry(name.to_string()).or_default();
            *all = (sha256(format!("{}{digest}", all.0)), all.1 || is_secret);
            if is_secret { String::new() } else { digest }
        };
        for (name, value) in settings.extra_vars.iter() {
            add(name, value);
        }
        let view = world.inventory.view(false);
        for host in hosts {
            let own = view.host(&host)?;
            let own = own.iter().filter(|(name, _)| settings.extra_vars.get_by(name).is_none());
            let digests: BTreeSet<_> = own.map(|(name, value)| add(name, value)).collect();
            let mark = plan.mark(&host, &digests.into_iter().collect::<String>(), false);
            plan.hosts.insert(host.to_string(), mark);
        }
        for (name, (digest, is_secret)) in variables {
            let mark = plan.mark(&name, &digest, is_secret);
            plan.variables.insert(name, mark);
        }
        for path in like.iter().flat_map(|other| other.files.keys()) {
            plan.add_file(path.clone());
        }
        Ok(plan)
    }

    /// Adds what the plan has read and found.
    pub fn complete(&mut self, context: &RunContext, ledger: &Ledger) {
        for path in context.take_files_read() {
            // A name that holds a secret is left out with its file, whose effect on the tasks still counts.
            let path = relative(&path);
            if !context.secrets.occur_in(&path) {
                self.add_file(path);
            }
        }
        for listed in ledger.listed() {
            let place = format!("{}:{}:{}", relative(&listed.origin.file), listed.origin.line, listed.origin.column);
            let kind = if listed.is_unknown { "unknown" } else { "change" };
            self.digests.insert(format!("{place} {} {kind} {}", listed.host, listed.digest));
            let mark = format!("{kind} {}", self.mark(&place, &listed.digest, listed.is_secret));
            let task = self.tasks.entry(place).or_default();
            task.name = context.secrets.mask(&listed.name).into();
            task.hosts.entry(mark).or_default().insert(listed.host.to_string());
        }
        let (all, mut seal) = (sha256(self.digests.iter().cloned().collect::<Vec<_>>().join("\n")), [0; 32]);
        pbkdf2::pbkdf2_hmac::<Sha256>(all.as_bytes(), self.salt.as_bytes(), ROUNDS, &mut seal);
        self.seal = hex::encode(seal);
    }

    fn add_file(&mut self, path: String) {
        // A pipe has nothing more to give.
        if let Some(content) = Path::new(&path).is_file().then(|| source::read_stored(path.as_ref()).ok()).flatten() {
            let mark = self.mark(&path, &sha256(content), false);
            self.files.insert(path, mark);
        }
    }

    fn mark(&mut self, name: &str, digest: &str, is_secret: bool) -> String {
        self.digests.insert(format!("{name} {digest}"));
        if is_secret { SECRET.into() } else { sha256(format!("{}{name}{digest}", self.salt))[..4].into() }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let plan = serde_json::json!(self);
        FORMAT.write(path, &Envelope { checksum: checksum(&plan), plan }, 0o600)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let damaged = |why: &dyn std::fmt::Display| Error::parse(format!("'{}' is damaged: {why}", path.display()));
        let envelope: Envelope = FORMAT.read(path)?;
        if checksum(&envelope.plan) != envelope.checksum {
            return Err(damaged(&"it does not match its checksum"));
        }
        serde_json::from_value(envelope.plan).map_err(|error| damaged(&error))
    }

    /// The same for all copies of the file, and for no other plan.
    pub fn id(&self) -> String {
        sha256(&self.salt)[..32].into()
    }

    /// Fails, and names the differences, unless `now` is the same plan as far as it has been made.
    pub fn hold_against(&self, now: &Self) -> Result<()> {
        let mut found = Vec::new();
        let same_hosts = self.hosts.keys().eq(now.hosts.keys());
        let no_variables = Marks::new();
        for (then, now, before, after) in [
            (&self.options, &now.options, "", ""),
            (&self.files, &now.files, "the file ", ""),
            (&self.hosts, &now.hosts, "the host ", " in the inventory"),
            // Another host changes the mark of each of its variables.
            if same_hosts {
                (&self.variables, &now.variables, "the variable ", "")
            } else {
                (&no_variables, &no_variables, "", "")
            },
        ] {
            for name in then.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
                let how = match (then.get(name), now.get(name)) {
                    (Some(then), Some(now)) if then == now => continue,
                    (Some(_), Some(_)) => format!("has changed{after}"),
                    (None, _) => "was not part of the plan".into(),
                    (_, None) => "was part of the plan, and is not now".into(),
                };
                found.push(format!("{before}{name} {how}"));
            }
        }
        if !now.seal.is_empty() && now.seal != self.seal {
            found.extend(self.moved_tasks(now));
            if found.is_empty() {
                let variables = self.variables.iter().filter(|(_, mark)| *mark == SECRET).map(|(name, _)| name.clone());
                let tasks = self.tasks.values().filter(|task| task.hosts.keys().any(|mark| mark.ends_with(SECRET)));
                let names: Vec<Text> =
                    variables.chain(tasks.map(|task| format!("\"{}\"", task.name))).map(Text::from).collect();
                found.push(match names.is_empty() {
                    true => "something has changed that the saved plan is too brief to name".into(),
                    false => format!("something that holds a secret has changed, among {}", some_of(&names)),
                });
            }
        }
        if found.is_empty() {
            return Ok(());
        }
        let more = found.len().saturating_sub(MOST_NAMED);
        found.splice(found.len() - more.., (more > 0).then(|| format!("and {more} more")));
        Err(Error::new(format!("the plan no longer holds, so nothing was run:\n  {}", found.join("\n  ")))
            .with_hint("give the flags that the plan was made with, or make a new plan and review it"))
    }

    fn moved_tasks(&self, now: &Self) -> Vec<String> {
        let mut moved = Vec::new();
        for (place, task) in self.tasks.iter().chain(&now.tasks).collect::<BTreeMap<_, _>>() {
            let [then, now] = [self, now].map(|plan| {
                let groups = plan.tasks.get(place).into_iter().flat_map(|task| &task.hosts);
                groups.flat_map(|(mark, hosts)| hosts.iter().map(move |host| (host, mark))).collect::<BTreeMap<_, _>>()
            });
            let mut hosts: BTreeMap<&str, Vec<Text>> = BTreeMap::new();
            for host in then.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
                let how = match (then.get(host), now.get(host)) {
                    (then, now) if then == now => continue,
                    (None, Some(now)) if now.starts_with("change") => "would now change something",
                    (None, _) => "may now change something",
                    (_, None) => "would no longer change anything",
                    _ => "would now do something else",
                };
                hosts.entry(how).or_default().push(host.as_str().into());
            }
            moved.extend(
                hosts.iter().map(|(how, hosts)| format!("on {}, \"{}\" ({place}) {how}", some_of(hosts), task.name)),
            );
        }
        moved
    }
}
