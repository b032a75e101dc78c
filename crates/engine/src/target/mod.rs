//! Where a task runs and as whom, settled from variables, keywords and settings, in that order.

mod programs;

use std::path::PathBuf;
use std::time::Duration;

use fleetplay_context::settings::{ConnectionSettings, SshClient};
use fleetplay_model::{Keywords, short_name};
use fleetplay_template::Scope;
use fleetplay_transport::{BECOME_METHODS, Become, BecomeMethod, Login, Place, Secret, Target};
use fleetplay_value::{Error, Result, Text, Value};

/// A task's own connection keywords, rendered.
#[derive(Clone, Debug, Default)]
pub struct ConnectionKeywords {
    pub connection: Option<String>,
    pub remote_user: Option<String>,
    pub port: Option<u16>,
    pub becomes: Option<bool>,
    pub become_user: Option<String>,
    pub become_method: Option<String>,
    pub become_exe: Option<String>,
    pub become_flags: Option<String>,
}

impl ConnectionKeywords {
    /// `scope` is that of the task's own host, also if the task is delegated.
    pub fn render(keywords: &Keywords, scope: &Scope) -> Result<Self> {
        let text = |name: &str| Ok::<_, Error>(keywords.text(name, scope)?.map(|text| text.to_string()));
        Ok(Self {
            connection: text("connection")?,
            remote_user: text("remote_user")?,
            port: keywords.number("port", scope)?.map(|port| port as u16),
            becomes: keywords.flag("become", scope)?,
            become_user: text("become_user")?,
            become_method: text("become_method")?,
            become_exe: text("become_exe")?,
            become_flags: text("become_flags")?,
        })
    }
}

/// The rules by which a host is reached. A variable is read only when its answer is asked for.
pub struct Connection<'a> {
    pub host: &'a Text,
    /// The variables of that host.
    pub scope: &'a Scope,
    pub keywords: &'a ConnectionKeywords,
}

impl Connection<'_> {
    pub fn target(&self) -> Result<Target> {
        let stated_timeout = self.number(&["ansible_ssh_timeout", "ansible_timeout"], "a number of seconds")?;
        let timeout = stated_timeout.map_or(self.defaults().timeout, Duration::from_secs);
        let timeout = timeout.clamp(Duration::from_secs(1), Duration::from_secs(86_400));
        let kind = self.kind()?;
        let (place, user) = match without_collection(&kind) {
            "local" => {
                let folder = self.word(&["playbook_dir"])?.map(PathBuf::from);
                (Place::Local { folder }, fleetplay_transport::own_user().map(str::to_owned))
            }
            "ssh" | "smart" | "paramiko" | "paramiko_ssh" => {
                let user = self.user()?;
                (Place::Ssh(self.login(user.as_deref(), timeout)?), user)
            }
            _ => {
                let (program, user) = self.program(&kind)?;
                (Place::Program(program), user)
            }
        };
        // As in Ansible, nobody becomes themselves, so that root needs no sudo.
        let allows_same = self.scope.context().config().flag("BECOME_ALLOW_SAME_USER");
        let becomes = self.become_settings()?.filter(|to| Some(&to.user) != user.as_ref() || allows_same);
        let shell = self.word(&["ansible_shell_executable"])?.unwrap_or_else(|| "/bin/sh".into());
        Ok(Target { place, becomes, shell, timeout })
    }

    pub fn kind(&self) -> Result<String> {
        let stated = self.word(&["ansible_connection"])?.or_else(|| self.keywords.connection.clone());
        Ok(stated.unwrap_or_else(|| self.defaults().kind.clone()))
    }

    pub fn address(&self) -> Result<String> {
        Ok(self.word(&["ansible_ssh_host", "ansible_host"])?.unwrap_or_else(|| self.host.to_string()))
    }

    pub fn user(&self) -> Result<Option<String>> {
        let stated = self.word(&["ansible_ssh_user", "ansible_user"])?;
        Ok(stated.or_else(|| self.keywords.remote_user.clone()).or_else(|| self.defaults().user.clone()))
    }

    pub fn port(&self) -> Result<Option<u16>> {
        let stated = self.number(&["ansible_ssh_port", "ansible_port"], "a port number")?;
        Ok(stated.or(self.keywords.port).or(self.defaults().port))
    }

    pub fn key_file(&self) -> Result<Option<String>> {
        let stated = self.word(&["ansible_ssh_private_key_file", "ansible_private_key_file"])?;
        Ok(stated.or_else(|| Some(self.defaults().private_key.as_ref()?.to_string_lossy().into_owned())))
    }

    pub fn becomes(&self) -> Result<bool> {
        Ok(self.flag(&["ansible_become"])?.or(self.keywords.becomes).unwrap_or(self.defaults().becomes))
    }

    pub fn become_method(&self) -> Result<String> {
        let stated = self.word(&["ansible_become_method"])?.or_else(|| self.keywords.become_method.clone());
        Ok(stated.unwrap_or_else(|| self.defaults().become_method.clone()))
    }

    pub fn become_user(&self) -> Result<String> {
        let method = self.become_method()?;
        let method = without_collection(&method);
        let family = become_method(method).map_or(method, |method| method.program);
        let user = self.word(&[&format!("ansible_{family}_user"), "ansible_become_user"])?;
        let user = user.or_else(|| self.keywords.become_user.clone());
        let user = user.or_else(|| self.become_setting(family, "USER", &self.defaults().become_user));
        Ok(user.filter(|user| !user.is_empty()).unwrap_or_else(|| "root".into()))
    }

    fn login(&self, user: Option<&str>, timeout: Duration) -> Result<Login> {
        let defaults = self.defaults();
        let split =
            |name: &str, default: &Option<String>| self.split(name, self.text(&[name])?.or_else(|| default.clone()));
        let checking = self.flag(&["ansible_ssh_host_key_checking", "ansible_host_key_checking"])?;
        let stated = [
            ("-o", (!checking.unwrap_or(defaults.host_key_checking)).then(|| "StrictHostKeyChecking=no".to_owned())),
            ("-p", self.port()?.map(|port| port.to_string())),
            ("-i", self.key_file()?),
            ("-l", user.map(str::to_owned)),
        ];
        let ssh_args = self.text(&["ansible_ssh_args"])?.or_else(|| defaults.ssh_args.clone());
        let has_default_args = ssh_args.is_none();
        let mut arguments = self.split("ansible_ssh_args", ssh_args)?;
        arguments.extend(stated.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten());
        arguments.extend(split("ansible_ssh_common_args", &defaults.ssh_common_args)?);
        arguments.extend(split("ansible_ssh_extra_args", &defaults.ssh_extra_args)?);
        if let Some(provider) =
            self.word(&["ansible_ssh_pkcs11_provider"])?.or_else(|| self.configured("PKCS11_PROVIDER"))
        {
            arguments.extend(["-I".to_owned(), provider]);
        }

        let password = self.word(&["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"])?;
        let passphrase = self.word(&["ansible_ssh_private_key_passphrase", "ansible_private_key_passphrase"])?;
        let private_key = self.word(&["ansible_ssh_private_key", "ansible_private_key"])?;
        let program = self.word(&["ansible_ssh_executable"])?.or_else(|| self.configured("SSH_EXECUTABLE"));
        let program = program.unwrap_or_else(|| "ssh".into());
        let named = |value: &Value| SshClient::named(&value.to_string());
        let client = self.typed(&["fleetplay_ssh"], "auto, builtin or system", named)?.unwrap_or(defaults.ssh_client);
        Ok(Login {
            // Another program than ssh is there to do something that ssh would not.
            client: if client == SshClient::Auto && program != "ssh" { SshClient::System } else { client },
            program,
            is_hop: false,
            has_default_args,
            host: self.address()?,
            arguments,
            password: self.secret(password.or_else(|| defaults.password.clone())),
            private_key: self.secret(private_key.or_else(|| self.configured("PRIVATE_KEY"))),
            passphrase: self.secret(passphrase),
            timeout,
            retries: self.number(&["ansible_ssh_retries"], "a number")?.unwrap_or(defaults.retries),
        })
    }

    fn become_settings(&self) -> Result<Option<Become>> {
        if !self.becomes()? {
            return Ok(None);
        }
        let (name, keywords, defaults) = (self.become_method()?, &self.keywords, self.defaults());
        let Some(method) = become_method(without_collection(&name)) else {
            let error = Error::new(format!("the become method `{name}` is not supported"));
            let hint = one_of(BECOME_METHODS.iter().map(|method| method.name));
            return Err(self.place_of("ansible_become_method", error.with_hint(hint)));
        };
        let own = |option: &str| format!("ansible_{}_{option}", method.program);
        let setting = |option, settled| self.become_setting(method.program, option, settled);
        let password = self.word(&[&own("pass"), "ansible_become_pass", "ansible_become_password"])?;
        let program = self.word(&[&own("exe"), "ansible_become_exe"])?.or_else(|| keywords.become_exe.clone());
        let flags = self.text(&[&own("flags"), "ansible_become_flags"])?.or_else(|| keywords.become_flags.clone());
        Ok(Some(Become {
            method,
            user: self.become_user()?,
            password: self.secret(password.or_else(|| setting("PASS", &defaults.become_password))),
            program: program.or_else(|| setting("EXE", &defaults.become_exe)),
            flags: flags.or_else(|| setting("FLAGS", &defaults.become_flags)),
            chdir: match method.name {
                "sudo" => self.word(&[&own("chdir")])?.or_else(|| self.configured("SUDO_CHDIR")),
                _ => None,
            },
        }))
    }

    fn defaults(&self) -> &ConnectionSettings {
        &self.scope.context().settings.connection
    }

    /// A setting that the user has stated.
    fn configured(&self, name: &str) -> Option<String> {
        let config = self.scope.context().config();
        config.origin(name).and_then(|_| config.text(name)).map(str::to_owned)
    }

    /// A flag outranks the environment, which outranks the file. In each, the method's own name outranks the general one.
    /// `settled` is what the general one and the flags came to.
    fn become_setting(&self, family: &str, option: &str, settled: &Option<String>) -> Option<String> {
        let own = format!("{}_{option}", family.to_uppercase());
        let general = if option == "PASS" { "BECOME_PASS".into() } else { format!("DEFAULT_BECOME_{option}") };
        let in_environment = |name| self.scope.context().config().origin(name).is_some_and(|origin| origin.line == 0);
        let is_outranked = *settled != self.configured(&general) || in_environment(&general) && !in_environment(&own);
        self.configured(&own).filter(|_| !is_outranked).or_else(|| settled.clone())
    }

    /// The words in the text of the variable `name`.
    fn split(&self, name: &str, text: Option<String>) -> Result<Vec<String>> {
        let unclosed = || self.place_of(name, Error::new(format!("`{name}` has a quote that is never closed")));
        shlex::split(&text.unwrap_or_default()).ok_or_else(unclosed)
    }

    fn secret(&self, text: Option<String>) -> Option<Secret> {
        text.map(|text| Secret::new(text, &self.scope.context().secrets))
    }

    /// The first of `names` that is set, converted.
    fn typed<T>(&self, names: &[&str], kind: &str, convert: impl Fn(&Value) -> Option<T>) -> Result<Option<T>> {
        for name in names {
            if let Some(value) = self.scope.get(name)?.filter(|value| !value.is_null()) {
                let wrong = || Error::new(format!("`{name}` must be {kind}")).at(value.origin());
                return convert(&value).map(Some).ok_or_else(wrong);
            }
        }
        Ok(None)
    }

    fn text(&self, names: &[&str]) -> Result<Option<String>> {
        self.typed(names, "text", |value| match value {
            Value::List(_) | Value::Map(_) => None,
            scalar => Some(scalar.to_string()),
        })
    }

    fn word(&self, names: &[&str]) -> Result<Option<String>> {
        Ok(self.text(names)?.filter(|text| !text.is_empty()))
    }

    fn flag(&self, names: &[&str]) -> Result<Option<bool>> {
        self.typed(names, "true or false", Value::to_bool)
    }

    fn number<T: TryFrom<i64>>(&self, names: &[&str], kind: &str) -> Result<Option<T>> {
        self.typed(names, kind, |value| T::try_from(value.to_int()?).ok())
    }

    fn place_of(&self, name: &str, error: Error) -> Error {
        error.at(self.scope.variables().get(name).ok().flatten().as_ref().and_then(Value::origin))
    }
}

fn without_collection(name: &str) -> &str {
    name.strip_prefix("community.general.").unwrap_or_else(|| short_name(name))
}

fn become_method(name: &str) -> Option<&'static BecomeMethod> {
    BECOME_METHODS.iter().find(|method| method.name == name)
}

fn one_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!("use one of {}", names.collect::<Vec<_>>().join(", "))
}
