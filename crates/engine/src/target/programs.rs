//! The table of connections that go through a program on the controller, under their collections' names and variables.

use std::path::Path;

use fleetplay_context::secrets::Secrets;
use fleetplay_model::short_name;
use fleetplay_transport::{PrivateFile, Program, Secret};
use fleetplay_value::{Error, Map, Result, Value, map, path};

use super::{Connection, one_of};

struct Row {
    collection: &'static str,
    name: &'static str,
    /// The variables that name the container, before `ansible_host`.
    host: &'static [&'static str],
    user: User,
    /// Is given the container and the user.
    program: fn(&Connection, String, Option<&str>) -> Result<Program>,
}

/// Whom commands run as, before `become`.
enum User {
    /// The one in these variables or `remote_user`, or else the image's.
    Stated(&'static [&'static str]),
    StatedOrRoot,
    Root,
    OfTheImage,
}

const ROWS: &[Row] = &[
    Row {
        collection: "containers.podman",
        name: "podman",
        host: &["ansible_podman_host"],
        user: User::Stated(&[]),
        program: podman,
    },
    Row {
        collection: "community.docker",
        name: "docker",
        host: &["ansible_docker_host"],
        user: User::Stated(&["ansible_docker_user"]),
        program: docker,
    },
    Row {
        collection: "kubernetes.core",
        name: "kubectl",
        host: &["ansible_kubectl_pod"],
        user: User::OfTheImage,
        program: kubectl,
    },
    Row {
        collection: "community.general",
        name: "lxd",
        host: &["ansible_lxd_host"],
        user: User::StatedOrRoot,
        program: |to, host, user| instance(to, "lxd", "lxc", host, user),
    },
    Row {
        collection: "community.general",
        name: "incus",
        host: &["ansible_incus_host"],
        user: User::StatedOrRoot,
        program: |to, host, user| instance(to, "incus", "incus", host, user),
    },
    Row { collection: "community.general", name: "chroot", host: &[], user: User::Root, program: chroot },
];

impl Connection<'_> {
    /// The way in, and the user that it leads to, if that is known.
    pub(super) fn program(&self, kind: &str) -> Result<(Program, Option<String>)> {
        let is_it = |row: &&Row| short_name(kind) == row.name || kind == format!("{}.{}", row.collection, row.name);
        let Some(row) = ROWS.iter().find(is_it) else {
            let hint = one_of(["ssh", "local"].into_iter().chain(ROWS.iter().map(|row| row.name)));
            let error = Error::new(format!("the connection plugin `{kind}` is not supported")).with_hint(hint);
            return Err(self.place_of("ansible_connection", error));
        };
        let user = match row.user {
            User::Stated(own) => self.word(own)?.or(self.user()?),
            User::StatedOrRoot => self.user()?.or(Some("root".into())),
            User::Root => Some("root".into()),
            User::OfTheImage => None,
        };
        let host = self.word(row.host)?.map_or_else(|| self.address(), Ok)?;
        // A name can come from another host, through `add_host`.
        if let Some(name) = user.iter().chain([&host]).find(|name| name.starts_with('-')) {
            return Err(Error::new(format!(
                "`{name}` begins with a dash, so {} would take it for an option",
                row.name
            )));
        }
        Ok(((row.program)(self, host, user.as_deref())?, user))
    }

    fn option(&self, variable: &str, setting: &str) -> Result<Option<String>> {
        Ok(self.word(&[variable])?.or_else(|| self.configured(setting)))
    }

    /// The variables that Ansible sets in the environment, as a mapping in `name` gives them.
    fn pairs(&self, name: &str) -> Result<Vec<(String, String)>> {
        let pairs = |map: &Map| map.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Ok(self.typed(&[name], "a mapping", |value| value.as_map().map(pairs))?.unwrap_or_default())
    }

    fn environment(&self, name: &str) -> Option<String> {
        Some(self.scope.context().read_environment(name)?.to_string_lossy().into_owned())
            .filter(|text| !text.is_empty())
    }
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}

fn flag(name: &str, value: Option<impl AsRef<str>>) -> Option<String> {
    value.map(|value| format!("--{name}={}", value.as_ref()))
}

fn podman(to: &Connection, host: String, user: Option<&str>) -> Result<Program> {
    const EXTRA: &str = "ansible_podman_extra_args";
    let mut arguments = to.split(EXTRA, to.option(EXTRA, "PODMAN_EXTRA_ARGS")?)?;
    arguments.extend(words(["exec", "-i"]).into_iter().chain(flag("user", user)));
    let executable = to.option("ansible_podman_executable", "PODMAN_EXECUTABLE")?.unwrap_or_else(|| "podman".into());
    Ok(Program { executable, arguments, up_to_command: words([&host, "/bin/sh", "-c"]), host, ..Program::default() })
}

fn docker(to: &Connection, host: String, user: Option<&str>) -> Result<Program> {
    const EXTRA: &str = "ansible_docker_extra_args";
    const VARIABLES: &str = "ansible_docker_extra_env";
    let mut arguments = to.split(EXTRA, to.option(EXTRA, "DOCKER_EXTRA_ARGS")?)?;
    arguments.extend(words(["exec", "-i"]).into_iter().chain(flag("user", user)));
    arguments.extend(flag("workdir", to.option("ansible_docker_working_dir", "DOCKER_WORKING_DIR")?));
    if to.flag(&["ansible_docker_privileged"])?.unwrap_or(to.scope.context().config().flag("DOCKER_PRIVILEGED")) {
        arguments.push("--privileged".into());
    }
    let variables: Vec<_> = to.pairs(VARIABLES)?.iter().map(|(name, value)| format!("{name}={value}")).collect();
    if variables.iter().any(|line| line.contains(['\n', '\r'])) {
        return Err(to.place_of(VARIABLES, Error::new(format!("a value in `{VARIABLES}` cannot have several lines"))));
    }
    // They may hold secrets, but are none in themselves, so they are not masked.
    let file = (!variables.is_empty()).then(|| Secret::new(variables.join("\n"), &Secrets::default()));
    Ok(Program {
        executable: "docker".into(),
        arguments,
        private_file: file.map(|text| PrivateFile::AfterFlag("--env-file", text)),
        up_to_command: words([&host, "/bin/sh", "-c"]),
        host,
        ..Program::default()
    })
}

fn kubectl(to: &Connection, host: String, _: Option<&str>) -> Result<Program> {
    // Of each list of names, the first that is set counts.
    let option = |variables: &[&str], environment: &[&str]| {
        let variables: Vec<_> = variables.iter().map(|name| format!("ansible_kubectl_{name}")).collect();
        let stated = to.word(&variables.iter().map(String::as_str).collect::<Vec<_>>())?;
        Ok::<_, Error>(
            stated.or_else(|| environment.iter().find_map(|name| to.environment(&format!("K8S_AUTH_{name}")))),
        )
    };
    let mut arguments = to.split("ansible_kubectl_extra_args", option(&["extra_args"], &["EXTRA_ARGS"])?)?;
    arguments.extend(words(["exec", "-i"]));
    for (name, variables, environment) in [
        ("container", &["container"][..], &["CONTAINER"][..]),
        ("namespace", &["namespace"], &["NAMESPACE"]),
        ("context", &["context"], &["CONTEXT"]),
        ("server", &["server", "host"], &["SERVER", "HOST"]),
        ("client-certificate", &["client_cert", "cert_file"], &["CERT_FILE"]),
        ("client-key", &["client_key", "key_file"], &["KEY_FILE"]),
        ("certificate-authority", &["ca_cert", "ssl_ca_cert"], &["SSL_CA_CERT"]),
    ] {
        arguments.extend(flag(name, option(variables, environment)?));
    }
    let verifies = option(&["validate_certs", "verify_ssl"], &["VERIFY_SSL"])?;
    if verifies.is_some_and(|text| Value::from(text).to_bool() == Some(false)) {
        arguments.push("--insecure-skip-tls-verify".into());
    }

    let mut environment = to.pairs("ansible_kubectl_local_env_vars")?;
    let given = |value: &Value| Some(value.as_map().cloned());
    let inline = to.typed(&["ansible_kubectl_config", "ansible_kubectl_kubeconfig"], "a kubeconfig", given)?.flatten();
    let files = match inline {
        Some(_) => Some(String::new()),
        None => option(&["config", "kubeconfig"], &["KUBECONFIG"])?,
    };
    let own = environment.iter().position(|(name, _)| name == "KUBECONFIG").map(|at| environment.remove(at).1);
    let files = files.or(own).or_else(|| to.environment("KUBECONFIG")).unwrap_or_else(|| "~/.kube/config".into());
    environment.push(("KUBECONFIG".into(), path::expand(&files).to_string_lossy().into_owned()));

    // kubectl would take these as arguments, where every user of the machine can read them.
    let credentials = [
        ("token", to.secret(option(&["api_key", "token"], &["API_KEY", "TOKEN"])?)),
        ("password", to.secret(option(&["password"], &["PASSWORD"])?)),
    ];
    let mut user: Map = credentials.iter().filter_map(|(name, text)| Some((*name, text.as_ref()?.reveal()))).collect();
    user.extend(option(&["user", "username"], &["USERNAME"])?.map(|name| ("username", name)));
    let mut kubeconfig = inline.unwrap_or_default();
    if !user.is_empty() {
        kubeconfig.insert("users", vec![Value::from(map! { "name" => "fleetplay", "user" => user })]);
        arguments.push("--user=fleetplay".into());
    }
    let file = to.secret((!kubeconfig.is_empty()).then(|| Value::from(kubeconfig).to_json().to_string()));

    let pod = option(&["pod"], &["POD"])?.filter(|pod| !pod.starts_with('-')).unwrap_or(host);
    Ok(Program {
        executable: "kubectl".into(),
        arguments,
        environment,
        private_file: file.map(|text| PrivateFile::FirstIn("KUBECONFIG", text)),
        up_to_command: words([&pod, "--", "/bin/sh", "-c"]),
        host: pod,
        is_chroot: false,
    })
}

/// Of LXD or Incus, whose programs and plugins differ only in their names.
fn instance(to: &Connection, kind: &str, executable: &str, host: String, user: Option<&str>) -> Result<Program> {
    let option = |name: &str| to.word(&[&format!("ansible_{kind}_{name}")]);
    let project = option("project")?.or((kind == "incus").then(|| "default".into()));
    let remote = option("remote")?.unwrap_or_else(|| "local".into());
    // An instance's name has no dots, and the inventory may have the host's full one.
    let name = format!("{remote}:{}", host.split('.').next().unwrap_or_default());
    let su = to.word(&[&format!("{kind}_become_method")])?.unwrap_or_else(|| "/bin/su".into());
    let shell = option("executable")?.unwrap_or_else(|| "/bin/sh".into());
    Ok(Program {
        executable: executable.into(),
        arguments: flag("project", project).into_iter().chain(words(["exec", &name, "--"])).collect(),
        up_to_command: match user {
            None | Some("root") => words([&shell, "-c"]),
            Some(user) => words([&su, user, "-c"]),
        },
        host,
        ..Program::default()
    })
}

fn chroot(to: &Connection, host: String, _: Option<&str>) -> Result<Program> {
    let root = Path::new(&host);
    if root.is_dir() && !root.join("proc/self").exists() {
        let warning =
            Error::new(format!("{host} has no /proc, so a task's processes there can be neither watched nor ended"));
        to.scope
            .context()
            .warn_by_name("chroot_proc", warning.with_hint(format!("run `mount -t proc proc {host}/proc`")));
    }
    Ok(Program {
        executable: to.option("ansible_chroot_exe", "CHROOT_EXE")?.unwrap_or_else(|| "chroot".into()),
        up_to_command: words([&host, "/bin/sh", "-c"]),
        host,
        is_chroot: true,
        ..Program::default()
    })
}
