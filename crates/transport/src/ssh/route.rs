//! Where a login leads once ssh_config has had its say, and by which way.

use std::fmt;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::RunContext;
use sha1::{Digest, Sha1};

use super::cache::Cache;
use super::config;
use super::options::{Arguments, Options};
use crate::link::Unreachable;
use crate::target::Login;
use crate::{account, login_steps};

pub struct Route {
    pub context: RunContext,
    pub cache: Arc<Cache>,
    pub login: Login,
    pub hostname: String,
    pub port: u16,
    pub user: String,
    pub timeout: Duration,
    pub via: Via,
    pub options: Options,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Via {
    Direct,
    /// With its tokens not yet replaced.
    Command(String),
    Jump(Login),
}

impl Route {
    pub async fn of(login: &Login, context: &RunContext, cache: &Arc<Cache>) -> Result<Self, Unreachable> {
        let mut arguments = Arguments::parse(&login.arguments);
        let (user, host) = login.host.rsplit_once('@').map_or((None, &*login.host), |(user, host)| (Some(user), host));
        if let Some(user) = user {
            arguments.options.set("user", vec![user.into()]);
        }
        // Both can end up in a shell command, and `add_host` can take them from a host's text.
        check_word("host name", host, "'`\"$\\;&<>|(){}, ")?;
        check_word("user name", arguments.options.get("user").unwrap_or("unset"), "'`\";&<>|(){}")?;
        if let Some(operand) = arguments.operands.first() {
            return Err(Unreachable::new(format!("`{operand}` among the ssh arguments for {host} is no option")));
        }
        let config_file = arguments.config_file.clone();
        let options = config::options(login, host, arguments, cache).await?;

        let hostname = options.get("hostname").map_or(host.into(), |name| name.replace("%h", host).replace("%%", "%"));
        let port = options.get("port").unwrap_or("22");
        let bad_port = || Unreachable::new(format!("`{port}`, the port for {host}, is no port number"));
        let stated_timeout = options.get("connecttimeout").and_then(|seconds| seconds.parse::<u16>().ok());
        let mut route = Self {
            context: context.clone(),
            cache: cache.clone(),
            login: login.clone(),
            // The part after % names an interface.
            hostname: if hostname.contains('%') { hostname } else { hostname.to_ascii_lowercase() },
            port: port.parse().ok().filter(|port| *port != 0).ok_or_else(bad_port)?,
            user: options.get("user").or(account::name()).unwrap_or("root").into(),
            timeout: login.timeout.max(Duration::from_secs(stated_timeout.unwrap_or(0).into())),
            via: Via::Direct,
            options,
        };
        if let Some(hops) = route.options.unless_none("proxyjump") {
            route.via = Via::Jump(last_hop(login, &route.expand(hops), config_file));
        } else if let Some(command) = route.options.unless_none("proxycommand") {
            route.via = hop_in_command(&route, command).map_or_else(|| Via::Command(command.into()), Via::Jump);
        }
        Ok(route)
    }

    /// Replaces `%h` and the like.
    pub fn expand(&self, text: &str) -> String {
        let local_host = || nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        let alias = self.login.host.rsplit('@').next().unwrap_or_default();
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('%') {
            let mut letters = after.chars();
            expanded += before;
            expanded += &match letters.next() {
                Some('h') => self.hostname.clone(),
                Some('p') => self.port.to_string(),
                Some('r') => self.user.clone(),
                Some('n') => alias.into(),
                Some('k') => self.options.get("hostkeyalias").unwrap_or(alias).into(),
                Some('j') => self.options.unless_none("proxyjump").unwrap_or_default().into(),
                Some('d') => account::home().to_string_lossy().into_owned(),
                Some('u') => account::name().unwrap_or_default().into(),
                Some('i') => nix::unistd::getuid().to_string(),
                Some('l') => local_host(),
                Some('L') => local_host().split('.').next().unwrap_or_default().into(),
                Some('C') => hex::encode(Sha1::digest(self.expand("%l%h%p%r"))),
                Some('%') | None => "%".into(),
                Some(other) => format!("%{other}"),
            };
            rest = letters.as_str();
        }
        expanded + rest
    }

    /// With `~`, tokens and `${NAME}` replaced.
    pub fn path(&self, text: &str) -> PathBuf {
        let mut pieces = text.split("${");
        let mut path = self.expand(pieces.next().unwrap_or_default());
        for (name, rest) in pieces.map(|piece| piece.split_once('}').unwrap_or(("", piece))) {
            path += &(std::env::var(name).unwrap_or_default() + &self.expand(rest));
        }
        account::expand_home(&path)
    }

    pub fn paths(&self, keyword: &str, defaults: &[&str]) -> Vec<PathBuf> {
        let stated: Vec<_> = self.options.all(keyword).iter().map(String::as_str).collect();
        let words = if stated.is_empty() { defaults } else { &stated };
        words.iter().filter(|word| **word != "none").map(|word| self.path(word)).collect()
    }

    pub fn agent_socket(&self) -> Option<PathBuf> {
        self.socket(self.options.get("identityagent").unwrap_or("SSH_AUTH_SOCK"))
    }

    pub fn forwarded_agent(&self) -> Option<PathBuf> {
        match self.options.flag("forwardagent") {
            Some(true) => self.agent_socket(),
            Some(false) => None,
            None => self.socket(self.options.get("forwardagent")?),
        }
    }

    fn socket(&self, word: &str) -> Option<PathBuf> {
        match word.strip_prefix('$').filter(|name| !name.starts_with('{')) {
            _ if word == "none" => None,
            Some(name) => std::env::var_os(name).map(PathBuf::from),
            None if word == "SSH_AUTH_SOCK" => std::env::var_os(word).map(PathBuf::from),
            None => Some(self.path(word)),
        }
    }

    pub fn tell(&self, step: fmt::Arguments<'_>) {
        login_steps::tell(&self.context, &self.login.host, step);
    }

    pub fn in_full(&self, uses_system: bool) -> String {
        let Self { login, user, hostname, port, .. } = self;
        let way = match &self.via {
            Via::Direct => "directly".to_owned(),
            Via::Command(_) => "through its ProxyCommand".to_owned(),
            Via::Jump(hop) => format!("through {}", hop.host),
        };
        let client = if uses_system { "the system's ssh" } else { "the built-in client" };
        format!("<{}> connecting to {user}@{hostname} port {port}, {way}, with {client}", login.host)
    }

    /// Whether the user keeps a connection open, as people do to pass a second factor once a day.
    pub fn has_master(&self) -> bool {
        let socket = self.options.unless_none("controlpath").map(|path| self.path(path));
        socket.is_some_and(|socket| {
            socket.metadata().is_ok_and(|status| status.file_type().is_socket())
                && std::os::unix::net::UnixStream::connect(socket).is_ok()
        })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = if self.login.is_hop { "the jump host " } else { "" };
        match &self.login.host {
            alias if *alias == self.hostname => write!(f, "{role}{alias} port {}", self.port),
            alias => write!(f, "{role}{alias} ({} port {})", self.hostname, self.port),
        }
    }
}

fn check_word(kind: &str, word: &str, forbidden: &str) -> Result<(), Unreachable> {
    let is_odd = |letter: char| letter.is_control() || forbidden.contains(letter);
    if word.is_empty() || word.starts_with('-') || word.contains(is_odd) {
        return Err(Unreachable::new(format!("{word:?} is not a valid {kind} for SSH")));
    }
    Ok(())
}

fn hop(from: &Login, host: &str, arguments: Vec<String>) -> Login {
    Login {
        host: host.into(),
        arguments,
        is_hop: true,
        password: None,
        private_key: None,
        passphrase: from.passphrase.clone(),
        program: from.program.clone(),
        ..*from
    }
}

/// As in OpenSSH, `a,b,c` is `c` with the jumps `a,b`, and no option but the file carries over.
fn last_hop(from: &Login, hops: &str, config_file: Option<String>) -> Login {
    let (earlier, last) = hops.rsplit_once(',').map_or((None, hops), |(earlier, last)| (Some(earlier), last));
    let last = last.trim_start_matches("ssh://");
    let (user, place) = last.rsplit_once('@').map_or((None, last), |(user, place)| (Some(user), place));
    let (host, port) = match place.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, Some(port)),
        _ => (place, None),
    };
    let stated = [("-F", config_file.as_deref()), ("-J", earlier), ("-l", user), ("-p", port)];
    let arguments = stated.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten().map(String::from);
    hop(from, host.trim_matches(['[', ']']), arguments.collect())
}

/// `ssh -W %h:%p bastion` is a jump by another name. Taken as one, its hosts share a connection.
fn hop_in_command(route: &Route, command: &str) -> Option<Login> {
    if command.contains(['$', '`', ';', '|', '&', '<', '>', '(', '*']) {
        return None;
    }
    let mut words = shlex::split(command)?;
    let at = words.windows(2).position(|pair| pair[0] == "-W" && ["%h:%p", "[%h]:%p"].contains(&&*pair[1]))?;
    words.drain(at..at + 2);
    let (program, rest) = words.split_first()?;
    let mut rest: Vec<_> = rest.iter().map(|word| route.expand(word)).collect();
    let parsed = Arguments::parse(&rest);
    let ([host], "ssh") = (parsed.operands.as_slice(), program.as_str()) else { return None };
    let shell_expands = parsed.config_file.is_some_and(|file| file.starts_with('~'));
    if shell_expands || rest.iter().filter(|word| *word == host).count() != 1 {
        return None;
    }
    rest.retain(|word| word != host);
    Some(hop(&route.login, host, rest))
}
