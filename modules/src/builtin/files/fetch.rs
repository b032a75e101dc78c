//! The host's half of `fetch`. The action decides where the file goes.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};

use fleetplay_pycompat::{checksum, strerror};
use sha1::{Digest, Sha1};

use crate::module::{
    Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits, expand_home,
};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.fetch"],
    summary: "Copies a file from the host to the controller.",
    params: &[&[
        Param::new("src", ParamType::Str).required(),
        Param::new("dest", ParamType::Str).required(),
        Param::new("flat", ParamType::Bool).default("no"),
        Param::new("fail_on_missing", ParamType::Bool).default("yes"),
        Param::new("validate_checksum", ParamType::Bool).default("yes"),
        // The checksum of the controller's copy, or empty. Without it the module only says what `src` expands to.
        Param::new("_known", ParamType::Str),
    ]],
    lacks: &[],
    check_mode: false,
    traits: Traits::NONE.only_reads(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let source = expand_home(args.text("src"));
    let Some(known) = args.str("_known") else { return Ok(Outcome::unchanged().with("file", source)) };
    let source = fleetplay_pycompat::path::expandvars(&source);
    let mut file = match open(&source) {
        Ok(file) => file,
        Err(why) if args.flag("fail_on_missing") => {
            return Err(Failure::new(why).if_missing(!std::path::Path::new(&source).exists()));
        }
        Err(why) => {
            return Ok(Outcome::unchanged().with("file", source).with("msg", why + ", not transferring, ignored"));
        }
    };
    let outcome = Outcome::unchanged().with("file", source.as_str());
    if !known.is_empty() {
        let checksum = checksum::of("sha1", &mut file).and_then(|sum| file.rewind().map(|()| sum));
        if checksum.map_err(Failure::during(format!("could not read {source}")))? == known {
            return Ok(outcome.with("remote_checksum", known));
        }
    }
    let mut sent = Hashing { file, sha1: Sha1::new() };
    context.send(&mut sent)?;
    Ok(outcome.with("changed", true).with("remote_checksum", hex::encode(sent.sha1.finalize())))
}

/// Gives the checksum of just what was read, also of a log that grows meanwhile.
struct Hashing {
    file: File,
    sha1: Sha1,
}

impl Read for Hashing {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.file.read(buffer).inspect(|length| self.sha1.update(&buffer[..*length]))
    }
}

fn open(source: &str) -> std::result::Result<File, String> {
    match std::fs::metadata(source).and_then(|found| Ok((found.is_dir(), File::open(source)?))) {
        Ok((false, file)) => Ok(file),
        Ok((true, _)) => Err("remote file is a directory, fetch cannot work on directories".into()),
        Err(error) if error.kind() == ErrorKind::NotFound => Err("the remote file does not exist".into()),
        Err(error) => Err(format!("File is not readable: {source}: {}", strerror(&error))),
    }
}
