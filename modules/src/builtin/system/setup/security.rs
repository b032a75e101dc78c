//! Access control, capabilities and host keys.

use fleetplay_wire::Json;
use serde_json::json;

use super::probe::Host;
use crate::builtin::system::read;

pub fn apparmor(_: &Host) -> Json {
    json!({"apparmor": {"status": if read::exists("/sys/kernel/security/apparmor") { "enabled" } else { "disabled" }}})
}

pub fn fips(_: &Host) -> Json {
    json!({"fips": read::number("/proc/sys/crypto/fips_enabled") == Some(1)})
}

pub fn selinux(_: &Host) -> Json {
    let selinux = match read::number("/sys/fs/selinux/enforce").zip(read::text("/etc/selinux/config")) {
        None => json!({"status": "disabled"}),
        Some((enforce, config)) => {
            let config = read::assignments(&config);
            let setting = |name| config.get(name).map_or("unknown", String::as_str);
            json!({
                "status": "enabled",
                "policyvers": read::number("/sys/fs/selinux/policyvers"),
                "config_mode": setting("SELINUX"),
                "mode": if enforce == 1 { "enforcing" } else { "permissive" },
                "type": setting("SELINUXTYPE"),
            })
        }
    };
    json!({"selinux": selinux, "selinux_python_present": true})
}

/// By their numbers. See capabilities(7).
const CAPABILITIES: &str = "chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap \
    linux_immutable net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio \
    sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice sys_resource sys_time sys_tty_config mknod lease \
    audit_write audit_control setfcap mac_override mac_admin syslog wake_alarm block_suspend audit_read perfmon bpf \
    checkpoint_restore";

/// The text of cap_to_text(3) for the usual sets: none, or root's with at most a few taken away.
fn capabilities_as_text() -> Option<String> {
    let status = read::text("/proc/self/status")?;
    let set = |name| u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix(name))?.trim(), 16).ok();
    let held = set("CapEff:").filter(|held| set("CapPrm:") == Some(*held) && set("CapInh:") == Some(0))?;
    let last = read::number("/proc/sys/kernel/cap_last_cap")?.clamp(0, 63) as usize;
    let name = |number| Some(format!("cap_{}", CAPABILITIES.split(' ').nth(number)?));
    let lacking: Vec<_> = (0..=last).filter(|number| held >> number & 1 == 0).map(name).collect::<Option<_>>()?;
    match lacking.len() {
        _ if held == 0 => Some("=".into()),
        0 => Some("=ep".into()),
        count => (count < last / 2).then(|| format!("=ep {}-ep", lacking.join(","))),
    }
}

/// These facts are pieces of what `capsh` prints, and are not given without it.
pub fn caps(host: &Host) -> Json {
    let asked = || {
        let told = host.ask("capsh", &["--print"])?;
        Some(told.lines().find_map(|line| line.strip_prefix("Current:"))?.trim().to_owned())
    };
    let current = host.context.which("capsh").and_then(|_| capabilities_as_text().or_else(asked));
    let (enforced, capabilities) = match current.as_deref() {
        None => ("N/A", json!("N/A")),
        Some("=ep") => ("False", json!([])),
        Some(current) => ("True", current.split('=').nth(1).unwrap_or_default().split(',').map(str::trim).collect()),
    };
    json!({"system_capabilities_enforced": enforced, "system_capabilities": capabilities})
}

pub fn host_keys(_: &Host) -> Json {
    let mut facts = json!({});
    for kind in ["dsa", "rsa", "ecdsa", "ed25519"] {
        let in_folder = |folder| read::value(format!("{folder}/ssh_host_{kind}_key.pub"));
        let line = ["/etc/ssh", "/etc/openssh", "/etc"].into_iter().find_map(in_folder).unwrap_or_default();
        if let [algorithm, key, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            facts[format!("ssh_host_key_{kind}_public")] = key.into();
            facts[format!("ssh_host_key_{kind}_public_keytype")] = algorithm.into();
        }
    }
    facts
}
