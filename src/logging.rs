//! `FLEETPLAY_LOG`: a log for finding faults, on standard error. It is no event, so no stored format has it.

use std::fmt::{self, Write as _};
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use fleetplay_context::secrets::Secrets;
use fleetplay_context::{RunContext, neutralise};
use fleetplay_report::Reporter;
use fleetplay_value::{Error, Result};
use parking_lot::RwLock;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

const VARIABLE: &str = "FLEETPLAY_LOG";
/// Lines that may wait for a slow reader. Further ones are dropped, and counted.
const BACKLOG: usize = 16_384;
/// How long a stopped run waits for a reader that takes nothing.
const LAST_WAIT: Duration = Duration::from_secs(1);

/// Records of russh that quote a packet or a key, by their first words.
const WITHHELD: &[&str] =
    &["msg = ", "unknown message", "* ", "received server host key", "received gex group", "openssh_ext_hostkeys"];

/// Dropping it writes out what is left.
pub struct Log {
    queue: Arc<Queue>,
    context: RunContext,
    /// Nothing is sent: it closes when the writer has ended.
    written: Receiver<()>,
    /// The status area would be drawn over the log's lines.
    _status_hold: Option<Box<dyn Send + Sync>>,
}

/// Without the variable there is no subscriber, and a span or a line costs one comparison.
pub fn start(context: &RunContext, reporter: &Reporter) -> Result<Option<Log>> {
    let setting = std::env::var_os(VARIABLE).unwrap_or_default();
    let Some(filter) = parse(&setting.to_string_lossy())? else { return Ok(None) };
    let (sender, lines) = mpsc::sync_channel(BACKLOG);
    let (began, dropped) = (Instant::now(), AtomicUsize::new(0));
    let queue = Arc::new(Queue { filter, began, sender: RwLock::new(Some(sender)), dropped });

    let cannot = |why: &dyn fmt::Display| Error::new(format!("cannot start the log of {VARIABLE}: {why}"));
    let (alive, written) = mpsc::channel();
    let (served, secrets) = (queue.clone(), context.secrets.clone());
    let writer = move || {
        served.write_out(lines, &secrets);
        drop(alive);
    };
    std::thread::Builder::new().name("log".into()).spawn(writer).map_err(|error| cannot(&error))?;
    let subscriber = tracing_subscriber::registry().with(Lines(queue.clone()));
    tracing::subscriber::set_global_default(subscriber).map_err(|error| cannot(&error))?;
    log::set_logger(Box::leak(Box::new(Russh(queue.clone())))).map_err(|error| cannot(&error))?;
    // russh's trace level gives the size of every packet, and so of a password.
    log::set_max_level(log::LevelFilter::Debug);

    let _status_hold = io::stderr().is_terminal().then(|| Box::new(fleetplay_report::hold_status(reporter)) as _);
    Ok(Some(Log { queue, context: context.clone(), written, _status_hold }))
}

impl Drop for Log {
    fn drop(&mut self) {
        self.queue.sender.write().take();
        while self.written.recv_timeout(LAST_WAIT) == Err(RecvTimeoutError::Timeout) && !self.context.is_stopping() {}
    }
}

fn parse(setting: &str) -> Result<Option<Targets>> {
    let parts: Vec<_> = setting.split(',').map(str::trim).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() || parts == ["off"] {
        return Ok(None);
    }
    let bad = |why: String| {
        Error::new(format!("{VARIABLE}={setting} is not a log filter: {why}")).with_hint(
            "give a level (error, warn, info, debug, trace), or levels for sources: fleetplay_transport=trace,russh=debug",
        )
    };
    let filter = parts.join(",").parse::<Targets>().map_err(|error| bad(error.to_string()))?;
    // `Targets` takes a mistyped level for the name of a source, and would log nothing.
    match filter.iter().find(|(source, _)| !source.starts_with("fleetplay") && !source.starts_with("russh")) {
        Some((source, _)) => Err(bad(format!("`{source}` is neither a level nor a source"))),
        None => Ok(Some(filter.clone())),
    }
}

/// Between any thread and the one that masks and writes.
struct Queue {
    filter: Targets,
    began: Instant,
    sender: RwLock<Option<SyncSender<String>>>,
    dropped: AtomicUsize,
}

impl Queue {
    /// Never waits for the reader: the caller may be a thread that serves SSH.
    fn push(&self, level: Level, source: &str, text: &str) {
        let line = format!("{:9.4} {level:5} {source}: {text}", self.began.elapsed().as_secs_f64());
        if self.sender.read().as_ref().is_some_and(|sender| sender.try_send(line).is_err()) {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn write_out(&self, lines: Receiver<String>, secrets: &Secrets) {
        // One write for a line, so that a warning cannot land inside it. A reader that has left must not end the run.
        let write = |line: &str| drop(io::stderr().write_all(format!("{line}\n").as_bytes()));
        for line in lines {
            // A newline from a host would pass for the start of another line.
            write(&neutralise(&secrets.mask(&line)).replace('\n', "\\n"));
            if let count @ 1.. = self.dropped.swap(0, Ordering::Relaxed) {
                write(&format!("{count} lines of the log were dropped, since it is read too slowly"));
            }
        }
    }
}

/// Makes lines of `tracing`'s events, each with the spans that it is in.
struct Lines(Arc<Queue>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    /// Spans print nothing themselves, and a line of one source should still name its host and task.
    fn enabled(&self, about: &Metadata<'_>, _: Context<'_, S>) -> bool {
        about.is_span() || self.0.filter.would_enable(about.target(), about.level())
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        span.extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if let Some(span) = context.span(id)
            && let Some(fields) = span.extensions_mut().get_mut::<Fields>()
        {
            values.record(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut text = String::new();
        for span in context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
            if let Some(Fields(fields)) = span.extensions().get() {
                let _ = write!(text, "{}{{{fields}}} ", span.name());
            }
        }
        let mut fields = Fields::default();
        event.record(&mut fields);
        self.0.push(*event.metadata().level(), event.metadata().target(), &(text + &fields.0));
    }
}

#[derive(Default)]
struct Fields(String);

impl Visit for Fields {
    /// Unquoted, since an escape inside a secret would hide it from the masker.
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let space = if self.0.is_empty() { "" } else { " " };
        let _ = match field.name() {
            "message" => write!(self.0, "{space}{value:?}"),
            name => write!(self.0, "{space}{name}={value:?}"),
        };
    }
}

/// Takes russh's records. Those of other libraries have not been checked for what they give away.
struct Russh(Arc<Queue>);

impl log::Log for Russh {
    fn enabled(&self, about: &log::Metadata<'_>) -> bool {
        // `russh::keys` prints all that is said to and by the user's ssh-agent.
        about.target().starts_with("russh")
            && !about.target().starts_with("russh::keys")
            && self.0.filter.would_enable(about.target(), &level_of(about.level()))
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata())
            && let Some((level, text)) = screen(level_of(record.level()), &record.args().to_string())
            && self.0.filter.would_enable(record.target(), &level)
        {
            self.0.push(level, record.target(), text);
        }
    }

    fn flush(&self) {}
}

fn level_of(level: log::Level) -> Level {
    match level {
        log::Level::Error => Level::ERROR,
        log::Level::Warn => Level::WARN,
        log::Level::Info => Level::INFO,
        log::Level::Debug => Level::DEBUG,
        log::Level::Trace => Level::TRACE,
    }
}

/// What may be shown of a record of russh, and at which level.
fn screen(level: Level, text: &str) -> Option<(Level, &str)> {
    if WITHHELD.iter().any(|start| text.starts_with(start)) {
        return None;
    }
    // There is one of these for each packet.
    if text.contains("msg type") {
        return Some((Level::TRACE, text.split(", len").next()?));
    }
    let starts_bytes = |at: &usize| text[at + 1..].starts_with(|next: char| next.is_ascii_digit());
    let bytes = text.match_indices('[').map(|(at, _)| at).find(starts_bytes);
    Some((level, &text[..bytes.unwrap_or(text.len())]))
}
