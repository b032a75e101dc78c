//! Which probe gives which facts, so that a `filter` spares the host the others.

use super::probe::Probe;
use super::{full_name, passes};

/// By the probe's subject. The network also gives a fact for each interface.
const GIVEN: &[(&str, &str)] = &[
    ("the network", "interfaces default_ipv4 default_ipv6 all_ipv4_addresses all_ipv6_addresses locally_reachable_ips"),
    (
        "the platform",
        "system kernel kernel_version machine architecture nodename hostname userspace_bits userspace_architecture \
         machine_id",
    ),
    ("the host's full name", "fqdn domain"),
    ("Python", "python python_version"),
    (
        "the distribution",
        "distribution distribution_release distribution_version distribution_major_version distribution_minor_version \
         distribution_file_path distribution_file_variety distribution_file_parsed distribution_file_search_string \
         os_family",
    ),
    ("LSB", "lsb"),
    ("AppArmor", "apparmor"),
    ("SELinux", "selinux selinux_python_present"),
    ("FIPS", "fips"),
    ("capabilities", "system_capabilities system_capabilities_enforced"),
    (
        "host keys",
        "ssh_host_key_dsa_public ssh_host_key_dsa_public_keytype ssh_host_key_rsa_public \
         ssh_host_key_rsa_public_keytype ssh_host_key_ecdsa_public ssh_host_key_ecdsa_public_keytype \
         ssh_host_key_ed25519_public ssh_host_key_ed25519_public_keytype",
    ),
    ("the kernel's command line", "cmdline proc_cmdline"),
    ("the time", "date_time"),
    ("the environment", "env"),
    (
        "the user",
        "user_id user_uid user_gid user_gecos user_dir user_shell real_user_id effective_user_id real_group_id \
         effective_group_id",
    ),
    ("DNS", "dns"),
    ("the package manager", "pkg_mgr"),
    ("the service manager", "service_mgr"),
    ("fact_path", "local"),
    ("systemd", "systemd"),
    ("chroot", "is_chroot"),
    ("the load", "loadavg"),
    (
        "processors",
        "processor processor_count processor_cores processor_threads_per_core processor_vcpus processor_nproc flags",
    ),
    ("memory", "memtotal_mb memfree_mb swaptotal_mb swapfree_mb memory_mb uptime_seconds"),
    ("firmware", super::hardware::DMI_FILES),
    ("firmware", "system_vendor form_factor"),
    ("block devices", "devices device_links"),
    ("LVM", "lvm"),
    ("mounts", "mounts"),
    ("fibre channel", "fibre_channel_wwn"),
    ("iSCSI", "iscsi_iqn"),
    ("NVMe", "hostnqn"),
    ("virtualization", "virtualization_type virtualization_role virtualization_tech_guest virtualization_tech_host"),
];

/// These give facts whose names only the host knows.
const OPEN_ENDED: [&str; 3] = ["the network", "facter", "ohai"];

/// The facts that any host may have, without `ansible_`.
pub fn fact_names() -> impl Iterator<Item = &'static str> {
    GIVEN.iter().flat_map(|(_, names)| names.split(' '))
}

/// Whether any fact of the probe could pass the filter.
pub(super) fn may_pass((subject, _): &Probe, filter: &str) -> bool {
    let short = filter.strip_prefix("ansible_").unwrap_or(filter);
    let mut given = GIVEN.iter().filter(|(known, _)| known == subject).flat_map(|(_, names)| names.split(' '));
    given.any(|name| passes(&full_name(name), filter))
        || OPEN_ENDED.contains(subject) && !fact_names().any(|name| name == short)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probes_for(filter: &str) -> Vec<&'static str> {
        let all = crate::builtin::system::setup::subsets::select(&["all", "facter", "ohai"]).unwrap();
        all.iter().filter(|probe| may_pass(probe, filter)).map(|(subject, _)| *subject).collect()
    }

    #[test]
    fn a_filter_leaves_only_the_probes_that_could_answer_it() {
        assert_eq!(probes_for("ansible_kernel"), ["the platform"]);
        assert_eq!(probes_for("eth0"), OPEN_ENDED);
        assert_eq!(probes_for("*_mb"), ["the network", "memory", "facter", "ohai"]);
        assert_eq!(probes_for("*").len(), super::super::subsets::select(&["all", "facter", "ohai"]).unwrap().len());
    }
}
