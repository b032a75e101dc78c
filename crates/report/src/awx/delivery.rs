//! How one job event reaches ansible-runner: a file with its data, and marks around its text.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::job_events::{Fields, JobEvent};

/// Bytes of one result, unless `MAX_EVENT_RES` says otherwise.
const LARGEST_RESULT: u64 = 700_000;
const MARK_WIDTH: usize = 64;

pub struct Delivery {
    folder: PathBuf,
    /// What tells AWX which job an event is of.
    job: Fields,
    largest_result: u64,
    omits_data: bool,
    only_failures_have_data: bool,
}

impl Delivery {
    pub fn new(artifacts: &Path) -> Self {
        let number = |name: &str| std::env::var(name).ok()?.trim().parse::<u64>().ok();
        let flag = |name: &str| std::env::var(name).is_ok_and(|value| value.eq_ignore_ascii_case("true"));
        let ids = ["JOB_ID", "AD_HOC_COMMAND_ID", "PROJECT_UPDATE_ID"].into_iter();
        let ids = ids.filter_map(|name| Some((name.to_lowercase(), number(name)?.into())));
        Self {
            folder: artifacts.join("job_events"),
            job: ids.chain([("pid".into(), std::process::id().into())]).collect(),
            largest_result: number("MAX_EVENT_RES").unwrap_or(LARGEST_RESULT),
            omits_data: flag("RUNNER_OMIT_EVENTS"),
            only_failures_have_data: flag("RUNNER_ONLY_FAILED_EVENTS"),
        }
    }

    /// Gives what is to be printed.
    pub fn send(&self, event: JobEvent, stdout: &str) -> String {
        let uuid = event.uuid.clone();
        let record = self.record(event);
        // Runner takes the data from the mark too, which is slower but needs no room on a disk.
        let opening = if self.store(&uuid, &record).is_ok() { json!({ "uuid": uuid }) } else { record };
        format!("{}{stdout}{}", mark(&opening), mark(&json!({})))
    }

    fn record(&self, event: JobEvent) -> Json {
        let JobEvent { name, uuid, parent, created, verbosity, mut data } = event;
        if self.omits_data || (self.only_failures_have_data && !name.ends_with("_failed")) {
            data.clear();
        }
        if let Some(result) = data.get_mut("res").filter(|result| result.to_string().len() as u64 > self.largest_result)
        {
            *result = json!({});
        }
        let mut record = json!({ "event": name, "uuid": uuid, "created": created, "event_data": data });
        let optional = [("parent_uuid", parent.map(Json::from)), ("verbosity", verbosity.map(Json::from))];
        for (name, value) in optional {
            if let Some(value) = value {
                record[name] = value;
            }
        }
        for (name, value) in &self.job {
            record[name] = value.clone();
        }
        record
    }

    fn store(&self, uuid: &str, record: &Json) -> io::Result<()> {
        let path = self.folder.join(format!("{uuid}-partial.json"));
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        // Half a file would stop runner.
        file.write_all(record.to_string().as_bytes()).inspect_err(|_| drop(std::fs::remove_file(&path)))
    }
}

/// Base64 between escapes that make a terminal erase it again. Hosts cannot forge one: their escapes are neutralised.
fn mark(data: &Json) -> String {
    let encoded = STANDARD.encode(data.to_string());
    let pieces =
        encoded.as_bytes().chunks(MARK_WIDTH).map(|piece| format!("{}\x1b[{}D", piece.escape_ascii(), piece.len()));
    format!("\x1b[K{}\x1b[K", pieces.collect::<String>())
}
