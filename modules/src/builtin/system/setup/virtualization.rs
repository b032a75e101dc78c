//! Whether the host is a container, a virtual machine, or a host of such.

use std::os::unix::fs::MetadataExt;

use fleetplay_wire::Json;
use serde_json::json;

use super::hardware::dmi;
use super::probe::Host;
use crate::builtin::system::read;

/// A firmware field, how its value starts, and the hypervisor that this gives away.
const FIRMWARE: &[(&str, &str, &str)] = &[
    ("sys_vendor", "oVirt", "oVirt"),
    ("product_family", "RHV", "RHV"),
    ("product_name", "RHEV Hypervisor", "RHEV"),
    ("product_name", "VMware", "VMware"),
    ("product_name", "OpenStack", "openstack"),
    ("bios_vendor", "Xen", "xen"),
    ("bios_vendor", "innotek GmbH", "virtualbox"),
    ("sys_vendor", "KubeVirt", "KubeVirt"),
    ("sys_vendor", "Parallels", "parallels"),
    ("sys_vendor", "OpenStack Foundation", "openstack"),
    ("product_name", "Virtual Machine", "VirtualPC"),
    ("product_name", "KVM", "kvm"),
    ("product_name", "Bochs", "kvm"),
    ("product_name", "AHV", "kvm"),
    ("bios_vendor", "Amazon EC2", "kvm"),
    ("bios_vendor", "DigitalOcean", "kvm"),
    ("bios_vendor", "Hetzner", "kvm"),
    ("sys_vendor", "QEMU", "kvm"),
    ("sys_vendor", "Amazon EC2", "kvm"),
    ("sys_vendor", "DigitalOcean", "kvm"),
    ("sys_vendor", "Google", "kvm"),
    ("sys_vendor", "Scaleway", "kvm"),
    ("sys_vendor", "Nutanix", "kvm"),
];

pub fn facts(_: &Host) -> Json {
    let mut guest = containers();
    guest.extend(hypervisors().into_iter().map(String::from));
    let mut seen = Vec::new();
    guest.retain(|name| {
        !seen.contains(name) && {
            seen.push(name.clone());
            true
        }
    });
    let host = hosted();
    let (kind, role) = match (guest.first(), host.first()) {
        (Some(kind), _) => (kind.as_str(), "guest"),
        (None, Some(kind)) => (*kind, "host"),
        (None, None) => ("NA", "NA"),
    };
    json!({
        "virtualization_type": kind,
        "virtualization_role": role,
        "virtualization_tech_guest": guest,
        "virtualization_tech_host": host,
    })
}

/// The most telling name comes first.
fn containers() -> Vec<String> {
    let groups = read::text("/proc/1/cgroup").unwrap_or_default();
    let marks =
        [("/docker", "docker"), ("/lxc/", "lxc"), ("/machine-lxc", "lxc"), ("/containerd.service", "containerd")];
    // A process that merely lives in docker.service is not in a container.
    let marked = marks.iter().filter(|(mark, _)| groups.contains(mark) && !groups.contains("/docker.service"));
    let mut found: Vec<String> = marked.map(|(_, name)| (*name).into()).collect();

    let environment = read::text("/proc/1/environ").unwrap_or_default();
    let stated = environment.split('\0').find_map(|variable| variable.strip_prefix("container="));
    found.extend(stated.map(|name| if matches!(name, "lxc" | "podman") { name } else { "container" }.into()));
    if read::exists("/proc/vz") && !read::exists("/proc/lve") && !read::exists("/proc/bc") {
        found.push("openvz".into());
    }
    found.extend(read::value("/run/systemd/container"));
    if read::exists("/.dockerenv") {
        found.push("docker".into());
    }
    if !found.is_empty() {
        found.push("container".into());
    }
    found
}

fn is_xen_host() -> bool {
    read::text("/proc/xen/capabilities").is_some_and(|text| text.contains("control_d"))
}

fn hypervisors() -> Vec<&'static str> {
    let xen = (read::exists("/proc/xen") && !is_xen_host()).then_some("xen");
    let told = FIRMWARE.iter().filter(|(field, start, _)| dmi(field).is_some_and(|value| value.starts_with(start)));
    let mut found: Vec<_> = xen.into_iter().chain(told.map(|(_, _, name)| *name)).collect();
    if found.is_empty() {
        let processors = read::text("/proc/cpuinfo").unwrap_or_default();
        let marks =
            [("QEMU Virtual CPU", "kvm"), ("Common KVM", "kvm"), ("User Mode Linux", "uml"), ("IBM/S390", "PR/SM")];
        found.extend(marks.iter().filter(|(mark, _)| processors.contains(mark)).map(|(_, name)| *name));
    }
    found
}

fn hosted() -> Vec<&'static str> {
    let modules = read::text("/proc/modules").unwrap_or_default();
    let loaded = |name| modules.lines().any(|line| line.split(' ').next() == Some(name));
    let signs = [
        ("openvz", read::exists("/proc/vz") && read::exists("/proc/bc")),
        ("xen", is_xen_host()),
        ("kvm", loaded("kvm") || read::exists("/dev/kvm")),
        ("virtualbox", loaded("vboxdrv")),
    ];
    signs.into_iter().filter(|(_, seen)| *seen).map(|(name, _)| name).collect()
}

pub fn chroot(_: &Host) -> Json {
    let identity = |path| std::fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    let differs = match (identity("/"), identity("/proc/1/root/.")) {
        (ours, Some(theirs)) => ours != Some(theirs),
        // Only root may look at process 1. For others, a root that is no mount point gives it away.
        _ => read::text("/proc/mounts")
            .is_none_or(|table| !table.lines().any(|line| line.split(' ').nth(1) == Some("/"))),
    };
    json!({"is_chroot": differs || std::env::var_os("debian_chroot").is_some_and(|name| !name.is_empty())})
}
