//! The order of a rollout: the control plane one by one, what an earlier run left, the canaries, then zone by zone.

use indexmap::IndexMap;

use super::super::object::text;
use super::inventory::{Host, Member};
use crate::module::{Args, Failure, Result};

enum Canary<'a> {
    First(usize),
    Named(Vec<&'a str>),
}

pub struct Batching<'a> {
    /// The last one repeats, as in `serial`.
    sizes: Vec<usize>,
    canary: Canary<'a>,
    zone_label: &'a str,
}

pub struct Schedule<'a> {
    pub control_plane: Vec<&'a str>,
    pub canaries: Vec<&'a str>,
    pub batches: Vec<Vec<&'a str>>,
}

impl<'a> Batching<'a> {
    pub fn of(args: &'a Args, hosts: &[Host]) -> Result<Self> {
        let workers: Vec<_> = hosts.iter().filter(|host| !host.control_plane).map(|host| &*host.host).collect();
        let size = |written: &str| {
            let size = match written.strip_suffix('%') {
                Some(share) => share.parse::<usize>().map(|share| (workers.len().saturating_mul(share) / 100).max(1)),
                None => written.parse().map(|size| if size == 0 { usize::MAX } else { size }),
            };
            size.map_err(|_| Failure::new(format!("batch_size must be a number or a percentage, not {written:?}")))
        };
        let canary = match &args.names("canary")[..] {
            [] | [""] => Canary::First(0),
            [count] if count.parse::<usize>().is_ok() => Canary::First(count.parse().unwrap_or(0)),
            names => {
                let others = args.strings("other_hosts");
                if let Some(stranger) = names.iter().find(|name| !workers.contains(name) && !others.contains(name)) {
                    return Err(Failure::new(format!("canary must be a number or names of workers, not {stranger:?}")));
                }
                Canary::Named(names.to_vec())
            }
        };
        let sizes = args.names("batch_size").into_iter().map(size).collect::<Result<_>>()?;
        Ok(Self { sizes, canary, zone_label: args.text("zone_label") })
    }

    pub fn lay_out<'m>(&self, due: &[&'m Member]) -> Schedule<'m> {
        let name = |member: &&'m Member| &*member.host.host;
        let (control_plane, workers): (Vec<&Member>, Vec<_>) = due.iter().partition(|member| member.host.control_plane);
        let (unfinished, mut rest): (Vec<_>, Vec<_>) = workers.into_iter().partition(|member| member.is_unfinished());
        let canaries: Vec<_> = match &self.canary {
            Canary::First(count) => rest.drain(..rest.len().min(*count)).collect(),
            Canary::Named(names) => rest.extract_if(.., |member| names.contains(&name(member))).collect(),
        };
        let alone = control_plane.iter().chain(&unfinished).chain(&canaries);
        let mut batches: Vec<_> = alone.map(|member| vec![name(member)]).collect();

        let mut zones = IndexMap::<&str, Vec<&str>>::new();
        for member in &rest {
            zones.entry(text(&member.node["metadata"]["labels"][self.zone_label])).or_default().push(name(member));
        }
        let mut sizes = self.sizes.iter().copied();
        for mut hosts in zones.into_values() {
            while !hosts.is_empty() {
                let size = sizes.next().or(self.sizes.last().copied()).unwrap_or(1);
                batches.push(hosts.drain(..size.min(hosts.len())).collect());
            }
        }
        Schedule {
            control_plane: control_plane.iter().map(name).collect(),
            canaries: canaries.iter().map(name).collect(),
            batches,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    /// A host's first letter is its zone. `c` is of the control plane, and `b9` is unfinished.
    fn batches(mut args: Json) -> std::result::Result<String, String> {
        let names = ["c1", "c2", "a1", "b1", "a2", "b2", "a3", "a4", "b9"];
        let host = |name: &str| Host {
            host: name.into(),
            control_plane: name.starts_with('c'),
            unfinished: name == "b9",
            ..Host::default()
        };
        let nodes = names.map(|name| json!({"metadata": {"labels": {"topology.kubernetes.io/zone": name[..1]}}}));
        let members: Vec<_> = names.iter().zip(&nodes).map(|(name, node)| Member { host: host(name), node }).collect();
        args["hosts"] = json!([]);
        let args = Args::check(&super::super::SPEC, args.as_object().unwrap()).unwrap();
        let batching = Batching::of(&args, &names.map(host)).map_err(|failure| failure.message().to_owned())?;
        Ok(Vec::from_iter(batching.lay_out(&Vec::from_iter(&members)).batches.iter().map(|batch| batch.concat()))
            .join(" "))
    }

    #[test]
    fn a_batch_keeps_to_one_zone_and_the_canary_goes_alone() {
        assert_eq!(batches(json!({"batch_size": 2})).unwrap(), "c1 c2 b9 a1 b1b2 a2a3 a4");
        assert_eq!(batches(json!({"batch_size": "50%", "canary": 0})).unwrap(), "c1 c2 b9 a1a2a3 a4 b1b2");
        assert_eq!(batches(json!({"batch_size": [1, 9], "canary": ["b2"]})).unwrap(), "c1 c2 b9 b2 a1 a2a3a4 b1");
        assert_eq!(batches(json!({"batch_size": 0, "zone_label": ""})).unwrap(), "c1 c2 b9 a1 b1a2b2a3a4");
    }

    #[test]
    fn slips_are_refused() {
        assert!(batches(json!({"batch_size": "half"})).unwrap_err().contains("a number or a percentage"));
        assert!(batches(json!({"canary": "c1"})).unwrap_err().contains("names of workers"));
    }
}
