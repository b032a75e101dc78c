//! Zip archives. Their table of contents is read here, and `unzip` unpacks them.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use fleetplay_pycompat::fnmatch;
use rustix::fs::Access;

use super::{Extraction, Survey};
use crate::builtin::files::attributes::text;
use crate::module::{Failure, Result};

struct Member {
    name: PathBuf,
    is_folder: bool,
    crc: u32,
    /// With the file's type, if the archive was made on Unix.
    mode: Option<u32>,
    /// In the local time zone.
    modified: Option<i64>,
}

impl Extraction<'_> {
    pub(super) fn is_zip(&self) -> bool {
        File::open(self.archive).and_then(members).is_ok()
    }

    pub(super) fn survey_zip(&self) -> Result<Survey> {
        let (unzip, args) = (self.program(&["unzip"])?, self.args);
        let mut members = File::open(self.archive).and_then(members).map_err(|why| self.unreadable(why))?;
        let (include, exclude) = (args.strings("include"), args.strings("exclude"));
        let fits = |glob: &str, member: &Member| fnmatch::matches(glob, &text(&member.name));
        if let Some(glob) = include.iter().find(|glob| !members.iter().any(|member| fits(glob, member))) {
            return Err(self.unreadable(format!("none matches {glob}")));
        }
        for (globs, keeps) in [(&include, true), (&exclude, false)].into_iter().filter(|(globs, _)| !globs.is_empty()) {
            members.retain(|member| globs.iter().any(|glob| fits(glob, member)) == keeps);
        }
        if members.is_empty() {
            return Err(self.unreadable("all are excluded"));
        }
        let options = args.strings("extra_opts");
        if options.contains(&"-j") {
            members.retain(|member| !member.is_folder);
            for member in &mut members {
                member.name = member.name.file_name().unwrap_or_default().into();
            }
        }
        // Such a file would count as different on every run, and be replaced each time.
        let is_unreadable = |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::READ_OK).is_err();
        if !nix::unistd::geteuid().is_root()
            && let Some(path) = members.iter().map(|member| self.dest.join(&member.name)).find(is_unreadable)
        {
            return Err(Failure::new(format!("cannot read {} to compare it with the archive", path.display())));
        }
        let (archive, dest) = (text(self.archive), text(self.dest));
        let mut extract = vec![unzip.as_str(), if args.flag("keep_newer") { "-ou" } else { "-o" }];
        extract.extend(options.into_iter().chain([archive.as_str()]).chain(include));
        extract.extend((!exclude.is_empty()).then_some("-x").into_iter().chain(exclude).chain(["-d", &dest]));
        let differences = members
            .iter()
            .filter_map(|member| Some(format!("{}: {}", member.name.display(), self.difference(member)?)));
        Ok(Survey {
            handler: "ZipArchive".into(),
            compare: None,
            differences: differences.collect(),
            names: members.into_iter().map(|member| member.name).collect(),
            extract: extract.into_iter().map(String::from).collect(),
        })
    }

    fn difference(&self, member: &Member) -> Option<&'static str> {
        let path = self.dest.join(&member.name);
        let Ok(found) = path.symlink_metadata() else { return Some("Missing") };
        if member.is_folder {
            return (!path.is_dir()).then_some("File type differs");
        }
        if self.args.flag("keep_newer") && member.modified.is_some_and(|modified| found.mtime() >= modified) {
            return None;
        }
        let crc = match path.read_link() {
            Ok(target) => crc(target.as_os_str().as_encoded_bytes()),
            Err(_) if found.is_file() => File::open(&path).and_then(crc),
            Err(_) => return Some("File type differs"),
        };
        if crc.ok() != Some(member.crc) {
            return Some("Contents differ");
        }
        let keeps_owners = self.attributes.owner.is_some() || self.args.strings("extra_opts").contains(&"-X");
        if nix::unistd::geteuid().is_root() && found.uid() != 0 && !keeps_owners {
            return Some("Uid differs");
        }
        if !found.is_file() || self.attributes.mode.is_some() {
            return None;
        }
        let mode = member.mode?;
        (mode & 0o777 != found.mode() & 0o777).then_some("Mode differs")
    }
}

fn crc(content: impl Read) -> io::Result<u32> {
    let mut reader = flate2::CrcReader::new(content);
    io::copy(&mut reader, &mut io::sink())?;
    Ok(reader.crc().sum())
}

/// A little-endian number, or 0 past the end.
fn number(bytes: &[u8], at: usize, length: usize) -> u64 {
    bytes.iter().skip(at).take(length).rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// Reads the central directory, as PKWARE's APPNOTE lays it out.
fn members(file: File) -> io::Result<Vec<Member>> {
    let length = file.metadata()?.len();
    let mut tail = vec![0; length.min(1 << 17) as usize];
    let tail_start = length - tail.len() as u64;
    file.read_exact_at(&mut tail, tail_start)?;
    let last = |mark: &[u8]| tail.windows(4).rposition(|window| window == mark);
    let end = last(b"PK\x05\x06").ok_or_else(|| io::Error::other("the zip archive is cut off"))?;
    let start = match (number(&tail, end + 16, 4), last(b"PK\x06\x06")) {
        (0xffff_ffff, Some(large_end)) => number(&tail, large_end + 48, 8),
        (start, _) => start,
    };
    let mut directory = BufReader::new(file);
    directory.seek(SeekFrom::Start(start))?;
    let (mut members, mut head) = (Vec::new(), [0; 46]);
    while directory.read_exact(&mut head).is_ok() && head.starts_with(b"PK\x01\x02") {
        let mut name = vec![0; number(&head, 28, 2) as usize];
        directory.read_exact(&mut name)?;
        directory.seek_relative((number(&head, 30, 2) + number(&head, 32, 2)) as i64)?;
        let is_unix = head[5] == 3;
        let name = name.into_iter().map(|byte| if byte == b'\\' && !is_unix { b'/' } else { byte });
        let name: Vec<u8> = name.skip_while(|byte| *byte == b'/').collect();
        members.push(Member {
            is_folder: name.ends_with(b"/"),
            name: OsString::from_vec(name).into(),
            crc: number(&head, 16, 4) as u32,
            mode: Some(number(&head, 40, 2) as u32).filter(|mode| is_unix && *mode != 0),
            modified: dos_time(number(&head, 12, 4)),
        });
    }
    if members.is_empty() { Err(io::Error::other("it has none")) } else { Ok(members) }
}

fn dos_time(bits: u64) -> Option<i64> {
    let field = |shift: u32, width: u32| (bits >> shift & ((1 << width) - 1)) as i8;
    let date = jiff::civil::Date::new(1980 + i16::from(field(25, 7)), field(21, 4), field(16, 5)).ok()?;
    let time = jiff::civil::Time::new(field(11, 5), field(5, 6), field(0, 5) * 2, 0).ok()?;
    Some(date.to_datetime(time).to_zoned_datetime(crate::local_time::zone()).ok()?.timestamp().as_second())
}
