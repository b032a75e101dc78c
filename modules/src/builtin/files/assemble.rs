use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use fleetplay_pycompat::checksum;
use fleetplay_pycompat::regex::{self, Flags};

use super::atomic::Options;
use super::attributes::{self, describe, text};
use super::copy::Source;
use super::paths;
use super::turn::Turn;
use crate::forecast::Seen;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Syntax, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.assemble"],
    summary: "Joins the files of a folder into one, in the order of their names.",
    params: &[
        &[
            Param::new("src", ParamType::Path).required(),
            Param::new("dest", ParamType::Path).required(),
            Param::new("remote_src", ParamType::Bool).default("yes"),
            Param::new("delimiter", ParamType::Str),
            Param::new("regexp", ParamType::Str).syntax(Syntax::Pattern),
            Param::new("ignore_hidden", ParamType::Bool).default("no"),
            Param::new("backup", ParamType::Bool).default("no"),
            Param::new("validate", ParamType::Str),
            Param::new("decrypt", ParamType::Bool).default("yes"),
        ],
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.foresees(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (src, dest, options) = (args.path("src"), args.path("dest"), Options::from_args(args)?);
    // Before the fragments are read, or an older set of them could be written last.
    let _turn = Turn::at_name(context, dest)?;
    let fragments = fragments(src, args.str("regexp"), args.flag("ignore_hidden"))
        .map_err(|why| Failure::new(why).if_missing(!src.seen_exists()))?;
    let mut joined = super::scratch::file()?;
    let mut join = || {
        join_fragments(fragments.iter().map(|path| path.seen_open()), args.text("delimiter"), &mut joined)?;
        checksum::of_file("md5", joined.path())
    };
    let md5 = join().map_err(Failure::during(format!("could not join the files in {}", src.display())))?;
    let source = Source { label: text(src), ..Source::of_file(joined.path(), 0) };
    let outcome = Outcome::new(true).with("src", text(src)).with("dest", text(dest)).with("msg", "OK");
    let outcome = outcome.with("checksum", source.checksum(context)?).with("md5sum", md5);
    if source.is_at(context, &paths::followed(dest, true))? {
        return Ok(describe(outcome.with("changed", options.attributes.apply(context, dest)?), dest));
    }
    let installed = source.install(context, dest, &options)?;
    Ok(describe(outcome.with_some("diff", installed.diff).with_some("backup_file", installed.backup), dest))
}

/// The files to join.
pub fn fragments(
    folder: &Path,
    regexp: Option<&str>,
    ignore_hidden: bool,
) -> std::result::Result<Vec<PathBuf>, String> {
    let entries = paths::entries(folder).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("Source ({}) does not exist", folder.display()),
        io::ErrorKind::NotADirectory => format!("Source ({}) is not a directory", folder.display()),
        _ => format!("Source ({}) cannot be read: {error}", folder.display()),
    })?;
    let pattern = regex::compile(regexp.unwrap_or_default(), Flags::default())?;
    let mut chosen = Vec::new();
    for path in entries {
        let name = paths::name_of(&path);
        if path.seen_is_file() && !(ignore_hidden && name.starts_with('.')) && regex::occurs(&pattern, &name)? {
            chosen.push(path);
        }
    }
    Ok(chosen)
}

/// Each fragment, and each delimiter between two, starts on a line of its own.
pub fn join_fragments(
    fragments: impl Iterator<Item = io::Result<impl Read>>,
    delimiter: &str,
    to: &mut dyn Write,
) -> io::Result<()> {
    let mut delimiter = unescape(delimiter);
    if !delimiter.is_empty() && !delimiter.ends_with('\n') {
        delimiter.push('\n');
    }
    let mut between = String::new();
    for fragment in fragments {
        let (mut fragment, mut ends_line) = (BufReader::with_capacity(1 << 16, fragment?), false);
        to.write_all(between.as_bytes())?;
        while let piece @ [.., last] = fragment.fill_buf()? {
            to.write_all(piece)?;
            ends_line = *last == b'\n';
            let length = piece.len();
            fragment.consume(length);
        }
        between = if ends_line { delimiter.clone() } else { format!("\n{delimiter}") };
    }
    Ok(())
}

fn unescape(text: &str) -> String {
    let parts = text.split(r"\\").map(|part| part.replace(r"\n", "\n").replace(r"\r", "\r").replace(r"\t", "\t"));
    parts.collect::<Vec<_>>().join(r"\")
}
