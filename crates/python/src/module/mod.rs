//! Sends somebody's module to a host. The host's half is `builtin::foreign` in the modules crate.

mod arguments;
mod package;
mod support;

use std::path::Path;

use fleetplay_context::Event;
use fleetplay_engine::Grounds;
use fleetplay_engine::actions::{Call, Located, Outcome, host_python};
use fleetplay_modules::builtin::foreign::{Interpreter, Order, Style, launch};
use fleetplay_transport::{Payload, Request};
use fleetplay_value::{Error, Map, Result, Value, map};

use package::{Form, Package};

pub use package::Packages;

/// By this field, host/launch.py says that a module's failure or skip would come in a real run too.
const CERTAIN: &str = "_fleetplay_certain";

/// The task's settings that an action plugin may change for one module.
pub struct Modes {
    pub check_mode: bool,
    pub diff: bool,
    pub background: Option<u64>,
    pub environment: Vec<(String, String)>,
    /// The module is to pass over arguments that it does not know.
    pub lenient: bool,
}

impl Modes {
    pub fn of(call: &Call) -> Self {
        let Call { check_mode, diff, background, .. } = *call;
        Self { check_mode, diff, background, environment: call.environment.clone(), lenient: false }
    }

    pub fn request(&self, call: &Call, module: &fleetplay_wire::ModuleSpec, args: &Map) -> Request {
        let mut request = call.request_for(module, args);
        let job = &mut request.job;
        (job.check_mode, job.diff, job.background) = (self.check_mode, self.diff, self.background);
        job.environment.clone_from(&self.environment);
        request
    }
}

pub fn needs_core(path: &Path) -> bool {
    std::fs::read(path).is_ok_and(|source| Form::of(&source) == Form::Python)
}

pub async fn run(packages: &Packages, call: &Call, module: &Located, args: &Map, modes: &Modes) -> Outcome {
    let package = packages.of(module)?;
    arguments::hide_secrets(args, &call.context().secrets);
    let args = arguments::complete(call, module, args, modes)?;
    let (style, input) = match package.form {
        Form::Python => (Style::Python(package.dotted_name.clone()), arguments::as_json(&args)),
        Form::Binary | Form::WantJson => (Style::ArgumentFile, arguments::as_json(&args)),
        Form::OldStyle => (Style::ArgumentFile, arguments::as_assignments(&args)),
        Form::JsonArgs => {
            (Style::Inlined, arguments::written_into(&package.template, &args, call.settings().ansible_version()))
        }
    };
    let order = Order {
        file: package.file.clone(),
        interpreter: interpreter(call, &package)?,
        interpreter_args: package.shebang.iter().skip(1).cloned().collect(),
        libraries: package.libraries.clone(),
        style,
        input,
    };
    if call.settings().verbosity >= 2 {
        let (host, name, how) = (&call.route.host, &module.full_name, package.form.in_words());
        call.context().emit(Event::Detail {
            verbosity: 2,
            text: format!("<{host}> {name} runs {how}, from {}", module.path.display()),
        });
    }
    let request = |order: &Order| {
        let order = Value::from(serde_json::to_value(order).unwrap_or_default());
        let payloads = package.bundles.iter().map(|bundle| Payload::Bytes(bundle.packed.clone())).collect();
        let kept_as = package.bundles.iter().map(|bundle| bundle.name.clone()).collect();
        Request { payloads, kept_as, ..modes.request(call, &launch::MODULE.spec, &map! { "order" => order }) }
    };
    // A detached job has no controller to ask for its bundles.
    if modes.background.is_some() {
        let mut ahead = request(&Order { style: Style::StoreOnly, input: String::new(), ..order.clone() });
        ahead.job.background = None;
        let stored = call.send(ahead).await?;
        if stored.contains("failed") {
            return Ok(stored);
        }
    }
    let mut result = call.send(request(&order)).await?;
    if result.remove(CERTAIN).is_some() {
        call.give_grounds(Grounds::Certain);
    }
    if let Some(traceback) =
        result.get("exception").and_then(Value::as_str).filter(|text| !call.no_log && text.contains('\n'))
    {
        call.context().emit(Event::Detail { verbosity: 3, text: traceback.into() });
    }
    Ok(result)
}

/// `ansible_NAME_interpreter` outranks a first line that ends in NAME. For `python`, the host may be searched.
fn interpreter(call: &Call, package: &Package) -> Result<Interpreter> {
    let written = match (package.shebang.first(), package.form) {
        (_, Form::Binary) => return Ok(Interpreter::None),
        (Some(program), _) => program.as_str(),
        (None, Form::Python) => "python",
        (None, _) => return Err(Error::new(format!("module ({}) is missing interpreter line", call.name))),
    };
    let name = written.rsplit('/').next().unwrap_or(written);
    if name == "python" {
        return host_python(call);
    }
    Ok(match call.host_variable(&format!("ansible_{name}_interpreter"))?.filter(Value::is_truthy) {
        Some(line) => Interpreter::stated(line.to_string()),
        None => Interpreter::Stated(vec![written.into()]),
    })
}
