//! Asks a host that may be down the same question until it gives the right answer.

use std::time::Duration;

use fleetplay_modules::module::{Args, Module};
use fleetplay_value::{Error, Map, Result, Value};
use tokio::time::{Instant, sleep, timeout};

use crate::actions::{Call, NoResult};

/// The task's arguments, checked and converted as a module's are on a host.
pub fn checked(module: &Module, call: &Call) -> Result<Args> {
    let module = &module.spec;
    let known = |name: &str| module.params().any(|param| param.names().any(|known| known == name));
    if let Some(unknown) = call.args.keys().find(|name| !name.as_str().is_some_and(known)) {
        let error = Error::new(format!("Invalid options for {}: {unknown}", module.short_name())).at(unknown.origin());
        return Err(error.suggesting(&unknown.to_string(), module.params().map(|param| param.name)));
    }
    Args::check(module, &call.args.to_json()).map_err(|failure| Error::new(failure.message()))
}

pub struct Probe<'a> {
    pub call: &'a Call,
    pub module: &'a Module,
    pub args: Map,
}

/// Why a host gave no result.
pub enum Silence {
    /// It could not be reached, or the link broke.
    Gone(String),
    TooSlow,
}

impl Probe<'_> {
    /// One try. A broken link is not mended, since the host is expected to go away.
    pub async fn once(&self, time_allowed: Duration) -> Result<Result<Map, Silence>, NoResult> {
        let mut request = self.call.request(self.module, &self.args);
        (request.job.limits.reconnect, request.job.limits.runs_on_alone) = (Some(Duration::from_secs(1)), false);
        request.job.limits.notice = None;
        match timeout(time_allowed, self.call.send(request)).await {
            Ok(Ok(result)) => Ok(Ok(result)),
            Ok(Err(NoResult::Unreachable(why))) => Ok(Err(Silence::Gone(why.message))),
            Ok(Err(no_result)) => Err(no_result),
            Err(_) => Ok(Err(Silence::TooSlow)),
        }
    }

    /// Tries over fresh connections until `judge` has no objection to a successful result. Past `limit`, gives the last one.
    pub async fn until(
        &self,
        limit: Duration,
        mut time_allowed: Duration,
        pause: Duration,
        judge: impl Fn(&Map) -> Option<&'static str>,
    ) -> Result<Result<(), String>, NoResult> {
        let deadline = Instant::now() + limit;
        let left = || deadline.saturating_duration_since(Instant::now());
        loop {
            self.call.reset_connection().await;
            let objection = match self.once(time_allowed.min(left()).max(Duration::from_secs(1))).await? {
                Ok(result) => failure(&result).or_else(|| judge(&result).map(String::from)),
                Err(Silence::Gone(why)) => Some(why),
                Err(Silence::TooSlow) => {
                    // A slow link must get through in the end, also when the agent has to be sent first.
                    time_allowed = time_allowed.saturating_add(time_allowed / 2);
                    Some("the host did not answer".into())
                }
            };
            let Some(objection) = objection else { return Ok(Ok(())) };
            sleep(pause.min(left())).await;
            if left().is_zero() {
                return Ok(Err(objection));
            }
        }
    }
}

/// What a failed result says.
pub fn failure(result: &Map) -> Option<String> {
    let said = || {
        ["stderr", "stdout", "msg"].iter().filter_map(|field| result.get(field)?.as_str()).find(|text| !text.is_empty())
    };
    result.get("failed").is_some_and(Value::is_truthy).then(|| said().unwrap_or("it failed").into())
}
