//! Notifying handlers, and running those that are due.

use std::sync::Arc;

use fleetplay_context::Event;
use fleetplay_model::{Task, TaskKind};
use fleetplay_value::{Error, Result};

use super::batch::Batch;
use super::host::{Host, HostState, those};
use super::walk::{self, Place};

pub fn notify(batch: &Batch, host: &Host, notification: String, by: &Task) -> Result<()> {
    let handlers = batch.play().loader.handlers.read();
    let matching = handlers.matching(&notification);
    for label in matching.iter().filter_map(|handler| handler.label()) {
        batch.record().note_owed(&host.name, label);
    }
    if matching.is_empty() {
        let error = Error::new(format!("The requested handler '{notification}' was not found"))
            .at(&by.origin)
            .suggesting(&notification, handlers.names());
        if batch.context().settings.error_on_missing_handler {
            return Err(error);
        }
        batch.context().warn(error);
    } else if !host.progress.lock().notifications.contains(&notification) {
        host.progress.lock().notifications.push(notification);
    }
    Ok(())
}

/// One pass, in the order in which the handlers were written. One that a later one notifies waits for the next flush.
pub async fn flush_handlers(batch: &Batch, hosts: &[Arc<Host>], place: &Place) -> Result<()> {
    if !match_notifications(batch, hosts) {
        return Ok(());
    }
    let handlers = batch.play().loader.handlers.read().in_order();
    for handler in &handlers {
        if batch.context().is_stopping() {
            break;
        }
        let due = those(hosts, |host| host.is(HostState::Active) && host.progress.lock().due.remove(&handler.id));
        if due.is_empty() {
            continue;
        }
        let before: Vec<_> = due.iter().map(|host| host.progress.lock().tasks_run).collect();
        walk::task(batch, &handler.task, &due, place).await?;
        match_notifications(batch, &due);
        for (host, before) in due.iter().zip(before) {
            let has_run = || handler.task.kind == TaskKind::Module && host.progress.lock().tasks_run > before;
            if let Some(label) = handler.label()
                && host.is(HostState::Active)
                && (!batch.context().is_stopping() || has_run())
            {
                batch.record().note_paid(&host.name, Some(label));
            }
            // A handler that notifies itself is not run again.
            host.progress.lock().due.remove(&handler.id);
        }
    }
    Ok(())
}

/// Says whether any handler is due.
fn match_notifications(batch: &Batch, hosts: &[Arc<Host>]) -> bool {
    let handlers = batch.play().loader.handlers.read();
    let mut any_due = false;
    for host in hosts {
        let mut progress = host.progress.lock();
        for handler in std::mem::take(&mut progress.notifications).iter().flat_map(|name| handlers.matching(name)) {
            if progress.due.insert(handler.id) {
                let handler = handler.task.written_title();
                batch.context().emit(Event::HandlerNotified { handler, host: host.name.clone() });
            }
        }
        any_due |= !progress.due.is_empty();
    }
    any_due
}
