//! The `validate` argument.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use fleetplay_pycompat::shlex::split_words;

use super::atomic;
use super::attributes::{Attributes, text};
use super::scratch::Private;
use crate::module::{Command, Context, Failure, Result, expand_path};

/// The command gets a copy that ends like `dest`, since validators go by the extension. Beside `dest`, a kill
/// would leave it lying, and a program that reads the whole folder would take it in.
pub fn run(context: &Context, command: &str, mut content: &File, dest: &Path, attributes: &Attributes) -> Result<()> {
    if !command.contains("%s") {
        return Err(Failure::new(format!("validate must contain %s: {command}")));
    }
    let words = split_words(command).map_err(Failure::during("validate"))?;
    let is_executed = words.first().is_some_and(|program| program.contains("%s"));
    let name = Path::new("new").with_extension(dest.extension().unwrap_or_default());
    let copy = Private::new("validation", name.as_os_str(), is_executed, |file| {
        content.rewind().and_then(|()| atomic::copy(context, content, file)).map_err(Failure::during("writing"))
    })?;
    attributes.apply_staged(context, &copy.path, dest)?;
    let fill = |word: &String| {
        let parts = word.split("%%").map(|part| expand_path(part).replace("%s", &text(&copy.path)));
        parts.collect::<Vec<_>>().join("%")
    };
    let output = context.run(&Command::new(words.iter().map(fill)))?;
    if output.rc == 0 {
        return Ok(());
    }
    let failure = Failure::new("failed to validate").with("exit_status", output.rc);
    Err(failure.with("stdout", output.stdout).with("stderr", output.stderr))
}
