//! Checks one node before an upgrade. It changes nothing but the runtime's cache of images, and in check mode that
//! only if told to.

mod certificates;
mod disk;
mod images;
mod kubeadm;
mod options;
mod packages;
mod rewrites;

use std::path::Path;

use self::kubeadm::Kubeadm;
use self::options::Options;
use super::deadline::Deadline;
use super::findings::{self, Findings};
use super::kubeadm_upgrade::record::Record;
use super::kubeadm_upgrade::versions::Versions;
use super::{Version, kubeadm_upgrade, kubectl};
use crate::builtin::files::scratch::Private;
use crate::module::{Args, Context, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.node_preflight"],
    summary: "Checks a node's certificates, disks, packages and images, and what kubeadm would rewrite on it.",
    params: &[
        &[
            Param::new("versions", ParamType::Strings),
            Param::new("switch_repository", ParamType::Bool).default("yes"),
            Param::new("pull_images", ParamType::Bool),
            Param::new("certificate_days", ParamType::Int).default("30"),
            Param::new("min_free_mb", ParamType::Int).default("1024"),
            Param::new("timeout", ParamType::Int).default("900"),
        ],
        kubeadm_upgrade::OPTIONS,
        findings::PARAMS,
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

/// What the checks share.
struct Node<'a> {
    context: &'a Context,
    args: &'a Args,
    deadline: Deadline,
    root: &'a Path,
    /// Only this user can enter it, and programs may run from it.
    scratch: &'a Path,
    options: Options,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let private = Private::new("preflight", "folder".as_ref(), true, |_| Ok(()))?;
    let (root, scratch) = (kubeadm_upgrade::root(args), private.path.parent().unwrap_or(&private.path));
    let node = Node { context, args, deadline: Deadline::of(args)?, root, scratch, options: Options::of(args)? };
    let mut findings = Findings::new(args);
    let has_room = disk::check(&node, &mut findings);

    let mut releases = Vec::new();
    for wanted in args.names("versions") {
        let least = Version::parse_minor(wanted).map_or_else(|| Version::of_argument(wanted), Ok)?;
        match packages::fetch(&node, wanted, least) {
            Ok(release) => {
                findings.note(format!("kubeadm, kubelet and kubectl {} can be had", release.version.numbers()));
                releases.push(release);
            }
            Err(failure) => {
                context.go_on()?;
                findings.forbid(format!("the packages of {wanted} cannot be had: {}", failure.message()));
            }
        }
    }
    let is_due = match args.names("versions").last().and_then(|last| Version::parse(last)) {
        Some(target) => !Versions::observe(context, args, node.deadline)?.is_at(target, &Record::of(args, target)),
        None => args.has("versions") && !args.strings("versions").is_empty(),
    };
    certificates::check(&node, is_due, &mut findings);
    if is_due {
        match Kubeadm::prepare(&node) {
            Ok(kubeadm) => {
                rewrites::check(&node, &kubeadm, releases.first(), &mut findings)?;
                for release in releases.iter().filter(|_| has_room) {
                    images::check(&node, &kubeadm, release, &mut findings)?;
                }
            }
            Err(failure) => rewrites::unchecked(context, &failure, &mut findings)?,
        }
    }
    let versions: Vec<_> = releases.iter().map(|release| release.version.numbers()).collect();
    findings.conclude(context, Outcome::unchanged().with("versions", versions))
}
