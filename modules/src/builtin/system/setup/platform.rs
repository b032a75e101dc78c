//! The kernel, the host's names, the clock, and who is asking.

use fleetplay_wire::{Json, Object};
use nix::unistd;
use serde_json::json;

use super::probe::Host;
use crate::accounts::User;
use crate::builtin::system::read;

pub fn facts(_: &Host) -> Json {
    let Ok(uname) = nix::sys::utsname::uname() else { return Json::Null };
    let machine = uname.machine().to_string_lossy();
    let old_pc = matches!(&*machine, "i386" | "i486" | "i586" | "i686");
    let nodename = uname.nodename().to_string_lossy();
    let mut facts = json!({
        "system": uname.sysname().to_string_lossy(),
        "kernel": uname.release().to_string_lossy(),
        "kernel_version": uname.version().to_string_lossy(),
        "machine": machine,
        "architecture": if old_pc { "i386" } else { &machine },
        "nodename": nodename,
        "hostname": nodename.split('.').next(),
    });
    let narrow = shell_is_32_bit();
    facts["userspace_bits"] = if narrow { "32" } else { "64" }.into();
    if old_pc || machine == "x86_64" {
        facts["userspace_architecture"] = if narrow { "i386" } else { "x86_64" }.into();
    }
    if let Some(id) = read::value("/var/lib/dbus/machine-id").or_else(|| read::value("/etc/machine-id")) {
        facts["machine_id"] = id.lines().next().into();
    }
    facts
}

/// The agent's own width says nothing: it is chosen by the kernel's.
fn shell_is_32_bit() -> bool {
    let mut header = [0; 5];
    let read = std::fs::File::open("/bin/sh").and_then(|mut file| std::io::Read::read_exact(&mut file, &mut header));
    read.is_ok() && header == *b"\x7fELF\x01"
}

pub fn names(host: &Host) -> Json {
    let fqdn = full_name(&|words| host.ask("getent", words));
    json!({"fqdn": fqdn, "domain": fqdn.split_once('.').unwrap_or_default().1})
}

pub fn host_name() -> String {
    unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

/// `getent` is asked only if /etc/hosts does not know the host.
pub fn full_name(getent: &dyn Fn(&[&str]) -> Option<String>) -> String {
    let name = host_name();
    let fqdn = full_name_in(&read::text("/etc/hosts").unwrap_or_default(), &name).or_else(|| {
        let addresses = getent(&["ahosts", &name])?;
        let address = addresses.split_whitespace().next()?;
        full_name_of(&getent(&["hosts", address])?, address)
    });
    fqdn.unwrap_or(name)
}

fn entries(hosts: &str) -> impl Iterator<Item = Vec<&str>> {
    let words =
        hosts.lines().map(|line| line.split('#').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>());
    words.filter(|words| words.len() > 1)
}

/// As a resolver does it: from the name to its address, and back.
fn full_name_in(hosts: &str, name: &str) -> Option<String> {
    let own = entries(hosts).find(|words| words[1..].iter().any(|known| known.eq_ignore_ascii_case(name)))?;
    full_name_of(hosts, own[0])
}

fn full_name_of(hosts: &str, address: &str) -> Option<String> {
    let words = entries(hosts).find(|words| words[0] == address)?;
    Some((*words[1..].iter().find(|name| name.contains('.')).unwrap_or(&words[1])).into())
}

pub fn cmdline(_: &Host) -> Json {
    let Some(line) = read::value("/proc/cmdline") else { return Json::Null };
    let (mut last, mut all) = (Object::new(), Object::new());
    let mut quoted = false;
    let words = line.split(|c: char| {
        quoted ^= c == '"';
        c.is_whitespace() && !quoted
    });
    for word in words.filter(|word| !word.is_empty()) {
        let (name, value) = word.split_once('=').map_or((word, Json::from(true)), |(name, value)| (name, value.into()));
        last.insert(name.into(), value.clone());
        match all.get_mut(name) {
            Some(Json::Array(values)) if value.is_string() => values.push(value),
            Some(first) if value.is_string() => *first = json!([first.take(), value]),
            _ => drop(all.insert(name.into(), value)),
        }
    }
    json!({"cmdline": last, "proc_cmdline": all})
}

pub fn date_time(_: &Host) -> Json {
    let now = crate::local_time::now();
    let utc = now.timestamp();
    let local = [
        ("year", "%Y"),
        ("month", "%m"),
        ("weekday", "%A"),
        ("weekday_number", "%w"),
        ("weeknumber", "%W"),
        ("day", "%d"),
        ("hour", "%H"),
        ("minute", "%M"),
        ("second", "%S"),
        ("epoch", "%s"),
        ("epoch_int", "%s"),
        ("date", "%Y-%m-%d"),
        ("time", "%H:%M:%S"),
        ("iso8601_basic", "%Y%m%dT%H%M%S%6f"),
        ("iso8601_basic_short", "%Y%m%dT%H%M%S"),
        ("tz", "%Z"),
        ("tz_offset", "%z"),
    ];
    let mut time: Object =
        local.iter().map(|(name, form)| ((*name).into(), now.strftime(form).to_string().into())).collect();
    time.insert("iso8601_micro".into(), utc.strftime("%Y-%m-%dT%H:%M:%S.%6fZ").to_string().into());
    time.insert("iso8601".into(), utc.strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into());
    let seasons = [1, 7].into_iter().filter_map(|month| now.with().month(month).day(1).build().ok());
    let summer = seasons.max_by_key(|season| season.offset().seconds()).unwrap_or_else(|| now.clone());
    time.insert("tz_dst".into(), summer.strftime("%Z").to_string().into());
    json!({"date_time": time})
}

pub fn environment(_: &Host) -> Json {
    let variables =
        std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
    json!({"env": variables.collect::<Object>()})
}

pub fn user(_: &Host) -> Json {
    let mut facts = json!({
        "real_user_id": unistd::getuid().as_raw(),
        "effective_user_id": unistd::geteuid().as_raw(),
        "real_group_id": unistd::getgid().as_raw(),
        "effective_group_id": unistd::getegid().as_raw(),
    });
    let stated =
        ["LOGNAME", "USER"].into_iter().find_map(|name| std::env::var(name).ok().filter(|user| !user.is_empty()));
    if let Some(user) = stated.as_deref().and_then(User::named).or_else(User::current) {
        facts["user_id"] = stated.unwrap_or(user.name).into();
        facts["user_uid"] = user.uid.into();
        facts["user_gid"] = user.gid.into();
        facts["user_gecos"] = user.comment.into();
        facts["user_dir"] = user.home.into();
        facts["user_shell"] = user.shell.into();
    }
    facts
}

#[cfg(test)]
mod tests {
    use super::full_name_in;

    #[test]
    fn the_full_name_is_the_first_with_a_dot_at_the_address() {
        let hosts = "127.0.0.1 localhost\n# 10.0.0.1 web\n10.0.0.2 web web.example.org # x.y\n127.0.0.1 db\n";
        assert_eq!(full_name_in(hosts, "WEB").as_deref(), Some("web.example.org"));
        assert_eq!(full_name_in(hosts, "db").as_deref(), Some("localhost"));
        assert_eq!(full_name_in(hosts, "other"), None);
    }
}
