//! The line for each result, as Ansible's default callback has it.

use fleetplay_context::compat::Behaviour;
use fleetplay_context::settings::StdoutCallback;
use fleetplay_context::{Finished, Status};
use fleetplay_value::{Error, ErrorKind, Map, Value};

use super::{Console, host_label, yaml};
use crate::diff;
use crate::failure::FailureMessage;
use crate::json::{Layout, dump};
use crate::page::{Channel, Color};
use crate::shown_as::ShownAs;
use crate::style::Style;

impl Console {
    /// A failure that `is_explained` by the lines above it gets no paragraph of its own.
    pub(super) fn result(&mut self, done: &Finished, is_explained: bool) {
        self.module_warnings(&done.result);
        match self.options.style {
            Style::Playbook => {}
            Style::Plan => return,
            Style::Replaced if is_explained || !matches!(done.status, Status::Failed | Status::Unreachable) => return,
            Style::Replaced if done.ignored || is_loop_total(done) && done.error.is_none() => return,
            Style::Replaced => return self.explain_failure(done),
            Style::Adhoc if done.who.item.is_some() => return,
            Style::Adhoc | Style::FailuresOnly => return self.adhoc_result(done, is_explained),
        }
        match done.status {
            Status::Ok if ShownAs::of(&done.who.task) == ShownAs::Include => {
                self.head(&done.who.task);
            }
            Status::Ok if !self.options.display.ok_hosts => {}
            Status::Skipped if !self.options.display.skipped_hosts => {}
            Status::Ok | Status::Changed => self.succeeded(done),
            Status::Skipped => self.skipped(done),
            Status::Failed | Status::Unreachable => self.failed(done, is_explained),
        }
    }

    fn module_warnings(&mut self, result: &Map) {
        let messages = |field| {
            let entries = result.get(field).map_or(&[][..], Value::as_items);
            entries.iter().map(|entry| Error::new(entry.get("msg").unwrap_or(entry).to_string()))
        };
        for warning in messages("warnings") {
            self.warning(&warning);
        }
        for warning in messages("deprecations") {
            self.deprecation(&warning);
        }
    }

    fn succeeded(&mut self, done: &Finished) {
        if is_loop_total(done) {
            return;
        }
        self.head(&done.who.task);
        self.diff_of(done);
        let (word, color) =
            if done.status == Status::Changed { ("changed", Color::Yellow) } else { ("ok", Color::Green) };
        let mut line = format!("{word}: [{}]", host_label(&done.who));
        if let Some(item) = item_label(done) {
            line += &format!(" => {item}");
        }
        let is_bulky =
            ShownAs::of(&done.who.task) == ShownAs::GatheredFacts || done.result.contains("_ansible_verbose_override");
        if !is_bulky {
            self.add_details(&mut line, done);
        }
        self.page.line(Channel::Out, color, &line);
    }

    pub(super) fn diff_of(&mut self, done: &Finished) {
        if done.status != Status::Changed {
            return;
        }
        let diffs = done.result.get("diff").map_or(&[][..], Value::as_items);
        for diff in diffs.iter().filter_map(Value::as_map) {
            for (color, line) in diff::lines(diff, self.options.display.diff_context) {
                self.page.line(Channel::Out, color, &line);
            }
        }
    }

    fn skipped(&mut self, done: &Finished) {
        self.head(&done.who.task);
        let mut line = format!("skipping: [{}]", done.who.host);
        if let Some(item) = item_label(done) {
            line += &format!(" => {item} ");
        }
        if self.options.verbosity > 0 {
            self.add_details(&mut line, done);
        }
        self.page.line(Channel::Out, Color::Cyan, &line);
        self.condition_read(done);
    }

    fn failed(&mut self, done: &Finished, is_explained: bool) {
        self.head(&done.who.task);
        let channel = self.failure_channel();
        if !is_explained && (!is_loop_total(done) || done.error.is_some()) {
            self.explain_failure(done);
        }
        let origin = &done.who.task.origin;
        if self.options.verbosity < 2 && self.options.context.config().flag("SHOW_TASK_PATH_ON_FAILURE") {
            self.page.line(Channel::Out, Color::Gray, &format!("task path: {}:{}", origin.file.display(), origin.line));
        }
        let (host, details) = (host_label(&done.who), || self.details(done, self.layout(done)));
        let line = match (item_label(done), done.status) {
            (Some(item), _) => Some((Color::Red, format!("failed: [{host}] {item} => {}", details()))),
            (None, Status::Unreachable) => {
                Some((Color::BrightRed, format!("fatal: [{host}]: UNREACHABLE! => {}", details())))
            }
            (None, _) if done.looped && done.error.is_none() => None,
            (None, _) => Some((Color::Red, format!("fatal: [{host}]: FAILED! => {}", details()))),
        };
        if let Some((color, line)) = line {
            self.page.line(channel, color, &line);
        }
        if done.ignored && done.who.item.is_none() {
            self.page.line(Channel::Out, Color::Cyan, "...ignoring");
        }
    }

    pub(super) fn failure_channel(&self) -> Channel {
        let to_stderr = self.options.display.failed_to_stderr
            || matches!(self.options.style, Style::FailuresOnly | Style::Replaced);
        if to_stderr { Channel::Err } else { Channel::Out }
    }

    /// Says where the task was written and what to try: once, however many hosts fail alike.
    pub(super) fn explain_failure(&mut self, done: &Finished) {
        let task = &done.who.task;
        let is_censored = done.result.contains("censored");
        let cause = done.error.as_ref().filter(|error| !is_censored || error.kind() == ErrorKind::Undefined);
        let mut said = done.result.get("msg").map_or("Unknown error.".into(), Value::to_string);
        // A native module puts the cause there, where Python has a traceback.
        let is_cause = |text: &&str| !text.starts_with('(') && !text.contains('\n') && !said.contains(text);
        if let Some(cause) = done.result.get("exception").and_then(Value::as_str).filter(is_cause) {
            said = format!("{}: {cause}", said.trim_end_matches('.'));
        }
        let why = match (cause, done.status, ShownAs::of(task)) {
            (Some(cause), ..) => cause.message().to_owned(),
            _ if is_censored => "the reason is hidden by `no_log`".into(),
            (_, Status::Unreachable, _) => said,
            (.., ShownAs::Assertion | ShownAs::Debug) => format!("Action failed: {said}"),
            _ if FailureMessage::parse(&said).is_attributed => said,
            _ => format!("Module failed: {said}"),
        };
        let mut error = Error::new(FailureMessage::parse(&why).to_string());
        error = error.at(done.error.as_ref().and_then(Error::origin)).at(Some(&task.origin).filter(|at| at.line > 0));
        if let Some(hint) = done.hint().filter(|_| cause.is_some() || !is_censored) {
            error = error.with_hint(hint);
        }
        self.say_once(self.failure_channel(), Color::Red, "ERROR", &error, !is_censored);
    }

    fn add_details(&self, line: &mut String, done: &Finished) {
        if self.options.verbosity > 0 || (done.verbose && !done.result.contains("censored")) {
            *line += " => ";
            *line += &self.details(done, self.layout(done));
        }
    }

    fn layout(&self, done: &Finished) -> Layout {
        let is_the_point = done.verbose && done.status != Status::Skipped && !done.result.contains("censored");
        if is_the_point || self.options.verbosity > 2 { Layout::Indented } else { Layout::Line }
    }

    /// The result without the fields that are shown in another way, or not at all.
    pub(super) fn details(&self, done: &Finished, layout: Layout) -> String {
        let is_debug = ShownAs::of(&done.who.task) == ShownAs::Debug;
        let only_message = is_debug && done.result.contains("msg");
        let level = self.options.context.settings.compat;
        let is_shown = |field: &str| match field {
            _ if only_message => field == "msg",
            "failed" | "skipped" | "exception" | "warnings" | "deprecations" if !is_debug => false,
            "failed" | "skipped" | "changed" | "skip_reason" => !is_debug,
            "ansible_loop_var" | "ansible_index_var" => !is_debug || level.has(Behaviour::OlderResults),
            "invocation" | "diff" if !is_debug => self.options.verbosity > 2,
            "results" => done.status != Status::Skipped || !(done.looped || done.result.contains("skipped_reason")),
            _ => !field.starts_with("_ansible_"),
        };
        let shown: Map = done.result.iter().filter(|(field, _)| field.as_str().is_none_or(is_shown)).collect();
        self.formatted(shown, layout)
    }

    fn formatted(&self, result: Map, layout: Layout) -> String {
        let config = self.options.context.config();
        let is_pretty = config.origin("CALLBACK_FORMAT_PRETTY").map(|_| config.flag("CALLBACK_FORMAT_PRETTY"));
        let yaml = match self.options.display.callbacks.stdout {
            _ if layout == Layout::Tight => return dump(&result.into(), layout),
            StdoutCallback::Yaml if !result.contains("censored") => yaml::of_community(result.clone()),
            _ if config.text("CALLBACK_RESULT_FORMAT") == Some("yaml") => {
                yaml::result_format(result.clone(), is_pretty == Some(false))
            }
            _ => None,
        };
        let layout = is_pretty.map_or(layout, |is_pretty| if is_pretty { Layout::Indented } else { Layout::Line });
        yaml.unwrap_or_else(|| dump(&result.into(), layout))
    }
}

fn is_loop_total(done: &Finished) -> bool {
    done.looped && done.who.item.is_none()
}

fn item_label(done: &Finished) -> Option<String> {
    let item = done.who.item.as_ref()?;
    Some(if done.result.contains("censored") {
        "(item=(censored due to no_log))".into()
    } else {
        format!("(item={item})")
    })
}
