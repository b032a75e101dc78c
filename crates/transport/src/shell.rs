//! A conversation with `sh` on a host. Scripts go to its standard input, which spares them the login shell's
//! quoting and sudo's log. It answers with marked words, so that noise from the login does no harm.

use std::time::Duration;

use fleetplay_wire::READY;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use crate::backlog::Backlog;
use crate::link::Duplex;
use crate::process::{Chunk, Process, Reader, keep_tail, one_line};

const MARK: &[u8] = b"<fleetplay:";

const PACED_PIECE: usize = 512 << 10;

pub struct Shell {
    pub process: Process,
    /// What came since the last word.
    pub out: Vec<u8>,
    pub err: Vec<u8>,
    pub exit: Option<i32>,
    /// How long it may be silent when an answer is due.
    pub silence_limit: Duration,
}

pub enum Heard {
    /// With the text that came before it.
    Word(String, String),
    AgentReady,
    End,
    Nothing,
}

impl Shell {
    pub fn new(process: Process, silence_limit: Duration) -> Self {
        Self { process, out: Vec::new(), err: Vec::new(), exit: None, silence_limit }
    }

    /// Goes on for as long as the host takes data or says anything. Whether a failure matters shows in what is heard next.
    /// Says whether all was taken.
    pub async fn send(&mut self, data: &[u8]) -> bool {
        let Process { input, output, .. } = &mut self.process;
        for piece in data.chunks(128 * 1024) {
            let mut write = std::pin::pin!(async { input.write_all(piece).await.and(input.flush().await) });
            loop {
                tokio::select! {
                    biased;
                    written = &mut write => if written.is_ok() { break } else { return false },
                    chunk = timeout(self.silence_limit, output.recv()) => match chunk {
                        Ok(Some(Chunk::Out(data))) => keep_tail(&mut self.out, &data),
                        Ok(Some(Chunk::Err(data))) => keep_tail(&mut self.err, &data),
                        Ok(Some(Chunk::Exit(code))) => self.exit = Some(code),
                        Ok(None) | Err(_) => return false,
                    },
                }
            }
        }
        true
    }

    /// For megabytes. sshd copies all that it holds for each packet that it adds, so a full window of 2 MB costs a
    /// host more than twice as much as unpacking the agent does.
    pub async fn send_paced(&mut self, data: &[u8]) {
        let mut backlog = self.process.backlog.clone();
        for (index, piece) in data.chunks(PACED_PIECE).enumerate() {
            if let Some(known) = backlog.as_mut().filter(|_| index > 0)
                && !known.drain_to(PACED_PIECE / 4).await
            {
                backlog = None;
            }
            backlog.iter_mut().for_each(Backlog::forget);
            if !self.send(piece).await {
                return;
            }
        }
    }

    /// The braces make the shell read all of it before it runs any, so what is sent next goes to its commands.
    pub async fn run(&mut self, script: &str) {
        self.send(format!("\n{{\n{script}\n}}\n").as_bytes()).await;
    }

    /// Takes in one more chunk. False at the end.
    pub async fn listen(&mut self) -> bool {
        match self.process.output.recv().await {
            Some(Chunk::Out(data)) => keep_tail(&mut self.out, &data),
            Some(Chunk::Err(data)) => keep_tail(&mut self.err, &data),
            Some(Chunk::Exit(code)) => self.exit = Some(code),
            None => return false,
        }
        true
    }

    pub async fn hear(&mut self) -> Heard {
        let silence_limit = self.silence_limit;
        let heard = async {
            loop {
                let ready = find(&self.out, READY);
                if find(&self.out, MARK).is_some_and(|mark| ready.is_none_or(|ready| mark < ready))
                    && let Some((word, before)) = take_word(&mut self.out)
                {
                    return Heard::Word(word, before);
                }
                if let Some(at) = ready {
                    self.out.drain(..at + READY.len());
                    return Heard::AgentReady;
                }
                if !self.listen().await {
                    return Heard::End;
                }
            }
        };
        timeout(silence_limit, heard).await.unwrap_or(Heard::Nothing)
    }

    /// The text since the last word, to end a message with.
    pub fn last_words(&self) -> String {
        match (one_line(&[&self.out[..], b" ", &self.err].concat()), self.exit) {
            (text, Some(code)) if text.is_empty() => format!(" (exit code {code})"),
            (text, _) if text.is_empty() => text,
            (text, _) => format!(": {text}"),
        }
    }

    pub fn into_duplex(self) -> Duplex {
        Duplex { reader: Box::new(Reader::new(self.out.into(), self.process.output)), writer: self.process.input }
    }
}

/// A command that says `word`. It does not hold the mark itself, since sudo may quote it in a refusal.
pub fn saying(word: &str) -> String {
    format!(r#"echo "<fleetplay"":{word}>""#)
}

/// bash reads a script from a pipe one byte at a time.
pub fn without_comments(script: &str) -> String {
    script.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("# ")).collect()
}

/// Removes everything up to the end of the first word, and returns that word and the text before it.
pub fn take_word(text: &mut Vec<u8>) -> Option<(String, String)> {
    let start = find(text, MARK)?;
    let end = start + find(&text[start..], b">")?;
    let found = (one_line(&text[start + MARK.len()..end]), one_line(&text[..start]));
    text.drain(..=end);
    Some(found)
}

pub fn find(text: &[u8], part: &[u8]) -> Option<usize> {
    text.windows(part.len()).position(|window| window == part)
}

/// One word for sh, and, if it has no newline, for csh and fish as well.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:,+@".contains(&byte)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#).replace('\\', r"'\\'").replace('!', r"'\!'"))
}

pub fn quote_all(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}
