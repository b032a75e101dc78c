//! The `module_utils` that a Python module can import: the project's, ansible-core's and those of collections.
//!
//! Each goes whole, as one bundle, so that a host needs it once however many modules use it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_model::collections;
use fleetplay_modules::builtin::foreign::bundle;
use fleetplay_value::{Error, Result, source};
use parking_lot::Mutex;
use sha1::{Digest, Sha1};

use crate::installation::{entries, is_python};
use crate::routing::{BUILTIN, Routing};

const CORE_UTILS: &str = "ansible.module_utils";
/// Stops a loop of symbolic links.
const DEEPEST: usize = 16;

#[derive(Clone)]
pub struct Bundle {
    pub packed: Arc<[u8]>,
    /// Its folder on a host.
    pub name: String,
}

impl Bundle {
    pub fn of(files: &BTreeMap<String, Vec<u8>>) -> Result<Self> {
        let packed = bundle::pack(files).map_err(|error| Error::new(format!("packing a module: {error}")))?;
        Ok(Self { name: hex::encode(Sha1::digest(&packed)), packed: packed.into() })
    }
}

#[derive(Default)]
pub struct Support {
    /// Where two have one file, the first wins.
    pub bundles: Vec<Bundle>,
    /// From one name for `import` to another.
    pub redirects: BTreeMap<String, String>,
    /// The names of the bundles that hold `ansible.module_utils`.
    pub libraries: String,
}

/// What some Python text refers to.
#[derive(Clone, Default)]
struct Mentions {
    collections: BTreeSet<String>,
    /// The names directly under `ansible.module_utils`.
    utils: BTreeSet<String>,
}

impl Mentions {
    fn read(&mut self, text: &str) {
        let after = |start: &'static str, parts: usize| {
            text.match_indices(start).map(move |(at, _)| {
                let name = text[at + start.len()..].split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).next();
                name.unwrap_or_default().split('.').take(parts).collect::<Vec<_>>().join(".")
            })
        };
        self.collections.extend(after("ansible_collections.", 2));
        self.utils.extend(after("ansible.module_utils.", 1).chain(after("ansible.module_utils import ", 1)));
    }
}

impl Support {
    /// Gives the collections that they lead to.
    fn add_redirects(
        &mut self,
        routing: &Routing,
        collection: &str,
        package: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeSet<String>> {
        let mut targets = Mentions::default();
        let routes = routing.routes(collection, "module_utils")?;
        for (name, route) in
            routes.as_map().into_iter().flatten().filter(|(name, _)| name.as_str().is_some_and(&is_wanted))
        {
            let Some(target) = route.get("redirect").and_then(|target| target.as_str()) else { continue };
            let target = match collections::split(target) {
                Some((BUILTIN, rest)) => format!("{CORE_UTILS}.{rest}"),
                Some((other, rest)) if !target.starts_with("ansible_collections.") => {
                    format!("ansible_collections.{other}.plugins.module_utils.{rest}")
                }
                _ => target.to_owned(),
            };
            targets.read(&target);
            self.redirects.insert(format!("{package}.{name}"), target);
        }
        Ok(targets.collections)
    }
}

fn read_tree(folder: &Path, place: &str, files: &mut BTreeMap<String, Vec<u8>>) -> Result<()> {
    for entry in entries(folder) {
        let place = format!("{place}/{}", entry.file_name().unwrap_or_default().display());
        if is_python(&entry) {
            files.insert(place, std::fs::read(&entry).map_err(|error| source::unreadable(&entry, &error))?);
        } else if entry.is_dir() && !entry.ends_with("__pycache__") && place.matches('/').count() < DEEPEST {
            read_tree(&entry, &place, files)?;
        }
    }
    Ok(())
}

pub struct Libraries {
    pub routing: Arc<Routing>,
    packed: Mutex<HashMap<Vec<PathBuf>, (Bundle, Mentions)>>,
}

impl Libraries {
    pub fn new(routing: &Arc<Routing>) -> Self {
        Self { routing: routing.clone(), packed: Mutex::default() }
    }

    pub fn gather(&self, full_name: &str, text: &str) -> Result<Support> {
        let mut wanted = Mentions::default();
        wanted.read(text);
        if text.contains("from ..") {
            wanted.collections.extend(collections::split(full_name).map(|(collection, _)| collection.to_owned()));
        }
        let mut support = Support::default();
        let mut folders = self.routing.at.beside_playbooks("module_utils");
        folders.extend(
            self.routing.at.context.settings.module_utils_path.iter().filter(|folder| folder.is_dir()).cloned(),
        );
        if !folders.is_empty() {
            let (bundle, mentions) = self.tree(&folders, CORE_UTILS)?;
            support.bundles.push(bundle);
            wanted.collections.extend(mentions.collections);
            wanted.utils.extend(mentions.utils);
        }
        let core = self.routing.at.core()?.folder.join("module_utils");
        support.bundles.push(self.tree(std::slice::from_ref(&core), CORE_UTILS)?.0);
        support.libraries = support.bundles.iter().map(|bundle| bundle.name.as_str()).collect();
        folders.push(core);

        let is_here =
            |name: &str| folders.iter().any(|top| top.join(name).is_dir() || top.join(format!("{name}.py")).is_file());
        wanted.utils.retain(|name| !is_here(name));
        let mut pending: Vec<_> = wanted.collections.into_iter().collect();
        if !wanted.utils.is_empty() {
            let is_wanted = |name: &str| wanted.utils.contains(name.split('.').next().unwrap_or(name));
            pending.extend(support.add_redirects(&self.routing, BUILTIN, CORE_UTILS, is_wanted)?);
        }
        let mut seen = BTreeSet::from([BUILTIN.to_owned()]);
        while let Some(collection) = pending.pop() {
            if !seen.insert(collection.clone()) {
                continue;
            }
            let Some(folder) = self.routing.at.search_path.collection(&collection) else { continue };
            let package = format!("ansible_collections.{collection}.plugins.module_utils");
            let (bundle, mentions) = self.tree(&[folder.join("plugins/module_utils")], &package)?;
            support.bundles.push(bundle);
            pending.extend(mentions.collections);
            pending.extend(support.add_redirects(&self.routing, &collection, &package, |_| true)?);
        }
        Ok(support)
    }

    /// The Python files of these folders, as the contents of one package.
    fn tree(&self, folders: &[PathBuf], package: &str) -> Result<(Bundle, Mentions)> {
        if let Some(known) = self.packed.lock().get(folders) {
            return Ok(known.clone());
        }
        let mut files = BTreeMap::new();
        for folder in folders.iter().rev() {
            read_tree(folder, &package.replace('.', "/"), &mut files)?;
        }
        let mut mentions = Mentions::default();
        for source in files.values() {
            mentions.read(&String::from_utf8_lossy(source));
        }
        let tree = (Bundle::of(&files)?, mentions);
        self.packed.lock().insert(folders.to_vec(), tree.clone());
        Ok(tree)
    }
}
