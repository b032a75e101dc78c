//! What an installation needs beside the binary: links under Ansible's names, completions and the man page.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap::{Args, CommandFactory};
use clap_mangen::Man;
use fleetplay_value::{Error, Result};

use super::DROP_INS;
use super::commands::Cli;
use crate::app::App;

#[derive(Args)]
pub struct Link {
    /// Where to put the links; it is created if need be
    folder: PathBuf,
    /// Replace programs of those names that are there already
    #[arg(long)]
    force: bool,
}

impl Link {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let failed = |path: &Path, error: io::Error| Error::new(format!("cannot create {}: {error}", path.display()));
        let program = own_path().map_err(|error| Error::new(format!("cannot find fleetplay itself: {error}")))?;
        let links = DROP_INS.map(|(name, _)| self.folder.join(name));
        let is_in_the_way = |link: &&PathBuf| link.symlink_metadata().is_ok() && !is_same_file(link, &program);
        if !self.force
            && let Some(other) = links.iter().find(is_in_the_way)
        {
            let error = Error::new(format!("{} is another program, so nothing was linked", other.display()));
            return Err(error.with_hint("choose another folder, or replace it with --force"));
        }
        fs::create_dir_all(&self.folder).map_err(|error| failed(&self.folder, error))?;
        let mut made = String::new();
        for link in &links {
            let draft = link.with_extension(format!("{:x}", rand::random::<u32>()));
            let linked = std::os::unix::fs::symlink(&program, &draft).and_then(|()| fs::rename(&draft, link));
            linked.inspect_err(|_| drop(fs::remove_file(&draft))).map_err(|error| failed(link, error))?;
            made += &format!("{} -> {}\n", link.display(), program.display());
        }
        if !on_path(DROP_INS[0].0).is_some_and(|first| is_same_file(&first, &program)) {
            let warning = Error::new(format!("`{}` does not start fleetplay yet", DROP_INS[0].0));
            app.context.warn(warning.with_hint(format!("put {} at the start of PATH", self.folder.display())));
        }
        app.print(made)
    }
}

/// The name on PATH, if there is one: a package manager's link outlasts an upgrade, and its target may not.
fn own_path() -> io::Result<PathBuf> {
    let running = env::current_exe()?;
    std::path::absolute(on_path("fleetplay").filter(|found| is_same_file(found, &running)).unwrap_or(running))
}

fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|file| file.is_file())
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

#[derive(Args)]
pub struct Completions {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "fleetplay", &mut script);
        app.print(script)
    }
}

#[derive(Args)]
pub struct Manual {
    /// Write a page for each command into this folder, instead of printing the main one
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
}

impl Manual {
    pub fn run(self, app: &mut App) -> Result<u8> {
        let command = Cli::command().disable_help_subcommand(true);
        let mut page = Vec::new();
        let written = match &self.into {
            Some(folder) => fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder)),
            None => Man::new(command).render(&mut page),
        };
        written.map_err(|error| Error::new(format!("cannot write the manual: {error}")))?;
        app.print(page)
    }
}
