//! The output of the commands that a Python module runs, as host/live.py copies it to a pipe.

use std::io::{self, PipeReader, Read, Write};
use std::time::{Duration, Instant};

use fleetplay_wire::Stream;
use rustix::event::{PollFd, PollFlags};

use crate::module::{Command, Context, Failure, Output, Result};
use crate::process::{memory_file, os};

/// Names the pipe.
const VARIABLE: &str = "_FLEETPLAY_LIVE";
/// A piece starts with its kind and two bytes of length. 1 and 2 are the streams, and these have no more.
const LAST_PIECE: [u8; 3] = [0; 3];
const COMMAND_BEGINS: u8 = 3;
const COMMAND_ENDS: u8 = 4;
/// A command that is over sooner is one of the module's questions.
const QUICK: Duration = Duration::from_secs(1);
const MOST_HELD: usize = 64;

pub type Pieces = Vec<(Stream, Vec<u8>)>;

/// Also gives the last of what quick commands have printed, which has not been shown.
pub fn run(
    context: &Context,
    mut command: Command,
    run: impl FnOnce(&Command) -> Result<Output>,
) -> Result<(Output, Pieces)> {
    let (reader, mut writer) = io::pipe().map_err(Failure::during("making a pipe"))?;
    command.env.push((VARIABLE.into(), memory_file::path(&writer)));
    let mut unshown = Pieces::new();
    let output = std::thread::scope(|scope| {
        scope.spawn(|| relay(context, reader, &mut unshown));
        let output = run(&command);
        // A daemon that the module forked may hold the pipe open for good, so its end is spelled out.
        let _ = writer.write_all(&LAST_PIECE);
        drop(writer);
        output
    });
    Ok((output?, unshown))
}

pub fn show(context: &Context, pieces: Pieces) {
    for (stream, piece) in pieces {
        context.show(stream, &piece);
    }
}

fn relay(context: &Context, mut pipe: PipeReader, unshown: &mut Pieces) -> io::Result<()> {
    let (mut held, mut live_from) = (Pieces::new(), Instant::now());
    loop {
        let left = live_from.saturating_duration_since(Instant::now());
        if !held.is_empty() && (left.is_zero() || os::ready([Some(PollFd::new(&pipe, PollFlags::IN))], left) == [false])
        {
            show(context, std::mem::take(&mut held));
        }
        let mut header = LAST_PIECE;
        pipe.read_exact(&mut header)?;
        let mut piece = vec![0; u16::from_be_bytes([header[1], header[2]]).into()];
        pipe.read_exact(&mut piece)?;
        match header[0] {
            1 => held.push((Stream::Stdout, piece)),
            2 => held.push((Stream::Stderr, piece)),
            COMMAND_BEGINS => live_from = Instant::now() + QUICK,
            kind => {
                unshown.append(&mut held);
                unshown.drain(..unshown.len().saturating_sub(MOST_HELD));
                if kind != COMMAND_ENDS {
                    return Ok(());
                }
            }
        }
    }
}
