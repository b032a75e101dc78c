//! Opens a shell as the user whom a task is to run as, through one of the become methods.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use crate::become_methods::{Asks, Parts};
use crate::line::Line;
use crate::link::{Cause, Unreachable};
use crate::process::one_line;
use crate::shell::{Heard, Shell, quote, quote_all, saying, take_word};
use crate::target::{Become, Target};

const SUDO_PROMPT: &str = "[fleetplay needs the password]:";

/// What a host has turned out to need.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub terminal: bool,
    /// su is to ignore the user's login shell.
    pub own_shell: bool,
}

/// The shell has been sent `script`. `needs` is kept by the caller, so that each is found out once.
pub async fn open(line: &Line, target: &Target, needs: &mut Needs, script: &str) -> Result<Shell, Unreachable> {
    let Some(to) = &target.becomes else {
        let mut shell = line.shell(&format!("{} -s", quote(&target.shell)), false).await?;
        shell.run(script).await;
        return Ok(shell);
    };
    needs.terminal |= to.method.asks == Asks::OnATerminal && to.password.is_some();
    loop {
        // What cannot ask for a password will not take the script for one, which saves a round trip.
        let at_once = !needs.terminal && cannot_ask(to);
        let command = if at_once { short_command(to, &target.shell) } else { command(to, &target.shell, *needs) };
        let mut shell = line.shell(&command, needs.terminal).await?;
        line.doing.set(format!("{} to become {} on {}", to.method.name, to.user, line.name()));
        let terminal = if needs.terminal { ", on a terminal" } else { "" };
        line.tell(format_args!("becoming {} with {}{terminal}", to.user, to.method.name));
        let became = if at_once {
            shell.run(&format!("{}\n{script}", saying("became"))).await;
            await_becoming(&mut shell).await
        } else {
            converse(line, &mut shell, to, needs.terminal).await
        };
        let Err(refusal) = became else {
            line.tell(format_args!("became {}", to.user));
            if !at_once {
                shell.run(script).await;
            }
            return Ok(shell);
        };
        line.tell(format_args!("{} did not become {}", to.method.name, to.user));
        let said = shell.last_words().replace(SUDO_PROMPT, "");
        let mentions = |phrases: &[&str]| refusal == Refusal::Ended && phrases.iter().any(|it| said.contains(it));
        if !needs.terminal && mentions(&["tty", "terminal"]) {
            needs.terminal = true;
        } else if !needs.own_shell && to.method.uses_login_shell && (mentions(&["not available"]) || is_mute(&shell)) {
            needs.own_shell = true;
        } else {
            return Err(explain(refusal, to, line, &said));
        }
    }
}

/// As after /bin/false for a login shell.
fn is_mute(shell: &Shell) -> bool {
    shell.exit == Some(1) && shell.err.trim_ascii().is_empty()
}

fn sudo_flags(to: &Become) -> Vec<String> {
    let flags = to.flags.as_deref().unwrap_or("-H -S -n");
    let words = shlex::split(flags).unwrap_or_else(|| vec![flags.into()]);
    if to.password.is_none() {
        return words;
    }
    let interactive = words.into_iter().filter(|word| word != "--non-interactive" && word != "-n");
    let without_n = |word: String| if is_cluster(&word) { word.replace('n', "") } else { word };
    interactive.map(without_n).chain(["-S", "-p", SUDO_PROMPT].map(String::from)).collect()
}

/// Several of sudo's flags that take no value, in one word.
fn is_cluster(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|letters| letters.chars().all(|letter| "ABbEHiknPSs".contains(letter)))
}

fn cannot_ask(to: &Become) -> bool {
    let has_n = || sudo_flags(to).iter().any(|word| is_cluster(word) && word.contains('n'));
    let is_plain_sudo = to.method.asks == Asks::LikeSudo && !to.method.uses_login_shell;
    is_plain_sudo && to.program.is_none() && to.password.is_none() && to.chdir.is_none() && has_n()
}

/// The login shell becomes sudo, which starts the shell that becomes the agent. Also valid in csh and fish.
fn short_command(to: &Become, shell: &str) -> String {
    let (flags, user) = (quote_all(&sudo_flags(to)), quote(&to.user));
    format!("{}; exec sudo {flags} -u {user} {} -s", saying("logged in"), quote(shell))
}

/// Has no `$`, which the login shell under `sudo -i` would expand.
fn command(to: &Become, shell: &str, needs: Needs) -> String {
    let (shell, user) = (quote(shell), quote(&to.user));
    let raw = if needs.terminal { "stty raw -echo -iexten; " } else { "" };
    let reader = if needs.terminal { "+i -s 2>/dev/null" } else { "-s" };
    // `read` takes the blank line before the script, or else a password that nobody had asked for.
    let inner = quote(&format!("{raw}{}; read fp_line; exec {shell} {reader}", saying("became")));
    let inner = format!("{shell} -c {inner}");
    let flags = match to.method.asks {
        Asks::LikeSudo => quote_all(&sudo_flags(to)),
        Asks::OnItsInput | Asks::OnATerminal => to.flags.clone().unwrap_or_default(),
    };
    let enter = to.chdir.as_ref().map(|folder| format!("cd {} && ", quote(folder))).unwrap_or_default();
    let escalate = (to.method.line)(Parts {
        program: to.program.as_deref().unwrap_or(to.method.program),
        flags: &flags,
        user: &user,
        command: &inner,
        has_password: to.password.is_some(),
        own_shell: &if needs.own_shell { format!("-s {shell}") } else { String::new() },
    });
    format!("{shell} -c {}", quote(&format!("{raw}{} >&2; {enter}{escalate}", saying("logged in"))))
}

#[derive(Clone, Copy, PartialEq)]
enum Refusal {
    NoPassword,
    WrongPassword,
    OtherQuestion,
    Ended,
    EndedAfterPassword,
    Silent,
    NeverLoggedIn,
}

async fn await_becoming(shell: &mut Shell) -> Result<(), Refusal> {
    let mut logged_in = false;
    loop {
        match shell.hear().await {
            Heard::Word(word, _) if word == "became" => return Ok(()),
            Heard::Word(..) => logged_in = true,
            _ if !logged_in => return Err(Refusal::NeverLoggedIn),
            Heard::End => return Err(Refusal::Ended),
            Heard::Nothing | Heard::AgentReady => return Err(Refusal::Silent),
        }
    }
}

async fn converse(line: &Line, shell: &mut Shell, to: &Become, terminal: bool) -> Result<(), Refusal> {
    let deadline = Instant::now() + shell.silence_limit;
    let (mut logged_in, mut answered) = (false, false);
    loop {
        let dialogue = if terminal { &mut shell.out } else { &mut shell.err };
        logged_in = logged_in || take_word(dialogue).is_some();
        let text = if logged_in { String::from_utf8_lossy(dialogue).into_owned() } else { String::new() };
        if (logged_in || !terminal) && take_word(&mut shell.out).is_some() {
            shell.err.clear();
            return Ok(());
        }
        let last_line = text.rsplit('\n').next().unwrap_or_default().trim_end();
        let is_ours = last_line.contains(SUDO_PROMPT);
        // su and PAM ask in any language, so a question is known by its colon and the silence after it.
        let is_question = is_ours || last_line.ends_with([':', '：']);
        let silence = match to.method.asks {
            Asks::LikeSudo if is_ours => Duration::ZERO,
            Asks::LikeSudo => Duration::from_millis(500),
            Asks::OnItsInput | Asks::OnATerminal => Duration::from_millis(50),
        };
        tokio::select! {
            biased;
            more = shell.listen() => match (more, logged_in, answered) {
                (true, ..) if Instant::now() < deadline => {}
                (_, false, _) => return Err(Refusal::NeverLoggedIn),
                (true, ..) => return Err(Refusal::Silent),
                (false, _, false) => return Err(Refusal::Ended),
                (false, _, true) => return Err(Refusal::EndedAfterPassword),
            },
            () = sleep(silence), if is_question => {
                let password = match &to.password {
                    None => return Err(Refusal::NoPassword),
                    Some(_) if answered && is_ours => return Err(Refusal::WrongPassword),
                    Some(_) if answered => return Err(Refusal::OtherQuestion),
                    Some(password) => password,
                };
                if terminal { shell.out.clear() } else { shell.err.clear() }
                shell.send(format!("{}\n", password.reveal()).as_bytes()).await;
                line.tell(format_args!("gave {} the password", to.method.name));
                answered = true;
            }
            () = sleep_until(deadline) => return Err(if logged_in { Refusal::Silent } else { Refusal::NeverLoggedIn }),
        }
    }
}

fn explain(refusal: Refusal, to: &Become, line: &Line, said: &str) -> Unreachable {
    let (method, user) = (to.method.name, &to.user);
    let said = match &to.password {
        Some(password) => one_line(said.replace(password.reveal(), "********").as_bytes()),
        None => said.to_owned(),
    };
    let said = if said.starts_with('(') { format!(" {said}") } else { said.trim_end_matches([':', ' ']).to_owned() };
    let lacks_password = ["password is required", "uthentication is required", "uthentication required"];
    let failed = |message: String| Unreachable::of(Cause::Become, message);
    let missing = || failed(format!("Missing {method} password{said}")).with_hint(PASSWORD_HINT);
    match refusal {
        Refusal::NoPassword => missing(),
        Refusal::Ended if to.password.is_none() && lacks_password.iter().any(|it| said.contains(it)) => missing(),
        Refusal::WrongPassword => failed(format!("Incorrect {method} password{said}")),
        Refusal::EndedAfterPassword if to.method.asks != Asks::LikeSudo => {
            failed(format!("Incorrect {method} password, or the account is closed{said}"))
        }
        Refusal::OtherQuestion => failed(format!("{method} wants more than the password to become {user}{said}")),
        Refusal::Ended | Refusal::EndedAfterPassword => failed(format!("{method} could not become {user}{said}")),
        Refusal::Silent => failed(format!("{method} did not become {user} in time{said}")),
        Refusal::NeverLoggedIn => line.no_shell(&said),
    }
}

const PASSWORD_HINT: &str = "give it with -K, or in `ansible_become_password`";
