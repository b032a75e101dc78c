//! The command lines of dnf 4 and of yum 3.

use std::cell::RefCell;

use crate::builtin::system::package_lock::{Lock, Locks};
use crate::builtin::system::tool::{self, Tool};
use crate::module::{Args, Context, Failure, Output, Result};

const LOCKS: Locks = Locks {
    owner: "dnf",
    all: &[
        Lock::PidFile("/var/lib/dnf/rpmdb_lock.pid"),
        Lock::PidFile("/var/cache/dnf/metadata_lock.pid"),
        Lock::PidFile("/var/cache/dnf/download_lock.pid"),
        Lock::PidFile("/var/run/yum.pid"),
    ],
    lost_race: &["already locked by", "holding the yum lock"],
};

/// Arguments, and the options that take their values.
const OPTIONS: &[(&str, &str)] = &[
    ("conf_file", "--config"),
    ("releasever", "--releasever"),
    ("disable_excludes", "--disableexcludes"),
    ("disable_plugin", "--disableplugin"),
    ("enable_plugin", "--enableplugin"),
    ("disablerepo", "--disablerepo"),
    ("enablerepo", "--enablerepo"),
    ("exclude", "--exclude"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Install,
    Downgrade,
    Upgrade,
    Remove,
    Autoremove,
}

pub struct Dnf<'a> {
    context: &'a Context,
    args: &'a Args,
    program: &'static str,
    /// Repositories that the task names and the host lacks.
    unknown: RefCell<Vec<&'a str>>,
}

impl<'a> Dnf<'a> {
    pub fn find(context: &'a Context, args: &'a Args) -> Result<Self> {
        let real = |name: &str| tool::find(context, name)?.canonicalize().ok();
        let wants_dnf4 = matches!(args.text("use_backend"), "dnf4" | "yum4");
        let mut programs = wants_dnf4.then_some("dnf-3").into_iter().chain(["dnf", "dnf5", "yum"]);
        let program = programs.find(|name| real(name).is_some()).unwrap_or("dnf");
        if args.text("use_backend") == "dnf5" || real(program).is_some_and(|path| path.ends_with("dnf5")) {
            return Err(Failure::new("the native dnf does not know dnf5").for_python(true));
        }
        let is_given = |name: &&str| args.has(name) && args.bool(name) != Some(false);
        match ["list", "allowerasing"].into_iter().find(is_given) {
            Some(name) if program == "yum" => Err(Failure::new(format!("`{name}` needs dnf, and this host has yum 3"))),
            _ => Ok(Self { context, args, program, unknown: RefCell::default() }),
        }
    }

    fn is_yum(&self) -> bool {
        self.program == "yum"
    }

    fn tool(&self) -> Result<Tool<'a>> {
        let args = self.args;
        let mut tool = Tool::new(self.context, self.program)?;
        for (name, option) in OPTIONS {
            let is_known = |value: &&str| !name.ends_with("repo") || !self.unknown.borrow().contains(value);
            tool = tool.args(values(args, name).filter(is_known).map(|value| format!("{option}={value}")));
        }
        let downloads = args.strings("name").iter().any(|name| name.contains("://"));
        let tool = tool
            .arg("--setopt=exit_on_lock=1")
            .arg(format!("--setopt=clean_requirements_on_remove={}", u8::from(args.flag("autoremove"))))
            .args(
                Some(args.text("installroot")).filter(|root| *root != "/").map(|root| format!("--installroot={root}")),
            )
            .flag("--setopt=sslverify=0", !args.flag("sslverify") || (downloads && !args.flag("validate_certs")))
            .flag("--setopt=metadata_expire=0", args.flag("update_cache"))
            .flag("--nogpgcheck", args.flag("disable_gpg_check"))
            .flag("--cacheonly", args.flag("cacheonly"));
        if self.is_yum() {
            // Or it succeeds as long as it finds one of the names.
            return Ok(tool.flag("--setopt=skip_missing_names_on_install=0", !args.flag("skip_broken")));
        }
        let best = args.bool("best").or(args.bool("nobest").map(|nobest| !nobest));
        Ok(tool
            .args(best.map(|best| format!("--setopt=best={}", u8::from(best))))
            .arg(format!("--setopt=install_weak_deps={}", u8::from(args.flag("install_weak_deps"))))
            // dnf's own default is not to check. A repository's `gpgcheck=0` still counts.
            .flag("--setopt=gpgcheck=1", !args.flag("disable_gpg_check"))
            .flag("--setopt=localpkg_gpgcheck=1", !args.flag("disable_gpg_check")))
    }

    /// Runs the command that `finish` completes. A repository that the host lacks is passed over, as under Ansible.
    pub fn ask(&self, finish: impl Fn(Tool<'a>) -> Tool<'a>) -> Result<Output> {
        loop {
            let tool = finish(self.tool()?);
            let output = LOCKS.run(self.context, self.args, || tool.ask())?;
            let is_refused = |repo: &&str| {
                let complaints = [format!("Unknown repo: '{repo}'"), format!("for {repo}, repository not found")];
                output.rc != 0
                    && !self.unknown.borrow().contains(repo)
                    && complaints.iter().any(|words| output.stderr.contains(words))
            };
            let mut named = values(self.args, "enablerepo").chain(values(self.args, "disablerepo"));
            let Some(repo) = named.find(is_refused) else { return Ok(output) };
            self.unknown.borrow_mut().push(repo);
        }
    }

    pub fn transaction(&self, verb: Verb, names: &[&str], simulate: bool) -> Result<Output> {
        let (args, is_yum) = (self.args, self.is_yum());
        let minimal = args.flag("security") || args.flag("bugfix");
        let word = match verb {
            Verb::Downgrade if is_yum => "downgrade",
            Verb::Install | Verb::Downgrade => "install",
            Verb::Upgrade if is_yum => {
                if minimal {
                    "update-minimal"
                } else {
                    "update"
                }
            }
            Verb::Upgrade => {
                if minimal {
                    "upgrade-minimal"
                } else {
                    "upgrade"
                }
            }
            Verb::Remove => "remove",
            Verb::Autoremove => "autoremove",
        };
        let adds = !matches!(verb, Verb::Remove | Verb::Autoremove);
        let is_filtered = verb == Verb::Upgrade || (adds && !is_yum);
        let downloads = adds && args.flag("download_only");
        let folder = if downloads { args.str("download_dir") } else { None };
        self.ask(|tool| {
            let tool = tool
                .args([if simulate { "--assumeno" } else { "--assumeyes" }, word])
                .flag("--allowerasing", adds && args.flag("allowerasing"))
                .flag("--skip-broken", adds && args.flag("skip_broken"))
                .flag("--security", is_filtered && args.flag("security"))
                .flag("--bugfix", is_filtered && args.flag("bugfix"))
                .flag("--downloadonly", downloads)
                .args(folder.map(|folder| format!("--downloaddir={folder}")))
                .args(names);
            if simulate { tool } else { tool.transaction() }
        })
    }
}

/// Each item of a list may itself be a list with commas.
pub fn values<'a>(args: &'a Args, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let listed = args.strings(name).into_iter().flat_map(|values| values.split(','));
    args.str(name).into_iter().chain(listed).map(str::trim).filter(|value| !value.is_empty())
}
