//! Holds the argument names in the modules' source against their specs. A mistyped name reads as "not given", which
//! no run may ever show.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fleetplay_pycompat::regex::{self, Flags, Regex};
use fleetplay_wire::{ModuleName, ModuleSpec, Param, ParamType};

/// Parameters that no code here names, though it is right so.
const UNREAD: &[(&str, &[&str])] = &[
    // An action reads these.
    ("assemble", &["decrypt", "remote_src"]),
    ("copy", &["content", "decrypt"]),
    ("fetch", &["flat", "validate_checksum"]),
    ("script", &["decrypt"]),
    ("service", &["use"]),
    ("synchronize", &["mode", "set_remote_user"]),
    ("unarchive", &["copy", "decrypt", "remote_src"]),
    ("uri", &["remote_src"]),
    // These are read by a name that is not written out.
    (
        "deb822_repository",
        &[
            "allow_downgrade_to_insecure",
            "allow_insecure",
            "allow_weak",
            "architectures",
            "by_hash",
            "check_date",
            "check_valid_until",
            "components",
            "date_max_future",
            "enabled",
            "inrelease_path",
            "languages",
            "name",
            "pdiffs",
            "signed_by",
            "suites",
            "targets",
            "trusted",
            "types",
            "uris",
        ],
    ),
    ("file", &["access_time_format", "modification_time_format"]),
    ("setup", &["_python"]),
    (
        "yum_repository",
        &[
            "bandwidth",
            "baseurl",
            "cost",
            "countme",
            "deltarpm_percentage",
            "enabled",
            "enablegroups",
            "exclude",
            "failovermethod",
            "gpgcheck",
            "gpgkey",
            "include",
            "includepkgs",
            "ip_resolve",
            "metadata_expire",
            "metalink",
            "mirrorlist",
            "module_hotfixes",
            "password",
            "priority",
            "proxy",
            "proxy_password",
            "proxy_username",
            "repo_gpgcheck",
            "retries",
            "s3_enabled",
            "skip_if_unavailable",
            "sslcacert",
            "sslclientcert",
            "sslclientkey",
            "sslverify",
            "throttle",
            "timeout",
            "username",
        ],
    ),
    // These make no difference to a native module on Linux.
    ("apt", &["auto_install_module_deps"]),
    ("apt_repository", &["codename", "install_python_apt"]),
    ("dnf", &["auto_install_module_deps", "install_repoquery"]),
    ("synchronize", &["ssh_connection_multiplexing", "use_ssh_args", "verify_host"]),
    ("unarchive", &["io_buffer_size"]),
    ("user", &["authorization", "hidden", "login_class", "profile", "role"]),
];

static FIRST_NAME: LazyLock<Regex> = LazyLock::new(|| compile(r#"ModuleSpec \{\s*names: &\[\s*"([^"]+)""#));
static READ: LazyLock<Regex> = LazyLock::new(|| compile(r#"args\s*\.(\w+)\(\s*("[^"]*"|&\[[^\]]*\])"#));

struct Source {
    path: PathBuf,
    code: String,
}

impl Source {
    fn new(path: PathBuf, text: &str) -> Self {
        Self { path, code: text.split("#[cfg(test)]").next().unwrap_or_default().into() }
    }

    /// The module that the file defines, and the path at or under which all its own code lies.
    fn module(&self) -> Option<(&'static ModuleSpec, &Path)> {
        let name = captures(&FIRST_NAME, &self.code).pop()?;
        let module = super::find(&ModuleName::new(name[0]));
        let module = module.unwrap_or_else(|| panic!("{} is missing from its family's table", name[0]));
        Some((&module.spec, if self.path.ends_with("mod.rs") { self.path.parent()? } else { &self.path }))
    }

    /// Each method of `Args` that is called with a literal name, and that name.
    fn reads(&self) -> Vec<(&str, &str)> {
        let calls = captures(&READ, &self.code);
        let mut reads = Vec::new();
        for call in calls {
            reads.extend(call[1].split('"').skip(1).step_by(2).map(|name| (call[0], name)));
        }
        reads
    }

    /// Whether the name is quoted anywhere but in a declaration.
    fn mentions(&self, name: &str) -> bool {
        self.code.matches(&format!("\"{name}\"")).count() > self.code.matches(&format!("new(\"{name}\",")).count()
    }
}

fn compile(pattern: &str) -> Regex {
    regex::compile(pattern, Flags { ascii: true, ..Flags::default() }).unwrap()
}

fn captures<'t>(pattern: &Regex, text: &'t str) -> Vec<Vec<&'t str>> {
    let found = regex::find_all(pattern, text, 0).unwrap();
    found.iter().map(|groups| groups.iter().skip(1).flatten().map(|group| group.as_str()).collect()).collect()
}

fn sources(folder: &Path) -> Vec<Source> {
    let mut found = Vec::new();
    for path in super::files::paths::entries(folder).unwrap() {
        if path.is_dir() {
            found.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("argument_names.rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            found.push(Source::new(path, &text));
        }
    }
    found
}

fn all_sources() -> Vec<Source> {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/builtin"))
}

/// Whether the method can give anything for a value of the parameter's type.
fn can_read(method: &str, param: &Param) -> bool {
    use ParamType::*;
    let kinds: &[_] = match method {
        "str" | "text" | "path" => &[Str, Path, Raw],
        "bool" | "flag" => &[Bool, Raw],
        "int" | "seconds" => &[Int, Raw],
        "float" => &[Float, Int, Raw],
        "strings" => &[Strings, List, Raw],
        _ => return true,
    };
    kinds.contains(&param.kind)
}

/// A module's own code may read its own parameters. Code that modules share may read those of any.
fn wrong_reads(sources: &[Source]) -> Vec<String> {
    let modules: Vec<_> = sources.iter().filter_map(Source::module).collect();
    let mut wrong = Vec::new();
    for source in sources {
        let owner = modules.iter().find(|(_, place)| source.path.starts_with(place));
        let params: Vec<_> = match owner {
            Some((spec, _)) => spec.params().collect(),
            None => super::all().flat_map(|module| module.spec.params()).collect(),
        };
        for (method, name) in source.reads() {
            if !params.iter().any(|param| param.name == name && can_read(method, param)) {
                wrong.push(format!("{}: args.{method}({name:?})", source.path.display()));
            }
        }
    }
    wrong
}

/// A name that reaches `Args` through a variable escapes `wrong_reads`. Mistyped, it leaves the right one unused.
fn unread(sources: &[Source]) -> Vec<String> {
    let modules: Vec<_> = sources.iter().filter_map(Source::module).collect();
    let is_shared = |source: &Source| !modules.iter().any(|(_, place)| source.path.starts_with(place));
    let mut unread = Vec::new();
    for (spec, place) in &modules {
        let (own, others): (Vec<_>, Vec<_>) = sources.iter().partition(|source| source.path.starts_with(place));
        if own.iter().any(|source| source.code.contains("only_as_action)")) {
            continue;
        }
        let readers = Vec::from_iter(own.iter().chain(others.iter().filter(|source| is_shared(source))));
        for Param { name, .. } in spec.params() {
            let is_declared_here = own.iter().any(|source| source.code.contains(&format!("new(\"{name}\",")));
            let is_listed = UNREAD.iter().any(|(module, names)| *module == spec.short_name() && names.contains(name));
            if is_declared_here && !is_listed && !readers.iter().any(|source| source.mentions(name)) {
                unread.push(format!("{} {name}", spec.short_name()));
            }
        }
    }
    unread
}

#[test]
fn each_argument_that_is_read_is_declared() {
    let sources = all_sources();
    assert_eq!(sources.iter().filter_map(Source::module).count(), super::all().count());
    assert_eq!(wrong_reads(&sources), [""; 0], "no such parameter, an alias, or one of another type");
}

#[test]
fn each_argument_that_is_declared_is_read() {
    assert_eq!(unread(&all_sources()), [""; 0], "read each, or put it in `lacks` or in UNREAD");
}

#[test]
fn slips_are_found() {
    let with_slip = |file: &str, right: &str, wrong: &str| {
        let mut sources = all_sources();
        let source = sources.iter_mut().find(|source| source.path.ends_with(file)).unwrap();
        source.code = source.code.replacen(right, wrong, 1);
        sources
    };
    // A typing error, another module's parameter, and the wrong type.
    for slip in [r#"args.flag("forec")"#, r#"args.flag("autoremove")"#, r#"args.int("force")"#] {
        let wrong = wrong_reads(&with_slip("network/get_url.rs", r#"args.flag("force")"#, slip));
        assert!(matches!(&wrong[..], [only] if only.ends_with(slip)), "{wrong:?}");
    }
    let sources = with_slip("cluster/kubeadm_upgrade/mod.rs", r#"["certificate_renewal""#, r#"["certificate_renewl""#);
    assert_eq!(unread(&sources), ["kubeadm_upgrade certificate_renewal"]);
}
