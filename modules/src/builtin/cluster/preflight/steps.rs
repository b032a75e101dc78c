//! The releases that an upgrade passes through, the hosts that each is for, and whether the skew policy allows it.

use fleetplay_wire::Json;

use super::super::findings::Findings;
use super::super::object::{self, text};
use super::super::words::some_of;
use super::super::{Version, static_pod};
use super::inventory::{Member, is_control_plane};

pub struct Step {
    /// A full version, or a minor release whose newest is meant. None for patching.
    pub version: Option<String>,
    pub hosts: Vec<String>,
}

impl Step {
    pub fn of_patching(members: &[Member]) -> Self {
        let due = members.iter().filter(|member| member.host.has_work || member.is_unfinished());
        Self { version: None, hosts: due.map(|member| member.host.host.clone()).collect() }
    }
}

#[derive(Default)]
struct Node {
    name: String,
    /// None if the run leaves it out.
    host: Option<String>,
    kubelet: Option<Version>,
    api_server: Option<Version>,
    is_control_plane: bool,
    applies: bool,
    has_work: bool,
    is_unfinished: bool,
}

pub struct Cluster {
    nodes: Vec<Node>,
    /// What `kubeadm upgrade apply` last recorded.
    recorded: Option<Version>,
}

impl Cluster {
    pub fn of(members: &[Member], nodes: &[Json], api_servers: &[Json], recorded: Option<Version>) -> Self {
        let node = |found: &Json| {
            let name = object::name(found);
            let pod = api_servers.iter().find(|pod| pod["spec"]["nodeName"] == name);
            let node = Node {
                name: name.into(),
                kubelet: object::kubelet_version(found),
                api_server: pod.and_then(|pod| Version::of_image(text(&static_pod::container(pod)["image"]))),
                is_control_plane: is_control_plane(found),
                ..Node::default()
            };
            let Some(member @ Member { host, .. }) = members.iter().find(|member| member.host.node == name) else {
                return node;
            };
            Node {
                host: Some(host.host.clone()),
                api_server: host.api_server_version.as_deref().and_then(Version::parse).or(node.api_server),
                is_control_plane: host.control_plane,
                applies: host.applies,
                has_work: host.has_work,
                is_unfinished: member.is_unfinished(),
                ..node
            }
        };
        Self { nodes: nodes.iter().map(node).collect(), recorded }
    }

    pub fn steps(&self, target: Version, via: &[Version], findings: &mut Findings) -> Vec<Step> {
        let control_plane = || self.nodes.iter().filter_map(|node| node.api_server).chain(self.recorded);
        let Some(current) = control_plane().max() else {
            findings.forbid("the control plane's version is not known: these playbooks are for kubeadm's clusters");
            return Vec::new();
        };
        if current > target {
            findings.forbid(format!("{target} is a downgrade from {current}"));
            return Vec::new();
        }
        let ahead = self.names(|node| node.host.is_some() && node.kubelet > Some(target));
        if !ahead.is_empty() {
            findings.forbid(format!("{target} is a downgrade for the kubelets of {}", some_of(&ahead)));
        }
        if target.minors_after(current) > 100 {
            findings.forbid(format!("no minor releases lead from {current} to {target}"));
            return Vec::new();
        }

        // Each stop has the least version that counts as being there, and its name.
        let mut stops = Vec::new();
        let lags = |node: &Node| node.kubelet.is_some_and(|kubelet| current.minors_after(kubelet) > 0);
        let is_half_way = control_plane().any(|version| current.minors_after(version) > 0)
            || self
                .nodes
                .iter()
                .any(|node| node.host.is_some() && lags(node) && (node.is_control_plane || node.is_unfinished));
        if is_half_way && target.minors_after(current) > 0 {
            stops.push((current, current.numbers()));
        }
        let mut minor = current.next_minor();
        while target.minors_after(minor) > 0 {
            let stated = via.iter().find(|version| version.minors_after(minor) == 0);
            stops.push(stated.map_or((minor, minor.minor_release()), |version| (*version, version.numbers())));
            minor = minor.next_minor();
        }
        stops.push((target, target.numbers()));
        if let Some(beyond) = via.iter().find(|version| target.minors_after(**version) <= 0) {
            findings.forbid(format!("{beyond} is not of a minor release on the way to {target}"));
        }
        self.check_skew(stops[0].0, target, stops.len(), findings);
        let names: Vec<_> = stops.iter().map(|(_, name)| &**name).collect();
        findings.note(format!("the control plane is at {current}, and goes to {}", names.join(", then ")));

        let step = |(index, (least, name)): (usize, &(Version, String))| {
            let is_due = |node: &&Node| {
                self.is_behind(node, *least)
                    || (index == 0 && node.is_unfinished)
                    || (*least == target && node.has_work)
            };
            Step {
                version: Some(name.clone()),
                hosts: self.nodes.iter().filter(is_due).filter_map(|node| node.host.clone()).collect(),
            }
        };
        stops.iter().enumerate().map(step).collect()
    }

    fn is_behind(&self, node: &Node, version: Version) -> bool {
        let recorded = self.recorded.filter(|_| node.applies);
        [node.kubelet, node.api_server, recorded].into_iter().flatten().any(|found| found < version)
    }

    fn names(&self, is_meant: impl Fn(&Node) -> bool) -> Vec<&str> {
        self.nodes.iter().filter(|node| is_meant(node)).map(|node| &*node.name).collect()
    }

    fn check_skew(&self, first: Version, target: Version, steps: usize, findings: &mut Findings) {
        // A node that the run leaves out has to last until the end.
        let too_old = self.names(|node| {
            let meets = if node.host.is_some() { first } else { target };
            node.kubelet.is_some_and(|kubelet| meets.minors_after(kubelet) > meets.kubelet_lag())
        });
        if !too_old.is_empty() {
            let (lag, nodes) = (target.kubelet_lag(), some_of(&too_old));
            findings.forbid(format!("these kubelets would be more than {lag} minor releases behind: {nodes}"));
        }
        let skips = self.names(|node| node.api_server.is_some_and(|version| first.minors_after(version) > 1));
        if !skips.is_empty() {
            findings.forbid(format!(
                "the API servers of {} would skip a minor release on the way to {first}",
                some_of(&skips)
            ));
        }
        let due = |node: &Node| node.host.is_some() && self.is_behind(node, target);
        let left = self.names(|node| {
            node.host.is_none() && node.api_server.is_some_and(|version| target.minors_after(version) > 0)
        });
        if !left.is_empty() && (steps > 1 || self.nodes.iter().any(|node| due(node) && !node.is_control_plane)) {
            findings.forbid(format!(
                "the run leaves out {}, and nothing may be newer than an API server there",
                some_of(&left)
            ));
        }
        let is_applied = self.recorded.is_none_or(|version| version >= target);
        if !is_applied && !self.nodes.iter().any(|node| node.applies) && self.nodes.iter().any(due) {
            findings.forbid("the run leaves out the first host of the group control_plane, where an upgrade begins");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nodes are `NAME KUBELET [API_SERVER]`. `-` in front leaves one out of the run, and `!` makes it unfinished.
    fn plan(nodes: &[&str], recorded: &str, target: &str, via: &[&str]) -> String {
        let node = |written: &&str| {
            let words: Vec<_> = written.trim_start_matches(['-', '!']).split(' ').collect();
            Node {
                name: words[0].into(),
                host: (!written.starts_with('-')).then(|| words[0].into()),
                kubelet: Version::parse(words[1]),
                api_server: words.get(2).and_then(|word| Version::parse(word)),
                is_control_plane: words.len() > 2,
                applies: written.starts_with("a "),
                has_work: false,
                is_unfinished: written.starts_with('!'),
            }
        };
        let cluster = Cluster { nodes: nodes.iter().map(node).collect(), recorded: Version::parse(recorded) };
        let (mut findings, via) = (Findings::default(), Vec::from_iter(via.iter().filter_map(|it| Version::parse(it))));
        let steps = cluster.steps(Version::parse(target).unwrap(), &via, &mut findings);
        match findings.refusals.first() {
            Some(refusal) => refusal.detail.clone(),
            None => Vec::from_iter(
                steps.into_iter().map(|step| format!("{}:{}", step.version.unwrap(), step.hosts.concat())),
            )
            .join(" "),
        }
    }

    #[test]
    fn every_minor_release_is_a_step() {
        let old = ["a 1.31.2 1.31.2", "w 1.31.2"];
        assert_eq!(plan(&old, "1.31.2", "1.31.2", &[]), "1.31.2:");
        assert_eq!(plan(&old, "1.31.2", "1.31.5", &[]), "1.31.5:aw");
        assert_eq!(plan(&old, "1.31.2", "1.34.3", &["1.33.4"]), "1.32:aw 1.33.4:aw 1.34.3:aw");
    }

    #[test]
    fn a_step_that_was_begun_is_finished_first() {
        assert_eq!(plan(&["a 1.32.2 1.33.4", "b 1.32.2 1.32.2"], "1.33.4", "1.34.3", &[]), "1.33.4:ab 1.34.3:ab");
        let workers = ["a 1.33.4 1.33.4", "!v 1.32.2", "w 1.32.2"];
        assert_eq!(plan(&workers, "1.33.4", "1.34.3", &[]), "1.33.4:vw 1.34.3:avw");
        assert_eq!(plan(&["a 1.34.3 1.34.3", "!w 1.34.3"], "1.33.4", "1.34.3", &[]), "1.34.3:aw");
    }

    #[test]
    fn skew_is_refused() {
        let a = "a 1.33.4 1.33.4";
        for (nodes, target, via, reason) in [
            (&[a][..], "1.33.1", &[][..], "a downgrade from v1.33.4"),
            (&[a, "w 1.33.9"], "1.33.5", &[], "a downgrade for the kubelets of w"),
            (&[a], "2.0.0", &[], "no minor releases lead"),
            (&[a], "1.34.3", &["1.34.1"], "not of a minor release on the way"),
            (&[a, "w 1.30.1"], "1.34.3", &[], "3 minor releases behind: w"),
            (&[a, "-w 1.31.1"], "1.35.0", &[], "3 minor releases behind: w"),
            (&[a, "b 1.31.1 1.31.1"], "1.33.4", &[], "would skip a minor release"),
            (&[a, "-b 1.33.4 1.33.4", "w 1.33.4"], "1.34.3", &[], "the run leaves out b"),
            (&["-a 1.33.4 1.33.4", "b 1.33.4 1.33.4"], "1.34.3", &[], "where an upgrade begins"),
        ] {
            let said = plan(nodes, "1.33.4", target, via);
            assert!(said.contains(reason), "{nodes:?}: {said}");
        }
    }
}
