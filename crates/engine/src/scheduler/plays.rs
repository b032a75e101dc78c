//! One play, batch after batch.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use fleetplay_context::steering::Point;
use fleetplay_context::{BatchInfo, Event};
use fleetplay_model::{Play, main_tasks};
use fleetplay_value::{Result, Text, Value};

use super::batch::Batch;
use super::run::{Position, Run};

/// Breaks if the rest of the playbook must not run.
pub async fn run(run: &Arc<Run>, play: &Arc<Play>) -> Result<ControlFlow<()>> {
    let number = run.play_starts.fetch_add(1, Ordering::Relaxed) + 1;
    run.world().inventory.set_playbook_folder(&play.loader.folder);
    if run.services.steering.may_pass(Point::Batch).await && !run.context().settings.detach {
        super::prompts::ask_variables(play).await?;
    }
    if run.context().is_stopping() {
        run.leave_out(std::slice::from_ref(play));
        return Ok(ControlFlow::Break(()));
    }
    let scope = play.loader.static_scope(&play.keywords);
    let name = scope.render_lenient(&play.title()).to_string();
    play.loader.vars.write().name = name.as_str().into();
    let check_mode = fleetplay_context::activity::without_effects(|| play.keywords.flag("check_mode", &scope).ok()?)
        .flatten()
        .unwrap_or(run.context().settings.check);
    let pattern = play.pattern()?.trim_end_matches(',').to_owned();
    let announce = || {
        run.context().emit(Event::PlayStarted {
            name: name.clone(),
            pattern: pattern.clone(),
            number,
            origin: play.origin.clone(),
            check_mode,
        })
    };

    let mut hosts = run.record.select(run.world(), &pattern)?;
    // `ansible_play_hosts` does not follow `order`.
    let listed: Value = hosts.iter().collect();
    super::serial::order(&mut hosts, play, &scope, run.record.seed().wrapping_add(number.into()))?;
    if hosts.is_empty() {
        announce();
        run.context().emit(Event::NoHostsMatched);
    }
    let all: Value = hosts.iter().collect();

    let batches = super::serial::batches(&hosts, play, &scope)?;
    let mut start = 0;
    for (batch_number, names) in (1..).zip(batches.iter().copied()) {
        let leave_from = |first: usize| {
            let is_to_come = |host: &&Text| run.out(host).is_none() && !run.record.is_bystander(host);
            run.unfinished.lock().not_started =
                batches[first..].iter().copied().flatten().filter(is_to_come).cloned().collect();
        };
        if !run.services.steering.may_pass(Point::Batch).await {
            leave_from(batch_number - 1);
            break;
        }
        *run.position.lock() = Position { play: name.clone(), hosts: all.clone(), batch: start..start + names.len() };
        start += names.len();
        announce();

        let batch = Arc::new(Batch::new(run, play, number, names, &listed, &scope)?);
        run.context().emit(Event::BatchStarted(BatchInfo {
            number: batch_number,
            batches: batches.len(),
            hosts: batch
                .hosts
                .iter()
                .map(|host| host.name.clone())
                .filter(|host| !run.record.is_bystander(host))
                .collect(),
            outline: main_tasks(&play.steps).iter().map(|task| task.origin.clone()).collect(),
        }));
        let lost = batch.run().await?;
        let has_failed_too_much = batch.has_failed_too_much.load(Ordering::Relaxed);
        if has_failed_too_much {
            // Ansible says it when the limit is passed, and again when the batch ends.
            run.context().emit(Event::NoHostsLeft);
        }
        let is_over = lost > 0 && lost == batch.size || has_failed_too_much;
        if is_over || run.context().is_stopping() {
            leave_from(batch_number);
        }
        if is_over {
            return Ok(ControlFlow::Break(()));
        }
        if batch.ends_play.load(Ordering::Relaxed) || run.context().is_stopping() {
            break;
        }
    }
    Ok(ControlFlow::Continue(()))
}
