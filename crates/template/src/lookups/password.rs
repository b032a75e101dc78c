//! A random password, made once and kept in a file on the controller.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use fleetplay_context::activity;
use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Result, Value, path, source};

use super::options::{Options, split_term, text_of};
use super::search::playbook_folder;
use crate::filters::passwords::Scheme;
use crate::filters::random::Random;
use crate::filters::{limits, strings};
use crate::jinja::Scope;

const KNOWN: &[&str] = &["length", "encrypt", "chars", "ident", "seed"];
const NOWHERE: &str = "/dev/null";

/// The line of a password file. The salt is kept so that the hash is the same in every run.
#[derive(Clone, PartialEq)]
struct Record {
    password: String,
    salt: Option<String>,
    ident: Option<String>,
}

pub fn run(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    terms.iter().map(|term| password(text_of(term)?, options, scope).map(Value::from)).collect()
}

fn password(term: &str, options: &Options, scope: &Scope) -> Result<String> {
    let (first_word, rest) = term.split_once(' ').unwrap_or((term, ""));
    let (more_words, inline) = split_term(rest)?;
    let name = more_words.map_or_else(|| first_word.to_owned(), |words| format!("{first_word} {words}"));
    if !term.starts_with(&name) {
        return Err(Error::new("Unrecognized value after key=value parameters given to password lookup"));
    }
    let options = options.with_inline(inline, KNOWN)?;
    let scheme =
        options.text("encrypt").filter(|name| !name.is_empty()).map(|name| Scheme::named(&name)).transpose()?;
    let path = path::normalise(&playbook_folder(scope)?.join(path::expand(&name)));
    let record = match path == Path::new(NOWHERE) {
        true => {
            if options.text("seed").is_none() {
                activity::note_unrepeatable();
            }
            completed(None, scheme, &options)?
        }
        false => kept_in(&path, scheme, &options, scope)?,
    };
    scope.context().secrets.remember(&record.password);
    match scheme.zip(record.salt) {
        Some((scheme, salt)) => {
            let salt = if scope.has(Behaviour::SaltAsSeed) { scheme.salt_from(&salt)? } else { salt };
            scheme.hash(&record.password, &salt, None, record.ident.as_deref())
        }
        None => Ok(record.password),
    }
}

fn kept_in(path: &Path, scheme: Option<Scheme>, options: &Options, scope: &Scope) -> Result<Record> {
    let unwritable = |error: io::Error| Error::new(format!("cannot write '{}': {error}", path.display()));
    activity::begin_effect()?;
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unwritable)?;
    let _lock = lock(folder, scope)?;
    let line = path.exists().then(|| source::read_stored(path)).transpose()?;
    let stored = line.map(|line| Record::parse(&strings::from_bytes(&line)));
    let record = completed(stored.clone(), scheme, options)?;
    if stored.as_ref() != Some(&record) {
        record.write(path).map_err(unwritable)?;
    }
    Ok(record)
}

/// Keeps other hosts and other runs from making a second password. It goes with the file, so none is ever left behind.
fn lock(folder: &Path, scope: &Scope) -> Result<Option<File>> {
    let Ok(handle) = File::open(folder) else { return Ok(None) };
    // A file system that has no locks is no reason to fail.
    let is_ours = || !matches!(handle.try_lock(), Err(TryLockError::WouldBlock));
    if !is_ours() {
        scope.wait(format!("the lock on '{}'", folder.display()))?.until(|time| {
            std::thread::sleep(time / 10);
            is_ours().then_some(())
        })?;
    }
    Ok(Some(handle))
}

/// The stored record, with whatever it lacks made now.
fn completed(stored: Option<Record>, scheme: Option<Scheme>, options: &Options) -> Result<Record> {
    let mut record = match stored {
        Some(record) => record,
        None => Record { password: generate(options)?, salt: None, ident: None },
    };
    let asked = options.text("ident");
    if let (Some(stored), Some(asked)) = (&record.ident, &asked)
        && stored != asked
    {
        return Err(Error::new(format!(
            "The ident parameter provided ({asked}) does not match the stored one ({stored})."
        )));
    }
    if let Some(scheme) = scheme {
        record.salt.get_or_insert_with(|| scheme.random_salt());
        record.ident = record.ident.or(asked).or((scheme == Scheme::Bcrypt).then(|| "2b".to_owned()));
    }
    Ok(record)
}

fn generate(options: &Options) -> Result<String> {
    let sets: Vec<String> = match options.get("chars").filter(|sets| sets.is_truthy()) {
        None => ["ascii_letters", "digits", ".,:-_"].map(str::to_owned).into(),
        Some(Value::List(sets)) => sets.iter().map(Value::to_string).collect(),
        // Two commas stand for a comma itself.
        Some(sets) => strings::of(sets)
            .contains(",,")
            .then_some(",")
            .into_iter()
            .chain(strings::of(sets).split(','))
            .map(str::to_owned)
            .collect(),
    };
    let letters = sets.iter().map(|set| letters_of(set)).collect::<String>().replace(['"', '\''], "");
    if letters.is_empty() {
        return Err(Error::new("`chars` leaves no character to choose from"));
    }
    let length = limits::items(options.int("length")?.unwrap_or(20).max(0) as usize)?;
    Ok(Random::new(options.text("seed").map(Value::from).as_ref())?.text(&letters, length))
}

/// The constant of this name in Python's `string` module, or else the name's own characters.
fn letters_of(set: &str) -> String {
    let joined = |sets: &[&str]| sets.iter().map(|set| letters_of(set)).collect();
    match set {
        "ascii_lowercase" => ('a'..='z').collect(),
        "ascii_uppercase" => ('A'..='Z').collect(),
        "ascii_letters" => joined(&["ascii_lowercase", "ascii_uppercase"]),
        "digits" => ('0'..='9').collect(),
        "octdigits" => ('0'..='7').collect(),
        "hexdigits" => joined(&["digits", "abcdefABCDEF"]),
        "punctuation" => ('!'..='~').filter(char::is_ascii_punctuation).collect(),
        "whitespace" => " \t\n\r\x0b\x0c".to_owned(),
        "printable" => joined(&["digits", "ascii_letters", "punctuation", "whitespace"]),
        letters => letters.to_owned(),
    }
}

impl Record {
    fn parse(line: &str) -> Self {
        let line = line.trim_end_matches(strings::is_space);
        let Some((password, rest)) = line.rsplit_once(" salt=") else {
            return Self { password: line.to_owned(), salt: None, ident: None };
        };
        let (salt, ident) =
            rest.rsplit_once(" ident=").map_or((rest, None), |(salt, ident)| (salt, Some(ident.to_owned())));
        Self { password: password.to_owned(), salt: Some(salt.to_owned()), ident }
    }

    /// The new file is for its owner alone, and takes the place of the old one whole.
    fn write(&self, path: &Path) -> io::Result<()> {
        let field =
            |name, value: &Option<String>| value.as_ref().map_or_else(String::new, |value| format!(" {name}={value}"));
        let line = format!("{}{}{}\n", self.password, field("salt", &self.salt), field("ident", &self.ident));
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(&strings::to_bytes(&line))?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    }
}
