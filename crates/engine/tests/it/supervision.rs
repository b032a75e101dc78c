//! Work on the controller that panics, is slow or never ends.

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use fleetplay_context::Event;
use fleetplay_context::Status::{Changed, Failed};
use fleetplay_model::{InventoryPlugins, Owner};
use fleetplay_template::Scope;
use fleetplay_value::{Map, Result};

use crate::fake::{Fleet, changed};

/// Each step is short even on a busy machine, so that it is interrupted and not abandoned.
const ENDLESS: &str = "{% for i in range(99999) %}{{ i | string | password_hash(rounds=1000) }}{% endfor %}";

#[test]
fn a_panic_fails_its_host_alone_with_a_report() {
    let fleet = Fleet::new().answering(|host, _| if host == "h2" { panic!("out of cheese") } else { Ok(changed()) });
    let ran = fleet.run("tasks: [{command: one}, {command: two}]");
    assert_eq!([ran.statuses("h1"), ran.statuses("h3")], [[Changed, Changed]; 2]);
    assert_eq!((ran.statuses("h2"), ran.exit_code), (vec![Failed], 2));
    let report = ran.message("h2");
    assert!(report.contains("a fault in fleetplay") && report.contains("out of cheese at "), "{report}");
}

#[test]
fn a_long_render_gets_notices_and_ends_at_the_timeout() {
    let mut fleet = Fleet::new();
    fleet.settings.limit = Some("h1".into());
    fleet.settings.limits.notice = Some(Duration::from_millis(200));
    let ran = fleet.run(&format!("tasks: [{{command: '{ENDLESS}', timeout: 2}}]"));
    assert_eq!((ran.jobs.len(), ran.statuses("h1")), (0, vec![Failed]));
    assert!(ran.message("h1").contains("Timed out after 2 second"), "{}", ran.message("h1"));
    assert!(ran.events.iter().any(|event| matches!(event, Event::Waiting { who, .. } if who.host.as_str() == "h1")));
}

#[test]
fn a_name_that_never_ends_costs_no_more_than_the_budget() {
    let mut fleet = Fleet::new();
    fleet.settings.limits.budget = Some(Duration::from_secs(2));
    let ran = fleet.run(&format!("tasks: [{{name: '{ENDLESS}', command: one}}]"));
    assert_eq!((ran.commands("h1"), ran.exit_code), (vec!["one"], 0));
}

/// A vars plugin that blocks its thread, until the gate is opened, for every host but h99 and h0. The first host's
/// variables name the task, so all wait for those.
#[derive(Default)]
struct Gate(Mutex<bool>, Condvar);

impl Gate {
    fn open(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_all();
    }
}

impl InventoryPlugins for Gate {
    fn list(&self, _: &str, _: &Path, _: &Scope) -> Result<Map> {
        Ok(Map::new())
    }

    fn has_vars_plugins(&self) -> bool {
        true
    }

    fn vars(&self, _: &Path, owner: Owner, name: &str, _: &Scope) -> Result<Map> {
        if matches!(owner, Owner::Host) && !["h0", "h99"].contains(&name) {
            let waited = self.1.wait_timeout_while(self.0.lock().unwrap(), Duration::from_secs(60), |open| !*open);
            assert!(*waited.unwrap().0, "the gate stayed shut");
        }
        Ok(Map::new())
    }
}

#[test]
fn hosts_whose_vars_plugin_blocks_hold_up_no_other() {
    let gate = Arc::new(Gate::default());
    let opened_by_h99 = gate.clone();
    let mut fleet = Fleet::new().answering(move |host, _| {
        if host == "h99" {
            opened_by_h99.open();
        }
        Ok(changed())
    });
    // More of them than there are threads to begin with.
    let blocked = std::thread::available_parallelism().unwrap().get().min(30) + 2;
    fleet.settings.inventory = vec![String::from_iter((0..=blocked).chain([99]).map(|number| format!("h{number},")))];
    fleet.plugins = gate;
    let ran = fleet.run("tasks: [{command: one}]");
    assert_eq!((ran.exit_code, ran.jobs.len()), (0, blocked + 2));
}
