//! Points apt or dnf at the repository of a minor release, since Kubernetes has one for each.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Version;
use crate::builtin::files::{atomic, diff, paths};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.repository"],
    summary: "Switches the host's Kubernetes package repository to the minor release of a version.",
    params: &[&[Param::new("version", ParamType::Str).required()]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

pub(super) const APT_LIST: &str = "/etc/apt/sources.list";
const FOLDERS: [(&str, &str); 3] =
    [("/etc/apt/sources.list.d", "list"), ("/etc/apt/sources.list.d", "sources"), ("/etc/yum.repos.d", "repo")];

#[derive(Clone, PartialEq)]
pub(super) struct Source {
    pub path: PathBuf,
    pub text: String,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let before = sources()?;
    let after = switched(&before, Version::of_argument(args.text("version"))?);
    let (mut files, mut diffs) = (Vec::new(), Vec::new());
    for (old, new) in before.iter().zip(&after).filter(|(old, new)| old != new) {
        if !context.check_mode {
            let options = atomic::Options { follow: true, ..Default::default() };
            atomic::write(context, &new.path, new.text.as_bytes(), &options)?;
        }
        // Only the releases: a source may hold a password.
        let [from, to] = [old, new].map(|source| {
            source.releases().iter().map(|(_, release)| format!("v{}\n", release.minor_release())).collect::<String>()
        });
        let name = new.path.to_string_lossy().into_owned();
        diffs.push(diff::of_content(&name, from.as_bytes(), &name, to.as_bytes()));
        files.push(name);
    }
    Ok(Outcome::new(!files.is_empty()).with("files", files).with_some("diff", context.diff.then_some(diffs)))
}

pub(super) fn sources() -> Result<Vec<Source>> {
    let mut files = vec![PathBuf::from(APT_LIST)];
    for (folder, extension) in FOLDERS.iter().filter(|(folder, _)| Path::new(folder).is_dir()) {
        let entries = paths::entries(folder.as_ref()).map_err(Failure::during(folder))?;
        files.extend(entries.into_iter().filter(|path| path.extension().is_some_and(|found| found == *extension)));
    }
    let read = |path: PathBuf| {
        Ok(Source { text: std::fs::read_to_string(&path).map_err(Failure::during(path.display()))?, path })
    };
    files.into_iter().filter(|path| path.is_file()).map(read).collect()
}

/// The same sources, with the newest of Kubernetes' at the wanted release. None changes if one has it already.
pub(super) fn switched(sources: &[Source], wanted: Version) -> Vec<Source> {
    let releases: Vec<_> = sources.iter().flat_map(Source::releases).map(|(_, release)| release).collect();
    let has_it = releases.iter().any(|release| wanted.minors_after(*release) == 0);
    let newest = releases.into_iter().max().filter(|_| !has_it);
    let switch = |source: &Source| {
        let mut switched = source.clone();
        for (place, _) in source.releases().into_iter().rev().filter(|(_, release)| Some(*release) == newest) {
            switched.text.replace_range(place, &wanted.minor_release());
        }
        switched
    };
    sources.iter().map(switch).collect()
}

impl Source {
    /// Each minor release in an address of an enabled repository of Kubernetes, and where it stands in the text.
    fn releases(&self) -> Vec<(Range<usize>, Version)> {
        let is_kubernetes = |name: &str| ["kube", "k8s", "/core:"].iter().any(|sign| name.contains(sign));
        // CRI-O's repositories have the same form, and its upgrade is not kubeadm's business.
        let is_cri_o = |name: &str| ["cri-o", "crio"].iter().any(|sign| name.contains(sign));
        let file = paths::name_of(&self.path);
        let lines = self.enabled_lines().into_iter().map(|line| line.split('#').next().unwrap_or_default());
        let addresses = lines.flat_map(str::split_whitespace).filter(|word| word.contains(":/") && !is_cri_o(word));
        let segments =
            addresses.filter(|word| is_kubernetes(word) || is_kubernetes(&file)).flat_map(|word| word.split('/'));
        let release = |segment: &str| {
            let numbers = segment.strip_prefix('v').unwrap_or(segment);
            let start = numbers.as_ptr().addr() - self.text.as_ptr().addr();
            Some((start..start + numbers.len(), Version::parse_minor(numbers).filter(|_| numbers.starts_with("1."))?))
        };
        segments.filter_map(release).collect()
    }

    fn enabled_lines(&self) -> Vec<&str> {
        let is_ini = self.path.extension().is_some_and(|extension| extension == "repo");
        let starts_stanza = |line: &str| if is_ini { line.starts_with('[') } else { line.trim().is_empty() };
        let disables = |line: &&str| {
            line.split_once(['=', ':']).is_some_and(|(key, value)| {
                key.trim().eq_ignore_ascii_case("enabled")
                    && fleetplay_pycompat::parse_bool(value.trim()) == Some(false)
            })
        };
        let lines: Vec<_> = self.text.lines().collect();
        let stanzas = lines.chunk_by(|_, next| !starts_stanza(next));
        stanzas.filter(|stanza| !stanza.iter().any(disables)).flatten().copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` is a release that must become 1.34.
    #[track_caller]
    fn check(file: &str, text: &str) {
        let source = Source { path: file.into(), text: text.replace('@', "1.33") };
        assert_eq!(switched(&[source], Version::parse("1.34.3").unwrap())[0].text, text.replace('@', "1.34"));
    }

    #[test]
    fn only_the_newest_enabled_repository_of_kubernetes_is_switched() {
        check("a.list", "deb [signed-by=/keys/v1.33/k.gpg] https://example.com/core:/stable:/v@/deb/ / # v1.33\n");
        check("kubernetes.list", "deb file:/srv/v1.32 ./\ndeb file:/srv/v@ ./\n# deb file:/srv/v1.34 ./\n");
        check("k8s.sources", "URIs: http://m/v@/deb/\nSuites: /\n\nEnabled: no\nURIs: http://m/v1.34/deb/\n");
        check(
            "a.repo",
            "[k]\nbaseurl=http://m/k8s/@/rpm/\ngpgkey=http://m/k8s/@/key\n[n]\nenabled=0\nbaseurl=http://m/k8s/1.34/\n",
        );
    }

    #[test]
    fn other_sources_are_left_alone() {
        check("kubernetes.list", "deb file:/srv/v1.33 ./\ndeb file:/srv/v1.34 ./\n");
        check("kubernetes.list", "deb http://m/k8s/addons:/cri-o:/stable:/v1.33/deb/ /\n");
        check("kubernetes.list", "deb http://m/ubuntu/22.04/ all main\n");
        check("other.list", "deb http://m/tool/v1.33/ /\n");
    }
}
