//! Renders a task's arguments and keywords into a `Call`.

use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::settings::Live;
use fleetplay_context::{StatedWaits, TaskLimits, Who};
use fleetplay_model::Keywords;
use fleetplay_template::Scope;
use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Text, Value, map};

use super::TaskRun;
use super::item::ItemRun;
use crate::actions::{Call, HeldOutput, Resolved, Route, Services, module_defaults};

/// `async` and `poll`.
#[derive(Clone, Copy)]
pub struct Background {
    pub seconds: u64,
    /// Seconds. `None` if the task does not wait for the job.
    pub poll: Option<f64>,
}

pub struct Retrying {
    pub attempts: u64,
    pub delay: Duration,
}

impl Retrying {
    pub fn of(keywords: &Keywords, scope: &Scope) -> Result<Self> {
        let by_default = if keywords.entries("until").next().is_some() { 3.0 } else { 0.0 };
        let retries = keywords.number("retries", scope)?.unwrap_or(by_default) as u64;
        let delay = match keywords.number("delay", scope)?.unwrap_or(5.0) {
            _ if retries == 0 => 0.0,
            negative if negative < 0.0 => 1.0,
            seconds => seconds.min(f64::from(u32::MAX)),
        };
        Ok(Self { attempts: retries.saturating_add(1), delay: Duration::from_secs_f64(delay) })
    }
}

pub struct Prepared {
    pub call: Call,
    pub retrying: Retrying,
    pub background: Option<Background>,
}

pub fn prepare(item: &ItemRun) -> Result<Prepared> {
    let (of, keywords) = (item.of, item.keywords());
    let settings = &of.context().settings;
    let delegate = keywords.delegate(&item.scope)?;
    let delegating =
        delegate.as_ref().map(|delegate| item.scope.with(delegated_variables(&of.play.services, delegate)));
    let scope = delegating.as_ref().unwrap_or(&item.scope);
    let collections = keywords.collections();
    let (name, resolved) = resolve(of, scope, &collections)?;
    let args = arguments(of, &resolved, scope)?;
    let retrying = Retrying::of(keywords, scope)?;
    let background = background(keywords, scope)?;

    let timeout = keywords.timeout(scope)?;
    let stated = [
        timeout,
        background.map(|background| Duration::from_secs(background.seconds)),
        Some(stated_wait(&resolved, &args)),
    ];
    let once = stated.into_iter().flatten().max().unwrap_or_default();
    let times = u32::try_from(retrying.attempts.saturating_mul(item.item_count as u64)).unwrap_or(u32::MAX);
    let in_all = once.saturating_add(retrying.delay).saturating_mul(times);

    let check_mode = keywords.flag("check_mode", scope)?;
    let no_log = item.flag("no_log", scope)?.unwrap_or(settings.no_log);
    if no_log {
        item.activity.set_no_log(true);
    }
    let live = live(scope)?;
    let is_held = live == Live::Auto && keywords.has("register") && resolved.local_action().is_none();
    let call = Call {
        route: route(item, delegate.as_ref())?,
        who: Who { delegate, no_log, ..item.who.clone() },
        check_mode: check_mode.unwrap_or(settings.check),
        states_check_mode: check_mode.is_some(),
        diff: keywords.flag("diff", scope)?.unwrap_or(settings.diff),
        no_log,
        live,
        held_output: is_held.then(|| HeldOutput::new(of.context(), of.info.host_count).into()),
        delegate_facts: item.flag("delegate_facts", scope)? == Some(true),
        grounds: Default::default(),
        foresight: None,
        environment: environment(keywords, Some(&resolved), scope)?,
        background: background.filter(|background| background.poll.is_none()).map(|background| background.seconds),
        limits: TaskLimits {
            extension: item.activity.extension.clone(),
            ..scope.limits(timeout, StatedWaits { once, in_all }, item.task_started)?
        },
        running: item.running.clone(),
        added_hosts: item.added_hosts.clone(),
        queueing: item.queueing.clone(),
        intents: item.intents.clone().map(|intents| intents as _),
        scope: scope.clone(),
        task: of.task.clone(),
        services: of.play.services.clone(),
        resolved,
        name,
        args,
        collections,
    };
    Ok(Prepared { call, retrying, background })
}

fn resolve(of: &TaskRun, scope: &Scope, collections: &[String]) -> Result<(Text, Resolved)> {
    let written = &of.task.action;
    if let Some(module) = &of.module {
        return Ok((written.clone(), module.clone()?));
    }
    let name = scope.render(&written.into())?.unwrap_or_default().to_string();
    let resolved =
        of.play.services.modules.resolve(name.trim(), collections).map_err(|error| error.at(written.origin()))?;
    Ok((name.trim().into(), resolved))
}

fn arguments(of: &TaskRun, resolved: &Resolved, scope: &Scope) -> Result<Map> {
    let keywords = &of.task.keywords;
    let mut args = if keywords.has("module_defaults") {
        module_defaults(resolved.full_name(), keywords, scope, &of.play.services.modules)?
    } else {
        Map::new()
    };
    for written in &of.task.args {
        let mut written = written.clone();
        if let (Some(name), Value::Map(written)) =
            (resolved.action().and_then(|action| action.conditions), &mut written)
        {
            args.extend(Arc::make_mut(written).remove(name).map(|conditions| (name, conditions)));
        }
        let written = with_names_rendered(written, scope)?;
        // An argument that renders to `omit` does not fall back to its module default.
        if let Some(stated) = written.as_map() {
            args.retain(|name, _| stated.get_by(name).is_none());
        }
        let is_stored = resolved.action().is_some_and(|action| action.name == "set_fact");
        match if is_stored { scope.render_stored(&written) } else { scope.render(&written) }?.unwrap_or_default() {
            Value::Null => {}
            Value::Map(rendered) if args.is_empty() => args = Arc::unwrap_or_clone(rendered),
            Value::Map(rendered) => args.extend(&*rendered),
            other => {
                let (action, found) = (&of.task.action, other.type_name());
                let why = match written.as_text().is_some_and(Text::is_template) {
                    true => format!("the arguments of `{action}` must resolve to a 'dict', not '{found}'"),
                    false => format!("`{action}` does not support raw params, but was given: {other}"),
                };
                let hint = "write each argument as name=value, with quotes around a value that has spaces";
                return Err(Error::new(why).at(written.origin()).with_hint(hint));
            }
        }
    }
    resolved.drop_retired_arguments(&mut args, &of.context().settings);
    Ok(args)
}

fn live(scope: &Scope) -> Result<Live> {
    let Some(stated) = scope.get("fleetplay_live")?.filter(|stated| !stated.is_null()) else {
        return Ok(scope.context().settings.display.live);
    };
    let wrong = || Error::new(format!("fleetplay_live must be auto, always or never, not {}", stated.repr()));
    Live::named(&stated.to_string()).ok_or_else(|| wrong().at(stated.origin()))
}

fn background(keywords: &Keywords, scope: &Scope) -> Result<Option<Background>> {
    let Some(seconds) = keywords.number("async", scope)?.filter(|seconds| *seconds >= 1.0) else { return Ok(None) };
    let poll = keywords.number("poll", scope)?.unwrap_or(scope.context().settings.poll_interval as f64);
    Ok(Some(Background { seconds: seconds as u64, poll: (poll > 0.0).then_some(poll) }))
}

fn route(item: &ItemRun, delegate: Option<&Text>) -> Result<Route> {
    let Some(delegate) = delegate else { return Ok(Route::new(&item.who.host, item.scope.clone())) };
    // As in Ansible, the delegate's variables see the name of the host that delegated.
    let mut over = map! { "inventory_hostname" => &item.who.host };
    over.extend(&item.item);
    Ok(Route::new(delegate, item.of.vars.for_host(delegate)?.with(over)))
}

pub fn environment(keywords: &Keywords, module: Option<&Resolved>, scope: &Scope) -> Result<Vec<(String, String)>> {
    let gathers = module.is_some_and(|module| module.action().is_some() && module.traits().gathers_facts);
    let mut all = Map::new();
    let one_by_one = |written: &Value| match written.as_map() {
        Some(variables) if gathers => variables.iter().map(|variable| Map::from_iter([variable]).into()).collect(),
        _ => vec![written.clone()],
    };
    for written in keywords.entries("environment").flat_map(one_by_one) {
        let rendered = match scope.render(&written) {
            // A play's environment often builds on the facts that are about to be gathered.
            Err(error) if gathers && error.kind() == ErrorKind::Undefined => continue,
            rendered => rendered.map_err(|error| error.during("keyword `environment`"))?.unwrap_or_default(),
        };
        for part in rendered.as_items() {
            match part.as_map() {
                Some(variables) => all.extend(variables),
                None if !part.is_truthy() => {}
                None => scope
                    .context()
                    .warn(Error::new("skipping an `environment` that is not a mapping").at(written.origin())),
            }
        }
    }
    Ok(all.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
}

/// `ansible_delegated_vars`, as a template, so that it costs nothing unless it is read.
fn delegated_variables(services: &Services, delegate: &Text) -> Map {
    let template = services.delegated_vars.get_or_init(|| {
        let own = "hostvars[_fleetplay_delegate] | default({})";
        let source =
            format!("{{{{ {{_fleetplay_delegate: {{'ansible_host': _fleetplay_delegate}} | combine({own})}} }}}}");
        Text::authored(source, Origin::named("<ansible_delegated_vars>"))
    });
    map! { "_fleetplay_delegate" => delegate, "ansible_delegated_vars" => template }
}

/// The names of arguments may be templates. The keys of mappings inside them may not.
fn with_names_rendered(written: Value, scope: &Scope) -> Result<Value> {
    let is_template = |name: &Value| name.as_text().is_some_and(Text::is_template);
    let Some(args) = written.as_map().filter(|args| args.keys().any(is_template)) else { return Ok(written) };
    let entry = |(name, value): (&Value, &Value)| Ok((scope.render(name)?.unwrap_or_default(), value.clone()));
    Ok(args.iter().map(entry).collect::<Result<Map>>()?.into())
}

/// The waits that a module's own arguments state, such as `wait_for`'s `timeout`, added up. A native module's defaults count too.
fn stated_wait(resolved: &Resolved, args: &Map) -> Duration {
    let unit = |name: &str| match name {
        "minutes" => Some(60.0),
        _ => (name == "seconds" || name.ends_with("timeout") || name.ends_with("delay")).then_some(1.0),
    };
    let given = args.iter().filter_map(|(name, value)| Some(unit(name.as_str()?)? * value.to_float()?));
    let groups = if let Resolved::Native(module) = resolved { module.params } else { &[] };
    let defaults = groups.iter().copied().flatten().filter_map(|param| {
        let seconds = unit(param.name)? * param.default?.parse::<f64>().ok()?;
        (!args.contains(param.name)).then_some(seconds)
    });
    let total: f64 = given.chain(defaults).filter(|seconds| *seconds > 0.0).sum();
    Duration::try_from_secs_f64(total).unwrap_or(Duration::MAX)
}
