//! The `diff` field of a result.

use crate::forecast::Seen;
use std::io::Read;
use std::path::Path;

use fleetplay_wire::{Json, Object};
use serde_json::json;

use super::attributes::text;

/// Larger files are not shown, as in Ansible.
pub const MAX_SIZE: u64 = 104_448;

/// Properties of a file that differ, each as it was and as it should be.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    before: Object,
    after: Object,
    count: usize,
}

impl Changes {
    pub fn note(&mut self, field: &str, before: impl Into<Json>, after: impl Into<Json>) {
        self.before.insert(field.into(), before.into());
        self.after.insert(field.into(), after.into());
        self.count += 1;
    }

    /// With the path on both sides, which is no change.
    pub fn of(path: &Path) -> Self {
        let side = Object::from_iter([("path".into(), text(path).into())]);
        Self { before: side.clone(), after: side, count: 0 }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn into_diff(self) -> Json {
        json!({"before": self.before, "after": self.after})
    }
}

/// Of a file's content. What is binary or too large is only said to be so.
pub fn of_content(before_header: &str, before: &[u8], after_header: &str, after: &[u8]) -> Json {
    let mut diff = Object::new();
    for (side, end, header, content) in
        [("before", "dst", before_header, before), ("after", "src", after_header, after)]
    {
        if content.len() as u64 > MAX_SIZE {
            diff.insert(format!("{end}_larger"), MAX_SIZE.into());
        } else if content.contains(&0) {
            diff.insert(format!("{end}_binary"), 1.into());
        } else {
            diff.insert(format!("{side}_header"), header.into());
            diff.insert(side.into(), String::from_utf8_lossy(content).into());
        }
    }
    diff.into()
}

/// Of a file that is about to get new content. Give no more of that than `head` would.
pub fn of_replacement(dest: &Path, after_header: &str, after: &[u8]) -> Json {
    let before = head(dest);
    let mut diff = of_content(&text(dest), before.as_deref().unwrap_or_default(), after_header, after);
    // A plan tells the files of a folder apart by it.
    if let (None, Some(diff), false) = (before, diff.as_object_mut(), crate::forecast::is_on()) {
        diff.shift_remove("before_header");
    }
    diff
}

/// As much of a regular file as it takes to show it, or to tell that it is too large.
pub fn head(path: &Path) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    path.seen_is_file().then(|| path.seen_open().ok())??.take(MAX_SIZE + 1).read_to_end(&mut content).ok()?;
    Some(content)
}
