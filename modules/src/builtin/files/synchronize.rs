//! Runs rsync. The action says where, and how rsync reaches the other side.

use fleetplay_pycompat::shlex::{join_words, split_words};
use serde_json::json;

use crate::module::{
    Args, Command, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits, expand_path,
};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.posix.synchronize", "synchronize"],
    summary: "Copies a tree to or from the host with rsync, over the run's own connection.",
    params: &[&[
        Param::new("src", ParamType::Path).required(),
        Param::new("dest", ParamType::Path).required(),
        Param::new("mode", ParamType::Str).default("push").choices(&["push", "pull"]),
        Param::new("archive", ParamType::Bool).default("yes"),
        Param::new("recursive", ParamType::Bool),
        Param::new("links", ParamType::Bool),
        Param::new("perms", ParamType::Bool),
        Param::new("times", ParamType::Bool),
        Param::new("owner", ParamType::Bool),
        Param::new("group", ParamType::Bool),
        Param::new("checksum", ParamType::Bool).default("no"),
        Param::new("compress", ParamType::Bool).default("yes"),
        Param::new("copy_links", ParamType::Bool).default("no"),
        Param::new("delay_updates", ParamType::Bool).default("yes"),
        Param::new("delete", ParamType::Bool).default("no"),
        Param::new("dirs", ParamType::Bool).default("no"),
        Param::new("existing_only", ParamType::Bool).default("no"),
        Param::new("partial", ParamType::Bool).default("no"),
        Param::new("rsync_opts", ParamType::Strings),
        Param::new("rsync_path", ParamType::Str),
        Param::new("rsync_timeout", ParamType::Int).default("0"),
        Param::new("set_remote_user", ParamType::Bool).default("yes"),
        Param::new("ssh_connection_multiplexing", ParamType::Bool).default("no"),
        Param::new("use_ssh_args", ParamType::Bool).default("no"),
        Param::new("verify_host", ParamType::Bool).default("no"),
        Param::new("_program", ParamType::Path).default("rsync"),
        Param::new("_remote_shell", ParamType::Strings),
    ]],
    lacks: &["dest_port", "link_dest", "private_key"],
    check_mode: true,
    traits: Traits::NONE.is_open_ended(),
};

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let program = args.text("_program");
    let missing = || Failure::not_installed(format!("Failed to find required executable \"{program}\""));
    let mut words = vec![context.which(program).ok_or_else(missing)?.display().to_string()];
    words.extend(options(args, context.check_mode)?);
    words.extend([args.text("src"), args.text("dest")].map(String::from));
    let output = context.run(&Command { live: true, ..Command::new(&words) })?;
    let outcome = |changed| Outcome::new(changed).with("cmd", join_words(&words)).with("rc", output.rc);
    if output.rc != 0 {
        return Err(outcome(false).fail(output.stderr));
    }
    let lines: Vec<_> = output.stdout.lines().filter(|line| !line.is_empty()).collect();
    Ok(outcome(lines.iter().any(|line| is_item(line)))
        .with("msg", output.stdout.as_str())
        .with("stdout_lines", lines)
        .with_some("diff", context.diff.then(|| json!({"prepared": output.stdout}))))
}

fn options(args: &Args, is_dry_run: bool) -> Result<Vec<String>> {
    let archive = args.flag("archive");
    let flags = [
        ("--delay-updates", args.flag("delay_updates")),
        // Heeds `.rsync-filter` files.
        ("-F", args.flag("delay_updates")),
        ("--compress", args.flag("compress")),
        ("--dry-run", is_dry_run),
        ("--delete-after", args.flag("delete")),
        ("--existing", args.flag("existing_only")),
        ("--checksum", args.flag("checksum")),
        ("--copy-links", args.flag("copy_links")),
        ("--archive", archive),
        ("--dirs", args.flag("dirs")),
        ("--partial", args.flag("partial")),
    ];
    let mut words: Vec<String> = flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0.into()).collect();
    for part in ["recursive", "links", "perms", "times", "owner", "group"] {
        let differs = args.bool(part).is_some_and(|wanted| wanted != archive);
        words.extend(differs.then(|| format!("--{}{part}", if archive { "no-" } else { "" })));
    }
    words.extend(args.int("rsync_timeout").filter(|seconds| *seconds != 0).map(|it| format!("--timeout={it}")));
    // rsync splits this itself, and takes a doubled quote for one.
    let quote = |word: &str| match word.contains([' ', '\'', '"']) {
        true => format!("'{}'", word.replace('\'', "''")),
        false => word.into(),
    };
    let shell: Vec<_> = args.strings("_remote_shell").into_iter().map(quote).collect();
    words.extend((!shell.is_empty()).then(|| format!("--rsh={}", shell.join(" "))));
    words.extend(args.given("rsync_path").map(|command| format!("--rsync-path={command}")));
    let own = split_words(&args.strings("rsync_opts").join(" ")).map_err(Failure::during("rsync_opts"))?;
    words.extend(own.iter().map(|word| expand_path(word)));
    words.push("--out-format=%i %n%L".into());
    Ok(words)
}

/// Whether a line is rsync's `%i`: what happens, then to which kind of file.
fn is_item(line: &str) -> bool {
    matches!(
        line.as_bytes(),
        [b'<' | b'>' | b'c' | b'h' | b'.', b'f' | b'd' | b'L' | b'D' | b'S', ..] | [b'*', b'd', ..]
    )
}
