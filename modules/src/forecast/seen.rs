//! The questions that `Path` answers, as a plan's earlier tasks would have left the answers.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use fleetplay_pycompat::checksum;
use fleetplay_wire::{Body, FileText, Id, Node, Step};

use super::metadata::{Foreseen, Metadata};
use super::{State, tree, with};

pub trait Seen: AsRef<Path> {
    fn seen_metadata(&self) -> io::Result<Metadata> {
        let path = self.as_ref();
        with(|state| state.look(path, true)).unwrap_or_else(|| path.metadata().map(Metadata::from))
    }

    fn seen_symlink_metadata(&self) -> io::Result<Metadata> {
        let path = self.as_ref();
        with(|state| state.look(path, false)).unwrap_or_else(|| path.symlink_metadata().map(Metadata::from))
    }

    fn seen_exists(&self) -> bool {
        self.seen_metadata().is_ok()
    }

    fn seen_is_dir(&self) -> bool {
        self.seen_metadata().is_ok_and(|found| found.is_dir())
    }

    fn seen_is_file(&self) -> bool {
        self.seen_metadata().is_ok_and(|found| found.is_file())
    }

    fn seen_is_symlink(&self) -> bool {
        self.seen_symlink_metadata().is_ok_and(|found| found.is_symlink())
    }

    fn seen_read_link(&self) -> io::Result<PathBuf> {
        let path = self.as_ref();
        let foreseen = with(|state| {
            state.look(path, false)?;
            state.read_link(&state.locate(path, false)).ok_or(ErrorKind::InvalidInput.into())
        });
        foreseen.unwrap_or_else(|| path.read_link())
    }

    /// The absolute path with every link followed. Unlike `canonicalize`, it need not exist.
    fn seen_resolved(&self) -> PathBuf {
        let path = self.as_ref();
        with(|state| state.locate(path, true)).unwrap_or_else(|| tree::walk(path, &|path| path.read_link().ok()))
    }

    /// The content, as a stream.
    fn seen_open(&self) -> io::Result<Box<dyn io::Read>> {
        let path = self.as_ref();
        if !super::is_on() {
            return Ok(Box::new(std::fs::File::open(path)?));
        }
        note_read(path);
        let found = path.seen_metadata()?;
        let Some(foreseen) = found.foreseen.filter(|_| found.real.is_none()) else {
            return Ok(Box::new(std::fs::File::open(path.seen_resolved())?));
        };
        match foreseen.node.body {
            Body::Folder => return Err(ErrorKind::IsADirectory.into()),
            Body::File { text: FileText::Here(text), .. } => return Ok(Box::new(io::Cursor::new(text))),
            Body::File { text: FileText::Withheld, .. } => _ = with(|state| state.foreseen.needs_text = true),
            _ => super::doubt(foreseen.doubt),
        }
        Ok(Box::new(io::empty()))
    }

    fn seen_read(&self) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.seen_open()?.read_to_end(&mut content).map(|_| content)
    }

    fn seen_checksum(&self, algorithm: &str) -> io::Result<String> {
        note_read(self.as_ref());
        match self.seen_metadata()?.foreseen.map(|foreseen| foreseen.node.body) {
            Some(Body::File { sha1, .. }) if algorithm == "sha1" => Ok(sha1),
            Some(_) => checksum::of(algorithm, &mut self.seen_open()?),
            None => checksum::of_file(
                algorithm,
                with(|state| state.locate(self.as_ref(), true)).as_deref().unwrap_or(self.as_ref()),
            ),
        }
    }

    /// What a folder holds, in order.
    fn seen_entries(&self) -> io::Result<Vec<PathBuf>> {
        let folder = self.as_ref();
        let list = |at: &Path| at.read_dir()?.map(|entry| Ok(folder.join(entry?.file_name()))).collect();
        let listed: io::Result<Vec<_>> = with(|state| state.entries(folder, list)).unwrap_or_else(|| list(folder));
        let mut entries = listed?;
        entries.sort_unstable();
        entries.dedup();
        Ok(entries)
    }
}

impl Seen for Path {}

fn note_read(path: &Path) {
    with(|state| state.foreseen.read.insert(state.locate(path, true).to_string_lossy().into()));
}

impl State {
    pub(super) fn look(&mut self, path: &Path, follow: bool) -> io::Result<Metadata> {
        if path.as_os_str().is_empty() {
            return Err(ErrorKind::NotFound.into());
        }
        let located = self.locate(path, follow);
        if let Some(paths) = &mut self.foreseen.paths {
            paths.extend([&located, &std::path::absolute(path)?].map(|path| path.to_string_lossy().into_owned()));
            paths.sort_unstable();
            paths.dedup();
        }
        self.foreseen.paths.take_if(|paths| paths.len() > 32);
        let mut finding = self.find(&located);
        let on_host = || if finding.is_removed { Err(ErrorKind::NotFound.into()) } else { located.symlink_metadata() };
        let real = match &finding.node {
            Some(node) if node.body != Body::AsItIs => Ok(None),
            _ => on_host().map(Some),
        };
        if let (Ok(Some(real)), None) = (&real, &finding.doubt) {
            finding.doubt = self.changed_by_other_name(&located, real);
        }
        if let Some(why) = &finding.doubt {
            self.doubt(why.clone());
        }
        let real = real.inspect_err(|_| match self.may_bring(&located, finding.since) {
            Some(_) if self.replaces_whole => self.foreseen.presumes_new = true,
            Some(why) => self.doubt(why),
            None => {}
        })?;
        let (node, doubt) = match (finding.node, finding.doubt, finding.since) {
            (node, Some(doubt), _) => {
                let body = match node.map(|node| node.body) {
                    Some(Body::File { .. }) => Body::UnknownFile,
                    body => body.unwrap_or(Body::AsItIs),
                };
                (Node { body, mode: None, owner: Id::Unknown, group: Id::Unknown }, doubt)
            }
            (Some(node), _, Some(at)) => (node, self.blame(at, "leaves something open about", &located)),
            _ => return Ok(Metadata { real, foreseen: None }),
        };
        let mut hasher = DefaultHasher::new();
        located.hash(&mut hasher);
        Ok(Metadata { real, foreseen: Some(Box::new(Foreseen { node, doubt, inode: hasher.finish() })) })
    }

    fn entries(&mut self, folder: &Path, list: impl Fn(&Path) -> io::Result<Vec<PathBuf>>) -> io::Result<Vec<PathBuf>> {
        let (found, located) = (self.look(folder, true)?, self.locate(folder, true));
        self.foreseen.paths = None;
        let mut entries = if found.is_real() || !found.is_dir() { list(&located)? } else { Vec::new() };
        let foreseen = self.tree.nodes.keys().filter(|path| path.parent() == Some(&located));
        entries.extend(foreseen.filter_map(|path| Some(folder.join(path.file_name()?))));
        entries.retain(|path| !self.find(&located.join(path.file_name().unwrap_or_default())).is_removed);
        let is_named =
            |at: &usize| matches!(&self.steps[*at].1, Step::Named(word) | Step::HardLinked(word) if word.contains('/'));
        let named = self.tree.named_below(&located).find(is_named).map(|at| self.blame(at, "may add to", &located));
        if let Some(why) = named.or_else(|| self.may_bring(&located, None).map(|why| why + "/*")) {
            self.doubt(why);
        }
        Ok(entries)
    }
}
