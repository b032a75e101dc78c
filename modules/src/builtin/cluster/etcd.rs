//! Asks etcd over its JSON gateway, with the address and the certificate of this host's API server.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fleetplay_http::{Redirects, Request, Response, Tls, Upload, Url};
use fleetplay_wire::Json;

use super::object::{list, text};
use super::static_pod;
use super::words::one_line;
use crate::module::{Failure, Result};

const QUESTION: Duration = Duration::from_secs(5);

pub struct Etcd {
    endpoints: Vec<String>,
    tls: Tls,
    /// By which a member on this host is known: its name, or the host's address.
    own_name: Option<String>,
    own_address: Option<String>,
}

pub struct Member {
    pub name: String,
    pub votes: bool,
    pub is_own: bool,
    /// None if it is healthy.
    pub trouble: Option<String>,
}

impl Etcd {
    pub fn of_this_host() -> Result<Self> {
        let root = Path::new("/");
        let flags = static_pod::read(root, "kube-apiserver")?.as_ref().map(static_pod::flags).unwrap_or_default();
        let servers = flags.get("--etcd-servers").ok_or_else(|| {
            Failure::new(format!("no API server's manifest in /{} says where etcd is", static_pod::FOLDER))
        })?;
        let file = |flag: &str| flags.get(flag).map(PathBuf::from);
        Ok(Self {
            endpoints: servers.split(',').map(String::from).collect(),
            tls: Tls {
                insecure: false,
                ca_path: file("--etcd-cafile"),
                client_cert: file("--etcd-certfile"),
                client_key: file("--etcd-keyfile"),
            },
            own_name: static_pod::read(root, "etcd")?.and_then(|pod| static_pod::flags(&pod).swap_remove("--name")),
            own_address: flags.get("--advertise-address").cloned(),
        })
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        let listed = self.ask_any(|endpoint| self.post(endpoint, "/v3/cluster/member/list"))?;
        let member = |found: &Json| {
            let url = found["clientURLs"][0].as_str();
            let host = url.and_then(|url| Url::parse(url).ok()).map(|url| url.host().trim_matches(['[', ']']).into());
            Member {
                name: found["name"].as_str().unwrap_or(text(&found["peerURLs"][0])).into(),
                votes: found["isLearner"] != true,
                is_own: match &self.own_name {
                    Some(name) => found["name"] == *name,
                    None => host.is_some() && host == self.own_address,
                },
                trouble: url.map_or(Some("it has never started".into()), |url| self.trouble(url)),
            }
        };
        match list(&listed["members"]) {
            [] => Err(Failure::new("etcd lists no member")),
            members => Ok(members.iter().map(member).collect()),
        }
    }

    /// An endpoint whose member has a leader and no alarm.
    pub fn healthy_endpoint(&self) -> Result<String> {
        self.ask_any(|endpoint| match self.trouble(endpoint) {
            Some(trouble) => Err(Failure::new(trouble)),
            None => Ok(endpoint.to_owned()),
        })
    }

    pub fn post(&self, endpoint: &str, path: &str) -> Result<Json> {
        let mut response = self.open(endpoint, path, QUESTION)?;
        serde_json::from_reader(&mut response.body).map_err(Failure::during(format!("{endpoint}{path}")))
    }

    /// Calls a method that takes no arguments. `timeout` is for each read.
    pub fn open(&self, endpoint: &str, path: &str, timeout: Duration) -> Result<Response> {
        let body = Some(Upload::Bytes(b"{}".into()));
        self.send(Request { method: "POST".into(), body, timeout, ..Request::get(&format!("{endpoint}{path}")) })
    }

    fn trouble(&self, endpoint: &str) -> Option<String> {
        // Unless the member can read through a quorum, its answer has the status 503 and the reason.
        let answer = self.send(Request { timeout: QUESTION, ..Request::get(&format!("{endpoint}/health")) });
        answer.err().map(|failure| failure.message().to_owned())
    }

    fn send(&self, request: Request) -> Result<Response> {
        let (url, tls) = (request.url.clone(), self.tls.clone());
        let request = Request { tls, use_proxy: false, use_netrc: false, redirects: Redirects::None, ..request };
        let response = request.send().map_err(Failure::during(&url))?;
        if response.status == 200 {
            return Ok(response);
        }
        let mut said = String::new();
        // The status is the news, with or without its reason.
        let _ = response.body.take(300).read_to_string(&mut said);
        Err(Failure::new(format!("{url}: status {}: {}", response.status, one_line(&said))))
    }

    fn ask_any<T>(&self, ask: impl Fn(&str) -> Result<T>) -> Result<T> {
        let mut complaints = Vec::new();
        for endpoint in &self.endpoints {
            match ask(endpoint) {
                Ok(answer) => return Ok(answer),
                Err(failure) => complaints.push(failure.message().to_owned()),
            }
        }
        Err(Failure::new(complaints.join("; ")))
    }
}

/// Why this host's member may not be taken down. A cluster of one has no quorum to keep.
pub fn lack_of_spare(members: &[Member]) -> Option<String> {
    let voters: Vec<_> = members.iter().filter(|member| member.votes).collect();
    let others = voters.iter().filter(|member| !member.is_own && member.trouble.is_none()).count();
    let (all, quorum) = (voters.len(), voters.len() / 2 + 1);
    (all > 1 && voters.iter().any(|member| member.is_own) && others < quorum)
        .then(|| format!("without this host's member, {others} of {all} would be healthy, and a quorum is {quorum}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter for each member: own, healthy, down, or a healthy learner.
    fn has_spare(letters: &str) -> bool {
        let member = |letter| Member {
            name: String::new(),
            votes: letter != 'l',
            is_own: letter == 'o',
            trouble: (letter == 'd').then(String::new),
        };
        lack_of_spare(&letters.chars().map(member).collect::<Vec<_>>()).is_none()
    }

    #[test]
    fn a_member_goes_down_only_with_quorum_to_spare() {
        for enough in ["o", "ol", "ohh", "ohhh", "ohhhd", "hhd"] {
            assert!(has_spare(enough), "{enough}");
        }
        for too_few in ["oh", "ohl", "ohd", "ohhd", "ohhdd", "ohdl"] {
            assert!(!has_spare(too_few), "{too_few}");
        }
    }
}
