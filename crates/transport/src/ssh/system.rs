//! The system's `ssh`, for what the built-in client cannot do. A master process holds the one connection.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::timeout;

use super::askpass::Askpass;
use super::route::Route;
use super::{Opening, Setback, questions};
use crate::link::Unreachable;
use crate::login_steps;
use crate::process::{Abandoned, Chunk, Process, keep_tail, one_line};
use crate::target::step_limit;

/// How long a master outlives its last session, and so a controller that was killed.
const LINGER_SECONDS: u32 = 15;

pub struct SystemSsh {
    route: Arc<Route>,
    arguments: Vec<String>,
    /// False if it is the user's, which must be left open.
    owns_master: bool,
    askpass: Askpass,
    _folder: TempDir,
}

impl SystemSsh {
    pub async fn connect(route: &Arc<Route>) -> Result<Self, Setback> {
        let program = &route.login.program;
        let cannot =
            |why: String| Setback::Final(Unreachable::new(format!("`{program}` is needed for {route}, but {why}")));
        if route.login.private_key.is_some() {
            return Err(cannot("cannot be given `ansible_private_key`: name a file or use an agent".into()));
        }
        // Not $TMPDIR, which can be too long for the name of a socket.
        let folder = tempfile::Builder::new().prefix("fleetplay-ssh-").permissions(private()).tempdir_in("/tmp");
        let folder = folder.map_err(|error| cannot(format!("has no folder for its socket: {error}")))?;
        let askpass = Askpass::serve(route.clone(), folder.path().join("askpass"));
        let askpass = askpass.map_err(|error| cannot(format!("has no socket for its questions: {error}")))?;
        let owns_master = !route.has_master();
        let master = owns_master.then(|| folder.path().join("master").display().to_string());
        let ssh =
            Self { route: route.clone(), arguments: arguments(route, master), owns_master, askpass, _folder: folder };
        if !owns_master {
            route.tell(format_args!("using the master that is open at its ControlPath"));
            return Ok(ssh);
        }

        let process = ssh.start_master().map_err(|error| cannot(format!("cannot be started: {error}")))?;
        let ended = follow_master(route, process);
        tokio::pin!(ended);
        let mut was_asking = false;
        let (errors, code) = loop {
            match timeout(step_limit(route.timeout), &mut ended).await {
                Ok(ended) => break ended,
                Err(_) if std::mem::replace(&mut was_asking, questions::is_asking()) || was_asking => {}
                Err(_) => return Err(Setback::Unreached(format!("`{program}` timed out"))),
            }
        };
        match code {
            0 => Ok(ssh),
            _ if super::sounds_dropped(&errors) => Err(Setback::Dropped(errors)),
            _ if ["Permission denied", "Host key"].iter().any(|it| errors.contains(it)) => {
                Err(Setback::Final(super::failed_to_connect(route, &errors)))
            }
            _ => Err(Setback::Unreached(errors)),
        }
    }

    pub fn open(&self, opening: Opening<'_>) -> Result<Process, String> {
        // The master has made the forwardings.
        let session = ["-o", "ClearAllForwardings=yes", "-e", "none"];
        let process = match opening {
            Opening::Command { command, terminal } => {
                self.spawn(&[&session[..], &[if terminal { "-tt" } else { "-T" }]].concat(), Some(command))
            }
            Opening::Tunnel { host, port } => self.spawn(&["-W", &format!("[{host}]:{port}")], None),
        };
        process.map_err(|error| format!("needs `{}`, which cannot be started: {error}", self.route.login.program))
    }

    pub async fn close(&self) {
        if self.owns_master {
            let mut command = self.command(&[], &["-O", "exit"]);
            let ended = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
            let _ = timeout(Duration::from_secs(2), ended.status()).await;
        }
    }

    /// Only the master logs in, so only it is verbose. A session's debug lines would mix with its command's own.
    fn start_master(&self) -> std::io::Result<Process> {
        let mut first = Vec::new();
        if login_steps::are_wanted(&self.route.context) {
            // Not `-v`, with which the master and its proxy would keep writing to a pipe that nobody reads.
            first.extend(["-o", "LogLevel=DEBUG1"]);
            first.extend(self.route.login.arguments.iter().map(String::as_str).filter(|word| is_verbose_flag(word)));
        }
        Process::spawn(self.command(&first, &["-f", "-N"]), Abandoned::Killed)
    }

    fn spawn(&self, flags: &[&str], remote_command: Option<&str>) -> std::io::Result<Process> {
        let mut command = self.command(&[], flags);
        command.args(remote_command);
        Process::spawn(command, Abandoned::Killed)
    }

    /// `first` outranks the user's options.
    fn command(&self, first: &[&str], flags: &[&str]) -> Command {
        let mut command = Command::new(&self.route.login.program);
        command.args(first).args(&self.arguments).args(flags).args(["--", &self.route.login.host]);
        self.askpass.offer_to(&mut command);
        command
    }
}

fn is_verbose_flag(word: &str) -> bool {
    word.strip_prefix("-v").is_some_and(|more| more.bytes().all(|letter| letter == b'v'))
}

/// Tells each line as it comes, since the login may be stuck. Gives the exit code, and the complaints without the
/// debug lines, whose words would be mistaken for them.
async fn follow_master(route: &Route, Process { input, mut output, .. }: Process) -> (String, i32) {
    drop(input);
    let (mut unfinished, mut complaints, mut code) = (Vec::new(), Vec::new(), 255);
    let mut take = |line: &[u8]| {
        if !line.trim_ascii().is_empty() {
            route.tell(format_args!("ssh: {}", one_line(line)));
        }
        if !line.starts_with(b"debug") && !line.starts_with(b"OpenSSH_") {
            keep_tail(&mut complaints, line);
        }
    };
    while let Some(chunk) = output.recv().await {
        match chunk {
            Chunk::Err(data) => keep_tail(&mut unfinished, &data),
            Chunk::Exit(status) => code = status,
            Chunk::Out(_) => {}
        }
        while let Some(end) = unfinished.iter().position(|byte| *byte == b'\n') {
            take(unfinished.drain(..=end).as_slice());
        }
    }
    take(&unfinished);
    (one_line(&complaints), code)
}

fn private() -> std::fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}

/// ssh takes the first value of each option: ours that must hold, then the user's, then our defaults.
fn arguments(route: &Route, master: Option<String>) -> Vec<String> {
    let mut musts = Vec::new();
    if let Some(master) = master {
        musts.extend([
            "ControlMaster=auto".into(),
            format!("ControlPersist={LINGER_SECONDS}"),
            format!("ControlPath={master}"),
        ]);
    }
    musts.extend(route.options.get("remotecommand").map(|_| "RemoteCommand=none".into()));
    let seconds = route.timeout.as_secs();
    let mut defaults = vec![
        format!("ConnectTimeout={seconds}"),
        format!("ServerAliveInterval={}", seconds.div_ceil(2)),
        "ServerAliveCountMax=4".into(),
    ];
    if route.login.password.is_some() {
        defaults.push("NumberOfPasswordPrompts=1".into());
    } else if !questions::can_ask(route) {
        // Without an answer ssh would try an empty password, which counts as a failed login.
        defaults.extend(["PasswordAuthentication=no".into(), "KbdInteractiveAuthentication=no".into()]);
    }
    let flagged = |options: Vec<String>| options.into_iter().flat_map(|option| ["-o".to_owned(), option]);
    // A terminal and debug lines are asked for only where they are needed.
    let is_kept = |word: &&String| !["-t", "-tt"].contains(&word.as_str()) && !is_verbose_flag(word);
    let stated = route.login.arguments.iter().filter(is_kept).cloned();
    flagged(musts).chain(stated).chain(flagged(defaults)).collect()
}
