//! Findings that are known and let pass: by a comment beside them, or by a baseline file.

use std::path::{Path, PathBuf};

use fleetplay_value::{Result, path, tagged, yaml};
use serde::{Deserialize, Serialize};

use super::findings::Remark;
use crate::stored::Format;

const MARK: &str = "fleetplay: accept";
const FORMAT: Format = Format { name: "fleetplay-baseline", version: 1, made_by: "fleetplay check --write-baseline" };

/// Whether a comment covers this line, counted from 1. It covers the entry that it stands on or just above, with all
/// that is nested in that.
pub fn by_comment(text: &str, line: u32) -> bool {
    let text = without_quoted_marks(text);
    let all: Vec<_> = text.lines().collect();
    let (lines, after) = all.split_at(all.len().min(line as usize));
    let is_comment = |line: &str| line.trim_start().starts_with('#') || line.trim_start().starts_with("{#");
    let has_mark =
        |line: &str| line.split('#').skip(1).any(|comment| comment.trim_start_matches([' ', '-']).starts_with(MARK));
    // A list's dashes may stand as far left as the key that holds it.
    let depth =
        |line: &str| (line.len() - line.trim_start().len()) * 2 + usize::from(line.trim_start().starts_with("- "));
    // What is found of a whole task is placed at its first line, and may be accepted beside any of its keys.
    if let Some(task) = lines.last().filter(|line| line.trim_start().starts_with("- ")).map(|line| depth(line)) {
        let mut own = after.iter().take_while(|line| depth(line) > task || line.trim().is_empty());
        if own.any(|line| depth(line) == task + 3 && has_mark(line)) {
            return true;
        }
    }
    let mut inner = usize::MAX;
    for (at, line) in lines.iter().enumerate().rev() {
        if line.trim().is_empty() || is_comment(line) || depth(line) >= inner {
            continue;
        }
        let mut above = lines[..at].iter().rev().take_while(|line| is_comment(line));
        if has_mark(line) || above.any(|line| has_mark(line)) {
            return true;
        }
        inner = depth(line);
    }
    false
}

/// A mark within a value, such as a script in a block scalar, is no comment of this file: without it, the data differs.
fn without_quoted_marks(text: &str) -> String {
    let data = |text: &str| yaml::parse_inert(text).ok().map(|value| tagged::digest(&value));
    let (mut left, mut whole) = (text.to_owned(), None);
    let is_jinjas = |at: usize| text[..at].trim_end_matches([' ', '-']).ends_with("{#");
    for (at, _) in text.match_indices(MARK).filter(|(at, _)| !is_jinjas(*at)) {
        let struck = |text: &str| format!("{}_{}", &text[..at], &text[at + 1..]);
        if data(&struck(text)) != *whole.get_or_insert_with(|| data(text)) {
            left = struck(&left);
        }
    }
    left
}

/// A finding without its line, so that it is known again when the file is edited.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Known {
    /// From the baseline's folder.
    pub file: String,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    /// Each entry accepts one finding.
    pub findings: Vec<Known>,
    #[serde(skip)]
    folder: PathBuf,
}

impl Baseline {
    fn empty(file: &Path) -> Self {
        Self { findings: Vec::new(), folder: path::normalise(file).parent().unwrap_or(Path::new("/")).into() }
    }

    pub fn read(file: &Path) -> Result<Self> {
        Ok(Self { findings: FORMAT.read::<Self>(file)?.findings, ..Self::empty(file) })
    }

    pub fn write<'a>(file: &Path, remarks: impl Iterator<Item = &'a Remark>) -> Result<Self> {
        FORMAT.refuse_other_file(file)?;
        let mut baseline = Self::empty(file);
        baseline.findings = remarks.map(|remark| baseline.known_as(remark)).collect();
        baseline.findings.sort();
        FORMAT.write(file, &baseline, 0o644).map(|()| baseline)
    }

    /// Uses up the entry that accepts it.
    pub fn take(&mut self, remark: &Remark) -> bool {
        let known = self.known_as(remark);
        self.findings.iter().position(|entry| *entry == known).map(|at| self.findings.remove(at)).is_some()
    }

    /// The same in any checkout of the project.
    fn known_as(&self, remark: &Remark) -> Known {
        let file = path::normalise(Path::new(&remark.place.file));
        let shared = self.folder.ancestors().enumerate().find(|(_, folder)| file.starts_with(folder));
        let (ups, base) = shared.unwrap_or((0, Path::new("/")));
        let file = "../".repeat(ups) + &file.strip_prefix(base).unwrap_or(&file).to_string_lossy();
        Known { file, message: remark.message.replace(&format!("{}/", base.display()), "") }
    }
}
