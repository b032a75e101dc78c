//! Getting a revision from the remote into the working tree.

use super::GitTask;
use super::revision::Revision;
use crate::builtin::files::attributes::text;
use crate::module::{Failure, Result};

impl GitTask<'_> {
    /// A shallow history can only start from something that has a name.
    fn depth(&self, revision: &Revision) -> Option<String> {
        let depth = self.args.int("depth").filter(|depth| *depth > 0)?;
        (!matches!(revision, Revision::Other(_)) || self.args.given("refspec").is_some())
            .then(|| format!("--depth={depth}"))
    }

    pub(super) fn clone_repository(&self, revision: &Revision) -> Result<()> {
        let (args, depth) = (self.args, self.depth(revision));
        if depth.is_none() && args.int("depth").is_some_and(|depth| depth > 0) {
            self.context.warn("depth is ignored: it needs HEAD, a branch, a tag or a refspec");
        }
        let mut options =
            vec![if args.flag("bare") { "--bare".into() } else { format!("--origin={}", args.text("remote")) }];
        options.extend(args.flag("single_branch").then(|| "--single-branch".into()));
        let is_narrow = depth.is_some() || args.flag("single_branch");
        if is_narrow && let Some(name) = revision.name() {
            options.push(format!("--branch={name}"));
        }
        options.extend(depth);
        options.extend(args.given("reference").map(|reference| format!("--reference={reference}")));
        options.extend(args.given("separate_git_dir").map(|folder| format!("--separate-git-dir={folder}")));
        options.extend(["--".into(), self.url.clone(), text(&self.dest)]);
        self.git.clone_with(&options)?;
        if args.flag("bare") && args.text("remote") != "origin" {
            self.git.change(&["remote", "add", args.text("remote"), &self.url])?;
        }
        if args.given("refspec").is_some() { self.fetch(revision) } else { Ok(()) }
    }

    pub(super) fn fetch(&self, revision: &Revision) -> Result<()> {
        let (remote, depth, bare) = (self.args.text("remote"), self.depth(revision), self.args.flag("bare"));
        let branches = if bare { "refs/heads".into() } else { format!("refs/remotes/{remote}") };
        let mut refspecs: Vec<String> = self.args.given("refspec").map(String::from).into_iter().collect();
        let takes_all = depth.is_none() && (bare || revision.name().is_none() || !self.args.flag("single_branch"));
        match revision {
            _ if takes_all => refspecs.push(format!("+refs/heads/*:{branches}/*")),
            Revision::Branch { name, .. } => refspecs.push(format!("+refs/heads/{name}:{branches}/{name}")),
            Revision::Tag { name, .. } if depth.is_some() => {
                refspecs.push(format!("+refs/tags/{name}:refs/tags/{name}"))
            }
            _ => {}
        }
        let mut words = vec!["fetch", depth.as_deref().unwrap_or("--tags")];
        words.extend((bare || self.args.flag("force")).then_some("--force"));
        let is_shallow = || self.git_folder().is_ok_and(|folder| folder.join("shallow").exists());
        let is_hash_or_ancestor = |name: &str| name.chars().all(|c| c.is_ascii_hexdigit()) || name.contains(['~', '^']);
        let may_be_older = matches!(revision, Revision::Other(name) if is_hash_or_ancestor(name));
        let lacks_commit = || self.git.ask(&["cat-file", "-e", revision.commit()]).is_err();
        if depth.is_none() && may_be_older && lacks_commit() && is_shallow() {
            words.push("--unshallow");
        }
        words.push(remote);
        words.extend(refspecs.iter().map(String::as_str));
        self.git.change(&words).map_err(|failure| failure.after("Failed to download remote objects and refs"))
    }

    /// Says whether any submodule moved.
    pub(super) fn switch_to(&self, revision: &Revision) -> Result<bool> {
        let start = match revision {
            Revision::Branch { name, .. } if self.args.flag("bare") => format!("refs/heads/{name}"),
            Revision::Branch { name, .. } => format!("refs/remotes/{}/{name}", self.args.text("remote")),
            Revision::Tag { name, .. } => format!("refs/tags/{name}"),
            Revision::Default(_) => "HEAD".into(),
            Revision::Other(name) => name.clone(),
        };
        if self.args.flag("verify_commit") {
            self.verify(&start)?;
        }
        if self.args.flag("bare") {
            return Ok(false);
        }
        let switched = match revision {
            Revision::Default(_) => Ok(()),
            Revision::Branch { name, .. } if self.commit_of(&format!("refs/heads/{name}")).is_some() => {
                self.git.change(&["checkout", "--force", "--no-track", "-B", name, &start, "--"])
            }
            // As in Ansible, untracked files in the way stop the first switch to a branch.
            Revision::Branch { name, .. } => self.git.change(&["checkout", "-b", name, &start, "--"]),
            _ => self.git.change(&["checkout", "--force", &start, "--"]),
        };
        switched.map_err(|failure| failure.with("msg", format!("Failed to checkout {}", self.args.text("version"))))?;
        self.update_submodules()
    }

    fn update_submodules(&self) -> Result<bool> {
        if !self.args.flag("recursive") || !self.dest.join(".gitmodules").exists() {
            return Ok(false);
        }
        let status = || self.git.ask(&["submodule", "status", "--recursive"]);
        let before = status()?;
        self.git.change(&["submodule", "sync", "--recursive"])?;
        let mut words = vec!["submodule", "update", "--init", "--recursive"];
        words.extend(self.args.flag("track_submodules").then_some("--remote"));
        words.extend(self.args.flag("force").then_some("--force"));
        self.git.change(&words).map_err(|failure| failure.after("Failed to init/update submodules"))?;
        Ok(status()? != before)
    }

    fn verify(&self, revision: &str) -> Result<()> {
        let command =
            if self.git.ask(&["cat-file", "-t", revision])? == "tag" { "verify-tag" } else { "verify-commit" };
        let doing = format!("Failed to verify GPG signature of commit/tag \"{}\"", self.args.text("version"));
        let report = self.git.output(&[command, "--raw", revision]).map_err(|failure| failure.after(doing))?.stderr;
        // The line ends with the fingerprint of the primary key.
        let signer =
            report.lines().find(|line| line.starts_with("[GNUPG:] VALIDSIG ")).and_then(|line| line.rsplit(' ').next());
        let allowed = self.args.strings("gpg_allowlist");
        if allowed.is_empty() || signer.is_some_and(|signer| allowed.contains(&signer)) {
            return Ok(());
        }
        Err(Failure::new(format!(
            "The gpg_allowlist does not include the public key \"{}\" for this commit",
            signer.unwrap_or_default()
        )))
    }
}
