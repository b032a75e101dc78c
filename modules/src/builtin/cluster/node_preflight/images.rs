//! The images of a release. Only a pull proves that the runtime, with its mirrors and credentials, can get one.

use super::super::findings::Findings;
use super::super::host;
use super::super::object::{list, text};
use super::super::version::split_tag;
use super::super::words::{counted, some_of};
use super::Node;
use super::kubeadm::Kubeadm;
use super::packages::Release;
use crate::module::{Command, Result};

pub fn check(node: &Node, kubeadm: &Kubeadm, release: &Release, findings: &mut Findings) -> Result<()> {
    let (program, version, is_worker) = (release.kubeadm.as_deref(), release.version, kubeadm.own_version.is_none());
    let listed = match kubeadm.images(program, "list", version) {
        Ok(listed) => listed,
        Err(failure) => {
            findings.refuse(
                "image:unchecked".into(),
                format!("the images of {version} are not known: {}", failure.message()),
            );
            return node.context.go_on();
        }
    };
    let is_needed = |image: &&str| match split_tag(image).0.rsplit('/').next().unwrap_or_default() {
        "kube-proxy" => true,
        _ if is_worker => false,
        name if name.starts_with("kube-") => true,
        // Another release's kubeadm does not know the versions of the rest.
        name => program.is_some() && (name != "etcd" || node.options.upgrades_etcd),
    };
    let needed: Vec<_> = listed.split_whitespace().filter(is_needed).collect();
    let ask = |words: &[&str]| host::ask(node.context, node.deadline, Command::new(words));
    let (socket, has_crictl) = (&kubeadm.runtime_socket, node.context.which("crictl").is_some());
    let endpoint = format!("--runtime-endpoint={socket}");
    // If the runtime cannot be asked, the pull says why.
    let present: Vec<String> = if has_crictl {
        let answer = ask(&["crictl", &endpoint, "images", "--output=json"]).ok().and_then(|text| text.parse().ok());
        let answer: fleetplay_wire::Json = answer.unwrap_or_default();
        list(&answer["images"]).iter().flat_map(|image| list(&image["repoTags"])).map(|tag| text(tag).into()).collect()
    } else {
        let address = format!("--address={}", socket.trim_start_matches("unix://"));
        let answer = ask(&["ctr", &address, "--namespace=k8s.io", "images", "list", "--quiet"]).unwrap_or_default();
        answer.lines().map(String::from).collect()
    };
    let missing: Vec<_> = needed.iter().copied().filter(|image| !present.iter().any(|found| found == image)).collect();
    let why_not = match node.args.bool("pull_images") {
        Some(false) => Some("`pull_images` is false"),
        _ if is_worker && !has_crictl => Some("a worker needs crictl for that"),
        None if node.context.check_mode => {
            Some("the run's preflight pulls them. To try that now, set pull_images=true")
        }
        _ => None,
    };
    if let Some(why_not) = why_not.filter(|_| !missing.is_empty()) {
        findings.warn(format!("not on the node: {}. No pull was tried: {why_not}", some_of(&missing)));
        return Ok(());
    }
    let (mut pulled_all, mut has_all) = (None, true);
    for image in missing {
        node.context.say(format!("pulling {image}"));
        let pulled = match has_crictl {
            true => ask(&["crictl", &endpoint, "pull", image]),
            false => pulled_all.get_or_insert_with(|| kubeadm.images(program, "pull", version)).clone(),
        };
        if let Err(failure) = pulled {
            node.context.go_on()?;
            has_all = false;
            findings.refuse(format!("image:{image}"), format!("it is not on the node, and {}", failure.message()));
        }
    }
    if has_all && !needed.is_empty() {
        findings.note(format!("the node has the {} of {version}", counted(needed.len(), "image")));
    }
    Ok(())
}
