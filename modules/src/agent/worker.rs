//! The forked process that runs one job's module. Its environment, folder and umask die with it.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use fleetplay_wire::{End, Frame, FrameKind, Job, MAX_BODY};
use rustix::fs::Access;
use tempfile::TempDir;

use super::login::Login;
use super::{background, locale};
use crate::builtin;
use crate::module::{Context, Failure, async_dir, scraps};
use crate::process::os;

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
}

pub fn failure(job: u64, message: String) -> Frame {
    Frame::new(FrameKind::End, job).with_json(&End::from(Failure::new(message)))
}

impl Worker {
    pub fn run(self, login: Option<&Login>) -> ! {
        let Order { job, inline } = *self.order;
        // With a session of its own the job has no terminal, and as a subreaper it keeps what daemonises.
        let _ = rustix::process::setsid();
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(os::own_pid()));
        report_panics(&self.agent);
        let mut context = Context::new(&job, inline, self.agent);
        let is_stale = login.is_some_and(|login| login.is_stale(job.login_check));
        let result = match job.environment.iter().try_for_each(|(name, value)| os::set_variable(name, value)) {
            _ if is_stale => End::StaleLogin,
            Err(error) => Failure::during("environment")(error).into(),
            Ok(()) if job.background.is_some() => {
                let result;
                (context, result) = background::start(job, context);
                End::Result(result)
            }
            Ok(()) => execute(&job, &mut context),
        };
        let mut end = Frame::new(FrameKind::End, 0).with_json(&result);
        if end.body.len() > MAX_BODY {
            end = failure(0, format!("the result has {} bytes, and at most {MAX_BODY} can be sent", end.body.len()));
        }
        let halted = context.channel.is_halted();
        context.channel.tell(&end);
        // Leaving now would hand the job's orphans to init, out of the agent's sight. It kills this process last.
        while halted && context.channel.is_halted() {
            while os::reap_own().is_some() {}
            std::thread::sleep(Duration::from_millis(10));
        }
        os::exit(0)
    }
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
