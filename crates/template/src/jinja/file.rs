//! Template files, and the files that they include.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};

use fleetplay_context::activity;
use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, FileCache, Map, Origin, Result, Text, Value, map, path};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use super::environment::Environment;
use super::frame::Holes;
use super::globals::clock_time;
use super::output::Output;
use super::program::{Dialect, Program};
use super::syntax::Syntax;
use super::{Scope, level, lower};
use fleetplay_value::source;

/// How a template file is read. What is `None` is Jinja's default; a `#jinja2:` header outranks all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileOptions {
    pub block_start_string: Option<String>,
    pub block_end_string: Option<String>,
    pub variable_start_string: Option<String>,
    pub variable_end_string: Option<String>,
    pub comment_start_string: Option<String>,
    pub comment_end_string: Option<String>,
    /// True unless stated.
    pub trim_blocks: Option<bool>,
    pub lstrip_blocks: Option<bool>,
    pub newline_sequence: Option<String>,
    /// The name as the task gave it: `template_path`.
    pub given_name: Option<String>,
    /// `template_destpath`
    pub destination: Option<String>,
    /// Whether older releases take the text for the data that it spells, as the lookup does.
    pub may_be_data: bool,
}

impl FileOptions {
    fn syntax(&self) -> Syntax {
        let usual = Syntax::default();
        let pair = |start: &Option<String>, end: &Option<String>, [usual_start, usual_end]: [String; 2]| {
            [start.clone().unwrap_or(usual_start), end.clone().unwrap_or(usual_end)]
        };
        let newline = self.newline_sequence.as_ref().map(|given| given.replace("\\r", "\r").replace("\\n", "\n"));
        Syntax {
            block: pair(&self.block_start_string, &self.block_end_string, usual.block),
            variable: pair(&self.variable_start_string, &self.variable_end_string, usual.variable),
            comment: pair(&self.comment_start_string, &self.comment_end_string, usual.comment),
            trim_blocks: self.trim_blocks.unwrap_or(usual.trim_blocks),
            lstrip_blocks: self.lstrip_blocks.unwrap_or(usual.lstrip_blocks),
            newline: newline.unwrap_or(usual.newline),
            ..usual
        }
    }
}

impl Scope {
    /// For the `template` module.
    pub fn render_file(&self, path: &Path, options: &FileOptions) -> Result<String> {
        Ok(match self.run_file(path, options, self.has(Behaviour::UniformLineEnds))? {
            Value::Null => String::new(),
            value => value.to_string(),
        })
    }

    /// For the `template` lookup: a file that puts out one value keeps its type.
    pub fn evaluate_file(&self, path: &Path, options: &FileOptions) -> Result<Value> {
        self.run_file(path, options, false)
    }

    fn run_file(&self, path: &Path, options: &FileOptions, sets_line_ends: bool) -> Result<Value> {
        let what = || format!("the template '{}'", path.display());
        activity::waiting_for(what, || self.load_and_run(path, options, sets_line_ends))
    }

    /// With `sets_line_ends`, a file that has nothing to render gets those of a template all the same.
    fn load_and_run(&self, path: &Path, options: &FileOptions, sets_line_ends: bool) -> Result<Value> {
        let (loaded, metadata) = load(self.environment(), path, options.syntax(), Dialect::File)?;
        let program = match loaded {
            Loaded::Plain(text) if sets_line_ends && (text.contains('\r') || options.syntax().newline != "\n") => {
                compile(self.environment(), path, &text, options.syntax(), Dialect::File)?
            }
            Loaded::Plain(text) => return Ok(text.into()),
            Loaded::Template(program) => program,
        };
        let scope = self.with(self.file_variables(path, &metadata, options)?);
        let run = || program.run_giving(Output::of(scope.level(), options.may_be_data), &scope, &mut Holes::Refuse);
        let value = level::while_storing(false, || scope.finish(|_| run())).map_err(|e| e.at(&program.origin))?;
        Ok(value.unwrap_or_default())
    }

    fn file_variables(&self, path: &Path, metadata: &Metadata, options: &FileOptions) -> Result<Map> {
        static HOST: LazyLock<Value> = LazyLock::new(|| {
            nix::unistd::gethostname().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default().into()
        });
        let zone = TimeZone::system();
        let modified = metadata.modified().ok().and_then(|time| Timestamp::try_from(time).ok()).unwrap_or_default();
        let mut variables = map! {
            "template_host" => HOST.clone(),
            "template_path" => options.given_name.as_deref().map_or_else(|| Value::from(path), Value::from),
            "template_fullpath" => path::absolute(path).as_path(),
            "template_destpath" => options.destination.as_deref(),
            "template_uid" => owner(metadata.uid()),
            "template_mtime" => clock_time(modified, &zone),
            "template_run_date" => clock_time(Timestamp::now(), &zone),
        };
        if self.variables().get("ansible_managed")?.is_none() {
            variables.insert("ansible_managed", managed_notice(&self.context().settings.ansible_managed, &variables)?);
        }
        Ok(variables)
    }
}

fn owner(uid: u32) -> Value {
    static NAMES: LazyLock<Mutex<HashMap<u32, Value>>> = LazyLock::new(Mutex::default);
    let find = || nix::unistd::User::from_uid(uid.into()).ok().flatten().map_or(uid.into(), |user| user.name.into());
    NAMES.lock().entry(uid).or_insert_with(find).clone()
}

/// The `ansible_managed` setting, with its fields and its `strftime` codes filled in.
fn managed_notice(setting: &str, variables: &Map) -> Result<Value> {
    let mut notice = setting.to_owned();
    if let (true, Some(Value::Time(modified))) = (notice.contains('%'), variables.get("template_mtime")) {
        notice = crate::filters::times::strftime(modified, &notice)?;
    }
    if !notice.contains('{') {
        return Ok(notice.into());
    }
    // A file's name must not become template source, so each field becomes a reference to its variable.
    let fields = map! {
        "file" => "{{ template_path }}",
        "host" => "{{ template_host }}",
        "uid" => "{{ template_uid }}",
    };
    let fields = crate::filters::Arguments { positional: Vec::new(), named: fields };
    let notice = crate::filters::format::braces(&notice, &fields).map_err(|error| error.during("ansible_managed"))?;
    Ok(Text::authored(notice, Origin::named("<setting ansible_managed>")).into())
}

#[derive(Clone)]
pub enum Loaded {
    /// A file with nothing to render, which even keeps its line endings.
    Plain(Text),
    Template(Arc<Program>),
}

pub fn load_template(environment: &Environment, path: &Path, options: &FileOptions) -> Result<Loaded> {
    Ok(load(environment, path, options.syntax(), Dialect::File)?.0)
}

/// By their syntax, and by whether another includes them.
pub type Files = FileCache<Loaded, (Syntax, bool)>;

fn load(environment: &Environment, path: &Path, syntax: Syntax, dialect: Dialect) -> Result<(Loaded, Metadata)> {
    let metadata = path.metadata().map_err(|error| source::unreadable(path, &error))?;
    let is_included = dialect == Dialect::Included;
    let loaded = environment.files.get(path, (syntax.clone(), is_included), &metadata, || {
        let text = environment.context.read_text(path)?;
        if !is_included && !syntax.marks(&text) {
            return Ok(Loaded::Plain(text.into()));
        }
        compile(environment, path, &text, syntax, dialect).map(Loaded::Template)
    })?;
    Ok((loaded, metadata))
}

fn compile(
    environment: &Environment,
    path: &Path,
    text: &str,
    syntax: Syntax,
    dialect: Dialect,
) -> Result<Arc<Program>> {
    let origin = Origin { file: path.into(), line: 1, column: 1 };
    lower::compile(text, dialect, syntax, &origin, environment).map(Arc::new)
}

/// The first of `names` that is on the search path, read with the syntax of the template that the render began with.
pub fn load_included(names: &Value, root: &Program, scope: &Scope, may_lack: bool) -> Result<Option<Arc<Program>>> {
    let folders = search_path(root, scope)?;
    for name in names.as_items().iter().map(Value::to_string) {
        // As in Jinja, a name cannot lead out of the folders.
        let relative = Path::new(name.trim_start_matches('/'));
        if relative.components().any(|part| part == Component::ParentDir) {
            continue;
        }
        if let Some(path) = folders.iter().map(|folder| folder.join(relative)).find(|path| path.is_file())
            && let (Loaded::Template(program), _) =
                load(scope.environment(), &path, root.syntax.clone(), Dialect::Included)?
        {
            return Ok(Some(program));
        }
    }
    if may_lack {
        return Ok(None);
    }
    let searched: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
    Err(Error::new(format!("the template {} was not found", names.repr()))
        .with_hint(format!("it must be within one of: {}", searched.join(", "))))
}

fn search_path(root: &Program, scope: &Scope) -> Result<Vec<PathBuf>> {
    let mut bases = Vec::new();
    for name in ["ansible_search_path", "playbook_dir"] {
        let value = scope.variables().get(name)?.unwrap_or_default();
        bases.extend(value.as_items().iter().filter_map(Value::as_str).map(PathBuf::from));
    }
    bases.extend(root.origin.file.parent().map(Path::to_owned));
    let folders = bases.into_iter().flat_map(|base| [base.join("templates"), base]);
    Ok(folders.collect::<indexmap::IndexSet<_>>().into_iter().collect())
}
