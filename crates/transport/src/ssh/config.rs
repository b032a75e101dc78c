//! What ssh_config says about a host. Plain files are read here; for the rest, `ssh -G` is asked.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::cache::{self, Cache};
use super::options::{Arguments, Options, parse_line};
use super::pattern;
use super::with_files;
use crate::account;
use crate::link::Unreachable;
use crate::process::{Abandoned, Process};
use crate::target::{Login, step_limit};

const MAX_INCLUDE_DEPTH: usize = 16;

/// `None`: the file has something that OpenSSH itself must judge.
pub type Lines = Option<Vec<(String, Vec<String>)>>;

pub async fn options(login: &Login, host: &str, arguments: Arguments, cache: &Cache) -> Result<Options, Unreachable> {
    match with_files(|| read_files(host, arguments, cache)) {
        Some(options) => Ok(options),
        None => ask_ssh(login, cache).await,
    }
}

fn read_files(host: &str, arguments: Arguments, cache: &Cache) -> Option<Options> {
    let Arguments { mut options, config_file, .. } = arguments;
    let own_folder = account::home().join(".ssh");
    match config_file.as_deref() {
        Some("none" | "/dev/null") => {}
        Some(file) => {
            read(Some(Path::new(file)).filter(|file| file.is_file())?, &own_folder, host, &mut options, 0, cache)?
        }
        None => {
            read(&own_folder.join("config"), &own_folder, host, &mut options, 0, cache)?;
            read(Path::new("/etc/ssh/ssh_config"), Path::new("/etc/ssh"), host, &mut options, 0, cache)?;
        }
    }
    let canonicalizes = options.get("canonicalizehostname").is_some_and(|value| value != "no");
    (!canonicalizes).then_some(options)
}

fn read(file: &Path, base: &Path, host: &str, options: &mut Options, depth: usize, cache: &Cache) -> Option<()> {
    let Some(lines) = cache::parsed(&cache.config_files, file, parse) else { return Some(()) };
    let mut applies = true;
    for (keyword, words) in lines.as_deref()? {
        match keyword.as_str() {
            "host" => applies = pattern::list_matches(words.iter().map(String::as_str), host),
            _ if !applies => {}
            "include" if depth == MAX_INCLUDE_DEPTH || words.iter().any(|word| word.contains(['%', '$', '\\'])) => {
                return None;
            }
            "include" => {
                for word in words {
                    let wanted: PathBuf = base.join(account::expand_home(word));
                    let no_dot_files = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
                    for included in glob::glob_with(wanted.to_str()?, no_dot_files).ok()?.flatten() {
                        read(&included, base, host, options, depth + 1, cache)?;
                    }
                }
            }
            _ => options.set(keyword, words.clone()),
        }
    }
    Some(())
}

fn parse(text: &str, status: &Metadata) -> Lines {
    let is_trusted = status.mode() & 0o022 == 0 && [0, nix::unistd::getuid().as_raw()].contains(&status.uid());
    if !is_trusted {
        return None;
    }
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| parse_line(line).filter(|(keyword, _)| keyword != "match")).collect()
}

/// `ssh -G` lists every option, so those that were stated are found by comparing with no configuration at all.
async fn ask_ssh(login: &Login, cache: &Cache) -> Result<Options, Unreachable> {
    let bare = ["-F".to_owned(), "/dev/null".to_owned()];
    let defaults = cache.default_options.get_or_try_init(|| list_options(login, &bare)).await?;
    let mut options = list_options(login, &login.arguments).await?;
    options.0.retain(|keyword, words| keyword == "hostname" || defaults.all(keyword) != words.as_slice());
    Ok(options)
}

async fn list_options(login: &Login, arguments: &[String]) -> Result<Options, Unreachable> {
    /// Each is a process, and all runs share this machine's CPU.
    static AT_ONCE: Semaphore = Semaphore::const_new(8);
    let _turn = AT_ONCE.acquire().await;
    let failed =
        |why: String| Unreachable::new(format!("`ssh -G` could not settle ssh_config for {}: {why}", login.host));
    let mut command = Command::new(&login.program);
    command.arg("-G").args(arguments).args(["-T", "--", &login.host]);
    let process = Process::spawn(command, Abandoned::Killed)
        .map_err(|error| failed(error.to_string()).with_hint("`Match` and some other lines need OpenSSH's client"))?;
    let ended = timeout(step_limit(login.timeout), process.collect()).await;
    let (listing, errors, code) = ended.map_err(|_| failed("it did not end; is a `Match exec` stuck?".into()))?;
    if code != 0 {
        return Err(failed(errors));
    }
    let mut options = Options::default();
    for (keyword, value) in listing.lines().filter_map(|line| line.split_once(' ')) {
        let words = options.0.entry(keyword.to_ascii_lowercase()).or_default();
        if keyword.ends_with("knownhostsfile") {
            words.extend(value.split(' ').map(String::from));
        } else {
            words.push(value.into());
        }
    }
    Ok(options)
}
