//! Has rsync run on the controller, with the run's own connection for its way to the host.

use std::pin::pin;
use std::time::Duration;

use fleetplay_modules::builtin::files::synchronize::MODULE;
use fleetplay_template::playbook_folder;
use fleetplay_transport::{Place, Target};
use fleetplay_value::{Error, Map, Result, Value, map, path};

use futures::future::{Either, select};
use tokio::time::timeout;

use crate::actions::{Arguments, Call, NoResult, Outcome};
use crate::result::fields::says;

/// How long the host's rsync may take to say why the transfer failed.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub async fn run(call: &Call) -> Outcome {
    let stated = |name| Arguments(&call.args).get(name).map(Value::to_string);
    let (Some(src), Some(dest)) = (stated("src"), stated("dest")) else {
        return Err(Error::new("synchronize requires both src and dest parameters are set").into());
    };
    let target = call.target()?;
    if let Some(why) = obstacle(call, target, [&src, &dest])? {
        let why = format!("the native synchronize does not take {why}");
        return Err(NoResult::NeedsPython(map! { "changed" => false, "failed" => true, "msg" => why }));
    }
    let mut args = call.args.clone();
    args.extend(call.host_variable("ansible_rsync_path")?.map(|program| ("_program", program)));
    if target.is_local() || call.who.delegate.is_some() {
        args.extend(map! { "src" => on_controller(call, &src)?, "dest" => on_controller(call, &dest)? });
        return call.send(call.request(&MODULE, &args)).await;
    }
    // As in Ansible, a stated `rsync_path` takes the place of `become`.
    let target = if stated("rsync_path").is_some() { target.without_become() } else { target.clone() };
    args.extend(match stated("mode").as_deref() {
        Some("pull") => map! { "src" => on_host(&target, &src), "dest" => on_controller(call, &dest)? },
        _ => map! { "src" => on_controller(call, &src)?, "dest" => on_host(&target, &dest) },
    });
    through_tunnel(call, &target, args).await
}

async fn through_tunnel(call: &Call, target: &Target, mut args: Map) -> Outcome {
    let tunnel = call.wait("a connection", call.services.transport.tunnel(target)).await??;
    args.insert("_remote_shell", tunnel.remote_shell.iter().cloned().collect::<Value>());
    let place = Place::Local { folder: Some(playbook_folder(&call.scope)?) };
    let here = Target { place, becomes: None, shell: "/bin/sh".into(), timeout: target.timeout };
    let (rsync, serving) = (pin!(call.send_to(&here, call.request(&MODULE, &args))), pin!(tunnel.serve()));
    let (mut result, said_on_host) = match select(rsync, serving).await {
        Either::Left((Ok(result), serving)) if says(&result, "failed") => {
            (result, timeout(LAST_WORDS, serving).await.unwrap_or_default())
        }
        Either::Left((outcome, _)) => return outcome,
        Either::Right((said, rsync)) => (rsync.await?, said),
    };
    if let Some(msg) = result.get("msg").filter(|_| says(&result, "failed")) {
        result.insert("msg", format!("{said_on_host}{msg}"));
    }
    Ok(result)
}

/// What makes rsync go another way than between the controller and the task's host.
fn obstacle(call: &Call, target: &Target, paths: [&str; 2]) -> Result<Option<String>> {
    let args = Arguments(&call.args);
    if let Some(name) = MODULE.spec.lacks.iter().find(|name| args.get(name).is_some()) {
        return Ok(Some(format!("`{name}`")));
    }
    let is_plain_sudo = |to: &fleetplay_transport::Become| to.method.name == "sudo" && to.chdir.is_none();
    let options = args.get("rsync_opts").map(Value::to_string).unwrap_or_default();
    let obstacles = [
        (paths.iter().any(|path| path.contains(':')), "a path that names a host"),
        (!args.flag("set_remote_user", true)?, "`set_remote_user: false`"),
        (options.contains("--rsh") || options.contains("'-e"), "another remote shell"),
        (call.route.host != call.who.host, "`delegate_to` another host"),
        (!target.becomes.iter().all(is_plain_sudo) || target.has_login_shell(), "a `become` other than plain sudo"),
    ];
    Ok(obstacles.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why.into()))
}

/// `~` is the home of the user who logs in, which is where sudo leaves its command.
fn on_host(target: &Target, path: &str) -> String {
    match path.strip_prefix('~').filter(|rest| target.becomes.is_some() && (rest.is_empty() || rest.starts_with('/'))) {
        Some(rest) => format!("host:.{rest}"),
        None => format!("host:{path}"),
    }
}

/// The first place that has it, or else the playbook's folder. To rsync, a slash at the end means the content.
fn on_controller(call: &Call, name: &str) -> Result<String> {
    if name.starts_with('/') {
        return Ok(name.into());
    }
    let playbook = playbook_folder(&call.scope)?;
    let mut folders = Vec::new();
    if let Some(role) = call.task.keywords.role.as_ref().map(|role| &role.path) {
        folders.extend([role.join("files"), role.join("tasks"), role.clone()]);
    }
    folders.extend([playbook.join("files"), playbook.clone()]);
    let relative = if name.starts_with('~') { path::expand(name) } else { name.into() };
    let found = folders.iter().map(|folder| folder.join(&relative)).find(|path| path.exists());
    let path = path::normalise(&found.unwrap_or_else(|| playbook.join(&relative)));
    Ok(format!("{}{}", path.display(), if name.ends_with('/') { "/" } else { "" }))
}
