//! Runs a template's statements on minijinja.
//!
//! Items cross into its machine as opaque handles. What a template puts out stays on our side, as items, and the
//! machine's own output is only their numbers: so a macro or a `set` block keeps the type of a single value, as in
//! Ansible.

use std::cmp::Ordering;
use std::fmt;
use std::sync::atomic::{self, AtomicUsize};
use std::sync::{Arc, LazyLock, OnceLock};

use fleetplay_value::{Error, Origin, Result, Text, Value};
use minijinja::value::{DynObject, Kwargs, Object, ObjectRepr, ValueKind};
use minijinja::{AutoEscape, Environment, ErrorKind, State, Template, Value as Handle};
use parking_lot::Mutex;

use super::args::Args;
use super::eval::Evaluator;
use super::expr::Expr;
use super::frame::{Frame, Holes, check_depth};
use super::item::Item;
use super::program::{Dialect, Program};
use super::{file, limits};

/// Scripts call `HELPER(unit, job, slots...)`.
pub const HELPER: &str = "__job";

pub struct Script {
    /// The names that it binds itself.
    pub locals: std::collections::BTreeSet<String>,
    /// Tells the scripts of one render apart: 0, or a number of its own for an included file.
    pub unit: usize,
    pub source: Arc<str>,
    /// Spares each render a search of the environment, under its lock.
    pub compiled: OnceLock<Template<'static, 'static>>,
    pub jobs: Vec<Job>,
}

impl Script {
    pub fn unit(dialect: Dialect) -> usize {
        static FILES: AtomicUsize = AtomicUsize::new(1);
        if dialect == Dialect::Included { FILES.fetch_add(1, atomic::Ordering::Relaxed) } else { 0 }
    }
}

pub struct Job {
    pub role: Role,
    pub expr: Expr,
    pub place: Origin,
}

/// What the statement wants of its expression.
pub enum Role {
    Emit,
    Truth,
    Assign(Shape),
    Iterate(Shape),
    /// The expression is a pair: the namespace and the value.
    SetAttribute(Text),
    /// The expression is the default, or else the parameter's name.
    Parameter {
        slot: usize,
        has_default: bool,
    },
    Load {
        ignore_missing: bool,
    },
    /// The slots are a child template's own names, which its blocks must see even when a parent's macro calls them.
    Export(Vec<String>),
    /// What is exported between these two ends with the second.
    BeginInclude,
    EndInclude,
}

/// The target of an assignment.
#[derive(Clone)]
pub enum Shape {
    Name,
    Tuple(Vec<Shape>),
}

/// What an expression can ask of the machine that runs the statements around it.
pub trait Machine {
    fn local(&self, slot: usize) -> Result<Option<Item>>;
    fn attribute(&self, object: &Handle, name: &str) -> Result<Item>;
    fn method(&mut self, object: &Handle, name: &str, args: Args) -> Result<Item>;
    fn call(&mut self, callee: &Handle, args: Args) -> Result<Item>;
}

/// A script is its own name, so that equal scripts are compiled once and none needs registering.
static MINIJINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::empty();
    environment.set_loader(|script| Ok(Some(script.to_owned())));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_debug(false);
    environment
});

/// Room for the deepest nest of includes, and for compiling the longest chain of `elif`.
const STACK: usize = 6 << 20;
const STACK_FOR_A_JOB: usize = 8 << 10;

/// What the script puts out.
pub fn run(program: &Arc<Program>, script: &Script, frame: Frame) -> Result<Vec<Item>> {
    let run = Arc::new(Run {
        frame,
        root: program.clone(),
        loaded: Mutex::default(),
        exported: Mutex::new(vec![Vec::new()]),
        bytes: AtomicUsize::new(0),
        output: Mutex::default(),
        failure: Mutex::default(),
    });
    let stack = STACK + script.jobs.len().min(4_000) * STACK_FOR_A_JOB;
    let numbers = stacker::maybe_grow(stack, stack, || {
        let template = match script.compiled.get() {
            Some(template) => template,
            None => MINIJINJA.get_template(&script.source).map(|new| script.compiled.get_or_init(|| new))?,
        };
        template.render(Handle::from_dyn_object(run.clone()))
    });
    // A handle may hold the run, which would then never be freed.
    run.exported.lock().clear();
    Ok(run.pieces(&numbers.map_err(|error| run.explain(&error).at(&program.origin))?))
}

struct Run {
    frame: Frame,
    root: Arc<Program>,
    loaded: Mutex<Vec<Arc<Program>>>,
    /// One layer for the first template, and one for each include that is under way.
    exported: Mutex<Vec<Vec<(String, Handle)>>>,
    /// Of all the text in `output`.
    bytes: AtomicUsize,
    output: Mutex<Vec<Item>>,
    /// The error behind the one that the machine is unwinding with.
    failure: Mutex<Option<Error>>,
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HELPER)
    }
}

/// A run is the script's whole context, and the one function in it.
impl Object for Run {
    fn get_value(self: &Arc<Self>, key: &Handle) -> Option<Handle> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Handle> {
        if name == HELPER {
            return Some(Handle::from_dyn_object(self.clone()));
        }
        self.exported.lock().iter().flatten().rfind(|(known, _)| known == name).map(|(_, handle)| handle.clone())
    }

    fn call(self: &Arc<Self>, state: &mut State<'_, '_>, args: &[Handle]) -> Result<Handle, minijinja::Error> {
        let [unit, job, slots @ ..] = args else { return Err(ErrorKind::MissingArgument.into()) };
        let is_wanted = |program: &&Arc<Program>| program.script().is_some_and(|x| Some(x.unit) == unit.as_usize());
        let loaded = self.loaded.lock().iter().find(is_wanted).cloned();
        let job = loaded.as_ref().unwrap_or(&self.root).script().and_then(|script| script.jobs.get(job.as_usize()?));
        let job = job.ok_or(ErrorKind::InvalidOperation)?;
        self.work(job, &mut Step { run: self, state, slots }).map_err(|error| {
            *self.failure.lock() = Some(error.at(&job.place));
            ErrorKind::InvalidOperation.into()
        })
    }
}

impl Run {
    fn work(&self, job: &Job, step: &mut Step) -> Result<Handle> {
        limits::charge(limits::STEP)?;
        if let Role::Parameter { slot, .. } = job.role
            && let Some(given) = step.slots.get(slot).filter(|given| !given.is_undefined())
        {
            return Ok(given.clone());
        }
        let item = match (Evaluator { frame: &self.frame, machine: Some(step) }).eval(&job.expr)? {
            Item::Undefined(error) => Item::Undefined(error.at(&job.place)),
            item => item,
        };
        Ok(match &job.role {
            Role::Emit => self.emit(item)?.into(),
            Role::Truth => item.truth()?.into(),
            Role::Assign(shape) => self.unpack(item, shape)?,
            Role::Iterate(shape) => {
                let items = self.frame.iterate(&item)?;
                // Paying for every turn at once refuses endless loops within loops early.
                limits::charge(items.len() * limits::STEP)?;
                items.into_iter().map(|item| self.unpack(item, shape)).collect::<Result<Vec<_>>>()?.into()
            }
            Role::SetAttribute(name) => self.set_attribute(&item, name)?,
            Role::Parameter { has_default: true, .. } => self.handle(item),
            Role::Parameter { .. } => {
                self.handle(Item::undefined(format!("parameter '{}' was not provided", self.frame.text(&item)?)))
            }
            Role::Load { ignore_missing } => self.load(&item, *ignore_missing)?,
            Role::Export(names) => {
                let set = names.iter().cloned().zip(step.slots.iter().cloned());
                if let Some(layer) = self.exported.lock().last_mut() {
                    layer.extend(set.filter(|(_, handle)| !handle.is_undefined()));
                }
                Handle::UNDEFINED
            }
            Role::BeginInclude => {
                self.exported.lock().push(Vec::new());
                Handle::UNDEFINED
            }
            Role::EndInclude => {
                self.exported.lock().pop();
                Handle::UNDEFINED
            }
        })
    }

    fn emit(&self, mut item: Item) -> Result<usize> {
        // An imported file stands for what it put out.
        if let Item::Machine(module) = &item
            && let numbers = module.to_string()
            && numbers.bytes().all(|byte| byte == b',' || byte.is_ascii_digit())
        {
            item = self.frame.concat(self.pieces(&numbers), &mut Holes::Refuse)?;
        }
        let bytes = item.as_str().map_or(0, str::len);
        limits::check_output(self.bytes.fetch_add(bytes, atomic::Ordering::Relaxed) + bytes)?;
        let mut output = self.output.lock();
        output.push(item);
        Ok(output.len() - 1)
    }

    fn pieces(&self, numbers: &str) -> Vec<Item> {
        let output = self.output.lock();
        numbers.split(',').filter_map(|number| output.get(number.parse::<usize>().ok()?).cloned()).collect()
    }

    fn unpack(&self, item: Item, shape: &Shape) -> Result<Handle> {
        let Shape::Tuple(shapes) = shape else { return Ok(self.handle(item)) };
        let parts = self.frame.iterate(&item)?;
        if parts.len() != shapes.len() {
            let error = Error::new(format!("cannot unpack {} values into {} names", parts.len(), shapes.len()));
            return Err(error.with_hint("to loop over the keys and values of a mapping, write `mapping.items()`"));
        }
        let parts = parts.into_iter().zip(shapes).map(|(part, shape)| self.unpack(part, shape));
        parts.collect::<Result<Vec<_>>>().map(Handle::from)
    }

    fn set_attribute(&self, both: &Item, name: &Text) -> Result<Handle> {
        let [Item::Namespace(entries), value] = &self.frame.iterate(both)?[..] else {
            let hint = "make one with `{% set ns = namespace() %}`, or change a mapping with `.update()`";
            return Err(Error::new("only the attributes of a namespace can be assigned").with_hint(hint));
        };
        check_depth(value)?;
        entries.lock().insert(name.into(), value.clone());
        Ok(Handle::UNDEFINED)
    }

    /// The script of the first of `names` that exists.
    fn load(&self, names: &Item, ignore_missing: bool) -> Result<Handle> {
        let Some(program) =
            file::load_included(&self.frame.value(names)?, &self.root, &self.frame.scope, ignore_missing)?
        else {
            return Ok("".into());
        };
        let mut programs = self.loaded.lock();
        if !programs.iter().any(|known| Arc::ptr_eq(known, &program)) {
            programs.push(program.clone());
        }
        Ok(program.script().map_or_else(|| "".into(), |script| script.source.clone().into()))
    }

    fn handle(&self, item: Item) -> Handle {
        match self.frame.held(item) {
            Item::Machine(handle) => handle,
            Item::Data(Value::Int(number)) => number.into(),
            item => Handle::from_object(Held(item)),
        }
    }

    fn item(&self, handle: &Handle) -> Result<Option<Item>> {
        if handle.is_undefined() {
            return Ok(None);
        }
        if let Some(Held(item)) = handle.downcast_object_ref() {
            return Ok(Some(item.clone()));
        }
        Ok(Some(match (handle.kind(), handle.as_str()) {
            (_, Some(name)) if !name.is_empty() && !name.ends_with(',') => Item::of(name),
            (_, Some(numbers)) => Item::caught(self.frame.concat(self.pieces(numbers), &mut Holes::Refuse))?,
            (ValueKind::Bool, _) => Item::of(handle.is_true()),
            (ValueKind::Number, _) => Item::of(handle.as_i64()),
            _ if handle.is_kwargs() => Item::Machine(handle.get_attr("caller").unwrap_or_default()),
            _ => Item::Machine(handle.clone()),
        }))
    }

    fn explain(&self, error: &minijinja::Error) -> Error {
        if let Some(failure) = self.failure.lock().take() {
            return failure;
        }
        let causes = std::iter::successors(Some(error), |error| std::error::Error::source(*error)?.downcast_ref());
        let cause = causes.last().unwrap_or(error);
        match cause.detail() {
            Some(detail) if detail.contains("recursion limit") => limits::endless_calls(),
            Some(detail) if detail.starts_with("cycle in template") => Error::new("a template extends itself"),
            detail => Error::new(detail.map_or_else(|| cause.kind().to_string(), str::to_owned)),
        }
    }
}

struct Held(Item);

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.type_name())
    }
}

impl Object for Held {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    /// Only `loop.changed` compares, and only for equality.
    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        let is_same = self.0.as_data() == other.downcast_ref::<Self>()?.0.as_data();
        Some(if is_same { Ordering::Equal } else { Ordering::Less })
    }
}

/// One call of the helper.
struct Step<'a, 'template, 'env> {
    run: &'a Run,
    state: &'a mut State<'template, 'env>,
    slots: &'a [Handle],
}

impl Step<'_, '_, '_> {
    fn result(&self, result: Result<Handle, minijinja::Error>) -> Result<Item> {
        Ok(self.run.item(&result.map_err(|error| self.run.explain(&error))?)?.unwrap_or(Item::NONE))
    }

    /// Gathers the arguments that a macro has no parameter for, if it reads `varargs` or `kwargs`.
    fn gather_extras(&self, callee: &Handle, args: &mut Args) {
        let parameters = callee.get_attr("arguments").and_then(|names| Ok(Vec::from_iter(names.try_iter()?)));
        let parameters = parameters.unwrap_or_default();
        let has = |name: &str| parameters.iter().any(|parameter| parameter.as_str() == Some(name));
        if has("__kwargs") {
            let extras = args.named.extract_if(.., |(name, _)| !has(name) && name.as_str() != "caller");
            let extras = self.run.frame.dict(extras.map(|(name, item)| (name.into(), item)).collect());
            args.named.push(("__kwargs".into(), extras));
        }
        if let Some(declared) = parameters.iter().position(|parameter| parameter.as_str() == Some("__varargs")) {
            let extras = args.positional.split_off(declared.min(args.positional.len()));
            args.named.push(("__varargs".into(), Item::Tuple(extras.into())));
        }
    }
}

impl Machine for Step<'_, '_, '_> {
    fn local(&self, slot: usize) -> Result<Option<Item>> {
        self.slots.get(slot).map_or(Ok(None), |handle| self.run.item(handle))
    }

    fn attribute(&self, object: &Handle, name: &str) -> Result<Item> {
        let found = self.run.item(&object.get_attr(name).unwrap_or_default())?;
        Ok(found.unwrap_or_else(|| Item::undefined(format!("the loop or module has no attribute '{name}'"))))
    }

    fn method(&mut self, object: &Handle, name: &str, args: Args) -> Result<Item> {
        match (self.attribute(object, name)?, name) {
            (Item::Machine(callee), _) => self.call(&callee, args),
            (Item::Undefined(_), "cycle") if !args.positional.is_empty() => {
                let turn = object.get_attr("index0").ok().and_then(|turn| turn.as_usize()).unwrap_or(0);
                Ok(args.positional[turn % args.positional.len()].clone())
            }
            (Item::Undefined(_), "changed") => {
                let now = self.run.frame.value(&Item::list(args.positional))?;
                let result = object.call_method(self.state, name, &[Handle::from_object(Held(Item::Data(now)))]);
                self.result(result)
            }
            (other, _) => Err(other.defined().err().unwrap_or_else(|| Error::new(format!("`{name}` is not a macro")))),
        }
    }

    fn call(&mut self, callee: &Handle, mut args: Args) -> Result<Item> {
        self.gather_extras(callee, &mut args);
        let mut handles: Vec<_> = args.positional.into_iter().map(|item| self.run.handle(item)).collect();
        if !args.named.is_empty() {
            let named = args.named.into_iter().map(|(name, item)| (name.to_string(), self.run.handle(item)));
            handles.push(named.collect::<Kwargs>().into());
        }
        let result = callee.call(self.state, &handles);
        self.result(result)
    }
}
