//! The versions that a host and its cluster are at, and what they allow.

use std::path::PathBuf;

use fleetplay_wire::Json;

use super::super::deadline::Deadline;
use super::super::kubectl::{self, Kubectl};
use super::super::object;
use super::super::words::{one_line, some_of};
use super::super::{Version, host};
use super::record::Record;
use crate::module::{Args, Command, Context, Failure, Result};

pub struct Versions {
    is_apply: bool,
    /// Of this host's control plane. Empty on a worker.
    components: Vec<Version>,
    /// What `kubeadm upgrade apply` last recorded in the cluster.
    cluster: Option<Version>,
    /// As running: all of them for `apply`, this node's for `node`.
    kubelets: Vec<(String, Version)>,
}

impl Versions {
    pub fn observe(context: &Context, args: &Args, deadline: Deadline) -> Result<Self> {
        let (root, is_apply) = (super::root(args), args.text("mode") == "apply");
        let components = host::COMPONENTS.iter().filter_map(|name| host::manifest_version(root, name)).collect();
        let mut versions = Self { is_apply, components, cluster: None, kubelets: Vec::new() };
        if is_apply && versions.components.is_empty() {
            return Err(Failure::new(format!(
                "no manifest of a control plane can be read in {}: use `become`, or on a worker `mode: node`",
                root.join("etc/kubernetes/manifests").display()
            )));
        }
        let (Some(kubeconfig), true) = (own_kubeconfig(args), kubectl::is_installed(context, args)) else {
            context.warn("without kubectl and a kubeconfig on the host, skew is checked against its own files only");
            return Ok(versions);
        };
        let kubectl = Kubectl::with_kubeconfig(context, args, deadline, Some(&kubeconfig))?;
        if let Some(stated) = args.str("context")
            && kubectl.call(&["config", "current-context"])?.trim() != stated
        {
            return Err(Failure::new(format!(
                "kubeadm can use only a kubeconfig's current context, which {stated} is not"
            )));
        }
        versions.cluster = kubectl.recorded_version()?;
        let nodes = match is_apply {
            true => kubectl.get(&["nodes"])?,
            // A kubelet that asks for a node of another name is refused.
            false => kubectl.glance(&["--", "nodes", &host::node_name(args)])?,
        };
        let kubelet = |node: &Json| Some((object::name(node).to_owned(), object::kubelet_version(node)?));
        versions.kubelets = nodes.iter().filter_map(kubelet).collect();
        Ok(versions)
    }

    /// For a plan: as it will be once earlier tasks have upgraded the cluster to this version.
    pub fn assume(&mut self, reached: Version) {
        let kubelets = self.kubelets.iter_mut().map(|(_, version)| version);
        for version in self.components.iter_mut().chain(&mut self.cluster).chain(kubelets) {
            *version = reached.max(*version);
        }
    }

    pub fn current(&self) -> Option<Version> {
        self.components.iter().min().or(self.kubelets.first().map(|(_, version)| version)).copied()
    }

    pub fn is_at(&self, target: Version, record: &Record) -> bool {
        let is_recorded = !self.is_apply || self.cluster.is_none_or(|version| version == target);
        let is_there = match self.components.is_empty() {
            true => record.is_finished() || self.current() == Some(target),
            false => is_recorded && self.components.iter().all(|version| *version == target),
        };
        is_there && !record.is_unfinished()
    }

    /// What rules the upgrade out.
    pub fn skew(&self, target: Version) -> Vec<String> {
        let mut reasons = Vec::new();
        let control_plane = || self.components.iter().copied().chain(self.cluster);
        if let Some(newest) = control_plane().chain(self.current()).max().filter(|newest| *newest > target) {
            reasons.push(format!("that is a downgrade from {newest}"));
        }
        if let Some(oldest) = control_plane().min().filter(|oldest| target.minors_after(*oldest) > 1) {
            reasons.push(format!(
                "the control plane is at {oldest} and cannot skip a minor release: go to v{} first",
                oldest.next_minor().minor_release()
            ));
        }
        let too_old = self.kubelets.iter().filter(|(_, version)| target.minors_after(*version) > target.kubelet_lag());
        let too_old: Vec<_> = too_old.map(|(node, version)| format!("{node} ({version})")).collect();
        if self.is_apply && !too_old.is_empty() {
            let (lag, nodes) = (target.kubelet_lag(), some_of(&too_old));
            reasons.push(format!("these kubelets would be more than {lag} minor releases behind: {nodes}"));
        }
        reasons
    }

    /// What has to be done first.
    pub fn prerequisites(
        &self,
        context: &Context,
        args: &Args,
        deadline: Deadline,
        target: Version,
    ) -> Result<Vec<String>> {
        let mut unmet = Vec::new();
        let ask = Command::new([args.text("kubeadm"), "version", "-o", "short"]);
        context.doing("kubeadm to tell its version");
        let output = context.run(&Command { timeout: Some(deadline.for_request()), ..ask })?;
        let Some(kubeadm) = Version::parse(output.stdout.trim()) else {
            let said =
                if output.timed_out { "no answer in time".into() } else { one_line(&(output.stdout + &output.stderr)) };
            return Err(Failure::new(format!("`kubeadm version` gave no version: {said}")));
        };
        if kubeadm < target || kubeadm.minors_after(target) != 0 {
            unmet.push(format!("kubeadm is {kubeadm}: install {target}"));
        }
        if let Some(cluster) = self.cluster.filter(|cluster| !self.is_apply && *cluster < target) {
            unmet.push(format!("the cluster is at {cluster}: use `mode: apply` on one control-plane node"));
        }
        Ok(unmet)
    }
}

/// kubeadm works on the host's own cluster, whichever one the user's kubeconfig names.
pub fn own_kubeconfig(args: &Args) -> Option<PathBuf> {
    let inside = |path: &str| super::root(args).join(path.trim_start_matches('/'));
    match args.str("kubeconfig") {
        Some(stated) if args.has("rootfs") => Some(inside(stated)),
        Some(stated) => Some(stated.into()),
        None => ["etc/kubernetes/admin.conf", "etc/kubernetes/kubelet.conf"]
            .map(inside)
            .into_iter()
            .find(|file| file.exists()),
    }
}
