//! The forked process that runs a job's module. It stays for the next job if this one has left no trace in it.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use fleetplay_wire::{End, Frame, FrameKind, Job, MAX_BODY};
use rustix::fs::Access;
use tempfile::TempDir;

use super::login::Login;
use super::surroundings::Surroundings;
use super::{background, locale};
use crate::builtin;
use crate::module::{Channel, Context, Failure, Helper, async_dir, scraps};
use crate::process::os;

/// How long a program that serves a loop waits for its next item.
const LOOP_GAP: Duration = Duration::from_millis(100);

/// A job, and the content of those attachments that are at hand.
pub struct Order {
    pub job: Job,
    pub inline: Vec<Option<Vec<u8>>>,
}

pub struct Worker {
    pub order: Box<Order>,
    pub agent: UnixStream,
}

impl Order {
    pub fn read(start: Frame) -> io::Result<Self> {
        let short = || io::Error::from(io::ErrorKind::UnexpectedEof);
        let (job, mut rest) = start.body.split_at_checked(start.number as usize).ok_or_else(short)?;
        let job: Job = serde_json::from_slice(job)?;
        let inline = job.attachments.iter().map(|attachment| match attachment.inline {
            true => Ok(Some(rest.split_off(..attachment.size as usize).ok_or_else(short)?.to_vec())),
            false => Ok(None),
        });
        Ok(Self { inline: inline.collect::<io::Result<_>>()?, job })
    }

    /// What `read` makes this order of.
    pub fn to_frame(&self) -> Frame {
        let mut start = Frame::new(FrameKind::Start, 0).with_json(&self.job);
        start.number = start.body.len() as u64;
        self.inline.iter().flatten().for_each(|content| start.body.extend_from_slice(content));
        start
    }
}

pub fn failure(job: u64, message: String) -> Frame {
    Frame::new(FrameKind::End, job).with_json(&End::from(Failure::new(message)))
}

impl Worker {
    pub fn run(self, login: Option<&Login>) -> ! {
        // With a session of its own the job has no terminal, and as a subreaper it keeps what daemonises.
        let _ = rustix::process::setsid();
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(os::own_pid()));
        report_panics(&self.agent);
        let surroundings = Surroundings::note();
        let (mut next, mut helpers) = (Some((*self.order, Arc::new(Channel::new(self.agent)))), Vec::new());
        while let Some((Order { job, inline }, channel)) = next {
            channel.begin_job();
            let context = Context::new(&job, inline, channel, helpers);
            let (context, result) = work(job, context, login);
            let channel = context.channel.clone();
            helpers = context.take_all_helpers();
            let halted = channel.is_halted();
            let stays = !halted && !matches!(result, End::StaleLogin) && surroundings.restore(&helpers);
            channel.tell(&end_frame(&result).with_number(stays.into()));
            drop((context, result));
            // Leaving now would hand the job's orphans to init, out of the agent's sight. It kills this process last.
            while halted && channel.is_halted() {
                while os::reap_own().is_some() {}
                std::thread::sleep(Duration::from_millis(10));
            }
            next = stays.then(|| await_order(&channel, &mut helpers)).flatten().zip(Some(channel));
        }
        drop(helpers);
        os::exit(0)
    }
}

fn work(job: Job, mut context: Context, login: Option<&Login>) -> (Context, End) {
    let is_stale = login.is_some_and(|login| login.is_stale(job.login_check));
    let result = match job.environment.iter().try_for_each(|(name, value)| os::set_variable(name, value)) {
        _ if is_stale => End::StaleLogin,
        Err(error) => Failure::during("environment")(error).into(),
        Ok(()) if job.background.is_some() => {
            // The detached process would share them.
            drop(context.take_all_helpers());
            let result;
            (context, result) = background::start(job, context);
            End::Result(result)
        }
        Ok(()) => execute(&job, &mut context),
    };
    (context, result)
}

fn end_frame(result: &End) -> Frame {
    let end = Frame::new(FrameKind::End, 0).with_json(result);
    match end.body.len() {
        ..=MAX_BODY => end,
        size => failure(0, format!("the result has {size} bytes, and at most {MAX_BODY} can be sent")),
    }
}

/// `None` once the agent has no more use for this worker.
fn await_order(channel: &Channel, helpers: &mut Vec<Helper>) -> Option<Order> {
    let end_loop = |helpers: &mut Vec<Helper>| helpers.retain(|helper| !helper.is_program());
    if helpers.iter().any(Helper::is_program) && channel.stays_silent(LOOP_GAP) {
        end_loop(helpers);
    }
    // Pieces that the last job asked for and did not need come first.
    let start = std::iter::from_fn(|| channel.hear().ok()).find(|frame| frame.kind == FrameKind::Start)?;
    let order = Order::read(start).ok()?;
    if order.job.after.is_none() {
        end_loop(helpers);
    }
    Some(order)
}

fn execute(job: &Job, context: &mut Context) -> End {
    if job.environment.iter().any(|(name, _)| name == async_dir::VARIABLE) {
        // A job that is waited for needs no file, but playbooks count on the folder after any `async` task.
        let _ = async_dir::make();
    }
    let Some(module) = builtin::find(&job.module) else {
        return Failure::new(format!("the agent has no module named {}", job.module)).into();
    };
    if module.spec.traits.is_bare {
        return module.execute(job, context);
    }
    match locale::settle().and_then(|()| enter_readable_folder()) {
        Ok(_removed_afterwards) => module.execute(job, context),
        Err(error) => Failure::during("preparing the module's locale and folder")(error).into(),
    }
}

/// A become user often may not read the home of the user who logged in. The module then gets an empty folder.
fn enter_readable_folder() -> io::Result<Option<TempDir>> {
    if rustix::fs::access(".", Access::READ_OK).is_ok() && std::env::current_dir().is_ok_and(|here| here.exists()) {
        return Ok(None);
    }
    let folder =
        tempfile::Builder::new().prefix("fleetplay-").permissions(Permissions::from_mode(0o700)).tempdir().ok();
    let path = folder.as_ref().map(TempDir::path).inspect(|path| scraps::note(path));
    std::env::set_current_dir(path.unwrap_or("/".as_ref()))?;
    Ok(folder)
}

fn report_panics(agent: &UnixStream) {
    let Ok(agent) = agent.try_clone() else { return };
    std::panic::set_hook(Box::new(move |panic| {
        let mut bytes = Vec::new();
        failure(0, format!("a bug in fleetplay: the module {panic}")).encode(&mut bytes);
        scraps::remove_all();
        let _ = (&agent).write_all(&bytes);
        os::exit(1)
    }));
}
