//! A file of Diffie-Hellman parameters.

use super::read;
use super::tool::{self, Tool};
use crate::builtin::files::turn::Turn;
use crate::builtin::files::{atomic, attributes};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["community.crypto.openssl_dhparam", "openssl_dhparam"],
    summary: "Makes Diffie-Hellman parameters with the host's `openssl`.",
    params: &[
        &[
            Param::new("path", ParamType::Path).required(),
            Param::new("size", ParamType::Int).default("4096"),
            Param::new("state", ParamType::Str).default("present").choices(&["absent", "present"]),
            Param::new("force", ParamType::Bool).default("no"),
            Param::new("backup", ParamType::Bool).default("no"),
            Param::new("return_content", ParamType::Bool).default("no"),
            Param::new("select_crypto_backend", ParamType::Str).choices(&["auto", "cryptography", "openssl"]),
        ],
        attributes::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.is_open_ended(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (path, size) = (args.path("path"), args.int("size").unwrap_or_default());
    let is_wanted = args.text("state") == "present";
    if !atomic::folder_of(path).is_dir() {
        return Err(Failure::not_found(format!(
            "The directory '{}' does not exist",
            atomic::folder_of(path).display()
        )));
    }
    if is_wanted && (args.text("select_crypto_backend") == "cryptography" || tool::find(context, "openssl").is_none()) {
        return Err(Failure::new("the native openssl_dhparam works only with the program openssl").for_python(true));
    }
    let _turn = Turn::at(context, path)?;
    let options = atomic::Options::from_args(args)?;
    let is_stale = if is_wanted { args.flag("force") || !fits(context, args, size)? } else { path.exists() };

    let mut backup = None;
    if is_stale && !context.check_mode && is_wanted {
        options.attributes.check_accounts(context, path)?;
        let made = Tool::new(context, "openssl")?.args(["dhparam", tool::operand(&size.to_string())?]).run()?;
        backup = atomic::write(context, path, made.stdout.as_bytes(), &options)?;
    } else if is_stale && !context.check_mode {
        backup = options.backup.then(|| atomic::backup(context, path)).transpose()?;
        std::fs::remove_file(path).map_err(Failure::during(format!("could not remove {}", path.display())))?;
    }
    let changed = is_stale || (is_wanted && options.attributes.apply(context, path)?);
    Ok(Outcome::new(changed)
        .with("size", size)
        .with("filename", args.text("path"))
        .with_some("backup_file", backup)
        .with_some("dhparams", args.flag("return_content").then(|| read::text(path))))
}

/// Whether the file holds parameters of that size.
fn fits(context: &Context, args: &Args, size: i64) -> Result<bool> {
    // Testing the prime takes seconds, and Ansible's other backend does not do it either.
    let is_tested = args.text("select_crypto_backend") == "openssl";
    let reader = Tool::new(context, "openssl")?.args(["dhparam", "-text", "-noout", "-in", args.text("path")]);
    let read = reader.flag("-check", is_tested).ask()?;
    let is_sound = read.rc == 0 && ![&read.stdout, &read.stderr].iter().any(|text| text.contains("WARNING"));
    Ok(is_sound && read.stdout.contains(&format!("({size} bit)")))
}
