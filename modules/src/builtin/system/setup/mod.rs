//! Facts about the host. Probes run side by side, and one that is late costs only its own facts.

mod devices;
pub(crate) mod distribution;
mod ethtool;
mod hardware;
mod local;
pub(crate) mod managers;
mod mounts;
mod names;
#[cfg(target_os = "linux")]
mod netlink;
#[cfg(target_os = "linux")]
mod network;
pub(crate) mod platform;
mod probe;
pub(crate) mod python;
mod security;
mod subsets;
mod virtualization;

use std::time::Duration;

use fleetplay_pycompat::fnmatch;
use fleetplay_wire::Object;

use crate::builtin::foreign::DISCOVERED;
use crate::module::{Args, Context, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub use names::fact_names;

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.setup"],
    summary: "Gathers facts about the host.",
    params: &[&[
        Param::new("gather_subset", ParamType::Strings).default("all"),
        Param::new("gather_timeout", ParamType::Int).default("10"),
        Param::new("filter", ParamType::Strings),
        Param::new("fact_path", ParamType::Path).default("/etc/ansible/facts.d"),
        python::STATED,
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads().gathers_facts(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let subsets = args.strings("gather_subset");
    let seconds = args.int("gather_timeout").filter(|seconds| *seconds > 0).unwrap_or(10);
    let limit = Duration::from_secs(seconds.min(1 << 31).unsigned_abs());
    let (filters, mut probes) = (args.strings("filter"), subsets::select(&subsets)?);
    probes.retain(|probe| filters.is_empty() || filters.iter().any(|filter| names::may_pass(probe, filter)));
    let found = probe::gather(context, &probes, args, limit);

    let mut facts: Object = found.into_iter().map(|(name, value)| (full_name(&name), value)).collect();
    facts.insert("gather_subset".into(), subsets.into());
    facts.insert("module_setup".into(), true.into());
    if !filters.is_empty() {
        facts.retain(|name, _| filters.iter().any(|filter| passes(name, filter)));
    }
    if let Some(python) = python::discovered(context, args) {
        facts.insert(DISCOVERED.into(), python.to_string_lossy().into());
    }
    facts.sort_keys();
    Ok(Outcome::unchanged().with("ansible_facts", facts))
}

fn full_name(name: &str) -> String {
    let prefix = if name.starts_with("facter_") || name.starts_with("ohai_") { "" } else { "ansible_" };
    format!("{prefix}{}", name.replace('-', "_"))
}

fn passes(name: &str, filter: &str) -> bool {
    filter.is_empty()
        || fnmatch::matches(filter, name)
        || name.strip_prefix("ansible_").is_some_and(|short| fnmatch::matches(filter, short))
}
