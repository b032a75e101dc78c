//! Tar archives, through GNU tar, whose options `extra_opts` are.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use fleetplay_pycompat::fnmatch;

use super::{Extraction, Survey};
use crate::builtin::files::attributes::text;
use crate::module::Result;

/// How each kind starts, Ansible's name for it, and tar's option.
const COMPRESSIONS: &[(&[u8], &str, &str)] = &[
    (b"\x1f\x8b", "TgzArchive", "-z"),
    (b"BZh", "TarBzipArchive", "-j"),
    (b"\xfd7zXZ", "TarXzArchive", "-J"),
    (b"\x28\xb5\x2f\xfd", "TarZstdArchive", "--use-compress-program=zstd"),
];

impl Extraction<'_> {
    pub(super) fn survey_tar(&self, start: &[u8]) -> Result<Survey> {
        let (tar, args) = (self.program(&["gtar", "tar"])?, self.args);
        let compression = COMPRESSIONS.iter().find(|kind| start.starts_with(kind.0));
        let excluded: Vec<_> = args.strings("exclude").into_iter().map(|glob| glob.trim_end_matches('/')).collect();
        let command = |verb: &[&str]| {
            let mut words = vec![tar.clone()];
            let place = ["-C".into(), text(self.dest)];
            words.extend(
                verb.iter().map(|word| word.to_string()).chain(place).chain(compression.map(|kind| kind.2.into())),
            );
            words.extend(args.strings("extra_opts").into_iter().map(String::from));
            words.extend(excluded.iter().map(|glob| format!("--exclude={glob}")));
            words.extend(["--force-local".into(), "-f".into(), text(self.archive)]);
            words.extend(args.strings("include").into_iter().map(String::from));
            words
        };
        let listing = self.run(&command(&["--list", "--show-transformed-names", "--quoting-style=escape"]))?;
        if listing.rc != 0 {
            return Err(self.unreadable(listing.stderr.trim()));
        }
        let is_excluded = |name: &&str| excluded.iter().any(|glob| fnmatch::matches(glob, name));
        let names: Vec<_> = listing.stdout.lines().filter(|name| !is_excluded(name)).collect();
        // Tar takes anything shorter than a block for an empty archive, such as a compressed error page.
        if names.is_empty() {
            return Err(self.unreadable("it has none, or all are excluded"));
        }
        let names = names.into_iter().map(|name| name.trim_start_matches('/')).filter(|name| !name.is_empty());

        let keeps_newer = args.flag("keep_newer").then_some("--keep-newer-files");
        Ok(Survey {
            handler: compression.map_or("TarArchive", |kind| kind.1).into(),
            names: names.map(unescape).collect(),
            differences: self.tar_differences(&command(&["--diff"]))?,
            compare: Some(command(&["--diff"])),
            extract: command(&["--extract"].into_iter().chain(keeps_newer).collect::<Vec<_>>()),
        })
    }

    pub(super) fn tar_differences(&self, compare: &[String]) -> Result<Vec<String>> {
        let compared = self.run(compare)?;
        let lines = compared.stdout.lines().chain(compared.stderr.lines());
        Ok(lines.filter(|line| self.counts(line)).map(String::from).collect())
    }

    /// Whether a line of `tar --diff` tells of something that unpacking would mend, and that the task does not overrule.
    fn counts(&self, line: &str) -> bool {
        let is_root = nix::unistd::geteuid().is_root();
        let (name, finding) = line.rsplit_once(": ").unwrap_or_default();
        match finding {
            // `--strip-components` leaves the top folder without a name.
            _ if name.is_empty() || name.contains(": : ") => false,
            "Uid differs" => is_root && self.attributes.owner.is_none() && !self.has_option("--no-same-owner"),
            "Gid differs" => is_root && self.attributes.group.is_none() && !self.has_option("--no-same-owner"),
            "Mode differs" => is_root && self.attributes.mode.is_none() && !self.has_option("--no-same-permissions"),
            "Mod time differs" => !self.has_option("--touch"),
            "Size differs" | "Contents differ" | "Symlink differs" => true,
            // Somebody put a link in a member's place, as when its data moved to another disk.
            "File type differs" => false,
            _ => finding.starts_with("Not linked to") || line.contains(": Cannot "),
        }
    }

    fn has_option(&self, option: &str) -> bool {
        self.args.strings("extra_opts").contains(&option)
    }
}

/// A name from tar's listing, where a line break is `\n` and a byte that is not UTF-8 is octal.
fn unescape(listed: &str) -> PathBuf {
    let (mut name, mut rest) = (Vec::new(), listed.as_bytes());
    while let [first, after @ ..] = rest {
        let byte;
        (byte, rest) = match (first, after) {
            (b'\\', [high @ b'0'..=b'3', middle, low, after @ ..]) => {
                ((high & 3) << 6 | (middle & 7) << 3 | low & 7, after)
            }
            (b'\\', [letter, after @ ..]) => {
                (b"abtnvfr".iter().zip(7..).find(|known| known.0 == letter).map_or(*letter, |known| known.1), after)
            }
            _ => (*first, after),
        };
        name.push(byte);
    }
    OsString::from_vec(name).into()
}
