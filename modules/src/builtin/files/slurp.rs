use std::io::{self, ErrorKind};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::forecast::Seen;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.slurp"],
    summary: "Gives the content of a file in base64.",
    params: &[&[
        Param::new("src", ParamType::Path).required().aliases(&["path"]),
        Param::new("armor", ParamType::Bool).default("yes"),
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads().can_be_batched().foresees(),
};

fn run(_: &mut Context, args: &Args) -> Result<Outcome> {
    let source = args.text("src");
    let content = std::path::Path::new(source)
        .seen_read()
        .map_err(|error| Failure::new(explain(source, &error)).if_missing(error.kind() == ErrorKind::NotFound))?;
    let not_text = |_| Failure::new(format!("{source} is not UTF-8, so it needs `armor: true`"));
    let (content, encoding) = match args.flag("armor") {
        true => (BASE64_STANDARD.encode(content), "base64"),
        false => (String::from_utf8(content).map_err(not_text)?, "utf-8"),
    };
    Ok(Outcome::unchanged().with("content", content).with("source", source).with("encoding", encoding))
}

fn explain(source: &str, error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => format!("File not found: {source}"),
        ErrorKind::PermissionDenied => format!("File is not readable: {source}"),
        ErrorKind::IsADirectory => format!("Source is a directory and must be a file: {source}"),
        _ => format!("Unable to slurp file: {source}: {error}"),
    }
}
