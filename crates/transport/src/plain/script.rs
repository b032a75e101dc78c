//! The text of a job's script. run.sh has the functions that it may call.

use std::fmt::Write;

use fleetplay_modules::module::Failure;
use fleetplay_wire::Job;

use crate::link::Payload;
use crate::shell::{quote, without_comments};

#[derive(Default)]
pub struct Script {
    /// Commands that must all succeed before the job starts.
    pub prepare: Vec<String>,
    pub job: String,
    pub uploads: Vec<Payload>,
    /// Its output is for the user to see.
    pub is_live: bool,
}

impl Script {
    pub fn live(job: String) -> Self {
        Self { job, is_live: true, ..Self::default() }
    }

    /// Gives the first two arguments of `fp_receive` and `fp_save`.
    pub fn offer(&mut self, payload: Payload) -> Result<String, Failure> {
        let size = match &payload {
            Payload::Bytes(bytes) => bytes.len() as u64,
            Payload::File(path) | Payload::Pinned(path, _) => {
                path.metadata().map_err(Failure::during(path.display()))?.len()
            }
        };
        self.uploads.push(payload);
        Ok(format!("{} {size}", self.uploads.len() - 1))
    }

    /// Puts a file in a private folder that goes with the job. Gives its path, as a word.
    pub fn place(&mut self, name: &str, content: Vec<u8>) -> Result<String, Failure> {
        let (path, upload) = (format!("\"$fp_temp\"/{}", quote(name)), self.offer(Payload::Bytes(content.into()))?);
        self.prepare.push(r#"[ -n "$fp_temp" ] || fp_make_temp"#.into());
        self.prepare.push(format!("fp_save {upload} {path} && chmod 700 {path}"));
        Ok(path)
    }

    pub fn text(&self, job: &Job, mark: &str) -> String {
        let prepare: String = self.prepare.iter().map(|command| format!("{{ {command}\n}} || return\n")).collect();
        let export = |(name, value): &(String, String)| format!("export {}\n", quote(&format!("{name}={value}")));
        format!(
            "fp_mark={mark} fp_grace={} fp_is_become={}\nfp_prepare() {{\n{prepare}:\n}}\nfp_job() {{\n{}{}\n}}\n{}",
            job.limits.reconnect.unwrap_or_default().as_secs(),
            job.is_become,
            job.environment.iter().map(export).collect::<String>(),
            self.job,
            without_comments(concat!(include_str!("../private.sh"), include_str!("run.sh"))),
        )
    }
}

/// The start of a pipeline that feeds `input` to a command. printf is built in, so no argument list has it.
pub fn feeding(input: &[u8]) -> String {
    let mut text = "{ :\n".to_owned();
    for piece in input.chunks(8 << 10) {
        text += "printf '";
        for &byte in piece {
            match byte {
                b'\'' | b'\\' | b'%' | b'-' | ..b' ' | 127.. => _ = write!(text, "\\{byte:03o}"),
                _ => text.push(byte.into()),
            }
        }
        text += "'\n";
    }
    text + "} | "
}

/// A word in which the host expands `~` and the variables that are set, as Python would. With `is_pattern`, globs too.
pub fn expanding(word: &str, is_pattern: bool) -> String {
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let user = word.split_inclusive('/').next().filter(|first| {
        let name = first.strip_prefix('~').map(|name| name.trim_end_matches('/'));
        name.is_some_and(|name| name.chars().all(|letter| is_name(letter) || "-.".contains(letter)))
    });
    let (mut text, mut rest) = (user.unwrap_or("''").to_owned(), &word[user.map_or(0, str::len)..]);
    while let Some(at) = rest.find(|letter| letter == '$' || (is_pattern && "*?[]!".contains(letter))) {
        text += &if at == 0 { String::new() } else { quote(&rest[..at]) };
        let (sign, after) = rest[at..].split_at(1);
        let (name, length) = match after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
            Some((name, _)) => (name, name.len() + 3),
            None => after.split(|letter| !is_name(letter)).next().map_or(("", 1), |name| (name, name.len() + 1)),
        };
        if sign == "$" && name.starts_with(|first: char| !first.is_ascii_digit()) && name.chars().all(is_name) {
            text += &format!("\"$(fp_variable {name} {})\"", quote(&rest[at..at + length]));
            rest = &rest[at + length..];
        } else {
            text += if sign == "$" { r"\$" } else { sign };
            rest = after;
        }
    }
    if rest.is_empty() { text } else { text + &quote(rest) }
}
