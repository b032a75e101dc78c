use std::io::ErrorKind;
use std::path::Path;

use fleetplay_pycompat::{checksum, strerror};
use fleetplay_wire::{Json, Object, Step};
use rustix::fs::Access;

use super::attributes::{flags, label, text};
use super::{mime, paths};
use crate::accounts::{Group, User};
use crate::forecast::{self, Metadata, Seen};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub(super) const CHECKSUM_ALGORITHM: Param = Param::new("checksum_algorithm", ParamType::Str)
    .default("sha1")
    .choices(checksum::ALGORITHMS)
    .aliases(&["checksum", "checksum_algo"]);

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.stat"],
    summary: "Tells whether a path exists, and all about it.",
    params: &[&[
        Param::new("path", ParamType::Path).required().aliases(&["dest", "name"]),
        Param::new("follow", ParamType::Bool).default("no"),
        Param::new("get_checksum", ParamType::Bool).default("yes"),
        Param::new("get_mime", ParamType::Bool).default("yes").aliases(&["mime", "mime_type", "mime-type"]),
        Param::new("get_attributes", ParamType::Bool).default("yes").aliases(&["attr", "attributes"]),
        Param::new("get_selinux_context", ParamType::Bool).default("no"),
        CHECKSUM_ALGORITHM,
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads().can_be_batched().foresees(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let path = args.path("path");
    let found = match if args.flag("follow") { path.seen_metadata() } else { path.seen_symlink_metadata() } {
        Ok(found) => found,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            forecast::doubt_after(|step| *step == Step::Unsimulated, &format!("may make {}", path.display()));
            return Ok(Outcome::unchanged().with("stat", serde_json::json!({"exists": false})));
        }
        Err(error) => return Err(Failure::new(strerror(&error))),
    };
    let mut stat = Object::from_iter([("exists".into(), true.into())]);
    stat.extend(fields(path, &found));
    let mut set = |field: &str, value: Json| drop(stat.insert(field.into(), value));
    set("blocks", found.blocks().into());
    set("block_size", found.blksize().into());
    set("device_type", found.rdev().into());
    for (field, access, bits) in [
        ("readable", Access::READ_OK, 0o444),
        ("writeable", Access::WRITE_OK, 0o222),
        ("executable", Access::EXEC_OK, 0o111),
    ] {
        let may = if found.is_real() { rustix::fs::access(path, access).is_ok() } else { found.mode() & bits != 0 };
        set(field, may.into());
    }
    if found.is_symlink() {
        set("lnk_source", text(&paths::resolve(path)).into());
        set("lnk_target", text(&path.seen_read_link().unwrap_or_default()).into());
    }
    if let Some(user) = User::with_id(found.uid()) {
        set("pw_name", user.name.into());
    }
    if let Some(group) = Group::with_id(found.gid()) {
        set("gr_name", group.name.into());
    }
    if args.flag("get_checksum")
        && found.is_file()
        && let Ok(checksum) = path.seen_checksum(args.text("checksum_algorithm"))
    {
        set("checksum", checksum.into());
    }
    if args.flag("get_mime") && found.is_real() {
        let (kind, charset) = mime::of(context, path).unwrap_or_else(|| ("unknown".into(), "unknown".into()));
        set("mimetype", kind.into());
        set("charset", charset.into());
    }
    if args.flag("get_selinux_context") {
        set("selinux_context", label::parts(path).into());
    }
    if args.flag("get_attributes") {
        let bits = flags::read(path).unwrap_or(0);
        set("version", flags::version(path).map(|version| version.to_string()).into());
        set("attributes", flags::names(bits).into());
        set("attr_flags", flags::letters(bits).into());
    }
    Ok(Outcome::unchanged().with("stat", stat))
}

pub(crate) fn seconds(whole: i64, nanoseconds: i64) -> f64 {
    whole as f64 + nanoseconds as f64 * 1e-9
}

/// The fields that `find` reports too.
pub(crate) fn fields(path: &Path, found: &Metadata) -> Object {
    let (kind, bit) = (found.kind(), |mask: u32| Json::from(found.mode() & mask != 0));
    let fields = [
        ("path", text(path).into()),
        ("mode", format!("{:04o}", found.mode() & 0o7777).into()),
        ("isdir", kind.is_dir().into()),
        ("ischr", kind.is_char_device().into()),
        ("isblk", kind.is_block_device().into()),
        ("isreg", kind.is_file().into()),
        ("isfifo", kind.is_fifo().into()),
        ("islnk", kind.is_symlink().into()),
        ("issock", kind.is_socket().into()),
        ("uid", found.uid().into()),
        ("gid", found.gid().into()),
        ("size", found.size().into()),
        ("inode", found.ino().into()),
        ("dev", found.dev().into()),
        ("nlink", found.nlink().into()),
        ("atime", seconds(found.atime(), found.atime_nsec()).into()),
        ("mtime", seconds(found.mtime(), found.mtime_nsec()).into()),
        ("ctime", seconds(found.ctime(), found.ctime_nsec()).into()),
        ("wusr", bit(0o200)),
        ("rusr", bit(0o400)),
        ("xusr", bit(0o100)),
        ("wgrp", bit(0o20)),
        ("rgrp", bit(0o40)),
        ("xgrp", bit(0o10)),
        ("woth", bit(0o2)),
        ("roth", bit(0o4)),
        ("xoth", bit(0o1)),
        ("isuid", bit(0o4000)),
        ("isgid", bit(0o2000)),
    ];
    fields.into_iter().map(|(field, value)| (field.into(), value)).collect()
}
