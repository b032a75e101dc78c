mod criteria;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use fleetplay_pycompat::strerror;
use fleetplay_wire::{Json, Object};

use super::attributes::text;
use super::{paths, stat};
use crate::accounts::{Group, User};
use crate::forecast::{Metadata, Seen};
use crate::module::{
    Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Syntax, Traits, expand_path,
};
use criteria::Criteria;

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.find"],
    summary: "Lists the files under some folders that fit the given criteria.",
    params: &[&[
        Param::new("paths", ParamType::Strings).required().aliases(&["name", "path"]),
        Param::new("patterns", ParamType::Strings).aliases(&["pattern"]),
        Param::new("excludes", ParamType::Strings).aliases(&["exclude"]),
        Param::new("use_regex", ParamType::Bool).default("no"),
        Param::new("contains", ParamType::Str).syntax(Syntax::Pattern),
        Param::new("read_whole_file", ParamType::Bool).default("no"),
        Param::new("encoding", ParamType::Str),
        Param::new("file_type", ParamType::Str).default("file").choices(&["any", "directory", "file", "link"]),
        Param::new("age", ParamType::Str),
        Param::new("age_stamp", ParamType::Str).default("mtime").choices(&["atime", "ctime", "mtime"]),
        Param::new("size", ParamType::Str),
        Param::new("mode", ParamType::Raw),
        Param::new("exact_mode", ParamType::Bool).default("yes"),
        Param::new("recurse", ParamType::Bool).default("no"),
        Param::new("depth", ParamType::Int),
        Param::new("limit", ParamType::Int),
        Param::new("hidden", ParamType::Bool).default("no"),
        Param::new("follow", ParamType::Bool).default("no"),
        Param::new("get_checksum", ParamType::Bool).default("no"),
        super::stat::CHECKSUM_ALGORITHM,
    ]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads().foresees(),
};

struct Search<'a> {
    args: &'a Args,
    criteria: Criteria<'a>,
    files: Vec<Json>,
    examined: u64,
    skipped: Object,
    /// A lookup may have to ask a directory server, and a tree has few owners.
    owners: HashMap<(u32, u32), [String; 2]>,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    if let Some(limit) = args.int("limit").filter(|limit| *limit <= 0) {
        return Err(Failure::new(format!("limit cannot be {limit} (use None for unlimited)")));
    }
    let criteria = Criteria::from_args(args)?;
    let mut search =
        Search { args, criteria, files: vec![], examined: 0, skipped: Object::new(), owners: HashMap::new() };
    for root in args.strings("paths").into_iter().map(expand_path) {
        let path = Path::new(&root);
        let walked = if path.seen_is_dir() {
            search.walk(path, &mut vec![])
        } else {
            Err(format!("'{root}' is not a directory"))
        };
        if let Err(why) = walked {
            search.skipped.insert(root, why.into());
        }
    }
    for (path, why) in &search.skipped {
        context.warn(format!("Skipped '{path}' path due to this access issue: {}", why.as_str().unwrap_or_default()));
    }
    let message = match search.skipped.len() {
        0 if search.is_full() => "Limit of matches reached",
        0 => "All paths examined",
        _ => "Not all paths examined, check warnings for details",
    };
    let outcome = Outcome::unchanged().with("matched", search.files.len()).with("files", search.files);
    Ok(outcome.with("msg", message).with("examined", search.examined).with("skipped_paths", search.skipped))
}

impl Search<'_> {
    fn is_full(&self) -> bool {
        self.args.int("limit").is_some_and(|limit| self.files.len() as i64 >= limit)
    }

    /// `above` holds the folders on the way here, to tell the depth and to stop at a link back to one of them.
    fn walk(&mut self, folder: &Path, above: &mut Vec<(u64, u64)>) -> std::result::Result<(), String> {
        let listed = folder.seen_metadata().and_then(|found| Ok(((found.dev(), found.ino()), paths::entries(folder)?)));
        let (identity, entries) = match listed {
            Ok((identity, _)) if above.contains(&identity) || self.is_full() => return Ok(()),
            Ok(listed) => listed,
            Err(error) => {
                let why =
                    format!("[Errno {}] {}: '{}'", error.raw_os_error().unwrap_or(0), strerror(&error), text(folder));
                self.skipped.insert(text(folder), why.into());
                return Ok(());
            }
        };
        self.examined += entries.len() as u64;
        if self.args.int("depth").is_some_and(|depth| depth > 0 && above.len() as i64 >= depth) {
            return Ok(());
        }
        let (folders, files): (Vec<PathBuf>, Vec<PathBuf>) = entries.into_iter().partition(|path| path.seen_is_dir());
        for path in files.iter().chain(&folders) {
            match path.seen_symlink_metadata() {
                _ if self.is_full() => return Ok(()),
                Ok(found) if self.criteria.accept(path, &found)? => self.report(path, &found),
                Ok(_) => {}
                Err(error) => drop(self.skipped.insert(text(path), strerror(&error).into())),
            }
        }
        above.push(identity);
        for folder in &folders {
            if self.args.flag("recurse") && (self.args.flag("follow") || !folder.seen_is_symlink()) {
                self.walk(folder, above)?;
            }
        }
        above.pop();
        Ok(())
    }

    fn report(&mut self, path: &Path, found: &Metadata) {
        let mut fields = stat::fields(&path.components().collect::<PathBuf>(), found);
        let [user, group] = self.owners.entry((found.uid(), found.gid())).or_insert_with(|| {
            let names =
                [User::with_id(found.uid()).map(|user| user.name), Group::with_id(found.gid()).map(|group| group.name)];
            names.map(Option::unwrap_or_default)
        });
        fields.extend([("gr_name".into(), group.as_str().into()), ("pw_name".into(), user.as_str().into())]);
        if self.args.flag("get_checksum") && found.is_file() {
            fields.insert("checksum".into(), path.seen_checksum(self.args.text("checksum_algorithm")).ok().into());
        }
        self.files.push(fields.into());
    }
}
