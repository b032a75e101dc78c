//! The agent as a controller sees it. The test program starts itself as the agent.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::Duration;

use fleetplay_wire::{Decoder, Frame, FrameKind, Hello, Job, Limits, ModuleName, READY, RESUME, SERVE};

const ARGUMENTS: &str = "FLEETPLAY_TEST_AGENT";

struct Line {
    front: Child,
    socket: UnixStream,
    decoder: Decoder,
    frames: VecDeque<Frame>,
    log: Vec<(u64, String)>,
}

impl Line {
    /// In the copy of the test program that `open` starts, becomes the agent.
    fn serve_if_asked() {
        if let Ok(arguments) = std::env::var(ARGUMENTS) {
            let (mode, session) = arguments.split_once(' ').unwrap();
            super::front::run(session, mode == RESUME).unwrap();
            std::process::exit(0);
        }
    }

    fn open(mode: &str, log: bool, waiting: &[u64]) -> Self {
        let (mut socket, theirs) = UnixStream::pair().unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let front = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "agent::tests::the_log_follows_a_job_across_lines", "--test-threads=1"])
            .env(ARGUMENTS, format!("{mode} test{}{log}", std::process::id()))
            .stdin(OwnedFd::from(theirs.try_clone().unwrap()))
            .stdout(OwnedFd::from(theirs))
            .spawn()
            .unwrap();
        let mut noise = Vec::new();
        while !noise.ends_with(READY) {
            assert_eq!((&mut socket).take(1).read_to_end(&mut noise).unwrap(), 1, "the agent did not start");
        }
        let mut line = Self { front, socket, decoder: Decoder::default(), frames: VecDeque::new(), log: Vec::new() };
        let (beat, waiting) = (Duration::from_secs(600), waiting.iter().map(|id| (*id, 0)).collect());
        let hello = Hello { key: [7; 32], beat, silence_limit: None, waiting, unsent_from: 1, log };
        line.send(&Frame::new(FrameKind::Hello, 0).with_json(&hello));
        line.until(|frame| frame.kind == FrameKind::Welcome);
        line
    }

    fn send(&mut self, frame: &Frame) {
        let mut bytes = Vec::new();
        frame.encode(&mut bytes);
        self.socket.write_all(&bytes).unwrap();
    }

    fn start(&mut self, id: u64, script: &str) {
        self.start_with(id, script, Limits { reconnect: Some(Duration::from_secs(60)), ..Limits::default() });
    }

    fn start_with(&mut self, id: u64, script: &str, limits: Limits) {
        let job = Job {
            module: ModuleName::new("shell"),
            args: [("cmd".into(), script.into())].into_iter().collect(),
            limits,
            ..Job::default()
        };
        let start = Frame::new(FrameKind::Start, id).with_json(&job);
        let length = start.body.len() as u64;
        self.send(&start.with_number(length));
    }

    fn until(&mut self, is_wanted: impl Fn(&Frame) -> bool) {
        loop {
            while let Some(frame) = self.frames.pop_front() {
                if frame.kind == FrameKind::Log {
                    // Pids and times differ from run to run.
                    let text = String::from_utf8_lossy(&frame.body).replace(|c: char| c.is_ascii_digit(), "");
                    self.log.push((frame.job, text));
                }
                if is_wanted(&frame) {
                    return;
                }
            }
            let mut buffer = [0; 4096];
            let length = self.socket.read(&mut buffer).unwrap();
            assert_ne!(length, 0, "the agent hung up");
            self.decoder.feed(&buffer[..length], &mut self.frames).unwrap();
        }
    }

    fn cut(mut self) -> Vec<(u64, String)> {
        drop(self.socket);
        self.front.wait().unwrap();
        self.log
    }

    fn close(mut self) -> Vec<(u64, String)> {
        self.send(&Frame::new(FrameKind::Close, 0));
        self.front.wait().unwrap();
        self.log
    }
}

#[test]
fn the_log_follows_a_job_across_lines() {
    Line::serve_if_asked();
    let mut line = Line::open(SERVE, true, &[]);
    line.start(1, "echo opensesame; sleep 60");
    line.until(|frame| frame.kind == FrameKind::Stdout);
    let mut log = line.cut();

    let mut line = Line::open(RESUME, true, &[1]);
    line.send(&Frame::new(FrameKind::Cancel, 1));
    line.until(|frame| frame.kind == FrameKind::End);
    log.extend(line.close());

    let expected = [
        (0, "session started: agent pid , jobs known: "),
        (1, "job started: ansible.builtin.shell, worker pid "),
        (0, "line lost: it was closed"),
        (0, "line resumed: agent pid , jobs known: "),
        (1, "limit reached: Cancelled"),
        (1, "job ended after  ms"),
    ];
    assert_eq!(log, expected.map(|(job, text)| (job, text.to_owned())));
}

#[test]
fn no_log_is_sent_unasked() {
    let mut line = Line::open(SERVE, false, &[]);
    line.start(1, "true");
    line.until(|frame| frame.kind == FrameKind::End);
    assert_eq!(line.close(), []);
}

#[test]
fn only_a_job_that_may_run_on_alone_outlasts_its_time_to_reconnect() {
    let folder = tempfile::tempdir().unwrap();
    let (at, mut line) = (folder.path().display(), Line::open(SERVE, false, &[]));
    let limits =
        |runs_on_alone| Limits { reconnect: Some(Duration::from_millis(50)), runs_on_alone, ..Limits::default() };
    line.start_with(1, &format!("trap 'touch {at}/ended; exit' TERM; echo; sleep 60 & wait"), limits(false));
    line.until(|frame| frame.kind == FrameKind::Stdout);
    line.start_with(
        2,
        &format!("echo; until [ -e {at}/ended ]; do sleep .05; done; sleep .2; touch {at}/done"),
        limits(true),
    );
    line.until(|frame| frame.kind == FrameKind::Stdout && frame.job == 2);
    line.cut();
    let is_done = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        folder.path().join("done").exists()
    });
    assert!(is_done);
}
