//! Finds a task's action as somebody's module, action plugin or both.

use std::sync::Arc;

use fleetplay_engine::actions::{Foreign, Located, native, native_names};
use fleetplay_model::{ArgumentForm, collections, short_name};
use fleetplay_value::{Error, ErrorKind, Result};
use fleetplay_wire::Traits;

use crate::installation::{HOW_TO_GET, Memo};
use crate::routing::{BUILTIN, Routed, Routing};

const LEGACY: &str = "ansible.legacy";
/// The modules of these vendors, such as `ios_config`, share the action plugin that has the vendor's name.
const NETWORK_VENDORS: &[&str] = &["eos", "nxos", "ios", "iosxr", "junos", "vyos", "asa", "bigip", "netconf"];

fn is_native(name: &str) -> bool {
    native(name).is_some() || fleetplay_engine::actions::find(short_name(name)).is_some()
}

fn not_without_core(name: &str) -> Error {
    let why = "it is not native, and ansible-core, which may have it, is not on this machine";
    let error =
        Error::parse(format!("couldn't resolve module/action '{name}': {why}")).suggesting(name, native_names());
    let hint = error.hint().map_or(HOW_TO_GET.into(), |typo| format!("{typo} If not, {}", HOW_TO_GET));
    error.with_hint(hint)
}

pub struct Finder {
    routing: Arc<Routing>,
    own: Memo<Result<Option<Arc<Foreign>>>>,
    installed: Memo<Result<Option<Arc<Foreign>>>>,
}

/// Only its name tells what somebody's module does.
fn traits_by_name(name: &str) -> Traits {
    match name {
        "apk" | "pacman" | "zypper" => Traits::NONE.installs_packages(),
        _ if name.ends_with("_facts") => Traits::NONE.only_reads().gathers_facts(),
        _ if name.ends_with("_info") => Traits::NONE.only_reads(),
        _ => Traits::NONE,
    }
    .is_open_ended()
}

impl Finder {
    pub fn new(routing: &Arc<Routing>) -> Self {
        Self { routing: routing.clone(), own: Memo::default(), installed: Memo::default() }
    }

    pub fn find_own(&self, name: &str, listed: &[String]) -> Result<Option<Arc<Foreign>>> {
        let work_out = || {
            let short = name.strip_prefix("ansible.legacy.").unwrap_or(name);
            if collections::split(short).is_some() {
                return Ok(None);
            }
            let listed = if short == name { listed } else { &[] };
            for collection in listed.iter().map(String::as_str).chain([LEGACY]) {
                let full_name = format!("{collection}.{short}");
                if collection != LEGACY && is_native(&full_name) {
                    break;
                }
                if collection != BUILTIN
                    && let Some(found) = self.named(&full_name)?
                {
                    return Ok(Some(found));
                }
            }
            Ok(None)
        };
        match listed {
            [] => self.own.get(&self.routing.at, name, work_out),
            _ => self.own.get(&self.routing.at, &format!("{name} {}", listed.join(" ")), work_out),
        }
    }

    pub fn find(&self, name: &str, listed: &[String]) -> Result<Option<Arc<Foreign>>> {
        if let Some(own) = self.find_own(name, listed)?.filter(|own| own.module.is_some()) {
            return Ok(Some(own));
        }
        let short = short_name(name);
        self.installed.get(&self.routing.at, short, || match collections::split(short) {
            Some(_) => self.named(short),
            None if self.routing.at.core().is_err() => Err(not_without_core(short)),
            None => self.named(&format!("{BUILTIN}.{short}")),
        })
    }

    fn locate(&self, kind: Routed, full_name: &str) -> Result<Option<Located>> {
        match full_name.strip_prefix("ansible.legacy.") {
            Some(short) => Ok(self.routing.in_project(kind, short)),
            None => self.routing.in_collection(kind, full_name),
        }
    }

    fn named(&self, name: &str) -> Result<Option<Arc<Foreign>>> {
        let (module, own_action) = (self.locate(Routed::Module, name)?, self.locate(Routed::Action, name)?);
        let Some(found) = own_action.as_ref().or(module.as_ref()) else { return Ok(None) };
        let mut full_name = found.full_name.clone();
        let action = match &module {
            Some(module) if module.action_plugin.is_some() || own_action.is_none() => {
                full_name.clone_from(&module.full_name);
                self.action_for(module)?
            }
            _ => own_action,
        };
        if action.is_some() || module.as_ref().is_some_and(|module| crate::module::needs_core(&module.path)) {
            self.routing.at.core().map_err(|error| {
                error.during(format!("`{}` cannot run", short_name(name))).with_kind(ErrorKind::Parse)
            })?;
        }
        let source = action.as_ref().and_then(|action| std::fs::read_to_string(&action.path).ok()).unwrap_or_default();
        let sets = |flag: &str| source.lines().any(|line| line.replace(' ', "").starts_with(&format!("{flag}=True")));
        let short = full_name.rsplit('.').next().unwrap_or_default();
        let argument_form = match short {
            "win_command" | "win_shell" => ArgumentForm::CommandLine,
            _ if sets("supports_raw_params") => ArgumentForm::BareWords,
            _ => ArgumentForm::Pairs,
        };
        let (traits, acts_once) = (traits_by_name(short), sets("BYPASS_HOST_LOOP"));
        Ok(Some(Arc::new(Foreign { full_name, module, action, traits, acts_once, argument_form })))
    }

    /// The action plugin of a module that has none under the name that the task gave.
    fn action_for(&self, module: &Located) -> Result<Option<Located>> {
        let Some((collection, short)) = collections::split(&module.full_name) else { return Ok(None) };
        let vendor = short.split('_').next().filter(|vendor| NETWORK_VENDORS.contains(vendor));
        match (&module.action_plugin, vendor) {
            (Some(name), _) => {
                let name =
                    if collections::split(name).is_some() { name.clone() } else { format!("{collection}.{name}") };
                let missing =
                    || Error::parse(format!("the action plugin {name} of {} was not found", module.full_name));
                self.locate(Routed::Action, &name)?.ok_or_else(missing).map(Some)
            }
            (None, Some(vendor)) => self.locate(Routed::Action, &format!("{collection}.{vendor}")),
            // A project's own `copy` still has Ansible's action in front of it.
            _ if collection == LEGACY && is_native(short) && self.routing.at.core().is_ok() => {
                self.locate(Routed::Action, &format!("{BUILTIN}.{short}"))
            }
            _ => Ok(None),
        }
    }
}
