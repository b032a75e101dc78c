//! `gather_facts`: `setup`, or the modules that `ansible_facts_modules` names.

use fleetplay_model::short_name;
use fleetplay_value::{Map, Merge, Value};

use crate::actions::{Call, Outcome, system};

pub async fn run(call: &Call) -> Outcome {
    let mut args = call.args.clone();
    args.remove("parallel");
    let named = call.host_variable("ansible_facts_modules")?.unwrap_or_else(|| "smart".into());
    let mut all = Map::new();
    for name in named.as_items().iter().map(Value::to_string) {
        let result = match short_name(&name) {
            "smart" => system::with_python(call, "ansible.legacy.setup", &args).await?,
            "setup" => system::with_python(call, &name, &args).await?,
            _ => {
                // Only `setup` knows these.
                let mut args = args.clone();
                args.retain(|name, _| !matches!(name.as_str(), Some("gather_subset" | "gather_timeout" | "filter")));
                call.module(&name, &args).await?
            }
        };
        if result.get("failed").is_some_and(Value::is_truthy) {
            return Ok(result);
        }
        all.merge(&result, Merge::Deep);
    }
    Ok(all)
}
