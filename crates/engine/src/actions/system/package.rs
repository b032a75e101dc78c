//! `package`: whichever module manages the host's packages.

use fleetplay_modules::builtin::system::dnf;
use fleetplay_value::{Error, Map, Value};

use crate::actions::{Call, Outcome, without_agent};

pub async fn run(call: &Call) -> Outcome {
    let mut args = call.args.clone();
    let preferred = call.host_variable("ansible_package_use")?.map(|name| name.to_string());
    if let Some(stated) = super::stated_manager(&mut args).or(preferred.filter(|name| name != "auto")) {
        return call.module(&stated, &args).await;
    }
    let manager = super::manager(call, "pkg_mgr").await?;
    // A fact comes from the host, which must not get to choose any module that it likes.
    let known = ["apt", "dnf", "dnf5", "yum", "zypper", "pacman", "apk", "portage", "xbps", "opkg", "swupd"];
    if !known.contains(&manager.as_str()) {
        let error = Error::new(format!("Could not find a matching action for the \"{manager}\" package manager."));
        return Err(error.with_hint("name a module with `use:`").into());
    }
    call.module(&manager, &args).await
}

/// The native `dnf` asks for Python only on a host with dnf5, for which Ansible has a module apart.
pub fn python_module_for<'a>(name: &'a str, args: &mut Map) -> &'a str {
    if name != dnf::MODULE.spec.names[0] {
        return name;
    }
    args.remove("use_backend");
    "ansible.builtin.dnf5"
}

/// A PPA's address and key come from Launchpad, which is left to Ansible's own module.
pub async fn add_repository(call: &Call) -> Outcome {
    if !call.args.get("repo").and_then(Value::as_str).is_some_and(|repo| repo.starts_with("ppa:")) {
        return call.module(&call.name, &call.args).await;
    }
    let why = "a `ppa:` repository needs ansible-core's apt_repository";
    let module = without_agent::counterpart(call, "ansible.builtin.apt_repository", why)?;
    call.foreign().run_module(&module, call, &call.args).await
}
