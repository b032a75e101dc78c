use std::fs::File;
use std::io::Seek;
use std::path::Path;
use std::time::Instant;

use fleetplay_http::{Response, Url};
use fleetplay_pycompat::checksum;
use fleetplay_wire::Json;

use super::http;
use crate::builtin::files::atomic::{Options, Staged, folder_of, not_written};
use crate::builtin::files::attributes::{self, describe, text};
use crate::builtin::files::turn::Turn;
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["ansible.builtin.get_url"],
    summary: "Downloads a file to the host.",
    params: &[
        http::PARAMS,
        &[
            Param::new("dest", ParamType::Path).required(),
            Param::new("checksum", ParamType::Str),
            Param::new("backup", ParamType::Bool).default("no"),
            Param::new("timeout", ParamType::Int).default("10"),
            Param::new("tmp_dest", ParamType::Path),
            Param::new("url_username", ParamType::Str).aliases(&["username"]),
        ],
        attributes::PARAMS,
    ],
    lacks: http::LACKS,
    check_mode: true,
    traits: Traits::NONE,
};

struct Expected {
    algorithm: String,
    sum: String,
}

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let (url, mut dest, options) = (args.text("url"), args.path("dest").to_owned(), Options::from_args(args)?);
    let bare =
        Outcome::unchanged().with("url", fleetplay_http::masked(url)).with("dest", text(&dest)).with("elapsed", 0);
    let outcome = bare.clone().with("checksum_dest", Json::Null).with("checksum_src", Json::Null);
    if let Some(folder) = args.given("tmp_dest").filter(|folder| !Path::new(folder).is_dir()) {
        return Err(outcome.fail(format!("{folder} directory does not exist.")).if_missing(true));
    }
    let expected = expected(context, args).map_err(|failure| outcome.clone().fail_as(&failure))?;
    let force = args.flag("force");
    if let Some(Expected { algorithm, sum }) = expected.as_ref()
        && !force
        && checksum::of_file(algorithm, &dest).is_ok_and(|found| found == *sum)
    {
        let changed = options.attributes.apply(context, &dest)?;
        let message = if changed { "file already exists but file attributes changed" } else { "file already exists" };
        return Ok(describe(outcome.with("changed", changed).with("msg", message), &dest));
    }
    let (started, mut request) = (Instant::now(), http::request(url, args));
    http::unless_current(&mut request, &dest, force || expected.is_some());
    // A preview needs the content only to compare it with a file that is there.
    let only_asks = context.check_mode && !dest.exists();
    if only_asks {
        request.method = "HEAD".into();
    }
    let mut response = http::send(context, request).map_err(|failure| bare.clone().fail_as(&failure))?;
    let status = (response.url.scheme != "file").then_some(response.status);
    let answered = |outcome: Outcome| outcome.with("status_code", status).with("msg", response.message());
    let outcome = match response.status {
        // As in Ansible, the attributes are then left as they are too.
        304 => return Ok(describe(answered(bare), &dest)),
        200 => answered(outcome),
        _ => {
            return Err(answered(bare)
                .with("response", response.message())
                .fail("Request failed")
                .if_missing(response.status == 404));
        }
    };
    if dest.is_dir() {
        dest.push(response.file_name());
    }
    let outcome = outcome.with("dest", text(&dest));
    if context.check_mode && !dest.exists() {
        return Ok(outcome.with("changed", true));
    }
    let outcome = store(context, outcome, &mut response, &dest, &options, expected.as_ref())?;
    let outcome = outcome.with("src", text(&dest)).with("md5sum", checksum::of_file("md5", &dest).ok());
    Ok(describe(outcome.with("elapsed", started.elapsed().as_secs()), &dest))
}

/// Downloads beside `dest`, which is replaced only by a whole, verified and different file.
fn store(
    context: &Context,
    outcome: Outcome,
    response: &mut Response,
    dest: &Path,
    options: &Options,
    expected: Option<&Expected>,
) -> Result<Outcome> {
    if !folder_of(dest).is_dir() {
        return Err(outcome.fail(format!("Destination {} does not exist", folder_of(dest).display())).if_missing(true));
    }
    let mut staged = Staged::new(dest, options)?;
    http::save(context, response, &mut staged.file)?;
    let sum = |algorithm: &str, mut file: &File| {
        file.rewind().and_then(|()| checksum::of(algorithm, &mut file)).map_err(not_written(dest))
    };
    let _turn = Turn::at_name(context, dest)?;
    let (new, old) = (sum("sha1", &staged.file)?, checksum::of_file("sha1", dest).ok());
    let is_same = old.as_ref() == Some(&new);
    let outcome = outcome.with("checksum_src", new).with("checksum_dest", old);
    if let Some(expected) = expected
        && let found = sum(&expected.algorithm, &staged.file)?
        && found != expected.sum
    {
        let message = format!("The checksum for {} did not match {}; it was {found}.", dest.display(), expected.sum);
        return Err(outcome.fail(message));
    }
    if is_same || context.check_mode {
        return Ok(outcome.with("changed", !is_same || options.attributes.apply(context, dest)?));
    }
    Ok(outcome.with("changed", true).with_some("backup_file", staged.commit(context)?))
}

fn expected(context: &Context, args: &Args) -> Result<Option<Expected>> {
    let Some(stated) = args.given("checksum") else { return Ok(None) };
    let malformed = || Failure::new("The checksum parameter has to be in format <algorithm>:<checksum>");
    let (algorithm, sum) = stated.split_once(':').ok_or_else(malformed)?;
    let in_hashlib = ["sha3", "blake2", "sha512_", "sm3", "ripemd"].iter().any(|start| algorithm.starts_with(start));
    let unknown = |why| Failure::during("checksum")(why).for_python(in_hashlib);
    checksum::of(algorithm, &mut std::io::empty()).map_err(unknown)?;
    let mut sum = sum.to_owned();
    if sum.contains("://") {
        let (mut list, url) = (Vec::new(), Url::parse(args.text("url")).map_err(Failure::new)?);
        http::download(context, http::request(&sum, args), &mut list)?;
        let unlisted = Failure::new(format!("Unable to find a checksum for file '{}' in '{sum}'", url.file_name()));
        sum = listed(&String::from_utf8_lossy(&list), url.file_name()).ok_or(unlisted)?.into();
    }
    sum.retain(char::is_alphanumeric);
    if sum.is_empty() || !sum.chars().all(|c| c.is_ascii_hexdigit()) {
        return Err(Failure::new("The checksum format is invalid"));
    }
    Ok(Some(Expected { algorithm: algorithm.into(), sum: sum.to_lowercase() }))
}

/// In a list as `sha256sum` or BSD's `sha256` writes it, or in a file that holds just the sum.
fn listed<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    if !list.trim().contains(char::is_whitespace) {
        return Some(list.trim());
    }
    list.lines().find_map(|line| {
        let bsd = line.split_once(" (").and_then(|(_, rest)| rest.rsplit_once(") = "));
        let (file, sum) = bsd.or(line.split_once([' ', '\t']).map(|(sum, file)| (file, sum)))?;
        (file.trim().trim_start_matches(['*', '.', '/']) == name.trim_start_matches('.')).then_some(sum)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sum_is_found_in_each_kind_of_list() {
        for list in ["ab\n", "cd  other\nab  a.tgz\n", "ab *./a.tgz", "SHA256 (b) = cd\nSHA256 (a.tgz) = ab"] {
            assert_eq!(super::listed(list, "a.tgz"), Some("ab"), "{list}");
        }
        assert_eq!(super::listed("cd  data.tgz\n", "a.tgz"), None);
    }
}
