//! `loop`, `with_*` and `loop_control`.

use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::{Event, Status, Who, activity};
use fleetplay_model::vars::Source;
use fleetplay_model::{Loop, check_name, short_name};
use fleetplay_template::Scope;
use fleetplay_value::{Error, ErrorKind, Map, Result, Text, Value, map};
use fleetplay_wire::Limit;

use super::attempts::all_hold;
use super::effects;
use super::item::{Flags, ItemRun};
use super::loop_progress::LoopProgress;
use super::pipelining::Pipeline;
use crate::actions::{AddedHosts, Resolved};
use crate::result::{Effect, Remains, TaskResult, fields};

/// Up to this many items, the result of a `set_fact` loop has every stage, which some callbacks print.
const SHORT_LOOP: usize = 100;

/// `loop_control`, as far as it is the same for all items.
struct Control {
    item_name: Text,
    index_name: Option<Text>,
    is_extended: bool,
    lists_all_items: bool,
    pause: Duration,
}

impl Control {
    fn of(looping: &Loop, scope: &Scope) -> Result<Self> {
        let control = &looping.control;
        let (item_name, index_name) =
            (control.text("loop_var", scope)?.unwrap_or_else(|| "item".into()), control.text("index_var", scope)?);
        [&item_name].into_iter().chain(&index_name).try_for_each(|name| check_name(&name.into()))?;
        if scope.variables().get(&item_name)?.is_some() {
            let warning =
                Error::new(format!("The variable '{item_name}' is already in use.")).at(looping.source.origin());
            scope.context().warn(warning.with_hint("name the item with `loop_var` under `loop_control`"));
        }
        Ok(Self {
            is_extended: control.flag("extended", scope)? == Some(true),
            lists_all_items: control.flag("extended_allitems", scope)? != Some(false),
            pause: control.duration("pause", scope)?.unwrap_or_default(),
            item_name,
            index_name,
        })
    }

    fn variables(&self, all: &Value, index: usize) -> Map {
        let items = all.as_items();
        let mut variables = map! { &self.item_name => &items[index], "ansible_loop_var" => &self.item_name };
        if let Some(name) = &self.index_name {
            variables.extend(map! { name => index, "ansible_index_var" => name });
        }
        if self.is_extended {
            let count = items.len();
            let mut extended = map! {
                "index" => index + 1, "index0" => index, "first" => index == 0, "last" => index + 1 == count,
                "length" => count, "revindex" => count - index, "revindex0" => count - index - 1,
            };
            let before = index.checked_sub(1).map(|before| &items[before]);
            let others = [
                ("allitems", self.lists_all_items.then_some(all)),
                ("nextitem", items.get(index + 1)),
                ("previtem", before),
            ];
            extended.extend(others.into_iter().filter_map(|(name, value)| Some((name, value?))));
            variables.insert("ansible_loop", extended);
        }
        variables
    }
}

/// One host's loop.
pub struct Items<'a> {
    pub looping: &'a Loop,
    pub whole: &'a ItemRun<'a>,
    all: &'a Value,
    control: Control,
    /// By which `resume` knows the items. Empty if they are not recorded.
    keys: Vec<String>,
    added_hosts: Arc<AddedHosts>,
}

pub async fn run(looping: &Loop, whole: &ItemRun<'_>, progress: &LoopProgress, is_rescued: bool) -> TaskResult {
    whole.begin_stage();
    let (who, earlier) = (whole.who.clone(), progress.items.lock().clone());
    let result = match earlier.map_or_else(|| list(looping, whole), |(_, items)| Ok(items)) {
        Ok(items) if items.as_items().is_empty() => {
            let fields = map! { "changed" => false, "skipped" => true, "skipped_reason" => "No items in the list", "results" => items };
            TaskResult::new(who, fields)
        }
        Ok(items) => match each_item(looping, whole, &items, progress, is_rescued).await {
            Ok(total) => return total,
            Err(error) => TaskResult::of_error(who, error),
        },
        // `when: list is defined` guards a loop over that list.
        Err(error) => match whole.keywords().false_condition(&whole.scope) {
            Ok(Some(condition)) if error.kind() == ErrorKind::Undefined => {
                TaskResult::new(who, super::skipped::skipped_by(condition, &whole.of.play.services.world, &whole.scope))
            }
            _ => TaskResult::of_error(who, error),
        },
    };
    whole.conclude(result, &whole.scope)
}

fn list(looping: &Loop, whole: &ItemRun) -> Result<Value> {
    if let Some(lookup) = &looping.lookup {
        // Ansible goes by the action's name for where `with_first_found` looks.
        let action = short_name(&whole.of.task.action);
        let folder = ["template", "var"].into_iter().find(|word| action.contains(word)).unwrap_or("file");
        return Ok(whole.scope.loop_items(lookup, &looping.source, &format!("{folder}s"))?.into());
    }
    match whole.scope.render_loop(&looping.source)? {
        items @ Value::List(_) => Ok(items),
        other => Err(Error::new(format!("The `loop` value must resolve to a 'list', not '{}'.", other.type_name()))
            .at(looping.source.origin())
            .with_hint(match other.as_str().is_some_and(|text| text.starts_with('[')) {
                true => "end the template with `| from_yaml`, or have --compat 2.18 or --legacy read list-shaped text as a list",
                false => "use `dict2items` for a mapping, and `query` in place of `lookup`",
            })),
    }
}

async fn each_item(
    looping: &Loop,
    whole: &ItemRun<'_>,
    all: &Value,
    progress: &LoopProgress,
    is_rescued: bool,
) -> Result<TaskResult> {
    let (of, keys) = (whole.of, whole.of.record.item_keys(all.as_items(), &whole.who));
    if let Some(why) = of.record.has_lost_items(&whole.who.host, &keys) {
        // As for any unknown outcome, no `rescue` follows and the record stays as it is.
        let fields = map! { "changed" => false, "msg" => why.message(), "unreachable" => true };
        return Ok(TaskResult {
            remains: Remains::Work,
            error: Some(why),
            ..TaskResult::new(whole.who.clone(), fields)
        });
    }
    let items =
        Items { control: Control::of(looping, &whole.scope)?, looping, whole, all, keys, added_hosts: Arc::default() };
    *progress.items.lock() = Some((items.control.item_name.clone(), all.clone()));
    let sets = of.known_module().map_or(Some(Source::Facts), Resolved::sets);
    let (mut learned, mut results) = (Map::new(), Vec::with_capacity(items.count()));
    // A rescue reads the result as `ansible_failed_result`.
    let is_read = is_rescued || whole.keywords().has("register");
    let keeps_stages = is_read || sets != Some(Source::Set) || items.count() <= SHORT_LOOP;
    let mut last_stage = None;
    let mut pipeline = Pipeline::of(&items, !progress.finished.lock().is_empty());
    for index in 0..items.count() {
        let finished = progress.finished.lock().remove(&index);
        let (item, mut result) = match pipeline.next(index, &learned).await {
            Some(ended) => ended,
            None => match finished {
                Some(result) => (items.item(index, &learned), TaskResult { is_replayed: true, ..result }),
                None => items.in_turn(index, &learned).await,
            },
        };
        if let Some(of_task) = &whole.intents
            && (result.is_replayed || item.has_sent())
        {
            of_task.count_as_sent();
        }
        if item.has_sent() {
            of.record.record(&result, true, items.keys.get(index).cloned());
        }
        for effect in &result.effects {
            if let Effect::AddHost(new) = effect {
                items.added_hosts.lock().entry(new.name.clone()).or_default().push(new.clone());
            }
        }
        if let Some(plan) = of.plan() {
            plan.note_item(&result, &item.scope);
        }
        result.fields.extend(&item.item);
        let has_facts = result.fields.contains("ansible_facts");
        let sets =
            if has_facts && !matches!(item.flag("delegate_facts", &item.scope), Ok(Some(true))) { sets } else { None };
        learned.extend(effects::learned(item.keywords(), sets, &result, &item.scope));
        if let (Some(label), Some(_)) = (looping.control.all("label").next(), &result.who.item) {
            result = labelled(&item, result, label, &item.scope.with(learned.clone()));
        }
        let is_lost = result.status == Status::Unreachable && !result.is_ignored;
        let is_last = result.is_final || result.limit == Some(Limit::Budget) || is_lost;
        if result.who.item.is_some() && !result.is_replayed && !of.record.is_retraced(&result.who.host) {
            result.looped = true;
            of.context().emit(Event::Finished(result.finished()));
        }
        if !result.counts_against_host()
            && !result.is_final
            && of.known_module().and_then(Resolved::local_action).is_none()
        {
            progress.finished.lock().insert(index, result.clone());
        }
        if !keeps_stages
            && !result.effects.is_empty()
            && let Some(earlier) = last_stage.replace(index)
        {
            effects::drop_overwritten(&mut results[earlier], &result);
        }
        results.push(result);
        let mut breaks = looping.control.entries("break_when").peekable();
        if is_last || breaks.peek().is_some() && all_hold(breaks, &item.scope.with(learned.clone()))? {
            break;
        }
        of.context().backpressure().await;
    }
    Ok(total(&whole.who, results))
}

impl<'a> Items<'a> {
    pub fn count(&self) -> usize {
        self.all.as_items().len()
    }

    pub fn item(&self, index: usize, learned: &Map) -> ItemRun<'a> {
        let Self { whole, all, looping, control, keys, added_hosts } = self;
        let item = control.variables(all, index);
        let scope = whole.scope.with(learned.iter().chain(&item).collect());
        // This label is only for live lines. The one that counts is rendered afterwards.
        let label = looping
            .control
            .all("label")
            .next()
            .and_then(|label| activity::without_effects(|| scope.render(label))?.ok()?);
        let unlabelled =
            || if looping.control.has("label") { Some(index.into()) } else { all.as_items().get(index).cloned() };
        ItemRun {
            of: whole.of,
            who: Who { item: label.or_else(unlabelled), ..whole.who.clone() },
            intents: keys.get(index).and_then(|key| whole.of.record.intents(&whole.who.host, Some(key))),
            activity: whole.activity,
            running: whole.running,
            item_count: self.count(),
            task_started: whole.task_started,
            queueing: None,
            flags: Flags::default(),
            added_hosts: Some(added_hosts.clone()),
            scope,
            item,
        }
    }

    async fn in_turn(&self, index: usize, learned: &Map) -> (ItemRun<'a>, TaskResult) {
        let (item, cancel) = (self.item(index, learned), &self.whole.activity.cancel);
        if let Some(result) = self.keys.get(index).and_then(|key| item.of.record.finished_item(&item.who, key)) {
            return (item, result);
        }
        if index > 0 && !self.control.pause.is_zero() {
            cancel.run_until_cancelled(tokio::time::sleep(self.control.pause)).await;
        }
        let result = match cancel.is_cancelled() {
            true => TaskResult {
                is_final: true,
                ..TaskResult::of_error(self.whole.who.clone(), Error::new("Interrupted by the user."))
            },
            false => item.run().await,
        };
        (item, result)
    }
}

/// The label that counts is rendered after the item has run, so it may read the result.
fn labelled(item: &ItemRun, mut result: TaskResult, label: &Value, scope: &Scope) -> TaskResult {
    match scope.render(label) {
        Ok(label) => result.who.item = label.or(result.who.item),
        Err(_) if result.outlook.is_some() => {}
        Err(error) => {
            let error = error.during("`label` of `loop_control`");
            result.set("failed", true);
            result.fields.insert("msg", error.to_string());
            return item.conclude(TaskResult { error: Some(error), ..result }, scope);
        }
    }
    result
}

pub fn total(who: &Who, mut items: Vec<TaskResult>) -> TaskResult {
    let any = |field: &str| items.iter().any(|item| fields::says(&item.fields, field));
    let is_skipped = items.iter().all(|item| fields::says(&item.fields, "skipped"));
    let msg = match () {
        () if any("failed") => "One or more items failed",
        () if is_skipped => "All items skipped",
        () => "All items completed",
    };
    let mut fields = map! { "changed" => any("changed"), "skipped" => is_skipped, "msg" => msg };
    fields.extend(["failed", "unreachable"].into_iter().filter(|field| any(field)).map(|field| (field, true)));
    let is_ignored = !items.iter().any(TaskResult::counts_against_host) && (any("failed") || any("unreachable"));
    for field in ["warnings", "deprecations"] {
        let lists = items.iter_mut().filter_map(|item| item.fields.remove(field));
        let all: Vec<_> = lists.flat_map(|list| list.as_items().to_vec()).collect();
        fields.extend((!all.is_empty()).then_some((field, all)));
    }
    let mut total = TaskResult {
        looped: true,
        no_log: items.iter().any(|item| item.no_log),
        is_final: items.iter().any(|item| item.is_final),
        remains: items.iter().map(|item| item.remains).max().unwrap_or(Remains::Nothing),
        is_not_known: items.iter().any(|item| item.is_not_known),
        is_foreseen: items.iter().all(|item| item.is_foreseen || item.status == Status::Skipped),
        effects: items.iter_mut().flat_map(|item| std::mem::take(&mut item.effects)).collect(),
        error: items.last().filter(|last| last.who.item.is_none()).and_then(|last| last.error.clone()),
        is_ignored,
        ..TaskResult::new(who.clone(), fields)
    };
    if !items.iter().any(TaskResult::is_bad) {
        total.excuse();
    }
    total.fields.insert("results", items.into_iter().map(|item| item.fields).collect::<Value>());
    total
}
