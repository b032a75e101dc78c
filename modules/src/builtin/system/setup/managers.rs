//! Which programs manage the host's packages and services.

use fleetplay_wire::Json;
use serde_json::json;

use super::distribution::Distribution;
use super::probe::Host;
use crate::builtin::system::read;

const PACKAGE_MANAGERS: &[(&str, &str)] = &[
    ("/usr/bin/zypper", "zypper"),
    ("/usr/bin/pacman", "pacman"),
    ("/sbin/apk", "apk"),
    ("/usr/bin/emerge", "portage"),
    ("/usr/bin/xbps-install", "xbps"),
    ("/bin/opkg", "opkg"),
    ("/usr/bin/swupd", "swupd"),
    ("/usr/bin/apt-get", "apt"),
    ("/usr/bin/dnf", "dnf"),
    ("/usr/bin/yum", "dnf"),
];

fn package_manager() -> &'static str {
    match Distribution::of_host().family.as_str() {
        "Debian" => "apt",
        "RedHat" if read::exists("/run/ostree-booted") => "atomic_container",
        "RedHat" => {
            match ["/usr/bin/dnf", "/usr/bin/microdnf"].iter().find_map(|path| std::fs::canonicalize(path).ok()) {
                Some(real) if real.ends_with("dnf5") => "dnf5",
                Some(_) => "dnf",
                None if read::exists("/usr/bin/yum") => "yum",
                None => "unknown",
            }
        }
        _ => PACKAGE_MANAGERS.iter().find(|(path, _)| read::exists(path)).map_or("unknown", |(_, name)| name),
    }
}

pub fn systemd_is_running() -> bool {
    read::exists("/run/systemd/system")
}

fn service_manager() -> String {
    // In a container, process 1 is often a shell or an `init` that manages nothing.
    match read::value("/proc/1/comm").filter(|name| name != "init" && !name.ends_with("sh")).as_deref() {
        Some("openrc-init") => "openrc",
        Some("runit-init") => "runit",
        Some(name) => name,
        None if systemd_is_running() => "systemd",
        None if read::exists("/sbin/initctl") && read::exists("/etc/init") => "upstart",
        None if read::exists("/sbin/openrc") => "openrc",
        None if read::link_name("/sbin/init").is_some_and(|name| name == "systemd") => "systemd",
        None if read::exists("/etc/init.d") => "sysvinit",
        None if read::exists("/etc/dinit.d") => "dinit",
        None => "service",
    }
    .into()
}

pub fn package_facts(_: &Host) -> Json {
    json!({"pkg_mgr": package_manager()})
}

pub fn service_facts(_: &Host) -> Json {
    json!({"service_mgr": service_manager()})
}

pub fn systemd(host: &Host) -> Json {
    let told = systemd_is_running().then(|| host.ask("systemctl", &["--version"])).flatten().unwrap_or_default();
    let version = told.split_whitespace().nth(1).and_then(|version| version.parse::<u32>().ok());
    version.map(|version| json!({"systemd": {"version": version, "features": told.lines().nth(1)}})).into()
}
