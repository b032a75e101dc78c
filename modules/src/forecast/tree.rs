//! Finds what a forecast says of a path.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use fleetplay_wire::{Body, Node, Step};

use super::State;

/// The kernel's own limit.
const MOST_LINKS: u32 = 40;
/// A package brings nothing here, unless it is named after the package.
const LOCAL_PLACES: [&str; 8] = ["/home", "/root", "/tmp", "/var/tmp", "/srv", "/opt", "/mnt", "/usr/local"];

/// With its device's number in front.
type Inode = (u64, u64);

/// The latest step for each path, by its place in the forecast.
#[derive(Default)]
pub struct Tree {
    pub nodes: HashMap<PathBuf, usize>,
    /// Removed or named, which holds for all below too.
    subtrees: HashMap<PathBuf, usize>,
    installs: Vec<usize>,
    packages: Vec<usize>,
    /// Those of the installed packages that go or get another version.
    package_files: OnceCell<HashMap<PathBuf, usize>>,
    hard_links: HashMap<PathBuf, usize>,
    /// The host's files that have several names: the earlier steps that may change them in place.
    shared: OnceCell<HashMap<Inode, Vec<(PathBuf, usize)>>>,
}

pub struct Finding {
    /// `None` leaves it to the host, unless it `is_removed`.
    pub node: Option<Node>,
    pub is_removed: bool,
    /// The step that has last put or removed something here.
    pub since: Option<usize>,
    /// Why it may be otherwise.
    pub doubt: Option<String>,
}

impl Tree {
    pub fn index(&mut self, at: usize, step: &Step) {
        match step {
            Step::File(path, _) => _ = self.nodes.insert(path.into(), at),
            Step::Removed(path) => _ = self.subtrees.insert(path.into(), at),
            Step::Named(word) if !word.is_empty() => {
                let path = walk(word.as_ref(), &|path| path.read_link().ok());
                self.subtrees.extend(path.parent().is_some().then_some((path, at)));
            }
            Step::HardLinked(path) => {
                self.hard_links.insert(path.into(), at);
                self.subtrees.insert(path.into(), at);
            }
            Step::Package { .. } => self.packages.push(at),
            _ => {}
        }
        self.installs.extend(step.installs().then_some(at));
    }

    pub fn named_below(&self, folder: &Path) -> impl Iterator<Item = usize> {
        self.subtrees.iter().filter(move |(path, _)| path.parent() == Some(folder)).map(|(_, at)| *at)
    }
}

/// The absolute path with every link followed. It need not exist.
pub fn walk(path: &Path, read_link: &dyn Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    let mut resolved = std::env::current_dir().unwrap_or_else(|_| "/".into());
    let parts = |path: &Path| path.components().rev().map(|part| PathBuf::from(&part)).collect::<Vec<_>>();
    let (mut rest, mut links) = (parts(path), 0);
    while let Some(part) = rest.pop() {
        match part.components().next() {
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => drop(resolved.pop()),
            _ => match read_link(&resolved.join(&part)) {
                Some(target) if links < MOST_LINKS => {
                    links += 1;
                    rest.extend(parts(&target));
                }
                _ => resolved.push(part),
            },
        }
    }
    resolved
}

impl State {
    /// The path by which the forecast knows it.
    pub(super) fn locate(&self, path: &Path, follow: bool) -> PathBuf {
        let follow = follow || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let resolve = |path| walk(path, &|path| self.read_link(path));
        match path.parent().zip(path.file_name()) {
            Some((folder, name)) if !follow => resolve(folder).join(name),
            _ => resolve(path),
        }
    }

    pub(super) fn read_link(&self, located: &Path) -> Option<PathBuf> {
        let finding = self.find(located);
        match finding.node.map(|node| node.body) {
            Some(Body::Link(target)) => Some(target.into()),
            Some(Body::AsItIs) | None if !finding.is_removed => located.read_link().ok(),
            _ => None,
        }
    }

    pub(super) fn find(&self, located: &Path) -> Finding {
        let own = self.tree.nodes.get(located).copied();
        let above: Vec<_> = located.ancestors().filter_map(|path| self.tree.subtrees.get(path).copied()).collect();
        let removed = above.iter().copied().filter(|at| matches!(self.steps[*at].1, Step::Removed(_))).max();
        let since = own.max(removed);
        let node = own.filter(|_| own > removed).and_then(|at| match &self.steps[at].1 {
            Step::File(_, node) => Some(node.clone()),
            _ => None,
        });
        let doubt = match (above.into_iter().max(), self.package_file(located)) {
            (Some(at), _) if Some(at) > since => Some((at, "may change")),
            (_, Some(at)) if Some(at) > since => Some((at, "may replace or remove")),
            _ => self
                .tree
                .hard_links
                .get(located)
                .filter(|at| Some(**at) > removed)
                .map(|at| (*at, "makes a hard link of")),
        };
        let doubt = doubt.map(|(at, verb)| self.blame(at, verb, located));
        Finding { is_removed: node.is_none() && removed.is_some(), node, since, doubt }
    }

    /// Why a file with hard links may not be as its own name shows it.
    pub(super) fn changed_by_other_name(&self, located: &Path, real: &Metadata) -> Option<String> {
        let inode = |found: &Metadata| (found.is_file() && found.nlink() > 1).then(|| (found.dev(), found.ino()));
        let own = inode(real)?;
        let shared = self.tree.shared.get_or_init(|| {
            let mut shared: HashMap<_, Vec<_>> = HashMap::new();
            for (at, (_, step)) in self.steps[..self.earlier].iter().enumerate() {
                if let Step::File(path, Node { body: Body::AsItIs, .. }) | Step::Named(path) = step
                    && let Some(inode) = std::fs::symlink_metadata(path).ok().as_ref().and_then(inode)
                {
                    shared.entry(inode).or_default().push((PathBuf::from(path), at));
                }
            }
            shared
        });
        let (_, at) = shared.get(&own)?.iter().rfind(|(path, _)| path != located)?;
        Some(self.blame(*at, "changes a hard link of", located))
    }

    pub(super) fn blame(&self, step: usize, verb: &str, path: &Path) -> String {
        format!("\"{}\", which {verb} {}", self.steps[step].0, path.display())
    }

    /// Why a path that is not there may be, if a package is installed after the step `since`.
    pub(super) fn may_bring(&self, located: &Path, since: Option<usize>) -> Option<String> {
        let local = LOCAL_PLACES.iter().find_map(|place| located.strip_prefix(place).ok());
        let fits = |step: &Step| match local {
            Some(rest) => rest.iter().next().is_some_and(|top| super::installs_namesake(step, &top.to_string_lossy())),
            None => true,
        };
        let at = self.tree.installs.iter().rfind(|at| Some(**at) > since && fits(&self.steps[**at].1))?;
        let is_likely = |at: &&usize| {
            located.iter().skip(2).any(|part| super::installs_namesake(&self.steps[**at].1, &part.to_string_lossy()))
        };
        Some(self.blame(*self.tree.installs.iter().find(is_likely).unwrap_or(at), "may bring", located))
    }

    fn package_file(&self, located: &Path) -> Option<usize> {
        let files = self.tree.package_files.get_or_init(|| {
            let mut files = HashMap::new();
            let lists = std::fs::read_dir("/var/lib/dpkg/info").ok().filter(|_| !self.tree.packages.is_empty());
            for list in lists.into_iter().flatten().flatten() {
                let name = list.file_name().to_string_lossy().into_owned();
                let Some(package) = name.strip_suffix(".list").and_then(|name| name.split(':').next()) else {
                    continue;
                };
                let is_it = |at: &&usize| matches!(&self.steps[**at].1, Step::Package { name, .. } if name == package);
                let Some(at) = self.tree.packages.iter().rfind(is_it) else { continue };
                // The lists have /lib where that is a link to /usr/lib.
                for path in std::fs::read_to_string(list.path()).unwrap_or_default().lines() {
                    files.extend([(path.into(), *at), (format!("/usr{path}").into(), *at)]);
                }
            }
            files
        });
        files.get(located).copied().filter(|_| !located.is_dir())
    }
}
