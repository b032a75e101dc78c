mod archive;
mod checkout;
mod program;
mod revision;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::builtin::files::atomic::folder_of;
use crate::builtin::files::attributes::text;
use crate::builtin::files::paths::resolve;
use crate::builtin::files::turn::Turn;
use crate::module::{
    Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits, expand_home,
};
use program::Git;

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.git"],
    summary: "Clones a git repository, and keeps it at a branch, tag or commit.",
    params: &[&[
        Param::new("repo", ParamType::Str).required().aliases(&["name"]),
        Param::new("dest", ParamType::Path),
        Param::new("version", ParamType::Str).default("HEAD"),
        Param::new("remote", ParamType::Str).default("origin"),
        Param::new("refspec", ParamType::Str),
        Param::new("reference", ParamType::Str),
        Param::new("depth", ParamType::Int),
        Param::new("single_branch", ParamType::Bool).default("no"),
        Param::new("bare", ParamType::Bool).default("no"),
        Param::new("clone", ParamType::Bool).default("yes"),
        Param::new("update", ParamType::Bool).default("yes"),
        Param::new("force", ParamType::Bool).default("no"),
        Param::new("recursive", ParamType::Bool).default("yes"),
        Param::new("track_submodules", ParamType::Bool).default("no"),
        Param::new("verify_commit", ParamType::Bool).default("no"),
        Param::new("gpg_allowlist", ParamType::Strings).aliases(&["gpg_whitelist"]),
        Param::new("accept_hostkey", ParamType::Bool).default("no"),
        Param::new("accept_newhostkey", ParamType::Bool).default("no"),
        Param::new("key_file", ParamType::Path),
        Param::new("ssh_opts", ParamType::Str),
        Param::new("executable", ParamType::Path),
        Param::new("umask", ParamType::Raw),
        Param::new("archive", ParamType::Path),
        Param::new("archive_prefix", ParamType::Str),
        Param::new("separate_git_dir", ParamType::Path),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_open_ended(),
};

struct GitTask<'a> {
    context: &'a Context,
    args: &'a Args,
    git: Git<'a>,
    url: String,
    dest: PathBuf,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    check_arguments(args)?;
    let dest = std::path::absolute(args.given("dest").unwrap_or(".")).map_err(Failure::during("dest"))?;
    let _turn = args.given("dest").map(|_| Turn::at(context, &dest)).transpose()?;
    let is_cloned = |dest: &Path| args.given("dest").is_some() && is_repository(dest, args.flag("bare"));
    let exists = is_cloned(&dest);
    let url = url_of(args.text("repo"), &dest, exists);
    let task = GitTask { context, args, git: Git::new(context, args, &dest)?, url, dest };
    let (outcome, changed) = if exists { task.update()? } else { task.create()? };
    if args.given("archive").is_none() || !is_cloned(&task.dest) || context.check_mode && changed {
        return Ok(outcome.with("changed", changed));
    }
    Ok(outcome.with("changed", task.archive()? || changed))
}

fn is_repository(dest: &Path, bare: bool) -> bool {
    if bare { dest.join("config").exists() } else { dest.join(".git").is_file() || dest.join(".git/config").exists() }
}

/// A relative path is tried from the checkout, as git would, then from the folder above it and from the working one.
fn url_of(repo: &str, dest: &Path, is_cloned: bool) -> String {
    let repo = expand_home(repo);
    let is_url = repo.split('/').next().is_some_and(|start| start.contains(':'));
    // Git ignores `--depth` for a bare path.
    if repo.starts_with('/') {
        return format!("file://{repo}");
    }
    let is_there = |path: &PathBuf| is_repository(path, false) || path.join("objects").is_dir() || path.is_file();
    if is_url || is_cloned && is_there(&dest.join(&repo)) {
        return repo;
    }
    let places = [folder_of(dest), Path::new(".")].map(|folder| resolve(&folder.join(&repo)));
    places.into_iter().find(is_there).map_or(repo, |path| format!("file://{}", path.display()))
}

fn check_arguments(args: &Args) -> Result<()> {
    for pair in [["separate_git_dir", "bare"], ["accept_hostkey", "accept_newhostkey"]] {
        if pair.iter().all(|name| args.bool(name).unwrap_or(args.has(name))) {
            args.at_most_one_of(&pair)?;
        }
    }
    if let Some(name) =
        ["repo", "version", "remote", "refspec"].into_iter().find(|name| args.text(name).starts_with('-'))
    {
        return Err(Failure::new(format!("{name} must not start with '-'")));
    }
    if args.has("archive_prefix") && args.given("archive").is_none() {
        return Err(Failure::new("missing parameter(s) required by 'archive_prefix': archive"));
    }
    if args.given("dest").is_none() && args.flag("clone") {
        return Err(Failure::new("the destination directory must be specified unless clone=no"));
    }
    args.given("archive").map(archive::format_of).transpose()?;
    if let Some(umask) = args.raw("umask") {
        let bits = umask.as_str().map_or(umask.as_u64(), |text| u64::from_str_radix(text, 8).ok());
        let bits = bits.ok_or_else(|| Failure::new("umask must be an octal integer"))?;
        // A job has a process of its own, so no other task sees this.
        nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(bits as libc::mode_t));
    }
    Ok(())
}

impl GitTask<'_> {
    fn create(&self) -> Result<(Outcome, bool)> {
        let revision = self.revision_to_clone()?;
        let (mut outcome, mut after) = (Outcome::unchanged(), revision.commit().to_owned());
        if !self.context.check_mode && self.args.flag("clone") {
            self.clone_repository(&revision)?;
            outcome = outcome.with_some("submodules_changed", self.switch_to(&revision)?.then_some(true));
            after = self.head()?;
        }
        Ok((self.report(outcome, None, &after), true))
    }

    fn update(&self) -> Result<(Outcome, bool)> {
        let (mut outcome, mut changed) = (Outcome::unchanged(), false);
        if let Some((before, now)) = self.move_git_folder()? {
            changed = true;
            if !self.context.check_mode {
                outcome = outcome.with("git_dir_before", text(&before)).with("git_dir_now", text(&now));
            }
        }
        let before = self.head().ok();
        if !self.args.flag("update") {
            return Ok((outcome.with("before", before.clone()).with("after", before), changed));
        }
        let edits = || self.git.ask(&["status", "--porcelain", "--untracked-files=no"]);
        let is_edited = !self.args.flag("bare") && !edits()?.is_empty();
        if is_edited {
            let message = format!("Local modifications exist in the destination: {}", self.dest.display());
            if !self.args.flag("force") {
                return Err(outcome.with("before", before).fail(message + " (force=no)."));
            }
            (outcome, changed) = (outcome.with("msg", message), true);
        }
        let moved = self.point_remote()?;
        let revision = self.revision_to_update_to()?;
        if is_edited {
            self.git.change(&["reset", "--hard", "HEAD"])?;
        }
        let after = if self.context.check_mode {
            self.commit_of(revision.commit()).unwrap_or_else(|| revision.commit().into())
        } else {
            self.fetch(&revision)?;
            if self.switch_to(&revision)? {
                (outcome, changed) = (outcome.with("submodules_changed", true), true);
            }
            self.head()?
        };
        changed |= moved || before.as_ref() != Some(&after);
        Ok((self.report(outcome.with("remote_url_changed", moved), before.as_deref(), &after), changed))
    }

    fn head(&self) -> Result<String> {
        self.git.ask(&["rev-parse", "--verify", "HEAD"])
    }

    fn report(&self, outcome: Outcome, before: Option<&str>, after: &str) -> Outcome {
        let diff = (self.context.diff && before != Some(after)).then(|| match before {
            None => format!(">> Newly checked out {after}"),
            // A preview fetches nothing, so it may not have the new commit.
            Some(before) => {
                let shown = self.git.output(&["diff", before, after]);
                shown.map_or_else(|_| format!(">> Moves from {before} to {after}"), |shown| shown.stdout)
            }
        });
        outcome
            .with("before", before)
            .with("after", after)
            .with_some("diff", diff.map(|diff| json!({"prepared": diff})))
    }

    /// Says whether the remote led elsewhere.
    fn point_remote(&self) -> Result<bool> {
        let remote = self.args.text("remote");
        let old = self.git.ask(&["config", "--get", &format!("remote.{remote}.url")]);
        // A repository without that remote was not made by this task, and its branches are not ours to reset.
        let old = old.map_err(|_| Failure::new(format!("{} has no remote named {remote}", self.dest.display())))?;
        let plain = |url: &str| url.trim_start_matches("file://").trim_end_matches('/').to_owned();
        if plain(&old) == plain(&self.url) {
            return Ok(false);
        }
        self.git.change(&["remote", "set-url", remote, &self.url])?;
        Ok(true)
    }

    /// Gives the old place and the new, if they differ.
    fn move_git_folder(&self) -> Result<Option<(PathBuf, PathBuf)>> {
        let Some(wanted) = self.args.given("separate_git_dir").map(|path| resolve(Path::new(path))) else {
            return Ok(None);
        };
        let current = self.git_folder()?;
        if current == wanted {
            return Ok(None);
        }
        if wanted.exists() {
            return Err(Failure::new(format!("Separate-git-dir path {} already exists.", wanted.display())));
        }
        self.git.change(&["init", "--separate-git-dir", &text(&wanted)])?;
        Ok(Some((current, wanted)))
    }

    fn git_folder(&self) -> Result<PathBuf> {
        Ok(resolve(&self.dest.join(self.git.ask(&["rev-parse", "--git-dir"])?)))
    }
}
