//! Disposable hosts with a real sshd. tests/lab makes them and describes them.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

use super::{FLEETPLAY, Invocation, Project, Ran, cache, home, in_repository, lacking};

#[derive(Clone, Copy)]
pub struct LabOptions {
    hosts: usize,
    systemd: bool,
    relay: bool,
}

impl LabOptions {
    /// h1 to hN, in the group `fleet`.
    pub fn hosts(hosts: usize) -> Self {
        Self { hosts, systemd: false, relay: false }
    }

    pub fn systemd(self) -> Self {
        Self { systemd: true, ..self }
    }

    /// The controller reaches the hosts through a relay, for `cut`, `freeze` and `block`.
    pub fn relay(self) -> Self {
        Self { relay: true, ..self }
    }
}

/// The hosts end when this is dropped.
pub struct Lab {
    process: Mutex<(Child, BufReader<ChildStdout>)>,
    folder: PathBuf,
    /// Process 1 of the lab, then of each host.
    pids: Vec<String>,
}

impl Lab {
    /// `let Some(lab) = Lab::start(LabOptions::hosts(1)) else { return };`
    pub fn start(options: LabOptions) -> Option<Self> {
        if !nix::unistd::geteuid().is_root() || !cache().join("image.packages").exists() {
            return lacking("root and the lab's image, which tests/run builds");
        }
        let mut child = Command::new(in_repository("tests/lab"))
            .args(["--hosts", &options.hosts.to_string()])
            .args(options.systemd.then_some("--systemd"))
            .args(options.relay.then_some("--relay"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("tests/lab needs python3");
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut lab = Self { process: Mutex::new((child, answers)), folder: PathBuf::new(), pids: Vec::new() };
        lab.folder = lab.answer().into();
        lab.pids = lab.answer().split(' ').map(str::to_owned).collect();
        Some(lab)
    }

    pub fn run(&self, project: &Project, args: &[&str]) -> Ran {
        self.command(project, args).run()
    }

    /// fleetplay, not yet started, with the lab's inventory as the default one.
    pub fn command(&self, project: &Project, args: &[&str]) -> Invocation {
        self.program(project, FLEETPLAY, args)
    }

    /// Any program on the controller, which has this machine's files but the lab's network and ~/.ssh.
    pub fn program(&self, project: &Project, program: impl AsRef<OsStr>, args: &[&str]) -> Invocation {
        let folder = project.folder().to_str().unwrap();
        project
            .program(program, args)
            .under(&["nsenter", "--target", &self.pids[0], "--mount", "--net", "env", "--chdir", folder])
            .env("ANSIBLE_INVENTORY", self.folder.join("inventory.ini"))
    }

    /// The standard output of a script that must succeed, without the last newline.
    #[track_caller]
    pub fn shell(&self, host: &str, script: &str) -> String {
        self.try_shell(host, script).succeeds().stdout.trim_end_matches('\n').to_owned()
    }

    /// Runs `bash -e` as root on the host, without going through its sshd.
    pub fn try_shell(&self, host: &str, script: &str) -> Ran {
        let spaces = ["--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup"];
        let args = [&["--target", self.pid(host)], &spaces[..], &["bash", "-ec", script]].concat();
        let invocation = Invocation::new("nsenter", &args, Path::new("/"));
        invocation
            .env("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
            .env("HOME", "/root")
            .run()
    }

    /// Where the test itself can read and write a file of the host.
    pub fn path(&self, host: &str, path: &str) -> PathBuf {
        format!("/proc/{}/root{path}", self.pid(host)).into()
    }

    /// Where the test itself can read and write a file of the controller's ~/.ssh.
    pub fn ssh_file(&self, name: &str) -> PathBuf {
        format!("/proc/{}/root{}/.ssh/{name}", self.pids[0], home().display()).into()
    }

    /// Closes every link through the relay.
    pub fn cut(&self) {
        self.order("cut");
    }

    /// The links that are open now pass nothing, not even their end, until `thaw`. New ones work.
    pub fn freeze(&self) {
        self.order("freeze");
    }

    /// Links pass 10 KB a second, until `thaw`.
    pub fn crawl(&self) {
        self.order("crawl");
    }

    pub fn thaw(&self) {
        self.order("thaw");
    }

    /// New links are closed at once, until `unblock`.
    pub fn block(&self) {
        self.order("block");
    }

    pub fn unblock(&self) {
        self.order("unblock");
    }

    fn pid(&self, host: &str) -> &str {
        &self.pids[host.trim_start_matches('h').parse::<usize>().expect("a name such as h1")]
    }

    fn order(&self, order: &str) {
        writeln!(self.process.lock().unwrap().0.stdin.as_ref().unwrap(), "{order}").unwrap();
        self.answer();
    }

    fn answer(&self) -> String {
        let line = (&mut self.process.lock().unwrap().1).lines().next();
        line.expect("the lab has ended").unwrap()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if let Ok((child, _)) = self.process.get_mut() {
            // Closes its standard input first, which is what ends it.
            let _ = child.wait();
        }
    }
}
