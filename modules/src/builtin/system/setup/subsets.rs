//! Which probes a `gather_subset` asks for.

use super::probe::Probe;
use super::{devices, distribution, hardware, local, managers, mounts, platform, python, security, virtualization};
use crate::module::{Failure, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tier {
    Min,
    All,
    /// Slow, and may call a cloud's metadata service.
    OnlyByName,
}

struct Subset {
    /// Its own name, then the others that select it, with spaces between them.
    names: &'static str,
    tier: Tier,
    /// Subsets that come along with it.
    brings: &'static [&'static str],
    probes: &'static [Probe],
}

const fn subset(tier: Tier, names: &'static str, probes: &'static [Probe]) -> Subset {
    Subset { names, tier, brings: &[], probes }
}

impl Subset {
    const fn bringing(self, brings: &'static [&'static str]) -> Self {
        Self { brings, ..self }
    }

    fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    fn answers_to(&self, name: &str) -> bool {
        self.names.split(' ').any(|known| known == name)
    }
}

// The network comes first: an interface called `env` or `dns` must not replace those facts.
const SUBSETS: &[Subset] = &[
    subset(
        Tier::All,
        "network interfaces default_ipv4 default_ipv6 all_ipv4_addresses all_ipv6_addresses",
        &[("the network", |host| on_linux!(super::network::facts(host)))],
    )
    .bringing(&["platform", "distribution"]),
    subset(
        Tier::Min,
        "platform system kernel kernel_version machine python_version architecture machine_id",
        &[("the platform", platform::facts), ("the host's full name", platform::names), ("Python", python::version)],
    ),
    subset(
        Tier::Min,
        "distribution distribution_version distribution_release distribution_major_version os_family",
        &[("the distribution", distribution::facts)],
    ),
    subset(Tier::Min, "lsb", &[("LSB", distribution::lsb)]),
    subset(Tier::Min, "apparmor", &[("AppArmor", security::apparmor)]),
    subset(Tier::Min, "selinux", &[("SELinux", security::selinux)]),
    subset(Tier::Min, "fips", &[("FIPS", security::fips)]),
    subset(Tier::Min, "caps system_capabilities system_capabilities_enforced", &[("capabilities", security::caps)]),
    subset(
        Tier::Min,
        "ssh_pub_keys ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_rsa_public \
         ssh_host_key_ecdsa_public ssh_host_key_ed25519_public",
        &[("host keys", security::host_keys)],
    ),
    subset(Tier::Min, "cmdline", &[("the kernel's command line", platform::cmdline)]),
    subset(Tier::Min, "date_time", &[("the time", platform::date_time)]),
    subset(Tier::Min, "env", &[("the environment", platform::environment)]),
    subset(
        Tier::Min,
        "user user_id user_uid user_gid user_gecos user_dir user_shell real_user_id effective_user_id effective_group_ids",
        &[("the user", platform::user)],
    ),
    subset(Tier::Min, "dns", &[("DNS", |host| on_linux!(super::network::dns(host)))]),
    subset(Tier::Min, "python", &[("Python", python::facts)]),
    subset(Tier::Min, "pkg_mgr", &[("the package manager", managers::package_facts)]).bringing(&["distribution"]),
    subset(Tier::Min, "service_mgr", &[("the service manager", managers::service_facts)])
        .bringing(&["platform", "distribution"]),
    subset(Tier::Min, "local", &[("fact_path", local::facts)]),
    subset(Tier::All, "systemd", &[("systemd", managers::systemd)]),
    subset(Tier::All, "chroot is_chroot", &[("chroot", virtualization::chroot)]),
    subset(Tier::All, "loadavg", &[("the load", hardware::load)]),
    subset(
        Tier::All,
        "hardware processor processor_cores processor_count mounts devices",
        &[
            ("processors", hardware::processors),
            ("memory", hardware::memory),
            ("firmware", hardware::firmware),
            ("block devices", devices::facts),
            ("LVM", devices::lvm),
            ("mounts", mounts::facts),
        ],
    )
    .bringing(&["platform"]),
    subset(Tier::All, "fibre_channel_wwn", &[("fibre channel", devices::fibre_channel)]),
    subset(Tier::All, "iscsi", &[("iSCSI", devices::iscsi)]),
    subset(Tier::All, "nvme", &[("NVMe", devices::nvme)]),
    subset(
        Tier::All,
        "virtual virtualization_type virtualization_role virtualization_tech_guest virtualization_tech_host",
        &[("virtualization", virtualization::facts)],
    ),
    subset(Tier::OnlyByName, "facter", &[("facter", local::facter)]),
    subset(Tier::OnlyByName, "ohai", &[("ohai", local::ohai)]),
];

pub fn select(asked: &[&str]) -> Result<Vec<Probe>> {
    let asked = if asked.is_empty() { &["all"] } else { asked };
    let known = |name: &str| matches!(name, "all" | "min") || SUBSETS.iter().any(|subset| subset.answers_to(name));
    if let Some(bad) = asked.iter().find(|name| !name.starts_with('!') && !known(name)) {
        let mut names: Vec<_> = SUBSETS.iter().flat_map(|subset| subset.names.split(' ')).chain(["min"]).collect();
        names.sort_unstable();
        let names = names.join(", ");
        return Err(Failure::new(format!(
            "Bad subset '{bad}' given to Ansible. gather_subset options allowed: all, {names}"
        )));
    }
    let refused = |name: &str| asked.iter().any(|word| word.strip_prefix('!') == Some(name));
    let chosen = |subset: &&Subset| {
        let by_tier = match subset.tier {
            Tier::Min => !refused("min"),
            Tier::All => asked.contains(&"all") && !refused("all"),
            Tier::OnlyByName => false,
        };
        asked.iter().any(|name| subset.answers_to(name)) || (by_tier && !refused(subset.name()))
    };
    let names: Vec<_> = SUBSETS.iter().filter(chosen).flat_map(|set| [&[set.name()], set.brings].concat()).collect();
    Ok(SUBSETS
        .iter()
        .filter(|subset| names.contains(&subset.name()))
        .flat_map(|subset| subset.probes)
        .copied()
        .collect())
}
