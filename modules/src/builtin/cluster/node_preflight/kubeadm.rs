//! Asks kubeadm what it would write for this node, and which images it needs. Its dry runs write to a scratch folder.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use fleetplay_wire::Json;
use serde_json::json;

use super::super::kubeadm_upgrade::versions::own_kubeconfig;
use super::super::kubectl::Kubectl;
use super::super::{Version, host, static_pod};
use super::Node;
use crate::module::{Command, Failure, Result};

pub const KUBELET_SETTINGS: &str = "var/lib/kubelet/config.yaml";

pub struct Kubeadm<'a> {
    node: &'a Node<'a>,
    cluster: Json,
    init: Json,
    kubelet: Json,
    /// Of this host's manifests. None on a worker.
    pub own_version: Option<Version>,
    pub runtime_socket: String,
}

impl<'a> Kubeadm<'a> {
    /// Reads the settings that an upgrade would.
    pub fn prepare(node: &'a Node) -> Result<Self> {
        let Node { context, args, deadline, root, .. } = *node;
        let kubeconfig = own_kubeconfig(args).ok_or_else(|| Failure::new("the host has no kubeconfig of its own"))?;
        let kubectl = Kubectl::with_kubeconfig(context, args, deadline, Some(&kubeconfig))?;
        let mut cluster = kubectl.kubeadm_settings("kubeadm-config", "ClusterConfiguration")?;
        if !cluster.is_object() {
            return Err(Failure::new("the ConfigMap kube-system/kubeadm-config has no ClusterConfiguration"));
        }
        let api_server = static_pod::read(root, "kube-apiserver")?;
        let endpoint = api_server.as_ref().and_then(static_pod::endpoint).and_then(|found| found.parse().ok());
        // kubeadm wants an address also where it makes no use of one. This one is kept for examples (RFC 5737).
        let endpoint = endpoint.unwrap_or(SocketAddr::from(([192, 0, 2, 1], 6443)));
        if api_server.is_none() {
            // It would take a worker's ca.crt for an external CA that lacks its other files.
            cluster["certificatesDir"] = node.scratch.join("pki").to_string_lossy().into();
        }
        let runtime_socket = runtime_socket(root);
        let mut init = json!({
            "apiVersion": cluster["apiVersion"],
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": endpoint.ip().to_string(), "bindPort": endpoint.port()},
            "nodeRegistration": {"name": host::node_name(args), "criSocket": runtime_socket},
        });
        if let Some(folder) = &node.options.patches {
            let folder = if args.has("rootfs") { root.join(folder.trim_start_matches('/')) } else { folder.into() };
            init["patches"] = json!({"directory": folder.to_string_lossy()});
        }
        let kubelet = kubectl.kubeadm_settings("kubelet-config", "kubelet")?;
        Ok(Self {
            node,
            cluster,
            init,
            kubelet,
            own_version: host::manifest_version(root, "kube-apiserver"),
            runtime_socket,
        })
    }

    /// Gives the folder that has the files, under their own names. Without `program`, the host's own kubeadm runs.
    pub fn render(&self, program: Option<&Path>, version: Option<Version>) -> Result<PathBuf> {
        let folder = self.node.scratch.join(if program.is_some() { "by-new" } else { "by-installed" });
        fs::create_dir_all(&folder).map_err(Failure::during(folder.display()))?;
        let has_etcd = self.node.root.join(static_pod::FOLDER).join("etcd.yaml").exists();
        let phases =
            [("control-plane all", self.own_version.is_some()), ("etcd local", has_etcd), ("kubelet-start", true)];
        for (phase, _) in phases.into_iter().filter(|(_, is_here)| *is_here) {
            let mut command = self.command(program, &format!("init phase {phase} --dry-run"), version)?;
            command.env.push(("KUBEADM_INIT_DRYRUN_DIR".into(), folder.to_string_lossy().into()));
            host::ask(self.node.context, self.node.deadline, command)?;
        }
        Ok(folder)
    }

    /// Runs `kubeadm config images VERB`.
    pub fn images(&self, program: Option<&Path>, verb: &str, version: Version) -> Result<String> {
        let command = self.command(program, &format!("config images {verb}"), Some(version))?;
        host::ask(self.node.context, self.node.deadline, command)
    }

    fn command(&self, program: Option<&Path>, words: &str, version: Option<Version>) -> Result<Command> {
        let mut cluster = self.cluster.clone();
        if let Some(version) = version {
            cluster["kubernetesVersion"] = version.to_string().into();
        }
        let documents = [&cluster, &self.init, &self.kubelet].into_iter().filter(|document| !document.is_null());
        let (path, text) = (self.node.scratch.join("kubeadm.yaml"), Vec::from_iter(documents.map(Json::to_string)));
        fs::write(&path, text.join("\n---\n")).map_err(Failure::during(path.display()))?;
        let program = program.unwrap_or(self.node.args.path("kubeadm")).to_string_lossy();
        let config = format!("--config={}", path.display());
        Ok(Command::new([&*program].into_iter().chain(words.split(' ')).chain([&*config])))
    }
}

fn runtime_socket(root: &Path) -> String {
    let file = fs::read_to_string(root.join("var/lib/kubelet/kubeadm-flags.env")).unwrap_or_default();
    let by_flag = static_pod::parse_flags(file.split([' ', '"', '\n'])).swap_remove("--container-runtime-endpoint");
    let by_setting = || {
        let settings = static_pod::read_yaml(&root.join(KUBELET_SETTINGS)).ok()??;
        settings["containerRuntimeEndpoint"].as_str().filter(|socket| !socket.is_empty()).map(String::from)
    };
    by_flag.or_else(by_setting).unwrap_or("unix:///run/containerd/containerd.sock".into())
}
