//! What a run depends on outside its command line: the environment that it reads, its user and its commit.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use fleetplay_context::{RunContext, Wait, local_program};
use fleetplay_value::{Error, Result, Value, tagged};

use super::history::History;

/// Salted with the run's seed, so that two records do not show that they share a secret.
pub fn digest(context: &RunContext, seed: u64, name: &str) -> String {
    let value = context.read_environment(name).map(|value| Value::from(&*value.to_string_lossy()));
    tagged::digest(&vec![seed.to_string().into(), value.unwrap_or_default()].into())
}

pub fn commit(context: &RunContext) -> Option<String> {
    std::env::current_dir().ok()?.ancestors().find(|folder| folder.join(".git").exists())?;
    let mut git = Command::new("git");
    git.args(["rev-parse", "--verify", "HEAD"]).stdin(Stdio::null()).stderr(Stdio::null());
    let printed = local_program::run(&mut git, Wait::here(context, "git")).ok()?.stdout;
    Some(String::from_utf8_lossy(&printed).trim().into())
}

pub fn compare(context: &RunContext, history: &History, is_forced: bool) -> Result<()> {
    let start = &history.start;
    // A mended playbook is a new commit, so this is no reason to refuse.
    if let Some((then, now)) = start.commit.as_ref().zip(commit(context)).filter(|(then, now)| *then != now) {
        context.warn(Error::new(format!("the run was at commit {then:.12}, and this folder is at {now:.12}")));
    }
    let refuse = |why: String, way: &str| match is_forced {
        true => Ok(()),
        false => Err(Error::new(format!("cannot resume: {why}")).with_hint(format!("{way}, or resume with --force"))),
    };
    if let Some(then) = start.user.as_ref().filter(|then| Some(then.as_str()) != fleetplay_transport::own_user()) {
        refuse(format!("the run was {then}'s, whose name and keys it logged in with"), "be that user")?;
    }
    let changed = changed(context, start.seed, &history.environment);
    if !changed.is_empty() {
        refuse(
            format!("the run has read {} from its environment, which differs now", changed.join(", ")),
            "set it as it was",
        )?;
    }
    Ok(())
}

fn changed<'a>(context: &RunContext, seed: u64, then: &'a BTreeMap<String, String>) -> Vec<&'a str> {
    then.iter().filter(|(name, then)| digest(context, seed, name) != **then).map(|(name, _)| name.as_str()).collect()
}
