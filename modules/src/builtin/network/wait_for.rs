use std::fs::File;
use std::io::Read;
use std::net::IpAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use fleetplay_http::resolve;
use fleetplay_pycompat::regex::{self, Flags, Regex};
use fleetplay_pycompat::strerror;
use fleetplay_wire::{Json, Object};

use crate::builtin::files::attributes::describe;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Syntax, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.wait_for"],
    summary: "Waits for a port, a file, some text in either, or just for a time.",
    params: &[&[
        Param::new("host", ParamType::Str).default("127.0.0.1"),
        Param::new("port", ParamType::Int),
        Param::new("path", ParamType::Path),
        Param::new("search_regex", ParamType::Str).syntax(Syntax::Pattern),
        Param::new("state", ParamType::Str)
            .default("started")
            .choices(&["absent", "drained", "present", "started", "stopped"]),
        Param::new("timeout", ParamType::Int).default("300"),
        Param::new("connect_timeout", ParamType::Int).default("5"),
        Param::new("delay", ParamType::Int).default("0"),
        Param::new("sleep", ParamType::Int).default("1"),
        Param::new("active_connection_states", ParamType::Strings)
            .default("ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT")
            .choices(TCP_STATES),
        Param::new("exclude_hosts", ParamType::Strings),
        Param::new("msg", ParamType::Str),
    ]],
    lacks: &[],
    check_mode: false,
    traits: Traits::NONE.only_reads(),
};

/// In the order of the kernel's numbers, from 1.
const TCP_STATES: &[&str] = &["ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT"];

/// How much of what a port says is searched.
const MOST_HEARD: usize = 16 << 20;

/// The groups of the match, if there was a search; or why the wait goes on.
type Look = std::result::Result<Groups, String>;

#[derive(Default)]
struct Groups(Vec<Json>, Object);

struct Wait<'a> {
    args: &'a Args,
    port: Option<u16>,
    path: Option<&'a str>,
    search: Option<Regex>,
    deadline: Instant,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (started, wait) = (Instant::now(), Wait::from_args(args)?);
    context.doing("the stated delay");
    std::thread::sleep(args.seconds("delay"));
    let mut groups = Groups::default();
    if wait.port.is_none() && wait.path.is_none() {
        context.doing("the stated time to pass");
        std::thread::sleep(args.seconds("timeout"));
    } else {
        groups = loop {
            let seen = match wait.look() {
                Ok(groups) => break groups,
                Err(seen) => seen,
            };
            context.doing(format!("{} ({seen})", wait.subject()));
            std::thread::sleep(args.seconds("sleep").max(Duration::from_millis(10)).min(wait.left()));
            if wait.left().is_zero() {
                let message =
                    args.str("msg").map_or(format!("Timeout when waiting for {}", wait.subject()), String::from);
                return Err(Failure::new(message).with("elapsed", started.elapsed().as_secs()).with("last_seen", seen));
            }
        };
    }
    let outcome =
        Outcome::unchanged().with("state", args.text("state")).with("port", wait.port).with("path", wait.path);
    let outcome = outcome.with("search_regex", args.str("search_regex")).with("elapsed", started.elapsed().as_secs());
    Ok(describe(outcome.with("match_groups", groups.0).with("match_groupdict", groups.1), args.path("path")))
}

impl<'a> Wait<'a> {
    fn from_args(args: &'a Args) -> Result<Self> {
        let port = args.int("port").filter(|port| *port != 0).map(u16::try_from).transpose();
        let port = port.map_err(|_| Failure::new("port must be between 1 and 65535"))?;
        let path = args.str("path").filter(|path| !path.is_empty());
        let refusal = match (path, args.text("state")) {
            (Some(_), _) if port.is_some() => "port and path parameter can not both be passed to wait_for".into(),
            (Some(_), state @ ("stopped" | "drained")) => {
                format!("state={state} should only be used for checking a port in the wait_for module")
            }
            (_, state) if state != "drained" && args.has("exclude_hosts") => {
                "exclude_hosts should only be with state=drained".into()
            }
            _ => String::new(),
        };
        if !refusal.is_empty() {
            return Err(Failure::new(refusal).with("elapsed", 0));
        }
        let search =
            args.str("search_regex").map(|text| regex::compile(text, Flags { multiline: true, ..Flags::default() }));
        let search = search.transpose().map_err(Failure::new)?;
        Ok(Self { args, port, path, search, deadline: Instant::now() + args.seconds("timeout") })
    }

    fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// In the words of Ansible's timeout message.
    fn subject(&self) -> String {
        let place =
            self.path.map_or_else(|| format!("{}:{}", self.args.text("host"), self.port.unwrap_or(0)), String::from);
        match (self.args.text("state"), self.path, self.args.str("search_regex")) {
            ("drained", ..) => format!("{place} to drain"),
            ("absent" | "stopped", None, _) => format!("{place} to stop."),
            ("absent" | "stopped", ..) => format!("{place} to be absent."),
            (_, _, Some(pattern)) => format!("search string {pattern} in {place}"),
            (_, Some(_), None) => format!("file {place}"),
            (_, None, None) => place,
        }
    }

    fn look(&self) -> Look {
        let (host, port) = (self.args.text("host"), self.port.unwrap_or(0));
        let connect_limit = self.args.seconds("connect_timeout").min(self.left()).max(Duration::from_millis(200));
        let unless = |pending: bool, why: &str| if pending { Err(why.into()) } else { Ok(Groups::default()) };
        match (self.args.text("state"), self.path) {
            ("drained", _) => {
                self.active_connections(host, port).and_then(|n| unless(n > 0, &format!("{n} connections left")))
            }
            ("absent" | "stopped", Some(path)) => unless(std::fs::metadata(path).is_ok(), "it is still there"),
            ("absent" | "stopped", None) => {
                unless(resolve::connect(host, port, connect_limit).is_ok(), "it still accepts connections")
            }
            (_, Some(path)) => self.look_at_file(path),
            (_, None) => self.listen(resolve::connect(host, port, connect_limit).map_err(|error| strerror(&error))?),
        }
    }

    fn look_at_file(&self, path: &str) -> Look {
        let mut content = Vec::new();
        let read = std::fs::metadata(path).and_then(|_| match self.search {
            Some(_) => File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?.read_to_end(&mut content),
            None => Ok(0),
        });
        read.map_err(|error| strerror(&error)).and_then(|_| self.search_in(&content))
    }

    fn listen(&self, mut stream: std::net::TcpStream) -> Look {
        let (mut heard, mut piece) = (Vec::new(), vec![0; 1 << 16]);
        loop {
            let look = self.search_in(&heard);
            if look.is_ok() || heard.len() > MOST_HEARD {
                return look;
            }
            match stream.set_read_timeout(Some(self.left())).and_then(|()| stream.read(&mut piece)) {
                Ok(0) | Err(_) => return look,
                Ok(length) => heard.extend(&piece[..length]),
            }
        }
    }

    fn search_in(&self, content: &[u8]) -> Look {
        let Some(search) = &self.search else { return Ok(Groups::default()) };
        let text = String::from_utf8_lossy(content);
        let found = regex::search(search, &text)?.ok_or("it is there, but nothing in it matches")?;
        let group = |index| Json::from(found.get(index).map(|group| group.as_str()));
        let named = search.capture_names().enumerate().filter_map(|(index, name)| Some((name?.into(), group(index))));
        Ok(Groups((1..search.captures_len()).map(group).collect(), named.collect()))
    }

    fn active_connections(&self, host: &str, port: u16) -> std::result::Result<usize, String> {
        let addresses = |host| resolve::addresses(host).map_err(|error| error.to_string());
        let own = addresses(host)?;
        let excluded = self
            .args
            .strings("exclude_hosts")
            .into_iter()
            .map(addresses)
            .collect::<std::result::Result<Vec<_>, _>>()?
            .concat();
        let states = self.args.strings("active_connection_states");
        let is_active = |line: &str| {
            let [_, local, remote, state] = line.split_whitespace().take(4).collect::<Vec<_>>()[..] else {
                return None;
            };
            let (local, remote) = (socket_address(local)?, socket_address(remote)?);
            let state = TCP_STATES.get(usize::from_str_radix(state, 16).ok()?.checked_sub(1)?)?;
            let is_ours = local.1 == port && own.iter().any(|own| own.is_unspecified() || *own == local.0);
            (is_ours && states.contains(state) && !excluded.contains(&remote.0)).then_some(())
        };
        let tables =
            ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| std::fs::read_to_string(table).unwrap_or_default());
        Ok(tables.concat().lines().filter_map(is_active).count())
    }
}

/// As /proc/net/tcp prints it: words of 32 bits in the host's order, a colon, the port.
fn socket_address(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let words = hex::decode(address).ok()?;
    let bytes: Vec<u8> = words.as_chunks().0.iter().flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes()).collect();
    let address =
        <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from).or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some((address.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
