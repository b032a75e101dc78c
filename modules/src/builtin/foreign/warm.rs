//! Has a warm Python fork the module, which saves its start and its imports. The server is host/warm.py.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use fleetplay_wire::{Frame, FrameKind, WarmKey, WarmWish};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::Pid;
use serde_json::json;

use super::WARM_SERVER;
use crate::module::{Command, Context, Helper, HelperKind, Started, async_dir};
use crate::process::private_socket;

/// A Python that hangs as it starts is better seen in the task's own tree.
const TIME_TO_ANSWER: Duration = Duration::from_secs(10);

/// `None` if the module has not started, and `command` is to be run as it is.
pub fn start(context: &Context, command: &Command, libraries: &str) -> Option<Started> {
    let [python, launcher, _] = &command.argv[..] else { return None };
    if context.has_secret_environment {
        return None;
    }
    let key =
        WarmKey { python: interpreter(context, python)?, environment: environment()?, libraries: libraries.into() };
    let purpose = json!(key).to_string();
    // It may have left, since it was idle or out of date.
    if let Some(keeper) = context.take_helper(&purpose)
        && let Ok(started) = fork(context, command, keeper)
    {
        return started;
    }
    let mut wish =
        WarmWish { key, script: Path::new(launcher).with_file_name(WARM_SERVER).to_str()?.into(), failed: None };
    // So may the first server.
    for _ in 0..2 {
        context.channel.tell(&Frame::new(FrameKind::WarmPython, 0).with_json(&wish));
        let answer = context.channel.hear().ok().filter(|answer| answer.kind == FrameKind::Piece)?;
        let address = String::from_utf8(answer.body).ok()?;
        let keeper = private_socket::connect(&address).map(|socket| Helper::keeper(purpose.clone(), socket));
        match keeper.and_then(|keeper| fork(context, command, keeper)) {
            Ok(started) => return started,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return None,
            Err(_) => wish.failed = Some(address),
        }
    }
    None
}

/// Not a script, such as a shim of pyenv, which may choose another Python each time.
fn interpreter(context: &Context, python: &str) -> Option<String> {
    let path = if python.contains('/') { python.into() } else { context.which(python)? };
    let mut start = [0; 4];
    File::open(&path).and_then(|mut file| file.read_exact(&mut start)).ok()?;
    Some(path.to_str().filter(|_| path.is_absolute() && start == *b"\x7fELF")?.into())
}

/// `None` for a detached job, which has no agent, and where a variable could depend on the folder that Python starts in.
fn environment() -> Option<BTreeMap<String, String>> {
    let usable = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        let (name, value) = (name.into_string().ok()?, value.into_string().ok()?);
        let is_path = ["PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "LD_PRELOAD"].contains(&&*name);
        let is_relative = is_path && !value.split(':').all(|path| path.starts_with('/'));
        (!is_relative && name != async_dir::VARIABLE).then_some((name, value))
    };
    std::env::vars_os().map(usable).collect()
}

/// The module starts only with the last byte that is written here, so after an error it can be started anew.
fn fork(context: &Context, command: &Command, mut helper: Helper) -> io::Result<Option<Started>> {
    let mut keeper = &helper.socket;
    keeper.set_read_timeout(Some(TIME_TO_ANSWER))?;
    let (stdin, stdout, stderr, folder) = (io::pipe()?, io::pipe()?, io::pipe()?, File::open(".")?);
    let theirs = [stdin.0.as_fd(), stdout.1.as_fd(), stderr.1.as_fd(), folder.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(&theirs));
    rustix::net::sendmsg(keeper, &[IoSlice::new(b".")], &mut rights, SendFlags::empty())?;
    keeper.write_all(format!("{}\n", json!({ "argv": command.argv[1..], "env": command.env })).as_bytes())?;

    let mut pid = [0; 4];
    keeper.read_exact(&mut pid)?;
    // Zero: this Python cannot be kept warm.
    let Some(pid) = Pid::from_raw(i32::from_be_bytes(pid).max(0)) else { return Ok(None) };
    let guest = Frame::new(FrameKind::Guest, 0).with_number(pid.as_raw_pid() as u64);
    context.channel.tell(&guest.with_body(command.argv.join(" ")));
    if context.go_on().is_err() {
        return Ok(None);
    }
    keeper.write_all(b".")?;
    helper.kind = HelperKind::Keeper(Some(pid.as_raw_pid()));
    let (stdin, stdout, stderr) = (Some(stdin.1.into()), Some(stdout.0.into()), Some(stderr.0.into()));
    Ok(Some(Started { pid, stdin, stdout, stderr, keeper: Some(helper) }))
}
