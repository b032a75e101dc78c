//! Fetches a release's packages into a scratch folder, through a copy of the host's sources as they will be by then.
//! The host's own lists of packages are neither trusted nor refreshed.

use std::fs;
use std::path::{Path, PathBuf};

use super::super::repository::{self, APT_LIST};
use super::super::{Version, host};
use super::Node;
use crate::builtin::files::paths;
use crate::module::{Command, Failure, Result};

const PACKAGES: [&str; 3] = ["kubeadm", "kubelet", "kubectl"];

pub struct Release {
    pub version: Version,
    /// Its own kubeadm, if that could be unpacked.
    pub kubeadm: Option<PathBuf>,
}

struct Fetch<'a> {
    node: &'a Node<'a>,
    folder: PathBuf,
    wanted: &'a str,
    least: Version,
}

/// `wanted` is a full version, or a minor release whose newest is taken. `least` is its first version.
pub fn fetch(node: &Node, wanted: &str, least: Version) -> Result<Release> {
    let folder = node.scratch.join(least.to_string());
    let own = repository::sources()?;
    let sources = if node.args.flag("switch_repository") { repository::switched(&own, least) } else { own };
    let copy = || -> std::io::Result<()> {
        fs::create_dir_all(folder.join("sources"))?;
        fs::create_dir_all(folder.join("lists/partial"))?;
        fs::write(folder.join("sources.list"), "")?;
        for source in &sources {
            let place = if source.path == Path::new(APT_LIST) { folder.clone() } else { folder.join("sources") };
            fs::write(place.join(paths::name_of(&source.path)), &source.text)?;
        }
        Ok(())
    };
    copy().map_err(Failure::during(folder.display()))?;
    let fetch = Fetch { node, folder, wanted, least };
    let has_apt = node.context.which("apt-get").is_some() && !Path::new("/etc/redhat-release").exists();
    if has_apt { fetch.with_apt() } else { fetch.with_dnf() }
}

impl Fetch<'_> {
    fn ask(&self, words: &[&str], more: &[String]) -> Result<String> {
        let argv = words.iter().copied().chain(more.iter().map(String::as_str));
        let command =
            Command { cwd: Some(self.folder.clone()), env: vec![("LC_ALL".into(), "C".into())], ..Command::new(argv) };
        host::ask(self.node.context, self.node.deadline, command)
    }

    /// The newest that fits, of versions such as `1.34.3-1.1`.
    fn choose<'v>(&self, offered: impl Iterator<Item = &'v str>) -> Result<Version> {
        let offered: Vec<_> =
            offered.filter(|word| !word.contains('~')).filter_map(|word| Version::parse(word.trim())).collect();
        let is_exact = Version::parse(self.wanted).is_some();
        let fits =
            |found: &&Version| if is_exact { **found == self.least } else { found.minors_after(self.least) == 0 };
        offered.iter().filter(fits).max().copied().ok_or_else(|| {
            let newest = offered.iter().max().map_or("none".into(), |version| version.numbers());
            Failure::new(format!("no repository offers that kubeadm; the newest is {newest}"))
        })
    }

    fn with_apt(&self) -> Result<Release> {
        let places = [("Etc::sourcelist", "sources.list"), ("Etc::sourceparts", "sources"), ("State::lists", "lists")];
        let mut options =
            Vec::from(places.map(|(key, place)| format!("-oDir::{key}={}", self.folder.join(place).display())));
        options.extend(
            [
                "-oDir::Cache::pkgcache=",
                "-oDir::Cache::srcpkgcache=",
                "-oDir::Log::Planner=",
                "-oAcquire::Languages=none",
            ]
            .map(String::from),
        );
        // Any source can fail this. It counts only if the release is then missing.
        let refreshed = self.ask(&["apt-get", "update", "-qq", "-oAPT::Update::Error-Mode=any"], &options);
        let installed = |package: &str| {
            let shown =
                self.ask(&["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}", package], &[]);
            Some(shown.ok()?.strip_prefix("installed ")?.to_owned())
        };
        let (listed, own) = (self.ask(&["apt-cache", "madison", "kubeadm"], &options)?, installed("kubeadm"));
        let version = match (
            self.choose(listed.lines().filter_map(|line| line.split('|').nth(1)).chain(own.as_deref())),
            refreshed,
        ) {
            (Err(_), Err(failure)) => return Err(failure),
            (chosen, _) => chosen?,
        };
        let lacking =
            PACKAGES.iter().filter(|name| installed(name).and_then(|found| Version::parse(&found)) != Some(version));
        let lacking: Vec<_> = lacking.map(|name| format!("{name}={}-*", version.numbers())).collect();
        if !lacking.is_empty() {
            options.extend(lacking);
            self.ask(
                &["apt-get", "install", "--simulate", "-qq", "--allow-change-held-packages", "--allow-downgrades"],
                &options,
            )?;
            self.ask(&["apt-get", "download", "-qq"], &options)?;
        }
        let mut kubeadm = self.node.context.which(self.node.args.text("kubeadm"));
        for file in paths::entries(&self.folder).map_err(Failure::during(self.folder.display()))? {
            let name = paths::name_of(&file);
            if name.starts_with("kubeadm_") {
                self.ask(&["dpkg-deb", "--extract", &name, "unpacked"], &[])?;
                kubeadm = Some(self.folder.join("unpacked/usr/bin/kubeadm")).filter(|program| program.exists());
            }
            if name.ends_with(".deb") {
                fs::remove_file(&file).map_err(Failure::during(file.display()))?;
            }
        }
        Ok(Release { version, kubeadm })
    }

    fn with_dnf(&self) -> Result<Release> {
        let is_dnf5 = self.node.context.which("dnf").is_some_and(|dnf| paths::resolve(&dnf).ends_with("dnf5"));
        let mut options = vec![
            format!("--setopt=reposdir={}", self.folder.join("sources").display()),
            format!(
                "--setopt={}={}",
                if is_dnf5 { "system_cachedir" } else { "cachedir" },
                self.folder.join("lists").display()
            ),
            if is_dnf5 { "--setopt=disable_excludes=*" } else { "--disableexcludes=all" }.into(),
        ];
        let listed = self
            .ask(&["dnf", "repoquery", "--quiet", "--assumeyes", "--queryformat=%{version} ", "kubeadm"], &options)?;
        let version = self.choose(listed.split_whitespace())?;
        options.extend(PACKAGES.map(|name| format!("{name}-{}", version.numbers())));
        self.ask(&["dnf", "install", "--quiet", "--assumeyes", "--downloadonly"], &options)?;
        Ok(Release { version, kubeadm: None })
    }
}
