//! Talks to the API server through the host's own kubectl or oc, and rides out the server's absences.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fleetplay_pycompat::shlex::{join_words, split_words};
use fleetplay_wire::Json;

use super::Version;
use super::deadline::Deadline;
use super::words::{one_line, span};
use crate::module::{Args, Command, Context, Failure, Param, ParamType, Result, expand_home};

pub const PARAMS: &[Param] = &[
    Param::new("kubeconfig", ParamType::Path),
    Param::new("context", ParamType::Str),
    Param::new("binary", ParamType::Str),
    Param::new("request_timeout", ParamType::Int).default("30"),
];

/// Where kubeadm, OpenShift 3 and k3s leave an administrator's kubeconfig.
pub const ADMIN_KUBECONFIGS: &[&str] =
    &["/etc/kubernetes/admin.conf", "/etc/origin/master/admin.kubeconfig", "/etc/rancher/k3s/k3s.yaml"];

/// A server that has just started refuses what it will allow once it has loaded its roles and resource types.
const SETTLING: Duration = Duration::from_secs(30);
const TRIES_OF_A_REFUSAL: u32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setback {
    NoAnswer,
    /// An answer that means "not now".
    Busy,
    Refused,
}

pub struct Trouble {
    pub setback: Setback,
    pub message: String,
}

pub struct Kubectl {
    context: Context,
    /// The program, and the flags that choose the cluster.
    prefix: Vec<String>,
    request_timeout: Duration,
    deadline: Deadline,
    last_absence: Mutex<Option<Instant>>,
}

/// The `kubeconfig` argument, the user's own, or the first of `others` that can be read.
/// `Some(None)` leaves it to `$KUBECONFIG`, which may be a list.
pub fn find_kubeconfig(args: &Args, others: &[&str]) -> Option<Option<PathBuf>> {
    if let Some(stated) = args.str("kubeconfig") {
        return Some(Some(stated.into()));
    }
    if std::env::var_os("KUBECONFIG").is_some_and(|list| std::env::split_paths(&list).any(|file| file.exists())) {
        return Some(None);
    }
    let usual = [PathBuf::from(expand_home("~/.kube/config"))].into_iter().chain(others.iter().map(PathBuf::from));
    usual.into_iter().find(|file| std::fs::File::open(file).is_ok()).map(Some)
}

pub fn is_installed(context: &Context, args: &Args) -> bool {
    args.has("binary") || on_path(context).is_some()
}

fn on_path(context: &Context) -> Option<PathBuf> {
    context.which("kubectl").or_else(|| context.which("oc"))
}

impl Kubectl {
    pub fn new(context: &Context, args: &Args, deadline: Deadline) -> Result<Self> {
        // A wrapper such as `microk8s kubectl` brings its own.
        let found = find_kubeconfig(args, ADMIN_KUBECONFIGS).or(args.has("binary").then_some(None));
        let kubeconfig = found.ok_or_else(|| {
            Failure::new(format!(
                "no kubeconfig can be read on this host: looked at $KUBECONFIG, ~/.kube/config, {}. \
                 Set `kubeconfig`, use `become`, or delegate the task to a host that has one",
                ADMIN_KUBECONFIGS.join(", ")
            ))
        })?;
        Self::with_kubeconfig(context, args, deadline, kubeconfig.as_deref())
    }

    pub fn with_kubeconfig(context: &Context, args: &Args, deadline: Deadline, file: Option<&Path>) -> Result<Self> {
        let mut prefix = match args.str("binary") {
            Some(words) => split_words(words)?,
            None => on_path(context).iter().map(|path| path.to_string_lossy().into_owned()).collect(),
        };
        if prefix.is_empty() {
            return Err(Failure::new("neither kubectl nor oc is on this host's PATH: install one, or set `binary`"));
        }
        if let Some(file) = file {
            std::fs::File::open(file).map_err(Failure::during(format!("the kubeconfig {}", file.display())))?;
            prefix.push(format!("--kubeconfig={}", file.display()));
        }
        prefix.extend(args.str("context").map(|name| format!("--context={name}")));
        let request_timeout = args.seconds("request_timeout");
        if request_timeout.is_zero() {
            return Err(Failure::new("request_timeout must be at least 1"));
        }
        Ok(Self { context: context.clone(), prefix, request_timeout, deadline, last_absence: Mutex::default() })
    }

    /// A line for the user to run on this host.
    pub fn advice(&self, words: &[&str]) -> String {
        join_words(self.prefix.iter().map(String::as_str).chain(words.iter().copied()))
    }

    /// One try. The outer error is that of a program that cannot start, or of a task that is being ended.
    pub fn attempt(&self, words: &[&str], body: Option<&Json>) -> Result<std::result::Result<String, Trouble>> {
        let allowed = self.request_timeout.min(self.deadline.for_request());
        let mut command = Command::new(&self.prefix);
        command.argv.push(format!("--request-timeout={}s", allowed.as_secs().max(1)));
        command.argv.extend(words.iter().map(|word| (*word).to_owned()));
        // The flag bounds each of the program's requests, but neither their sum nor a credential plugin.
        command.timeout = Some(allowed);
        command.stdin = body.map(|body| body.to_string().into_bytes());
        let output = self.context.run(&command)?;
        Ok(match output.rc {
            _ if output.timed_out => {
                let message = format!("no answer within {}", span(allowed + Duration::from_millis(500)));
                Err(Trouble { setback: Setback::NoAnswer, message })
            }
            0 => Ok(output.stdout),
            rc => Err(Trouble::of(&output.stderr, rc)),
        })
    }

    /// Tries until the deadline while the server is away. Only for requests that are safe to repeat.
    pub fn call(&self, words: &[&str]) -> Result<String> {
        let (mut refusals, mut is_away) = (0, false);
        loop {
            let Trouble { setback, message } = match self.attempt(words, None)? {
                Ok(answer) => {
                    if is_away {
                        self.context.say("the API server answers again");
                    }
                    return Ok(answer);
                }
                Err(trouble) => trouble,
            };
            let mut last_absence = self.last_absence.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            if setback == Setback::Refused {
                refusals += 1;
                let is_settling = last_absence.is_some_and(|when| when.elapsed() < SETTLING);
                if self.deadline.has_passed() || (refusals >= TRIES_OF_A_REFUSAL && !is_settling) {
                    return Err(Failure::new(message));
                }
            } else if self.deadline.has_passed() {
                return Err(Failure::new(format!("the API server is not answering: {message}")));
            } else {
                *last_absence = Some(Instant::now());
                if !std::mem::replace(&mut is_away, true) {
                    self.context.say(format!("the API server is not answering; trying on: {message}"));
                    self.context.doing(format!("the API server: {message}"));
                }
            }
            drop(last_absence);
            self.deadline.pause(&self.context)?;
            if self.deadline.for_request() < Duration::from_secs(1) {
                return Err(Failure::new(message));
            }
        }
    }

    /// The objects that `kubectl get` finds with these words.
    pub fn get(&self, words: &[&str]) -> Result<Vec<Json>> {
        objects(&self.call(&[&["get", "--output=json"], words].concat())?)
    }

    /// One try, for a request that may not be repeated blindly, or whose failure is itself the news.
    pub fn once(&self, words: &[&str], body: Option<&Json>) -> Result<String> {
        self.attempt(words, body)?.map_err(|trouble| Failure::new(trouble.message))
    }

    pub fn get_once(&self, words: &[&str]) -> Result<Vec<Json>> {
        objects(&self.once(&[&["get", "--output=json"], words].concat(), None)?)
    }

    /// A YAML document that kubeadm keeps in one of its ConfigMaps. Null if there is none.
    pub fn kubeadm_settings(&self, config_map: &str, key: &str) -> Result<Json> {
        let found = self.get(&["--ignore-not-found", "-n", "kube-system", "configmap", config_map])?.pop();
        let Some(text) = found.as_ref().and_then(|found| found["data"][key].as_str()) else { return Ok(Json::Null) };
        yaml_serde::from_str(text).map_err(Failure::during(format!("the ConfigMap kube-system/{config_map}")))
    }

    /// What `kubeadm upgrade apply` last recorded in the cluster.
    pub fn recorded_version(&self) -> Result<Option<Version>> {
        let settings = self.kubeadm_settings("kubeadm-config", "ClusterConfiguration")?;
        Ok(settings["kubernetesVersion"].as_str().and_then(Version::parse))
    }

    /// For what can be done without: one try, and nothing if it fails.
    pub fn glance(&self, words: &[&str]) -> Result<Vec<Json>> {
        let answer = self.attempt(&[&["get", "--output=json"], words].concat(), None)?;
        answer.map_or(Ok(Vec::new()), |answer| objects(&answer))
    }

    pub fn node(&self, name: &str) -> Result<Option<Json>> {
        Ok(self.get(&["--ignore-not-found", "--show-managed-fields", "--", "nodes", name])?.pop())
    }
}

pub fn parse(answer: &str) -> Result<Json> {
    serde_json::from_str(answer).map_err(Failure::during("kubectl's answer is not JSON"))
}

fn objects(answer: &str) -> Result<Vec<Json>> {
    if answer.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut answer = parse(answer)?;
    Ok(match answer.get_mut("items") {
        Some(Json::Array(items)) => std::mem::take(items),
        _ => vec![answer],
    })
}

impl Trouble {
    fn of(stderr: &str, rc: i32) -> Self {
        // Lines of the client's own log, such as `E0102 15:04:05.000000 ...`, only repeat the last one.
        let is_log = |line: &&str| line.get(1..5).is_some_and(|date| date.bytes().all(|byte| byte.is_ascii_digit()));
        let message = match one_line(&stderr.lines().filter(|line| !is_log(line)).collect::<Vec<_>>().join(" ")) {
            said if said.is_empty() => format!("kubectl failed with exit code {rc}"),
            said => said,
        };
        let says = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
        // localhost:8080 is where kubectl goes when its kubeconfig names no server.
        let setback = if says(&["(NotFound)", "(Forbidden)", "(BadRequest)", "x509:", "credentials", "localhost:8080"])
        {
            Setback::Refused
        } else if says(&[
            "(ServiceUnavailable)",
            "(InternalError)",
            "(TooManyRequests)",
            "Timeout)",
            "etcdserver:",
            "rpc error:",
            "an error on the server",
            "unable to handle the request",
        ]) {
            Setback::Busy
        } else if says(&[
            "Unable to connect to the server",
            "was refused",
            "connection refused",
            "connection reset",
            "deadline exceeded",
            "Client.Timeout",
            "i/o timeout",
            "handshake timeout",
            "error when reading response body",
            "http2:",
            " EOF",
        ]) {
            Setback::NoAnswer
        } else {
            Setback::Refused
        };
        Self { setback, message }
    }
}
