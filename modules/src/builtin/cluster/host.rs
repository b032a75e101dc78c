//! What a node's own files say about its place in a cluster.

use std::path::Path;

use super::Version;
use super::deadline::Deadline;
use super::words::{one_line, span};
use crate::module::{Args, Command, Context, Failure, Result};

pub const COMPONENTS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

/// The `node` argument, or the name that a kubelet takes unless it is told another.
pub fn node_name(args: &Args) -> String {
    let own = || nix::unistd::gethostname().unwrap_or_default().to_string_lossy().to_lowercase();
    args.str("node").map_or_else(own, str::to_owned)
}

/// The version of the image that a static pod of the control plane runs.
pub fn manifest_version(root: &Path, component: &str) -> Option<Version> {
    let manifest = std::fs::read_to_string(root.join(format!("etc/kubernetes/manifests/{component}.yaml"))).ok()?;
    let images = manifest.lines().filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("image:"));
    images
        .filter(|image| image.contains(component))
        .find_map(|image| Version::of_image(image.trim().trim_matches(['"', '\''])))
}

/// The bytes that a user other than root may still write where the path is, or would be made.
pub fn free_space(path: &Path) -> Option<u64> {
    let found = path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok())?;
    Some(found.f_bavail.saturating_mul(found.f_frsize))
}

/// Runs a program within the deadline. Unless it succeeds, the failure has the last of what it said.
pub fn ask(context: &Context, deadline: Deadline, command: Command) -> Result<String> {
    let program = command.argv.iter().take(2).map(|word| word.rsplit('/').next().unwrap_or_default());
    let program = program.collect::<Vec<_>>().join(" ");
    context.doing(format!("`{program}`"));
    let output = context.run(&Command { timeout: Some(deadline.for_request()), ..command })?;
    if output.rc == 0 {
        return Ok(output.stdout);
    }
    let said = if output.stderr.trim().is_empty() { &output.stdout } else { &output.stderr };
    let lines: Vec<_> = said.lines().filter(|line| !line.trim().is_empty() && !line.contains("--v=5")).collect();
    let last = one_line(&lines[lines.len().saturating_sub(3)..].join(" "));
    Err(Failure::new(match output.timed_out {
        true => format!("`{program}` had not finished after {}. {last}", span(deadline.elapsed())),
        false => format!("`{program}` failed: {last}"),
    }))
}
