//! Builds the agent as a static Linux program for each CPU that this toolchain can, and embeds the results.
//! Agents that were built elsewhere, from the same source, are taken from the folder in FLEETPLAY_AGENTS.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};

const RELEASE_CPUS: [&str; 2] = ["x86_64", "aarch64"];

/// At a fixed address the agent needs no relocations, and each fork has fewer pages to copy.
const FLAGS: [&str; 2] = ["-Ctarget-feature=+crt-static", "-Crelocation-model=static"];

fn main() {
    for input in ["modules", "crates/http", "crates/pycompat", "crates/wire", "Cargo.lock"] {
        println!("cargo::rerun-if-changed=../../{input}");
    }
    println!("cargo::rerun-if-env-changed=FLEETPLAY_AGENTS");
    let mut agents = supplied();
    if variable("CARGO_CFG_TARGET_OS") == "linux" {
        let own = || build(&variable("TARGET")).expect("the agent did not build");
        agents.entry(variable("CARGO_CFG_TARGET_ARCH")).or_insert_with(own);
    }
    for cpu in RELEASE_CPUS {
        if agents.contains_key(cpu) || !(is_release() || agents.is_empty()) {
            continue;
        }
        let targets = ["musl", "gnu"].map(|libc| format!("{cpu}-unknown-linux-{libc}"));
        match targets.iter().filter(|target| is_installed(target)).find_map(|target| build(target)) {
            Some(agent) => _ = agents.insert(cpu.into(), agent),
            None => println!("cargo::warning=no agent for {cpu} Linux, so such hosts need Python: see docs/install.md"),
        }
    }
    let rows: String = agents.iter().map(|(cpu, path)| embed(cpu, path)).collect();
    fs::write(out_dir().join("agents.rs"), format!("&[{rows}]")).expect("OUT_DIR can be written");
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn out_dir() -> PathBuf {
    variable("OUT_DIR").into()
}

fn is_release() -> bool {
    variable("PROFILE") == "release"
}

/// Files named fleetplay-agent-CPU.
fn supplied() -> BTreeMap<String, PathBuf> {
    let Ok(folder) = env::var("FLEETPLAY_AGENTS") else { return BTreeMap::new() };
    println!("cargo::rerun-if-changed={folder}");
    let entries = fs::read_dir(&folder).unwrap_or_else(|error| panic!("FLEETPLAY_AGENTS: {folder}: {error}"));
    let agent = |entry: fs::DirEntry| {
        let cpu = entry.file_name().to_str()?.strip_prefix("fleetplay-agent-")?.to_owned();
        Some((cpu, entry.path().canonicalize().ok()?))
    };
    entries.flatten().filter_map(agent).collect()
}

fn is_installed(target: &str) -> bool {
    let answer = Command::new(variable("RUSTC")).args(["--print", "target-libdir", "--target", target]).output();
    answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_dir())
}

fn build(target: &str) -> Option<PathBuf> {
    let profile = if is_release() { "agent" } else { "agent-dev" };
    // A folder of its own, since the outer cargo holds the lock on the usual one. It lies beside OUT_DIR's package
    // folder, whose name changes with features and flags, so that the agent is not built again for each.
    let folder = out_dir().ancestors().nth(2)?.join("fleetplay-agent");
    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .args(["build", "--package=fleetplay-modules", "--bin=fleetplay-agent", "--features=agent"])
        .args(["--profile", profile, "--target", target, "--target-dir"])
        .arg(&folder)
        .env("CARGO_ENCODED_RUSTFLAGS", FLAGS.join("\x1f"))
        // Under clippy these would lint the agent a second time.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS");
    let linker_variable = format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_"));
    if target != variable("TARGET") && env::var_os(&linker_variable).is_none() {
        let linker = if target.ends_with("musl") { "rust-lld".into() } else { target.replace("-unknown", "") + "-gcc" };
        cargo.env(linker_variable, linker);
    }
    cargo.status().ok()?.success().then(|| folder.join(target).join(profile).join("fleetplay-agent"))
}

/// A row of `AGENTS` in src/lib.rs.
fn embed(cpu: &str, built: &Path) -> String {
    let program = fs::read(built).unwrap_or_else(|error| panic!("{}: {error}", built.display()));
    let hash: String = Sha256::digest(&program)[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    let (plain, packed) = (out_dir().join(format!("agent-{cpu}")), out_dir().join(format!("agent-{cpu}.gz")));
    fs::write(&plain, program).expect("OUT_DIR can be written");
    let gzip = Command::new("gzip").args([if is_release() { "-9" } else { "-1" }, "-nc"]).arg(&plain).output();
    let gzipped = gzip.ok().filter(|gzip| gzip.status.success()).map(|gzip| gzip.stdout).unwrap_or_default();
    fs::write(&packed, gzipped).expect("OUT_DIR can be written");
    format!(
        "Agent {{ cpu: {cpu:?}, file_name: \"agent-{hash}\", program: include_bytes!({plain:?}), \
         gzipped: include_bytes!({packed:?}) }},"
    )
}
