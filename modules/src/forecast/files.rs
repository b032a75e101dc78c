//! Notes what a job would do to files.

use std::path::Path;

use fleetplay_wire::{Body, FileText, Id, Json, Node, Object, Step};
use serde_json::json;
use sha1::{Digest, Sha1};

use super::{Metadata, NameOf, Seen, quietly, with};

/// Of one job. A plan says how many more there are.
const MOST_DIFFS: usize = 500;
/// A larger file's content is not kept.
pub const LARGEST_TEXT: u64 = 1 << 20;

/// What a plan shows of a file besides its content.
pub(super) struct Summary {
    kind: &'static str,
    target: Option<String>,
    node: Node,
}

pub fn body(content: &[u8]) -> Body {
    let text = str::from_utf8(content).ok().filter(|text| text.len() as u64 <= LARGEST_TEXT);
    let text = text.map_or(FileText::NotKept, |text| FileText::Here(text.into()));
    Body::File { size: content.len() as u64, sha1: hex::encode(Sha1::digest(content)), text }
}

/// What is at `path` itself, for `put` to start from.
pub fn node_at(path: &Path) -> Option<Node> {
    quietly(|| path.seen_symlink_metadata().ok().as_ref().map(Metadata::node))
}

/// As this process would make it, with these bits. If another task may have made it first, its attributes are open.
pub fn new_node(path: &Path, body: Body, mode: u32) -> Node {
    let is_open = with(|state| {
        let located = state.locate(path, false);
        let finding = state.find(&located);
        finding.doubt.or_else(|| state.may_bring(&located, finding.since)).is_some()
    });
    if is_open == Some(true) {
        return Node { body, mode: None, owner: Id::Unknown, group: Id::Unknown };
    }
    let folder = path.parent().and_then(|folder| node_at(&folder.seen_resolved()));
    let passes_on = folder.filter(|folder| folder.mode.is_some_and(|mode| mode & 0o2000 != 0));
    let inherited = if passes_on.is_some() && body == Body::Folder { 0o2000 } else { 0 };
    let group = passes_on.map_or(Id::Number(nix::unistd::getegid().as_raw()), |folder| folder.group);
    Node { body, mode: Some(mode | inherited), owner: Id::Number(nix::unistd::geteuid().as_raw()), group }
}

pub fn put(path: &Path, node: Node) {
    let Some(located) = with(|state| state.locate(path, false)) else { return };
    let before = quietly(|| summary(&located));
    with(|state| _ = state.before.entry(located.clone()).or_insert(before));
    super::note(Step::File(located.to_string_lossy().into(), node));
}

pub fn link(path: &Path, target: &Path) {
    put(path, new_node(path, Body::Link(target.to_string_lossy().into()), 0o777));
}

pub fn remove(path: &Path) {
    if let Some(located) = with(|state| state.locate(path, false)) {
        super::note(Step::Removed(located.to_string_lossy().into()));
    }
}

/// For a path that is not there now. Whatever an earlier task may put there goes.
pub fn remove_if_in_doubt(path: &Path) {
    if with(|state| state.foreseen.doubt.is_some()) == Some(true) {
        remove(path);
    }
}

pub fn hard_link(path: &Path, source: &Path) {
    for located in [path, source].into_iter().filter_map(|name| with(|state| state.locate(name, false))) {
        super::note(Step::HardLinked(located.to_string_lossy().into()));
    }
}

/// For a file that is about to be replaced. The backup's name has the time in it.
pub fn back_up(path: &Path) {
    if super::is_on() && quietly(|| path.seen_is_file()) {
        super::leave_open(format!("{}{}", path.display(), fleetplay_wire::BACKUP_ENDING));
    }
}

/// For a file that a program rewrites.
pub fn blur(path: &str) {
    if let Some(node) = node_at(path.as_ref()).filter(|_| super::is_on()) {
        super::note(Step::File(path.into(), Node { body: Body::UnknownFile, ..node }));
    }
}

fn summary(path: &Path) -> Option<Summary> {
    let found = path.seen_symlink_metadata().ok()?;
    let kind = found.state();
    let target = path.seen_read_link().ok().map(|target| target.to_string_lossy().into());
    Some(Summary { kind, target, node: found.node() })
}

impl Summary {
    fn fields(&self, user: NameOf, group: NameOf) -> Object {
        let name = |id: &Id, look_up: NameOf| match id {
            Id::Number(number) => Some(look_up(*number).unwrap_or(number.to_string())),
            Id::Name(name) => Some(name.clone()),
            Id::Unknown => None,
        };
        let fields = [
            ("state", Some(self.kind.into())),
            ("src", self.target.clone()),
            ("mode", self.node.mode.filter(|_| self.target.is_none()).map(|mode| format!("{mode:04o}"))),
            ("owner", name(&self.node.owner, user)),
            ("group", name(&self.node.group, group)),
        ];
        fields.into_iter().filter_map(|(field, value)| Some((field.into(), value?.into()))).collect()
    }
}

pub(super) fn diffs(user: NameOf, group: NameOf) -> Vec<Json> {
    let changed = with(|state| std::mem::take(&mut state.before)).unwrap_or_default();
    let mut diffs = Vec::new();
    for (path, before) in changed.iter().take(MOST_DIFFS) {
        let side = |summary: Option<&Summary>| {
            let mut side =
                summary.map_or(Object::from_iter([("state".into(), "absent".into())]), |it| it.fields(user, group));
            side.insert("path".into(), path.to_string_lossy().into());
            side
        };
        let (before, after) = (side(before.as_ref()), side(summary(path).as_ref()));
        diffs.extend((before != after).then(|| json!({"before": before, "after": after})));
    }
    let more = changed.len().saturating_sub(MOST_DIFFS);
    diffs.extend((more > 0).then(|| json!({"prepared": format!("and the attributes of {more} more paths")})));
    diffs
}
