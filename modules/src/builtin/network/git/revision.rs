//! What `version` stands for, according to the remote.

use super::GitTask;
use crate::module::{Failure, Result};

pub enum Revision {
    Branch {
        name: String,
        commit: String,
    },
    Tag {
        name: String,
        commit: String,
    },
    /// What a fresh clone checks out by itself.
    Default(String),
    /// Whatever else git can make sense of once it has the history.
    Other(String),
}

impl Revision {
    pub fn commit(&self) -> &str {
        let (Self::Branch { commit, .. } | Self::Tag { commit, .. } | Self::Default(commit) | Self::Other(commit)) =
            self;
        commit
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Branch { name, .. } | Self::Tag { name, .. } => Some(name),
            Self::Default(_) | Self::Other(_) => None,
        }
    }
}

impl GitTask<'_> {
    pub(super) fn revision_to_clone(&self) -> Result<Revision> {
        match self.args.text("version") {
            "HEAD" => Ok(Revision::Default(commit_in(&self.list(&["HEAD"])?, "HEAD").unwrap_or("HEAD".into()))),
            version => self.named(version),
        }
    }

    /// As in Ansible, HEAD keeps a checkout on the branch that it is on.
    pub(super) fn revision_to_update_to(&self) -> Result<Revision> {
        let (version, remote) = (self.args.text("version"), self.args.text("remote"));
        if version != "HEAD" {
            return self.named(version);
        }
        let tracking = format!("refs/remotes/{remote}/");
        let target = |link: &str, prefix: &str| {
            Some(self.git.ask(&["symbolic-ref", link]).ok()?.strip_prefix(prefix)?.to_owned())
        };
        let known = target("HEAD", "refs/heads/").or_else(|| target(&format!("{tracking}HEAD"), &tracking));
        let name = known.map_or_else(|| self.default_branch(), Ok)?;
        let head = format!("refs/heads/{name}");
        if let Some(commit) = commit_in(&self.list(&[&head])?, &head) {
            return Ok(Revision::Branch { name, commit });
        }
        let last_seen = self.commit_of(&if self.args.flag("bare") { head } else { tracking + &name });
        let why = format!("{remote} has no branch {name}, which the checkout is on: state a version to leave it");
        let Some(commit) = last_seen else {
            return Err(Failure::new(format!("Failed to checkout branch {name}: {why}")));
        };
        self.context.warn(why);
        Ok(Revision::Branch { name, commit })
    }

    /// In the local repository.
    pub(super) fn commit_of(&self, revision: &str) -> Option<String> {
        self.git.ask(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")]).ok()
    }

    fn named(&self, name: &str) -> Result<Revision> {
        let (head, tag) = (format!("refs/heads/{name}"), format!("refs/tags/{name}"));
        let peeled = format!("{tag}^{{}}");
        let (listing, name) = (self.list(&[&head, &tag, &peeled])?, name.to_owned());
        Ok(match (commit_in(&listing, &head), commit_in(&listing, &peeled).or(commit_in(&listing, &tag))) {
            (Some(commit), _) => Revision::Branch { name, commit },
            (None, Some(commit)) => Revision::Tag { name, commit },
            (None, None) => Revision::Other(name),
        })
    }

    /// The last resort, since it needs git 2.8.
    fn default_branch(&self) -> Result<String> {
        let listing = self.git.ask(&["ls-remote", "--symref", &self.url, "HEAD"])?;
        let name = listing.lines().find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
        name.map(String::from).ok_or_else(|| Failure::new("the checkout is on no branch, and the remote names none"))
    }

    fn list(&self, patterns: &[&str]) -> Result<String> {
        self.git.ask(&[&["ls-remote", &self.url], patterns].concat())
    }
}

/// From the output of `ls-remote`.
fn commit_in(listing: &str, name: &str) -> Option<String> {
    listing.lines().filter_map(|line| line.split_once('\t')).find(|row| row.1 == name).map(|row| row.0.into())
}
