use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::attributes::{describe, text};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.tempfile"],
    summary: "Makes a temporary file or folder that only its user can read.",
    params: &[&[
        Param::new("state", ParamType::Str).default("file").choices(&["file", "directory"]),
        Param::new("path", ParamType::Path),
        Param::new("prefix", ParamType::Str).default("ansible."),
        Param::new("suffix", ParamType::Str).default(""),
    ]],
    lacks: &[],
    check_mode: false,
    traits: Traits::NONE,
};

fn run(_: &mut Context, args: &Args) -> Result<Outcome> {
    if let Some(part) = ["prefix", "suffix"].into_iter().find(|part| args.text(part).contains('/')) {
        return Err(Failure::new(format!("{part} must be a valid file name component, got '{}'", args.text(part))));
    }
    let folder = args.str("path").map_or_else(default_folder, PathBuf::from);
    let mut builder = tempfile::Builder::new();
    builder.prefix(args.text("prefix")).suffix(args.text("suffix")).rand_bytes(8).disable_cleanup(true);
    let made = match args.text("state") {
        "file" => builder.tempfile_in(folder).map(|file| file.path().to_owned()),
        _ => builder.permissions(Permissions::from_mode(0o700)).tempdir_in(folder).map(|folder| folder.keep()),
    };
    let path = made.map_err(|error| Failure::new(error.to_string()))?;
    Ok(describe(Outcome::new(true).with("path", text(&path)), &path))
}

/// The first that can be written to, in Python's order.
fn default_folder() -> PathBuf {
    let stated = ["TMPDIR", "TEMP", "TMP"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let usable = |folder: &PathBuf| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok();
    stated.chain(["/tmp", "/var/tmp"].map(PathBuf::from)).find(usable).unwrap_or_else(|| ".".into())
}
