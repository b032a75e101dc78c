//! An interface's offloads and time stamps. As in Ansible, only a host that has `ethtool` tells of them.

use fleetplay_wire::Json;
use serde_json::json;

use super::probe::Host;

pub struct Ethtool<'a> {
    host: &'a Host,
    path: String,
}

impl<'a> Ethtool<'a> {
    pub fn find(host: &'a Host) -> Option<Self> {
        Some(Self { host, path: host.context.which("ethtool")?.to_str()?.into() })
    }

    pub fn describe(&self, interface: &str, facts: &mut Json) {
        let ask = |option| self.host.run(&[&self.path, option, interface]).ok().filter(|output| output.rc == 0);
        if let Some(told) = ask("-k") {
            let features = told.stdout.lines().filter_map(|line| line.split_once(": "));
            facts["features"] = features.map(|(name, state)| (name.trim().replace('-', "_"), state.trim())).collect();
        }
        if let Some(told) = ask("-T") {
            let after = |mark: &'static str| {
                let rests = told.stdout.split(mark).skip(1);
                let words = rests.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
                words.map(str::to_lowercase).collect::<Vec<_>>()
            };
            facts["timestamping"] = json!(after("SOF_TIMESTAMPING_"));
            facts["hw_timestamp_filters"] = json!(after("HWTSTAMP_FILTER_"));
            if let Some(index) = after("PTP Hardware Clock: ").first().and_then(|index| index.parse::<u32>().ok()) {
                facts["phc_index"] = index.into();
            }
        }
    }
}
