//! The paths that modules work on without being given them.

use fleetplay_value::{Map, Value};

/// The arguments from which they follow, besides those that name a module's object.
pub const ARGUMENTS: [&str; 8] =
    ["cron_file", "file", "fstab", "keyring", "link", "persistent", "reposdir", "sysctl_file"];

/// `module` is a full name.
pub fn paths(module: &str, args: &Map) -> Vec<String> {
    let given = |name| args.get(name).filter(|value| value.is_truthy()).map(Value::to_string);
    let or = |name, default: &str| given(name).unwrap_or(default.into());
    let fixed = |paths: &[&str]| paths.iter().map(ToString::to_string).collect();
    let name = or("name", "");
    match module.rsplit('.').next().unwrap_or_default() {
        "alternatives" => [format!("/etc/alternatives/{name}")].into_iter().chain(given("link")).collect(),
        "apt_key" => given("keyring").map_or(fixed(&["/etc/apt/trusted.gpg", "/etc/apt/trusted.gpg.d"]), |it| vec![it]),
        "cron" => {
            let in_folder = |file: String| if file.starts_with('/') { file } else { format!("/etc/cron.d/{file}") };
            given("cron_file").map(in_folder).into_iter().collect()
        }
        "deb822_repository" => {
            let stem = fleetplay_modules::builtin::system::deb822_repository::stem(&name);
            let keys = ["asc", "gpg"].map(|ending| format!("/etc/apt/keyrings/{stem}.{ending}"));
            [format!("/etc/apt/sources.list.d/{stem}.sources")].into_iter().chain(keys).collect()
        }
        "hostname" => fixed(&[
            "/etc/hostname",
            "/etc/HOSTNAME",
            "/etc/conf.d/hostname",
            "/etc/machine-info",
            "/etc/sysconfig/network",
        ]),
        "locale_gen" => fixed(&["/etc/locale.gen", "/usr/lib/locale"]),
        "modprobe" if given("persistent").is_some_and(|it| it != "disabled") => {
            ["modules-load.d", "modprobe.d"].map(|folder| format!("/etc/{folder}/{name}.conf")).into()
        }
        "mount" => vec![or("fstab", "/etc/fstab")],
        "pam_limits" => vec![or("dest", "/etc/security/limits.conf")],
        "sysctl" => vec![or("sysctl_file", "/etc/sysctl.conf")],
        "timezone" => fixed(&["/etc/localtime", "/etc/timezone"]),
        "yum_repository" => vec![format!("{}/{}.repo", or("reposdir", "/etc/yum.repos.d"), or("file", &name))],
        _ => Vec::new(),
    }
}
