//! What an upgrade would change in the node's manifests and kubelet settings.
//!
//! kubeadm writes them afresh from the cluster's settings and its patches. So whatever is in a file, and neither the
//! installed kubeadm nor the new one would write there, is someone's edit and would be lost.

use std::path::Path;

use fleetplay_pycompat::{fnmatch, to_text};
use fleetplay_wire::Json;
use indexmap::IndexMap;

use super::super::findings::Findings;
use super::super::object::{list, text};
use super::super::static_pod;
use super::super::version::split_tag;
use super::Node;
use super::kubeadm::{KUBELET_SETTINGS, Kubeadm};
use super::packages::Release;
use crate::module::{Context, Failure, Result};

type Settings = IndexMap<String, String>;

/// As `name=value`: what kubeadm itself has written at some time, or sets for each node.
const KUBEADMS_OWN: &[&str] = &[
    "--initial-cluster=*",
    "--initial-cluster-state=*",
    "--experimental-initial-corrupt-check=true",
    "--experimental-watch-progress-notify-interval=5s",
    "--watch-progress-notify-interval=5s",
    "--feature-gates=InitialCorruptCheck=true",
    "--snapshot-count=10000",
    "--port=0",
    "--insecure-port=0",
    "volume.etc-pki*",
    "mount./etc/pki=*",
    "volume.flexvolume-dir=*",
    "mount.*/kubelet-plugins/volume/exec=*",
    "metadata.annotations.kubeadm.kubernetes.io/*",
    "containerRuntimeEndpoint=*",
];
/// Losing one of these takes no function away, so it is only told.
const TUNING: &[&str] = &["*Probe.*", "ports", "metadata.*", "imagePullPolicy", "resources.requests.ephemeral-storage"];

pub fn check(node: &Node, kubeadm: &Kubeadm, release: Option<&Release>, findings: &mut Findings) -> Result<()> {
    let now = match kubeadm.render(None, kubeadm.own_version) {
        Ok(folder) => folder,
        Err(failure) => return unchecked(node.context, &failure, findings),
    };
    let new = release.and_then(|release| Some((release.kubeadm.as_deref()?, release.version)));
    let next = match new.map(|(program, version)| kubeadm.render(Some(program), Some(version))) {
        Some(Err(failure)) => return unchecked(node.context, &failure, findings),
        Some(Ok(folder)) => folder,
        None => now.clone(),
    };
    let mut files = Vec::new();
    for name in static_pod::ALL.into_iter().filter(|name| *name != "etcd" || node.options.upgrades_etcd) {
        let path = node.root.join(static_pod::FOLDER).join(format!("{name}.yaml"));
        files.extend(node.options.writes_manifests.then_some((name, path)));
    }
    files.extend(node.options.writes_kubelet_settings.then(|| ("kubelet", node.root.join(KUBELET_SETTINGS))));
    for (component, path) in files {
        let read = |path: &Path| -> Result<_> {
            Ok(static_pod::read_yaml(path)?
                .map(|file| if component == "kubelet" { of_kubelet(&file) } else { of_pod(&file) }))
        };
        let Some(found) = read(&path)? else { continue };
        let name = path.file_name().unwrap_or_default();
        match (read(&now.join(name))?, read(&next.join(name))?) {
            (Some(now), Some(next)) => compare(component, &found, &now, &next, findings),
            // As with an etcd that is not kubeadm's, though it is a static pod.
            _ if component == "etcd" => findings.note("kubeadm leaves etcd's manifest alone"),
            _ => {
                unchecked(node.context, &Failure::new(format!("its dry run wrote nothing for {component}")), findings)?
            }
        }
    }
    Ok(())
}

pub fn unchecked(context: &Context, why: &Failure, findings: &mut Findings) -> Result<()> {
    findings.refuse("kubeadm:unchecked".into(), format!("what kubeadm would rewrite is not known: {}", why.message()));
    context.go_on()
}

fn compare(component: &str, found: &Settings, now: &Settings, next: &Settings, findings: &mut Findings) {
    let is_any = |patterns: &[&str], text: &str| patterns.iter().any(|pattern| fnmatch::matches(pattern, text));
    let (mut changes, mut tuned, mut has_loss) = (Vec::new(), Vec::new(), false);
    for name in found.keys().chain(next.keys().filter(|name| !found.contains_key(*name))) {
        let (own, then) = (found.get(name), next.get(name));
        if is_same(own, then) {
            continue;
        }
        let change = match (own, then) {
            (Some(own), Some(then)) => format!("change {name} from {} to {}", shown(name, own), shown(name, then)),
            (Some(own), None) => format!("drop {name}={}", shown(name, own)),
            (None, _) => format!("add {name}={}", shown(name, then.map_or("", String::as_str))),
        };
        let is_kubeadms = own.is_some_and(|own| is_any(KUBEADMS_OWN, &format!("{name}={own}")));
        let is_edited = !is_same(own, now.get(name)) && !is_kubeadms;
        if is_any(TUNING, name) {
            tuned.extend(is_edited.then_some(name.as_str()));
        } else if is_edited && own.is_some() {
            has_loss = true;
            let home = if component == "kubelet" { "kubelet-config" } else { "kubeadm-config" };
            let advice =
                format!("To keep it, put it in the ConfigMap kube-system/{home}, or in one of kubeadm's patches");
            findings.refuse(format!("{component}:{name}"), format!("kubeadm would {change}. {advice}"));
        } else if !name.starts_with("--initial-cluster") {
            changes.push(change);
        }
    }
    if !tuned.is_empty() {
        findings.warn(format!("{component}: kubeadm would reset {}", tuned.join(", ")));
    }
    if !changes.is_empty() {
        findings.note(format!("{component}: kubeadm would {}", changes.join("; ")));
    } else if !has_loss {
        findings.note(format!("{component}: kubeadm would keep its settings"));
    }
}

/// The order of `name=value` items in a flag's list makes no difference.
fn is_same(a: Option<&String>, b: Option<&String>) -> bool {
    let sorted = |value: &'_ String| {
        let mut items: Vec<_> = value.split(',').map(String::from).collect();
        if value.contains('=') {
            items.sort_unstable();
        }
        items
    };
    a.map(sorted) == b.map(sorted)
}

/// A value that may be a secret is not shown. The path of a file that holds one is.
fn shown<'a>(name: &str, value: &'a str) -> &'a str {
    let (lower, is_path) = (name.to_lowercase(), value.starts_with('/') && !name.starts_with("env."));
    let signs = ["env", "container.", "secret", "token", "pass", "key", "credential", "header"];
    let is_delicate = signs.iter().any(|sign| lower.contains(sign)) || value.contains('@') || value.contains('?');
    if is_delicate && !is_path { "(hidden)" } else { value }
}

fn of_kubelet(file: &Json) -> Settings {
    let mut settings = Settings::new();
    flatten("", file, &mut settings);
    // These are how kubeadm writes a field that is not set.
    settings.retain(|name, value| !(value == "0s" || (value == "0" && name.starts_with("logging."))));
    settings
}

fn of_pod(pod: &Json) -> Settings {
    let (mut settings, main) = (static_pod::flags(pod), static_pod::container(pod));
    let mut by_name = |prefix: &str, items: &Json, key: &str| {
        for item in list(items).iter().filter(|item| !std::ptr::eq(*item, main)) {
            let mut fields = Settings::new();
            flatten("", item, &mut fields);
            fields.retain(|name, value| name != key && value != "false");
            fields.sort_unstable_keys();
            let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}: {value}")).collect();
            settings.insert(format!("{prefix}.{}", text(&item[key])), format!("{{{}}}", fields.join("; ")));
        }
    };
    by_name("env", &main["env"], "name");
    by_name("mount", &main["volumeMounts"], "mountPath");
    by_name("volume", &pod["spec"]["volumes"], "name");
    by_name("container", &pod["spec"]["containers"], "name");
    by_name("container", &pod["spec"]["initContainers"], "name");
    settings.insert("image".into(), split_tag(text(&main["image"])).0.into());
    settings.insert("program".into(), text(&main["command"][0]).into());
    let done = ["command", "args", "env", "volumeMounts", "image", "volumes", "containers", "initContainers"];
    for (name, value) in [main, &pod["spec"]].into_iter().filter_map(Json::as_object).flatten() {
        if !done.contains(&name.as_str()) {
            flatten(name, value, &mut settings);
        }
    }
    flatten("metadata", &pod["metadata"], &mut settings);
    settings
}

fn flatten(path: &str, value: &Json, settings: &mut Settings) {
    match value {
        Json::Object(fields) => {
            for (name, value) in fields {
                flatten(format!("{path}.{name}").trim_start_matches('.'), value, settings);
            }
        }
        Json::Null => {}
        Json::String(text) if text.is_empty() => {}
        Json::String(_) => _ = settings.insert(path.into(), to_text(value)),
        _ => _ = settings.insert(path.into(), value.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(flags: &[&str], more: Json) -> Settings {
        let mut container = json!({"name": "etcd", "image": "r/etcd:1", "command": ([&["etcd"], flags].concat())});
        container.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        of_pod(&json!({"spec": {"containers": [container]}}))
    }

    fn refused(found: &Settings, now: &Settings, next: &Settings) -> Vec<String> {
        let mut findings = Findings::default();
        compare("c", found, now, next, &mut findings);
        findings.refusals.into_iter().map(|refusal| format!("{} {}", refusal.name.unwrap(), refusal.detail)).collect()
    }

    #[test]
    fn what_kubeadm_itself_changes_is_no_loss() {
        let found = pod(
            &["--old=1", "--gates=B=true,A=true", "--initial-cluster=a,b", "--moved=2"],
            json!({"image": "r/etcd:0"}),
        );
        let now = pod(&["--old=1", "--gates=A=true,B=true", "--initial-cluster=a"], json!({}));
        let next = pod(&["--new=1", "--gates=A=true,B=true", "--moved=2"], json!({"livenessProbe": {"port": "p"}}));
        assert_eq!(refused(&found, &now, &next), [""; 0]);
    }

    #[test]
    fn an_edit_is_refused_by_name_and_its_secrets_are_not_shown() {
        let more = json!({
            "image": "mirror/etcd:1",
            "env": [{"name": "HTTPS_PROXY", "value": "hunter2"}],
            "volumeMounts": [{"name": "audit", "mountPath": "/audit"}],
            "resources": {"limits": {"memory": "1Gi"}},
        });
        let found =
            pod(&["--bind=0.0.0.0", "--apart", "x", "--client-secret=hunter2", "--url=http://a:hunter2@b"], more);
        let plain = pod(&["--bind=127.0.0.1"], json!({}));
        let refusals = refused(&found, &plain, &plain);
        let names =
            Vec::from_iter(refusals.iter().filter_map(|line| line.strip_prefix("c:")?.split(' ').next())).join(" ");
        assert_eq!(
            names,
            "--bind --apart --client-secret --url env.HTTPS_PROXY mount./audit image resources.limits.memory"
        );
        assert!(
            refusals[0].contains("change --bind from 0.0.0.0 to 127.0.0.1") && !refusals.concat().contains("hunter2")
        );
    }

    #[test]
    fn a_kubelet_setting_that_is_false_counts_and_one_that_is_unset_does_not() {
        let found = of_kubelet(
            &json!({"failSwapOn": false, "syncFrequency": "0s", "evictionHard": {"memory.available": "1Gi"}}),
        );
        let plain = of_kubelet(&json!({"maxPods": 50}));
        let refusals = refused(&found, &plain, &plain);
        assert!(
            matches!(&refusals[..], [a, b] if a.starts_with("c:failSwapOn ") && b.contains("memory.available=1Gi"))
        );
    }
}
