//! `service`: whichever module manages the host's services.

use fleetplay_modules::builtin;
use fleetplay_value::Value;
use fleetplay_wire::ModuleName;

use crate::actions::{Call, Outcome};

const ONLY_FOR_SCRIPTS: &[&str] = &["pattern", "runlevel", "sleep", "arguments", "args"];

pub async fn run(call: &Call) -> Outcome {
    let mut args = call.args.clone();
    let module = match super::stated_manager(&mut args) {
        Some(stated) => stated,
        None if super::manager(call, "service_mgr").await? == "systemd" => "systemd".into(),
        None => "service".into(),
    };
    let mut warnings = Vec::new();
    if builtin::system::systemd::MODULE.spec.is_named(&ModuleName::new(&module)) {
        let ignored = ONLY_FOR_SCRIPTS.iter().filter(|name| args.remove(name).is_some());
        warnings
            .extend(ignored.map(|name| Value::from(format!("Ignoring \"{name}\" as it is not used in \"systemd\""))));
    }
    let mut result = call.module(&module, &args).await?;
    if !warnings.is_empty() {
        warnings.extend(result.get("warnings").and_then(Value::as_list).into_iter().flatten().cloned());
        result.insert("warnings", warnings);
    }
    Ok(result)
}
