//! Saves a snapshot of etcd, and the manifests that go with it. It needs no etcdctl.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fleetplay_wire::Json;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::deadline::Deadline;
use super::etcd::Etcd;
use super::object::text;
use super::words::{mebibytes, span};
use super::{host, static_pod};
use crate::builtin::files::scratch;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.etcd_snapshot"],
    summary: "Saves a snapshot of etcd with the host's manifests, and verifies what was written.",
    params: &[&[Param::new("dest", ParamType::Path).required(), Param::new("timeout", ParamType::Int).default("600")]],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE,
};

const SILENCE: Duration = Duration::from_secs(30);
/// etcd may live on the same disk, and must not find it full.
const SPARE_ROOM: u64 = 256 << 20;
/// etcd ends a snapshot with the SHA-256 of all before it.
const CHECKSUM: u64 = 32;

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (deadline, folder) = (Deadline::of(args)?, args.path("dest"));
    let path = folder.join("etcd.db");
    let outcome = |changed| Outcome::new(changed).with("path", path.to_string_lossy());
    if path.exists() {
        let size = verify(&path).map_err(Failure::during(format!("{} exists, and is unsound", path.display())))?;
        return Ok(outcome(false).with("size", size));
    }
    let etcd = Etcd::of_this_host()?;
    let endpoint = etcd.healthy_endpoint().map_err(|failure| failure.after("etcd is not healthy"))?;
    let status = etcd.post(&endpoint, "/v3/maintenance/status")?;
    let number = |value: &Json| text(value).parse::<u64>().unwrap_or(0);
    let (size, revision) = (number(&status["dbSize"]), number(&status["header"]["revision"]));
    if let Some(free) = host::free_space(folder).filter(|free| *free < size.saturating_add(SPARE_ROOM)) {
        let [size, spare, free] = [size, SPARE_ROOM, free].map(mebibytes);
        let place = folder.display();
        return Err(Failure::new(format!("a snapshot takes {size} and must leave {spare}, but {place} has {free}")));
    }
    let outcome = outcome(true).with("revision", revision);
    if context.check_mode {
        let diff = json!({"prepared": format!("save a snapshot of etcd: {}\n", mebibytes(size))});
        return Ok(outcome.with("size", size).with_some("diff", context.diff.then_some(diff)));
    }

    save_manifests(folder).map_err(Failure::during(folder.display()))?;
    let private = |path: &Path| {
        std::os::unix::fs::OpenOptionsExt::mode(&mut File::options(), 0o600).write(true).create_new(true).open(path)
    };
    let (mut file, unverified) = scratch::hidden(folder, private).map_err(Failure::during(folder.display()))?;
    let stream = etcd.open(&endpoint, "/v3/maintenance/snapshot", SILENCE)?.body;
    for piece in serde_json::Deserializer::from_reader(BufReader::new(stream)).into_iter::<Json>() {
        context.go_on()?;
        if deadline.has_passed() {
            return Err(Failure::new(format!("the snapshot was not whole after {}", span(deadline.allowed))));
        }
        let piece = piece.map_err(Failure::during("etcd's snapshot broke off"))?;
        if let Some(error) = piece.get("error") {
            return Err(Failure::new(format!("etcd's snapshot broke off: {error}")));
        }
        let data =
            BASE64_STANDARD.decode(text(&piece["result"]["blob"])).map_err(Failure::during("etcd's snapshot"))?;
        file.write_all(&data).map_err(Failure::during(path.display()))?;
    }
    let size =
        file.sync_all().and_then(|()| verify(&unverified)).map_err(Failure::during("the snapshot is unsound"))?;
    unverified.persist(&path).map_err(Failure::during(path.display()))?;
    context.say(format!("saved and verified {}: {}, revision {revision}", path.display(), mebibytes(size)));
    Ok(outcome.with("size", size))
}

fn save_manifests(folder: &Path) -> io::Result<()> {
    let copies = folder.join("manifests");
    DirBuilder::new().recursive(true).mode(0o700).create(&copies)?;
    for name in static_pod::ALL.map(|component| format!("{component}.yaml")) {
        let manifest = Path::new("/").join(static_pod::FOLDER).join(&name);
        if manifest.exists() {
            fs::copy(manifest, copies.join(name))?;
        }
    }
    Ok(())
}

/// Reads the file back, and gives its size.
fn verify(path: &Path) -> io::Result<u64> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut content = (&mut file).take(size.saturating_sub(CHECKSUM));
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 20]);
    while let length @ 1.. = content.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    let mut stated = Vec::new();
    file.read_to_end(&mut stated)?;
    match size > CHECKSUM && stated == hasher.finalize()[..] {
        true => Ok(size),
        false => Err(io::Error::other("its checksum does not match")),
    }
}
