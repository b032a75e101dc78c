//! Which server a task means, and as whom.

use std::collections::HashMap;
use std::io::ErrorKind;

use crate::accounts::User;
use crate::module::{Args, Failure, Param, ParamType, Result};

pub const PARAMS: &[Param] = &[
    Param::new("login_user", ParamType::Str),
    Param::new("login_password", ParamType::Str).secret(),
    Param::new("login_unix_socket", ParamType::Str),
    Param::new("login_host", ParamType::Str).default("localhost"),
    Param::new("login_port", ParamType::Int).default("3306"),
    Param::new("config_file", ParamType::Path).default("~/.my.cnf"),
    Param::new("connect_timeout", ParamType::Int).default("30"),
];

/// A module's `lacks`, with the arguments for TLS added.
macro_rules! lacks {
    ($($name:literal)*) => {
        &[$($name,)* "ca_cert", "ssl_ca", "client_cert", "ssl_cert", "client_key", "ssl_key", "check_hostname"]
    };
}
pub(super) use lacks;

pub struct Login {
    pub socket: String,
    pub user: String,
    pub password: String,
}

pub fn uncovered(what: impl std::fmt::Display) -> Failure {
    Failure::new(format!("the native MySQL modules do not cover {what}")).for_python(true)
}

impl Login {
    pub fn from_args(args: &Args) -> Result<Self> {
        let file = args.text("config_file");
        let unusual = || uncovered(format!("all that is in {file}"));
        let text = match std::fs::read_to_string(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|_| unusual())?,
        };
        let options = client_options(&text).ok_or_else(unusual)?;
        let stated = |name, option| args.given(name).or(options.get(option).copied()).map(String::from);
        // Python's drivers disagree on whether a socket in the file outranks a host in the task.
        let is_local = args.text("login_host") == "localhost" && args.int("login_port") == Some(3306);
        let socket =
            stated("login_unix_socket", "socket").filter(|_| is_local || args.given("login_unix_socket").is_some());
        let own_name = || ["LOGNAME", "USER"].iter().find_map(|name| std::env::var(name).ok());
        let user = stated("login_user", "user").or_else(own_name).or_else(|| Some(User::current()?.name));
        let password = stated("login_password", "password").unwrap_or_default();
        if !password.is_ascii() {
            return Err(uncovered("a login's password that is not ASCII"));
        }
        Ok(Self {
            socket: socket.ok_or_else(|| uncovered("a login without a socket"))?,
            user: user.unwrap_or_default(),
            password,
        })
    }
}

/// The section `client`, unless the file has anything that we do not know or that drivers read differently.
fn client_options(text: &str) -> Option<HashMap<&'static str, &str>> {
    let (mut options, mut section) = (HashMap::new(), None);
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !line.starts_with(['#', ';'])) {
        if let Some(name) = line.strip_prefix('[') {
            section = Some(name.strip_suffix(']').filter(|name| *name != "DEFAULT")?);
        } else if line.starts_with([' ', '\t', '!']) {
            return None;
        } else if section? == "client" {
            let (name, value) = line.split_once('=').map(|(name, value)| (name.trim(), value.trim()))?;
            let name = ["user", "password", "socket"].into_iter().find(|known| known.eq_ignore_ascii_case(name))?;
            let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            let value = quoted.or(Some(value).filter(|value| !value.contains('#')))?;
            if value.contains('\\') || options.insert(name, value).is_some() {
                return None;
            }
        }
    }
    options.retain(|_, value| !value.is_empty());
    Some(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_option_file_is_read() {
        let plain = client_options("# a\r\n[mysql]\nno-beep\n[client]\r\nUser = ann\npassword='a #b'\n").unwrap();
        assert_eq!(plain, HashMap::from([("user", "ann"), ("password", "a #b")]));
        for line in ["ssl-ca=/a", "password=a#b", r"password=a\b", "!include /a", " user=a", "user=a\nuser=b"] {
            assert_eq!(client_options(&format!("[client]\n{line}\n")), None, "{line}");
        }
    }
}
