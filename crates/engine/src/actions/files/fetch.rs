//! Decides where a fetched file goes. No text from the host can lead outside `dest`.

use std::path::{Path, PathBuf};

use fleetplay_modules::builtin::files::fetch::MODULE;
use fleetplay_pycompat::checksum;
use fleetplay_value::{Error, Map, Result, Value, map, path};
use fleetplay_wire::LARGE_FILE;

use crate::actions::{Arguments, Call, Outcome};

pub async fn run(call: &Call) -> Outcome {
    if call.check_mode {
        return Ok(
            map! { "changed" => false, "skipped" => true, "msg" => "check mode not (yet) supported for this module" },
        );
    }
    let (Some(src), Some(dest)) = (call.args.get("src"), call.args.get("dest")) else {
        return Err(Error::new("src and dest are required").into());
    };
    let wrong = |name: &str| Error::new(format!("Invalid type supplied for {name} option, it must be a string"));
    let (mut src, dest) =
        (src.as_str().ok_or_else(|| wrong("source"))?.to_owned(), dest.as_str().ok_or_else(|| wrong("dest"))?);
    let mut args = call.args_among(&["src", "dest", "flat", "fail_on_missing", "validate_checksum"]);
    if src.starts_with('~') {
        let expanded = call.send(call.request(&MODULE, &args)).await?;
        src = expanded.get("file").map_or(src, Value::to_string);
    }
    let dest = destination(call, &src, dest)?;
    let known = checksum::of_file("sha1", &dest).unwrap_or_default();
    args.insert("_known", known.as_str());

    // No folder is made before there is a file to put in it.
    let nearest = dest.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(Path::new("/"));
    let staging = tempfile::Builder::new().prefix(".fleetplay-").tempdir_in(nearest).map_err(unwritable(&dest))?;
    let (mut request, received) = (call.request(&MODULE, &args), staging.path().join("file"));
    request.download = Some(received.clone());
    let mut result = call.send(request).await?;
    let Some(remote) = result.remove("remote_checksum") else { return Ok(result) };
    if remote.as_str() == Some(&known) {
        result.extend(map! { "changed" => false, "checksum" => known });
    } else {
        result = keep(call, &received, &dest, remote)?;
    }
    result.insert("dest", dest.as_path());
    // MD5 is slow, and only a later task could want it.
    let is_wanted = call.task.keywords.has("register") || dest.metadata().is_ok_and(|found| found.len() < LARGE_FILE);
    result.insert("md5sum", is_wanted.then(|| checksum::of_file("md5", &dest).ok()).flatten());
    Ok(result)
}

fn keep(call: &Call, received: &Path, dest: &Path, remote: Value) -> Result<Map> {
    let local = checksum::of_file("sha1", received).map_err(unwritable(dest))?;
    if remote.as_str() != Some(&local) && Arguments(&call.args).flag("validate_checksum", true)? {
        return Err(Error::new("checksum mismatch"));
    }
    if let Ok(old) = dest.metadata() {
        std::fs::set_permissions(received, old.permissions()).map_err(unwritable(dest))?;
    }
    let made = dest.parent().map_or(Ok(()), std::fs::create_dir_all);
    made.and_then(|()| std::fs::rename(received, dest)).map_err(unwritable(dest))?;
    Ok(map! { "changed" => true, "remote_md5sum" => Value::Null, "remote_checksum" => remote, "checksum" => local })
}

fn destination(call: &Call, src: &str, stated: &str) -> Result<PathBuf> {
    let playbook_folder = call.scope.get("playbook_dir")?.map_or(".".into(), |folder| folder.to_string());
    let root = path::absolute(&Path::new(&playbook_folder).join(path::expand_home(stated)));
    let below = match Arguments(&call.args).flag("flat", false)? {
        false => format!("{}/{src}", call.scope.get("inventory_hostname")?.unwrap_or_default()),
        true if stated.ends_with('/') => src.rsplit('/').next().unwrap_or_default().into(),
        true if root.is_dir() => {
            return Err(Error::new("dest is an existing directory").with_hint("end it with a slash to fetch into it"));
        }
        true => return Ok(root),
    };
    let dest = path::absolute(&root.join(below.trim_start_matches('/')));
    if !dest.starts_with(&root) {
        return Err(Error::new(format!(
            "Detected directory traversal: {} is outside {}",
            dest.display(),
            root.display()
        )));
    }
    if dest.is_dir() {
        return Err(Error::new(format!("calculated dest '{}' is an existing directory", dest.display())));
    }
    Ok(dest)
}

fn unwritable(dest: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |error| Error::new(format!("cannot write '{}': {error}", dest.display()))
}
