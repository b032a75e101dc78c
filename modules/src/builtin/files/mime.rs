//! A file's MIME type, as the `file` program tells it.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::path::Path;
use std::time::Duration;

use crate::forecast::Seen;
use crate::module::{Command, Context, Helper};

const OPTIONS: [&str; 2] = ["--brief", "--mime"];
const CHARSET: &str = "; charset=";
/// Some releases answer only at the end of their input.
const TIME_TO_ANSWER: Duration = Duration::from_millis(500);

/// The type and the character set. The program is started only when the answer depends on the content.
pub fn of(context: &Context, path: &Path) -> Option<(String, String)> {
    let (program, found) = (context.which("file")?, path.seen_symlink_metadata().ok()?);
    if found.is_dir() {
        return Some(("inode/directory".into(), "binary".into()));
    }
    let (program, path) = (program.to_str()?, path.to_str()?);
    let alone = || Some(context.run(&Command::new([&[program], &OPTIONS[..], &["--", path]].concat())).ok()?.stdout);
    let answer = ask_within_loop(context, program, path).or_else(alone)?;
    answer.trim().split_once(CHARSET).map(|(kind, charset)| (kind.into(), charset.into()))
}

/// Nearly all of the program's time goes into compiling its patterns, so the items of a loop share one.
fn ask_within_loop(context: &Context, program: &str, path: &str) -> Option<String> {
    if !context.is_batched || path == "-" || path.contains('\n') {
        return None;
    }
    let purpose = format!("{program} in {:?}", std::env::vars_os().collect::<Vec<_>>());
    let start = || {
        let reading_names = ["--no-buffer", "--files-from", "-"];
        Helper::start(purpose.clone(), std::process::Command::new(program).args(OPTIONS).args(reading_names)).ok()
    };
    let helper = context.take_helper(&purpose).or_else(start)?;
    let answer = ask(&helper, path);
    if answer.is_none() {
        // It stays, closed, so that the later items do not try again.
        let _ = helper.socket.shutdown(Shutdown::Both);
    }
    context.keep_helper(helper);
    answer
}

fn ask(helper: &Helper, path: &str) -> Option<String> {
    let (mut socket, mut answer) = (&helper.socket, [0; 1024]);
    socket.set_read_timeout(Some(TIME_TO_ANSWER)).ok()?;
    socket.write_all(format!("{path}\n").as_bytes()).ok()?;
    let length = socket.read(&mut answer).ok()?;
    let line = str::from_utf8(&answer[..length]).ok()?.strip_suffix('\n')?;
    (line.contains(CHARSET) && !line.contains('\n')).then(|| line.into())
}
