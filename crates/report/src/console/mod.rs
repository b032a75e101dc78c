//! Events as lines of text. It reads no clock and writes no stream, so a recorded run prints as the live one did.

mod adhoc;
mod brief;
mod callbacks;
mod errors;
pub(super) mod evidence;
mod folded;
mod json_document;
mod line_grouping;
mod recap;
mod results;
mod retries;
mod running;
mod timing;
mod yaml;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use fleetplay_context::settings::DisplaySettings;
use fleetplay_context::settings::{Output, StdoutCallback};
use fleetplay_context::{Event, RunContext, TaskInfo, Who};
use fleetplay_value::Text;
use unicode_width::UnicodeWidthStr;

use crate::log_file::LogFile;
use crate::page::{Channel, Color, Page, terminal_size};
use crate::plan::Plan;
use crate::steering;
use crate::style::Style;
use crate::summary::Summary;

#[derive(Clone)]
pub struct Options {
    pub context: RunContext,
    /// That of the command, unless `stdout_callback` asks for another.
    pub style: Style,
    pub is_playbook: bool,
    pub verbosity: u8,
    pub check_mode: bool,
    pub width: usize,

    pub display: DisplaySettings,
}

impl Options {
    pub fn of(context: &RunContext, style: Style) -> Self {
        let settings = &context.settings;
        let width = terminal_size().map_or(0, |(columns, _)| columns);
        Self {
            context: context.clone(),
            style: match settings.display.callbacks.stdout {
                StdoutCallback::Default => style,
                StdoutCallback::Yaml => Style::Playbook,
                StdoutCallback::Minimal | StdoutCallback::OneLine => Style::Adhoc,
                StdoutCallback::Json | StdoutCallback::Plugin => Style::Replaced,
            },
            is_playbook: style == Style::Playbook,
            verbosity: settings.verbosity,
            check_mode: settings.check,
            width,

            display: settings.display.clone(),
        }
    }
}

pub struct Console {
    pub page: Page,
    pub options: Options,
    /// The task under whose banner the next line would stand.
    heading: Option<Arc<TaskInfo>>,
    /// Fingerprints of the warnings and errors so far.
    said: HashSet<u64>,
    /// The id of the run, if it can be steered.
    steerable: Option<String>,
    running: running::Running,
    plan: Plan,
    summary: Summary,
    callbacks: callbacks::Callbacks,
    folded: folded::Folded,
}

impl Console {
    pub fn new(options: Options) -> Self {
        let (page, heading, said, running, plan, summary, callbacks, folded) = Default::default();
        let mut console = Self {
            page,
            options: options.clone(),
            steerable: None,
            heading,
            said,
            running,
            plan,
            summary,
            callbacks,
            folded,
        };
        console.configure(options);
        console
    }

    pub fn configure(&mut self, options: Options) {
        self.page.colored = options.display.color;
        self.page.drops_out = options.display.output == Output::Json;
        if self.page.log.is_none() && !options.display.is_replay {
            self.page.log = LogFile::of(&options.context);
        }
        self.options = options;
    }

    pub fn show(&mut self, now: Instant, event: Event) {
        let for_callbacks = self.has_callbacks().then(|| event.clone());
        self.show_own(now, event);
        if let Some(event) = for_callbacks {
            self.run_callbacks(now, &event);
        }
    }

    fn show_own(&mut self, now: Instant, event: Event) {
        match self.options.style {
            _ if self.options.is_playbook => self.summary.take(now, &event),
            Style::Plan => self.plan.take(&event, self.options.display.diff_context),
            _ => {}
        }
        match event {
            Event::RunStarted(run) => self.steerable = run.steerable.then(|| run.id.clone()),
            Event::RunEnded { .. } => self.conclude(),
            Event::Held(failure) => self.held(now, failure),
            Event::Steered(order) => {
                if let Some(text) = steering::taken(&order) {
                    self.release_gathered();
                    self.page.line(self.aside_channel(), Color::Cyan, &text);
                }
            }
            Event::Paused { elapsed } => {
                let (run, so_far) = (self.steerable.as_deref().unwrap_or_default(), running::so_far(elapsed));
                let text = format!(
                    "paused: waiting for the operator{so_far}\n  to go on: fleetplay steer --run {run} continue"
                );
                self.page.line(self.aside_channel(), Color::Purple, &text);
            }
            Event::AttemptStarted { who, live, .. } => self.attempt_started(now, who, live),
            Event::Output { who, stream, data } => self.output(now, who, stream, data),
            Event::OutputDropped { who, stream, bytes } => self.output_dropped(now, who, stream, bytes),
            Event::Notice { who, evidence } => self.notice(now, who, &evidence),
            Event::Waiting { who, what, elapsed } => self.waiting(now, who, &what, elapsed),
            Event::Retry(retry) => self.retry(now, &retry),
            Event::CutShort(cut) => self.cut_short(now, &cut),
            Event::Diagnosis { who, command, rc, output } => self.diagnosis(now, &who, &command, rc, &output),
            Event::Said { who, text } => self.aside(&who.task, Color::Plain, &text),
            Event::Finished(mut done) => {
                let is_explained = self.work_finished(now, &mut done);
                self.result(&done, is_explained);
            }
            Event::Warning(warning) => self.warning(&warning),
            Event::Deprecation(warning) => self.deprecation(&warning),
            Event::Error(error) => self.error(&error),
            Event::Detail { verbosity, text } if verbosity <= self.options.verbosity => {
                let color = if verbosity == 0 { Color::Plain } else { Color::Blue };
                let is_data = matches!(self.options.style, Style::FailuresOnly | Style::Plan | Style::Replaced)
                    || verbosity > 0 && self.options.context.config().flag("VERBOSE_TO_STDERR");
                self.page.line(if is_data { Channel::Err } else { Channel::Out }, color, &text);
            }
            Event::Printed { text, to_stderr } => self.printed(&text, to_stderr),
            Event::Stopping => {
                let text =
                    "[ERROR]: User interrupted execution\nEnding what is running; interrupt again to leave at once.";
                self.page.line(Channel::Err, Color::Red, text);
            }
            outline if self.options.style == Style::Playbook => self.outline(outline),
            _ => {}
        }
    }

    fn conclude(&mut self) {
        self.release_gathered();
        match self.options.style {
            Style::Plan if self.options.display.output == Output::PlanJson => {
                self.page.run(Channel::Out).push_str(&format!("{:#}\n", self.plan.to_json()))
            }
            Style::Plan if self.options.display.output == Output::PlanMarkdown => {
                self.page.run(Channel::Out).push_str(&self.plan.to_markdown())
            }
            Style::Plan => self.plan.print(&mut self.page, self.options.verbosity > 0),
            _ if self.options.display.folds_answers => {
                std::mem::take(&mut self.folded).print(&mut self.page, self.options.verbosity > 0)
            }
            _ => std::mem::take(&mut self.summary).print(&mut self.page),
        }
    }

    /// The events that give a playbook's log its structure.
    fn outline(&mut self, event: Event) {
        match event {
            Event::PlaybookStarted { path, plays } => {
                if self.options.verbosity > 1 {
                    self.banner(&format!("PLAYBOOK: {}", path.file_name().unwrap_or_default().display()));
                    self.page.line(Channel::Out, Color::Blue, &format!("{plays} plays in {}", path.display()));
                }
                self.dry_run_banner(self.options.check_mode);
            }
            Event::PlayStarted { name, check_mode, .. } => {
                self.forget_tasks();
                let marker = self.check_marker(check_mode);
                self.banner(&match name.trim() {
                    "" => format!("PLAY{marker}"),
                    name => format!("PLAY [{name}]{marker}"),
                });
            }
            Event::NoHostsMatched => self.page.line(Channel::Out, Color::Cyan, "skipping: no hosts matched"),
            Event::NoHostsLeft => self.banner("NO MORE HOSTS LEFT"),
            Event::TaskStarted(task) if self.running.is_idle() => {
                self.release_gathered();
                self.heading = None;
                if self.options.display.ok_hosts && self.options.display.skipped_hosts {
                    self.head(&task);
                }
            }
            Event::Included { what, hosts, item } => {
                let hosts = hosts.iter().map(Text::as_str).collect::<Vec<_>>().join(", ");
                let item = item.map(|item| format!(" => (item={item})")).unwrap_or_default();
                self.page.line(Channel::Out, Color::Cyan, &format!("included: {what} for {hosts}{item}"));
            }
            Event::HandlerNotified { handler, host } if self.options.verbosity > 1 => {
                self.page.line(Channel::Out, Color::Blue, &format!("NOTIFIED HANDLER {handler} for {host}"));
            }
            Event::Recap { hosts, custom, check_mode, .. } => {
                self.forget_tasks();
                self.recap(hosts, &custom);
                self.dry_run_banner(check_mode);
            }
            _ => {}
        }
    }

    fn check_marker(&self, check_mode: bool) -> &'static str {
        if check_mode && self.options.display.check_mode_markers { " [CHECK MODE]" } else { "" }
    }

    fn dry_run_banner(&mut self, check_mode: bool) {
        if check_mode && self.options.display.check_mode_markers {
            self.banner("DRY RUN");
        }
    }

    fn banner(&mut self, title: &str) {
        let stars = (self.options.width.max(80) - 1).saturating_sub(title.width()).max(3);
        self.page.line(Channel::Out, Color::Plain, &format!("\n{title} {}", "*".repeat(stars)));
        self.heading = None;
    }

    /// Prints the task's banner, unless it is the last one printed.
    fn head(&mut self, task: &Arc<TaskInfo>) {
        let is_same =
            |last: &Arc<TaskInfo>| last.id == task.id || (last.origin == task.origin && last.name == task.name);
        if self.options.style != Style::Playbook || self.heading.as_ref().is_some_and(is_same) {
            return;
        }
        let kind = if task.is_handler { "RUNNING HANDLER" } else { "TASK" };
        self.banner(&format!("{kind} [{}]{}", task.name.trim(), self.check_marker(task.check_mode)));
        if self.options.verbosity > 1 && task.origin.line > 0 {
            let path = format!("task path: {}:{}", task.origin.file.display(), task.origin.line);
            self.page.line(Channel::Out, Color::Gray, &path);
        }
        self.heading = Some(task.clone());
    }

    /// Lines that Ansible does not have.
    fn aside(&mut self, task: &Arc<TaskInfo>, color: Color, text: &str) {
        self.head(task);
        self.page.line(self.aside_channel(), color, text);
    }

    /// Scripts parse the output of ad hoc commands.
    fn aside_channel(&self) -> Channel {
        if self.options.style == Style::Playbook { Channel::Out } else { Channel::Err }
    }
}

/// `web1`, or `web1 -> db1` for delegated work.
fn host_label(who: &Who) -> Text {
    match &who.delegate {
        Some(delegate) if *delegate != who.host => format!("{} -> {delegate}", who.host).into(),
        _ => who.host.clone(),
    }
}
