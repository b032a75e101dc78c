//! Answers the questions of the system's `ssh`. It starts this same binary as its SSH_ASKPASS, which passes the
//! question over a private socket, so that no secret is in an argument, the environment or a file.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixListener;
use tokio::process::Command;
use tokio::task::JoinHandle;

use super::questions;
use super::route::Route;

const SOCKET_VARIABLE: &str = "FLEETPLAY_ASKPASS_SOCKET";

pub struct Askpass {
    socket: PathBuf,
    server: JoinHandle<()>,
}

impl Askpass {
    pub fn serve(route: Arc<Route>, socket: PathBuf) -> io::Result<Self> {
        let listener = UnixListener::bind(&socket)?;
        let server = tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let mut question = String::new();
                if stream.read_to_string(&mut question).await.is_ok()
                    && let Some(answer) = answer(&route, question).await
                {
                    let _ = stream.write_all(format!("{answer}\n").as_bytes()).await;
                }
            }
        });
        Ok(Self { socket, server })
    }

    pub fn offer_to(&self, ssh: &mut Command) {
        let Ok(program) = std::env::current_exe() else { return };
        ssh.env("SSH_ASKPASS", program).env("SSH_ASKPASS_REQUIRE", "force").env(SOCKET_VARIABLE, &self.socket);
        // Before OpenSSH 8.4, it was only used under X.
        if std::env::var_os("DISPLAY").is_none() {
            ssh.env("DISPLAY", "-");
        }
    }
}

impl Drop for Askpass {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(route: &Route, question: String) -> Option<String> {
    let lower = question.to_lowercase();
    let is_about_host = lower.contains("(yes/no") || lower.contains("'yes'");
    // A server can word its own questions, but ssh puts "(user@host)" before those.
    let is_about_key = lower.starts_with("enter passphrase for") || lower.starts_with("enter pin for");
    let stated = match (is_about_host, is_about_key) {
        (true, _) => None,
        (_, true) if lower.contains("passphrase") => route.login.passphrase.as_ref(),
        (_, true) => route.login.password.as_ref(),
        _ if lower.contains("password") => route.login.password.as_ref(),
        _ => None,
    };
    if stated.is_some() || !questions::can_ask(route) {
        return stated.map(|secret| secret.reveal().to_owned());
    }
    let terminal = questions::hold_terminal(route).await;
    if let Some(typed) = route.cache.typed_passphrases.lock().get(&question) {
        return Some(typed.clone());
    }
    let typed = terminal.ask(question.clone(), !is_about_host).await?;
    // Not a PIN: a wrong one, repeated for every host, would lock the token.
    if is_about_key && lower.contains("passphrase") {
        route.cache.typed_passphrases.lock().insert(question, typed.clone());
    }
    Some(typed)
}

/// If `ssh` has started this process to ask a question, does that job.
pub fn act_as_askpass() -> Option<ExitCode> {
    let socket = std::env::var_os(SOCKET_VARIABLE)?;
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    // A ProxyCommand inherits the variable too, and may run fleetplay for its own ends.
    let [question] = arguments.as_slice() else { return None };
    if std::env::var_os("SSH_ASKPASS_PROMPT").is_some_and(|kind| kind == "none") {
        return Some(ExitCode::SUCCESS);
    }
    let relay = || -> io::Result<bool> {
        let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
        stream.write_all(question.as_encoded_bytes())?;
        stream.shutdown(std::net::Shutdown::Write)?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        io::stdout().write_all(&answer)?;
        Ok(!answer.is_empty())
    };
    Some(if relay().unwrap_or(false) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
