//! Says where rsync runs, as whom, and what its paths are.

mod through_tunnel;

use fleetplay_modules::builtin::files::synchronize::MODULE;
use fleetplay_pycompat::shlex::{join_words, split_words};
use fleetplay_template::playbook_folder;
use fleetplay_transport::Target;
use fleetplay_value::{Error, Map, Result, Value, map, path};

use crate::actions::{Arguments, Call, NoResult, Outcome};

/// rsync wants a name for the other side. Should it ever go its own way there, this one leads nowhere.
const HOST: &str = "host.invalid";

pub async fn run(call: &Call) -> Outcome {
    let stated = |name| Arguments(&call.args).get(name).map(Value::to_string);
    let (Some(src), Some(dest)) = (stated("src"), stated("dest")) else {
        return Err(Error::new("synchronize requires both src and dest parameters are set").into());
    };
    let rsync_path = stated("rsync_path").filter(|command| !command.is_empty());

    let (mut args, mut target) = (call.args.clone(), call.target()?.clone());
    let is_pull = stated("mode").as_deref() == Some("pull");
    let is_on_one_machine = target.is_local() || call.who.delegate.is_some();
    // As in Ansible, `rsync_path` takes the place of `become`, and sudo need allow no more than rsync.
    let is_left_to_rsync = |to: &mut fleetplay_transport::Become| {
        !is_on_one_machine && (rsync_path.is_some() || to.method.name == "sudo" && to.password.is_none())
    };
    if let Some(to) = target.becomes.take_if(is_left_to_rsync) {
        args.insert("rsync_path", rsync_path.unwrap_or_else(|| join_words(["sudo", "-u", &to.user, "rsync"])));
    }
    if let Some(why) = obstacle(call, &target, &src, &dest)? {
        let why = format!("the native synchronize does not take {why}");
        return Err(NoResult::NeedsPython(map! { "changed" => false, "failed" => true, "msg" => why }));
    }
    args.extend(call.host_variable("ansible_rsync_path")?.map(|program| ("_program", program)));
    for (name, path, is_on_host) in [("src", &src, is_pull), ("dest", &dest, !is_pull)] {
        args.insert(
            name,
            if is_on_host && !is_on_one_machine { on_host(&target, path) } else { on_controller(call, path)? },
        );
    }
    match is_on_one_machine {
        true => call.send(call.request(&MODULE, &args)).await,
        false => through_tunnel::run(call, &target, args).await,
    }
}

/// A dry run carries out `rsync_path` too, and `mkdir -p /srv/new && rsync` is a common one.
pub fn does_more_than_rsync(args: &Map) -> bool {
    let Some(command) = args.get("rsync_path").and_then(Value::as_str).filter(|it| !it.is_empty()) else {
        return false;
    };
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || " /_.-".contains(letter);
    let is_known = |word: &str| ["sudo", "nice", "rsync"].contains(&word.rsplit('/').next().unwrap_or_default());
    !(command.chars().all(is_plain) && command.split(' ').next().is_some_and(is_known) && command.ends_with("rsync"))
}

/// What makes rsync go another way than between the controller and the task's host.
fn obstacle(call: &Call, target: &Target, src: &str, dest: &str) -> Result<Option<String>> {
    let args = Arguments(&call.args);
    if let Some(name) = MODULE.spec.lacks.iter().find(|name| args.get(name).is_some()) {
        return Ok(Some(format!("`{name}`")));
    }
    let options = args.get("rsync_opts").map(Value::as_items).unwrap_or_default();
    let options = options.iter().map(Value::to_string).collect::<Vec<_>>().join(" ").replace(',', " ");
    let options = split_words(&options).unwrap_or_default();
    let has = |long: &str, short: char| {
        let is_among_short =
            |word: &str| word.strip_prefix('-').is_some_and(|it| !it.starts_with('-') && it.contains(short));
        options.iter().any(|word| word.starts_with(long) || is_among_short(word))
    };
    let is_plain_sudo = |to: &fleetplay_transport::Become| to.method.name == "sudo" && to.chdir.is_none();
    let is_home_unclear = |path: &&str| *path == "~" || path.starts_with('~') && has("--relative", 'R');
    let obstacles = [
        (src.contains(':') || dest.contains(':'), "a path that names a host"),
        (!args.flag("set_remote_user", true)?, "`set_remote_user: false`"),
        (has("--rsh", 'e'), "another remote shell"),
        (call.route.host != call.who.host, "`delegate_to` another host"),
        (!target.becomes.iter().all(is_plain_sudo) || target.has_login_shell(), "a `become` other than plain sudo"),
        (target.becomes.is_some() && [src, dest].iter().any(is_home_unclear), "this `~` with a sudo password"),
    ];
    Ok(obstacles.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why.into()))
}

/// `~` is the home of the user who logs in, which is where sudo leaves its command.
fn on_host(target: &Target, path: &str) -> String {
    match path.strip_prefix("~/").filter(|_| target.becomes.is_some()) {
        Some(rest) => format!("{HOST}:./{rest}"),
        None => format!("{HOST}:{path}"),
    }
}

/// The first place that has it, or else the playbook's folder. To rsync, a slash or a dot at the end means the content.
fn on_controller(call: &Call, name: &str) -> Result<String> {
    if name.starts_with('/') {
        return Ok(name.into());
    }
    let (playbook, role) = (playbook_folder(&call.scope)?, call.task.keywords.role.as_ref().map(|role| &role.path));
    // Ansible keeps the dots of a path only in this place.
    let nearest = role.unwrap_or(&playbook).join("files").join(name);
    if nearest.exists() {
        return Ok(nearest.display().to_string());
    }
    let of_role = role.into_iter().flat_map(|role| [role.join("tasks"), role.clone()]);
    let relative = if name.starts_with('~') { path::expand(name) } else { name.into() };
    let found = of_role.chain([playbook.join("files")]).map(|folder| folder.join(&relative)).find(|path| path.exists());
    let path = path::normalise(&found.unwrap_or_else(|| playbook.join(&relative)));
    Ok(format!("{}{}", path.display(), if name.ends_with('/') { "/" } else { "" }))
}
