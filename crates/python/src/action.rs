//! Runs an action plugin in a side process, and does for it all that touches the host.

use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fleetplay_context::{Event, duration};
use fleetplay_engine::Answer;
use fleetplay_engine::actions::{Call, Located, NoResult, Outcome, native};
use fleetplay_model::short_name;
use fleetplay_modules::builtin::foreign::host_op;
use fleetplay_transport::Payload;
use fleetplay_value::{Error, Map, Result, Value, map};

use crate::finder::Finder;
use crate::module::{Modes, Packages};
use crate::side::{Heard, Side, Worker, answer, variables_of};

/// Waits for the plugin's own code. It has stalled if it asks nothing for as long as a job may be idle.
async fn bounded<T>(call: &Call, what: &str, work: impl Future<Output = T>) -> Result<T, NoResult> {
    let started = Instant::now();
    let mut end = call.wait_within(call.limits.clone(), what, work).await;
    if let Err(NoResult::CutShort(cut)) = &mut end {
        cut.stderr = format!("{what} gave no answer for {}, and was killed", duration(started.elapsed()));
        call.say(&cut.stderr);
    }
    end
}

fn job(call: &Call, plugin: &Located) -> Result<Map> {
    let delegate = call.who.delegate.as_ref();
    let of_delegate = delegate.and_then(|host| call.scope.variables().of_host(host));
    let origin = &call.task.origin;
    Ok(map! {
        "job" => "action",
        "name" => plugin.full_name.as_str(),
        "path" => format!("{}:{}", origin.file.display(), origin.line),
        "task" => map! {
            "name" => call.who.task.name.as_str(),
            "action" => call.name.inert(),
            "args" => call.args.clone(),
            "check_mode" => call.check_mode,
            "diff" => call.diff,
            "no_log" => call.no_log,
            "async_val" => call.background.unwrap_or(0),
            "collections" => call.collections.iter().cloned().collect::<Value>(),
            "environment" => vec![call.environment.iter().cloned().collect::<Map>().into()],
            "delegate_to" => delegate,
            "delegate_facts" => call.delegate_facts,
            "become_flags" => call.connection()?.keywords.become_flags.clone(),
        },
        "delegate_variables" => of_delegate.map(|host| variables_of(&*host)),
        "login" => login(call)?,
    })
}

/// How the host is reached, for plugins that look.
fn login(call: &Call) -> Result<Map> {
    let connection = call.connection()?;
    Ok(map! {
    "connection" => connection.kind()?,
    "remote_addr" => connection.address()?,
    "remote_user" => connection.user()?,
    "port" => connection.port()?.map(u32::from),
    "private_key_file" => connection.key_file()?,
    "become" => connection.becomes()?,
    "become_method" => connection.become_method()?,
    "become_user" => connection.become_user()?,
    })
}

fn stands_in(native: &fleetplay_wire::ModuleSpec, args: &Map) -> bool {
    let knows = |name: &str| {
        !native.lacks.contains(&name) && native.params().flat_map(|param| param.names()).any(|known| known == name)
    };
    // Our own actions send files in a way of their own.
    let has_action = fleetplay_engine::actions::find(native.short_name()).is_some();
    !(has_action && args.contains("src")) && args.keys().all(|name| name.as_str().is_some_and(knows))
}

pub struct PluginRunner {
    pub finder: Finder,
    pub packages: Packages,
    pub side: Arc<Side>,
}

impl PluginRunner {
    pub async fn run(&self, call: &Call, plugin: &Located) -> Result<Answer, NoResult> {
        crate::unsupported::refuse_action(&plugin.full_name)?;
        let what = format!("the action plugin '{}'", short_name(&plugin.full_name));
        if call.settings().verbosity >= 2 {
            let text = format!("<{}> {what} runs in Python, from {}", call.route.host, plugin.path.display());
            call.context().emit(Event::Detail { verbosity: 2, text });
        }
        let mut worker = bounded(call, &what, Worker::start(&self.side, &what, job(call, plugin)?)).await??;
        let mut lost = None;
        let end = loop {
            let question = match bounded(call, &what, worker.listen()).await?? {
                Heard::Question(question) => question,
                Heard::Done(result) => break Ok(result.as_map().cloned().unwrap_or_default()),
                Heard::Failed(error) => break Err(error),
            };
            match Box::pin(self.serve(call, &question)).await {
                Ok(answer) => worker.reply(Ok(answer)).await,
                Err(NoResult::Error(error)) => worker.reply(Err(error)).await,
                Err(NoResult::Unreachable(why)) => worker.reply_unreachable(&lost.insert(why).message).await,
                Err(cut_short) => return Err(cut_short),
            }
        };
        worker.release();
        match (end?, lost) {
            (result, Some(why)) if result.contains("unreachable") => Err(why.into()),
            (mut result, _) => {
                // These are how a plugin steers Ansible, so they are read here and go no further.
                let mut says = |flag| result.remove(flag).is_some_and(|value| value.is_truthy());
                let (is_verbose, is_secret) = (says("_ansible_verbose_always"), says("_ansible_no_log"));
                Ok(Answer { is_verbose, is_secret, ..result.into() })
            }
        }
    }

    async fn serve(&self, call: &Call, question: &Map) -> Result<Value, NoResult> {
        let text = |name| question.get(name).and_then(Value::as_str).unwrap_or_default();
        let flag = |name| question.get(name).is_some_and(Value::is_truthy);
        let mapping = |name| question.get(name).and_then(Value::as_map).cloned().unwrap_or_default();
        let operation = map! { text("about") => text("subject"), "quiet" => flag("quiet") };
        let mut request = call.request(&host_op::MODULE, &operation);
        match text("about") {
            "module" => {
                let modes = Modes {
                    check_mode: flag("check_mode"),
                    diff: flag("diff"),
                    background: if flag("detached") { call.background } else { None },
                    environment: mapping("environment")
                        .iter()
                        .map(|(name, value)| (name.to_string(), value.to_string()))
                        .collect(),
                    lenient: flag("lenient"),
                };
                return Ok(self.run_module(call, text("subject"), &mapping("args"), &modes).await?.into());
            }
            "reset" => {
                call.reset_connection().await;
                return Ok(Value::Null);
            }
            "run" if flag("input") => {
                request.payloads.push(Payload::Bytes(STANDARD.decode(text("input")).unwrap_or_default().into()));
            }
            "run" => {}
            "put" => request.payloads.push(Payload::File(text("file").into())),
            "fetch" => request.download = Some(text("file").into()),
            _ => return Ok(answer(question, call.context(), Some(&call.scope))?),
        }
        (request.job.background, request.job.environment) = (None, Vec::new());
        let target = if flag("escalated") { call.target()?.clone() } else { call.target()?.without_become() };
        let result = call.send_to(&target, request).await?;
        match result.get("msg") {
            Some(why) => Err(Error::new(why.to_string()).into()),
            None => Ok(result.into()),
        }
    }

    /// A plugin speaks to Ansible's modules, so a native one stands in only where it takes the same arguments.
    pub async fn run_module(&self, call: &Call, name: &str, args: &Map, modes: &Modes) -> Outcome {
        let own = self.finder.find_own(name, &call.collections)?.filter(|own| own.module.as_ref().is_some());
        if own.is_none()
            && let Some(native) = native(name).filter(|native| stands_in(native, args))
        {
            let outcome = call.send(modes.request(call, native, args)).await;
            let is_for_python = matches!(outcome, Err(NoResult::NeedsPython(_)));
            if !is_for_python && fleetplay_engine::actions::without_agent::refusal(&outcome).is_none() {
                return outcome;
            }
        }
        let found = self.finder.find(name, &call.collections)?;
        let missing = || Error::new(format!("The module {name} was not found in configured module paths"));
        crate::module::run(
            &self.packages,
            call,
            found.as_ref().and_then(|found| found.module.as_ref()).ok_or_else(missing)?,
            args,
            modes,
        )
        .await
    }
}
