//! Playbooks and their plays.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_context::compat::Behaviour;
use fleetplay_context::settings::Settings;
use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Text, Value, key_value, path};
use parking_lot::RwLock;

use super::role::Role;
use super::{Block, Loader, Step, Task};
use crate::files;
use crate::keywords::{self, BELOW_PLAY, COMMON, INHERITED, Keywords, PLAY};
use crate::names::short_name;
use crate::vars::{PlayVars, TaskVars, World};

const MAX_IMPORT_DEPTH: usize = 100;

/// The keywords that steer the play itself, which its tasks do not inherit.
const OWN: &[&str] =
    &["force_handlers", "gather_facts", "hosts", "max_fail_percentage", "name", "order", "serial", "strategy"];

pub struct Playbook {
    pub path: Arc<Path>,
    pub plays: Vec<Arc<Play>>,
}

pub struct Play {
    pub origin: Origin,
    /// What the tasks inherit, and the keywords in `OWN`.
    pub keywords: Keywords,
    pub prompts: Vec<Value>,
    pub gather_facts: Arc<Task>,
    pub steps: Vec<Step>,
    pub loader: Loader,
}

impl Playbook {
    pub fn load(path: &Path, world: &Arc<World>) -> Result<Self> {
        let in_collection = match path.to_str() {
            Some(name) if !path.exists() => world.project.search_path.collection_playbook(name),
            _ => None,
        };
        let file = in_collection.map_or_else(|| path::normalise(path), |(_, file)| file);
        if !file.exists() {
            return Err(Error::new(format!("the playbook: {} could not be found", path.display())));
        }
        let mut plays = Vec::new();
        read_plays(&file, &Keywords::default(), world, &mut plays)?;
        Ok(Self { path: path.into(), plays })
    }

    /// The one play of an ad hoc command.
    pub fn of_one(entry: &Map, folder: &Path, world: &Arc<World>) -> Result<Self> {
        world.project.search_path.add_playbook_folder(folder);
        let play = Play::parse(entry, &Keywords::default(), folder, world)?;
        Ok(Self { path: folder.into(), plays: vec![Arc::new(play)] })
    }
}

/// `outer` has the `when`, `tags` and `vars` of the imports that led here.
fn read_plays(file: &Path, outer: &Keywords, world: &Arc<World>, plays: &mut Vec<Arc<Play>>) -> Result<()> {
    let top = Origin { file: file.into(), line: 1, column: 1 };
    let mut keywords = outer.in_file(file);
    let folder = keywords.folders.last().cloned().unwrap_or_default();
    if keywords.folders.len() > MAX_IMPORT_DEPTH {
        return Err(Error::parse(format!("playbooks import each other more than {MAX_IMPORT_DEPTH} deep")).at(&top));
    }
    world.project.search_path.add_playbook_folder(&folder);
    keywords.forget("collections");
    if let Some(collection) = world.project.search_path.collection_containing(file) {
        keywords.set("collections", collection.into());
    }
    let entries = match world.context().load_yaml(file)? {
        Value::List(entries) if !entries.is_empty() => entries,
        Value::List(_) | Value::Null => return Err(Error::parse("the playbook is empty: it needs a play").at(&top)),
        other => {
            return Err(Error::parse(format!("a playbook must be a list of plays, not a {}", other.type_name()))
                .at(other.origin())
                .at(&top)
                .with_hint("start each play with a dash, as in `- hosts: all`"));
        }
    };
    for entry in entries.iter() {
        let entry = keywords::mapping(entry, "a play").map_err(|error| error.at(&top))?;
        let is_import =
            |key: &Value| key.as_str().is_some_and(|key| imports_playbook(key) || short_name(key) == "include");
        match entry.iter().find(|(key, _)| is_import(key)) {
            Some((key, name)) => {
                let (file, inner) =
                    import(entry, key, name, &keywords, world).map_err(|error| error.at(key.origin()))?;
                read_plays(&file, &inner, world, plays)?;
            }
            None => {
                let play = Play::parse(entry, &keywords, &folder, world).map_err(|error| error.at(&top));
                plays.extend(world.project.faults.tolerate(play)?.map(Arc::new));
            }
        }
    }
    Ok(())
}

fn import(entry: &Map, key: &Value, name: &Value, outer: &Keywords, world: &Arc<World>) -> Result<(PathBuf, Keywords)> {
    if short_name(&key.to_string()) == "include" {
        keywords::need(Behaviour::BareInclude, key, "use `import_playbook`", world.settings())?;
    }
    let mut entry = entry.clone();
    let is_retired_known = world.settings().compat.has(Behaviour::RetiredKeywords);
    entry.retain(|other, _| other != key && !(is_retired_known && other.as_str() == Some("static")));
    keywords::refuse_unknown(&entry, "PlaybookInclude", &[COMMON, INHERITED, BELOW_PLAY])?;
    entry.retain(|key, _| matches!(key.as_str(), Some("when" | "tags" | "vars")));
    let mut keywords = outer.enter(&entry, world.settings())?;
    let mut name = name.as_text().cloned().ok_or_else(|| Error::parse("the playbook to import must be a file name"))?;
    if is_retired_known {
        let mut params = key_value::parse(&name, false)?;
        name = params.remove("_raw_params").and_then(|file| file.as_text().cloned()).unwrap_or(name);
        world.settings().hash_behaviour.lay_over(&mut keywords.vars, &params);
    }
    let folder = outer.folders.last().cloned().unwrap_or_default();
    let scope = TaskVars::new(world, &PlayVars::new(&folder, Arc::default()), &keywords, None).without_host();
    let name = scope.render(&name.into())?.unwrap_or_default().to_string();
    let file = match world.project.search_path.collection_playbook(name.trim()) {
        Some((_, file)) => file,
        None => files::find(name.trim(), [folder])?,
    };
    Ok((file, keywords))
}

impl Play {
    fn parse(entry: &Map, outer: &Keywords, folder: &Path, world: &Arc<World>) -> Result<Self> {
        let mut entry = keywords::modernised(entry, world.settings())?;
        if let Some(user) = entry.remove("user")
            && entry.insert("remote_user", &user).is_some()
        {
            return Err(Error::parse("a play takes `remote_user` or its old name `user`, not both").at(user.origin()));
        }
        keywords::refuse_unknown(&entry, "Play", &[COMMON, INHERITED, PLAY])?;
        let origin = entry.origin().cloned().unwrap_or_else(|| Origin::named("<play>"));
        check_hosts(entry.get("hosts")).map_err(|error| error.at(&origin))?;

        let mut play_vars = Arc::new(keywords::vars(&entry, world.settings())?);
        world.settings().hash_behaviour.lay_over(&mut play_vars, &outer.vars);
        let mut keywords = outer.clone();
        (keywords.vars, keywords.folders) = (Arc::default(), vec![folder.to_owned()]);
        keywords.take(&entry, INHERITED)?;
        let mut vars = PlayVars::new(folder, play_vars);
        vars.set_files(world.context(), entry.get("vars_files").map_or(&[], Value::as_items))
            .map_err(|error| error.at(&origin))?;
        let loader = Loader {
            world: world.clone(),
            folder: folder.to_owned(),
            vars: RwLock::new(vars),
            handlers: RwLock::default(),
        };

        let mut steps = sections(&entry, &keywords, &loader)?;
        steps.splice(..0, super::play_arguments::validation(&entry, &keywords, &loader, &origin)?.map(Step::Task));
        let gather_facts = gathering_task(&entry, &keywords, &origin, world.settings());
        keywords.take(&entry, OWN)?;
        let prompts = entry.get("vars_prompt").map_or(&[][..], Value::as_items).to_vec();
        for prompt in &prompts {
            const KEYS: &[&str] =
                &["name", "prompt", "default", "private", "confirm", "encrypt", "salt_size", "salt", "unsafe"];
            keywords::refuse_unknown(keywords::mapping(prompt, "a prompt")?, "vars_prompt entry", &[KEYS])?;
            prompt.get("name").ok_or_else(|| Error::parse("a prompt needs a `name`").at(prompt.origin()))?;
        }
        let play = Self { origin, keywords, prompts, gather_facts, steps, loader };
        play.loader.vars.write().name = play.title();
        Ok(play)
    }

    /// The play's name as written, or else its hosts.
    pub fn title(&self) -> Value {
        let hosts = || self.keywords.entries("hosts").map(Value::to_string).collect::<Vec<_>>().join(",");
        let name = self.keywords.all("name").next().filter(|name| name.is_truthy());
        name.cloned().unwrap_or_else(|| Text::authored(hosts(), self.origin.clone()).into())
    }

    /// The play's hosts as one pattern.
    pub fn pattern(&self) -> Result<String> {
        let hosts = self.keywords.value("hosts", &self.loader.static_scope(&self.keywords));
        let hosts = hosts.map_err(|error| error.with_kind(ErrorKind::Parse).at(&self.origin))?.unwrap_or_default();
        let parts = hosts.as_items().iter().flat_map(Value::as_items);
        Ok(crate::inventory::join_patterns(parts.map(Value::to_string)))
    }
}

fn check_hosts(hosts: Option<&Value>) -> Result<()> {
    let hosts = hosts.ok_or_else(|| Error::parse("the field 'hosts' is required but was not set"))?;
    match hosts.as_items().iter().find(|host| host.as_str().is_none()) {
        _ if !hosts.is_truthy() => Err(Error::parse("Hosts list cannot be empty")),
        Some(wrong) => {
            Err(Error::parse(format!("Hosts list must be a string or a list of strings, but has {}", wrong.repr())))
        }
        None => Ok(()),
    }
}

/// The play's steps, with a flush of the handlers after each section.
fn sections(entry: &Map, keywords: &Keywords, loader: &Loader) -> Result<Vec<Step>> {
    let (world, mut roles) = (&loader.world, Vec::new());
    for role in keywords::list(entry, "roles")? {
        let Some(role) = world.project.faults.tolerate(Role::listed(role, keywords, &[], loader))? else { continue };
        if world.settings().private_role_vars != Some(true) {
            role.expose(loader);
        }
        role.announce(loader);
        roles.push(role);
    }
    let mut main = Vec::new();
    for role in &roles {
        main.extend(role.steps(keywords, loader)?);
    }
    let read = |name: &str, keywords: &Keywords| loader.steps(keywords::list(entry, name)?, keywords, entry.origin());
    let mut of_handlers = keywords.clone();
    of_handlers.is_handler = true;
    of_handlers.forget("when");
    loader.add_handlers(&read("handlers", &of_handlers)?);
    let before = read("pre_tasks", keywords)?;
    main.extend(read("tasks", keywords)?);
    let after = read("post_tasks", keywords)?;

    let mut own = Keywords::default();
    own.take(entry, &["force_handlers"])?;
    let is_forced =
        own.flag("force_handlers", &loader.static_scope(keywords))?.unwrap_or(world.settings().force_handlers);
    let flushed = |body: Vec<Step>| match is_forced {
        true => vec![Step::Block(Block { body, rescue: Vec::new(), always: vec![Step::Flush] })],
        false => body.into_iter().chain([Step::Flush]).collect(),
    };
    Ok([before, main, after].into_iter().flat_map(flushed).collect())
}

fn gathering_task(entry: &Map, keywords: &Keywords, origin: &Origin, settings: &Settings) -> Arc<Task> {
    let options = ["gather_subset", "gather_timeout", "fact_path"].into_iter();
    let stated = |name: &'static str| {
        let setting = settings.config.get(&format!("DEFAULT_{}", name.to_uppercase()));
        let setting = setting.filter(|value| value.is_truthy() && settings.compat.has(Behaviour::GatherSettings));
        Some((name, entry.get(name).filter(|value| !value.is_null()).or(setting)?))
    };
    let args = options.filter_map(stated).collect();
    let mut keywords = keywords.clone();
    if !keywords.has("tags") {
        keywords.set("tags", "always".into());
    }
    keywords.set("run_once", false.into());
    Task::implicit("Gathering Facts", "gather_facts", args, origin.clone(), keywords)
}

/// Whether this is the statement that stands only among plays.
pub fn imports_playbook(name: &str) -> bool {
    short_name(name) == "import_playbook"
}
