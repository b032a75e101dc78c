//! Runs the tests with the standard harness's flags and output, and counts one that lacks something as ignored.

use std::cell::Cell;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, panic, thread};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use super::{Project, in_repository};

/// What `#[test]` registers.
pub struct Test {
    pub module: &'static str,
    pub name: &'static str,
    pub run: fn(),
}

inventory::collect!(Test);

thread_local! {
    static IS_TEST: Cell<bool> = const { Cell::new(false) };
    static LACKED: Cell<Option<String>> = const { Cell::new(None) };
    static PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Says that the calling test cannot run here. In CI that is a failure.
#[track_caller]
pub fn lacking<T>(what: &str) -> Option<T> {
    assert!(env::var_os("CI").is_none(), "this test needs {what}");
    assert!(IS_TEST.get(), "only a test's own thread can skip it, and this one needs {what}");
    LACKED.set(Some(format!("needs {what}")));
    None
}

pub fn main() -> ExitCode {
    // A test's panic is told at the end, under its name, and not amid the lines of other tests.
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        PANIC.set(Some(panic.to_string()));
        if !IS_TEST.get() || env::var_os("RUST_BACKTRACE").is_some_and(|wanted| wanted != "0") {
            print(panic);
        }
    }));
    let mut trials: Vec<_> = inventory::iter::<Test>.into_iter().map(trial).collect();
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&arguments(&trials), trials).exit_code()
}

/// libtest-mimic takes only one filter, so all that the filters leave out is handed to it as tests to skip.
fn arguments(trials: &[Trial]) -> Arguments {
    const TAKE_A_VALUE: [&str; 6] = ["--color", "--format", "--logfile", "--skip", "--test-threads", "-Z"];
    let (mut flags, mut filters) = (Vec::<String>::new(), Vec::new());
    for word in env::args() {
        if word.starts_with('-') || flags.last().is_none_or(|flag| TAKE_A_VALUE.contains(&flag.as_str())) {
            flags.push(word);
        } else {
            filters.push(word);
        }
    }
    let given = Arguments::from_iter(flags);
    let is_among = |name: &str, patterns: &[String]| {
        patterns.iter().any(|pattern| if given.exact { name == pattern } else { name.contains(pattern) })
    };
    let is_left_out = |name: &&str| is_among(name, &given.skip) || !(filters.is_empty() || is_among(name, &filters));
    let skip = trials.iter().map(Trial::name).filter(is_left_out).map(str::to_owned).collect();
    let test_threads = given.test_threads.or_else(|| env::var("RUST_TEST_THREADS").ok()?.parse().ok());
    Arguments { skip, exact: true, test_threads, ..given }
}

fn trial(test: &'static Test) -> Trial {
    let name = test.module.split("::").skip(1).chain([test.name]).collect::<Vec<_>>().join("::");
    Trial::ignorable_test(name.clone(), move || {
        thread::Builder::new().name(name).spawn(|| run(test))?.join().expect("the test's panic was caught")
    })
}

fn run(test: &Test) -> Result<Completion, Failed> {
    IS_TEST.set(true);
    match panic::catch_unwind(test.run) {
        Ok(()) => Ok(LACKED.take().map_or(Completion::Completed, Completion::ignored_with)),
        Err(_) => Err(PANIC.take().map_or_else(Failed::without_message, Failed::from)),
    }
}

#[test]
fn a_test_that_lacks_something_is_ignored_and_in_ci_fails() {
    let project = Project::new();
    let without_tools = || {
        let args = ["--exact", "support::harness::the_installed_ansible_runs"];
        project.program(env::current_exe().unwrap(), &args).env("FLEETPLAY_TEST_CACHE", project.folder())
    };
    without_tools().run().succeeds().says("needs ansible-core").says("0 passed; 0 failed; 1 ignored");
    let in_ci = without_tools().env("CI", "true").run();
    in_ci.exits(101).says("this test needs ansible-core").says("0 passed; 1 failed; 0 ignored");
}

#[test]
fn the_installed_ansible_runs() {
    let Some(oracle) = super::oracle() else { return };
    Project::new().program(&oracle.python, &["-c", "import ansible.release"]).run().succeeds();
}

/// The compiler would drop such a test, or its attribute, without a word.
#[test]
fn no_test_counts_on_the_standard_harness() {
    fn check(path: &Path) {
        if path.is_dir() {
            for entry in fs::read_dir(path).unwrap() {
                check(&entry.unwrap().path());
            }
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            for line in fs::read_to_string(path).unwrap().lines() {
                let Some(attribute) = line.trim().strip_prefix("#[") else { continue };
                let name = attribute.split(['(', ']', ' ']).next().unwrap();
                let is_lost = name.ends_with("::test") || matches!(name, "ignore" | "should_panic");
                assert!(!is_lost, "{}: `{name}` has no effect here; use a plain #[test]", path.display());
            }
        }
    }
    check(&in_repository("tests/it"));
}
