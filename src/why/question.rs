//! What is asked, as it was typed.

use std::path::Path;

use fleetplay_template::{Read, Scope};
use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Text, Value, map};

pub struct Question<'a> {
    pub host: Text,
    pub read: Read,
    pub playbook: Option<&'a Path>,
    /// Each `-e`, in order.
    pub extra: &'a [Map],
    /// Without a variable of this name, a template would get something of Jinja's own.
    pub is_built_in: bool,
}

impl<'a> Question<'a> {
    /// `scope` has no variables.
    pub fn new(scope: &Scope, host: &str, typed: &str, playbook: Option<&'a Path>, extra: &'a [Map]) -> Result<Self> {
        let read = read_of(scope, typed).ok_or_else(|| {
            Error::of(ErrorKind::Options, format!("'{typed}' is not the name of a variable"))
                .with_hint("write it without braces, as in `fleetplay why web1 http_port site.yml`")
        })?;
        if read.is_everything() {
            let (name, example) = (&read.variable, format!("fleetplay why {host} http_port"));
            let error =
                Error::of(ErrorKind::Options, format!("`{name}` stands for all variables, and has no definition"));
            return Err(error.with_hint(format!(
                "ask for one of them, as in `{example}`; `fleetplay inventory --host {host}` lists them"
            )));
        }
        let inner = |at: usize| Read { variable: read.keys[at].to_string().into(), keys: read.keys[at + 1..].to_vec() };
        let (host, read) = match read.variable.as_str() {
            "vars" => (host.into(), inner(0)),
            // The answer for that host would have the variables of plays and roles, which `hostvars` lacks.
            "hostvars" => {
                let error =
                    Error::of(ErrorKind::Options, format!("`{read}` is a variable of the host {}", read.keys[0]));
                return Err(error.with_hint(format!("ask `fleetplay why {} {}`", read.keys[0], inner(1))));
            }
            _ => (host.into(), read),
        };
        let is_built_in = scope.reads_of_condition(&as_typed(&read.variable)).is_ok_and(|reads| reads.is_empty());
        Ok(Self { host, read, playbook, extra, is_built_in })
    }
}

fn as_typed(typed: &str) -> Text {
    Text::authored(typed, Origin::named("<VARIABLE>"))
}

fn read_of(scope: &Scope, typed: &str) -> Option<Read> {
    let is_path = typed.chars().all(|letter| letter.is_alphanumeric() || "_.[]'\"-/".contains(letter));
    // A variable may have the name of a function, such as `range`.
    let scope = scope.with(map! { typed.split(['.', '[']).next()? => Value::Null });
    let reads = scope.reads_of_condition(&as_typed(typed)).ok().filter(|_| is_path)?;
    <[Read; 1]>::try_from(reads).ok().map(|[read]| read)
}
