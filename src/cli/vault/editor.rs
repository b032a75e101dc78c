//! Handing a vault's content to the user's editor.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use fleetplay_value::{Error, ErrorKind, Result};
use tokio::signal::unix::{SignalKind, signal};

use crate::app::App;

/// Gives the text as the editor left it. The editor sees a file named like `file`, so that it knows the syntax.
pub fn edit(app: &App, plain: &[u8], file: &Path) -> Result<Vec<u8>> {
    let editor = app.context.config().text("EDITOR").unwrap_or("vi");
    let words = shlex::split(editor).filter(|words| !words.is_empty());
    let words =
        words.ok_or_else(|| Error::of(ErrorKind::Options, format!("the editor `{editor}` is not a command")))?;
    app.reporter.flush();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.and_then(|runtime| runtime.block_on(run(&words, plain, file))).map_err(|error| {
        Error::new(format!("the editor `{editor}` failed, so '{}' is unchanged: {error}", file.display()))
    })
}

async fn run(editor: &[String], plain: &[u8], file: &Path) -> io::Result<Vec<u8>> {
    // To die of a signal would leave the text behind. What the terminal sends is the editor's to answer.
    let _outlived = [SignalKind::interrupt(), SignalKind::quit(), SignalKind::hangup()].map(signal);
    let mut terminated = signal(SignalKind::terminate())?;

    // The folder takes the editor's swap and backup files with it. It is in memory where the system allows.
    let mut private = tempfile::Builder::new();
    private.prefix("fleetplay-vault-").permissions(Permissions::from_mode(0o700));
    let folder = private.tempdir_in("/dev/shm").or_else(|_| private.tempdir())?;
    let copy = folder.path().join(file.file_name().unwrap_or("vault".as_ref()));
    std::fs::write(&copy, plain)?;

    let mut child =
        tokio::process::Command::new(&editor[0]).args(&editor[1..]).arg(&copy).kill_on_drop(true).spawn()?;
    let status = tokio::select! {
        status = child.wait() => status?,
        _ = terminated.recv() => return Err(io::Error::other("fleetplay was told to stop")),
    };
    if status.success() { std::fs::read(&copy) } else { Err(io::Error::other(status.to_string())) }
}
