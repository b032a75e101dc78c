//! Runs other people's modules: Python, scripts and binaries. The controller's half is `src/python/module`.

pub mod answer;
pub mod bundle;
pub mod host_op;
pub mod launch;
mod live;
pub(crate) mod store;
mod warm;

use fleetplay_pycompat::shlex::split_words;
use serde::{Deserialize, Serialize};

modules! {
    host_op launch
}

/// The fact that tells which Python was found.
pub const DISCOVERED: &str = "discovered_interpreter_python";

/// Lies beside the launcher of a Python module.
pub const WARM_SERVER: &str = "_fleetplay_warm.py";

/// What to run. The job's attachments are bundles, of which the first holds `file`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub file: String,
    pub style: Style,
    pub interpreter: Interpreter,
    pub interpreter_args: Vec<String>,
    /// The module's arguments, in the form that its style asks for.
    pub input: String,
    /// Names the bundles that hold `ansible.module_utils`. Modules that agree in it can share a warm Python.
    pub libraries: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Style {
    /// `file` is a launcher, which runs the module of this dotted name and reads `input` from stdin.
    Python(String),
    /// `file` is given the path of a file that holds `input`.
    ArgumentFile,
    /// `input` is the program itself, with its arguments written into it.
    Inlined,
    /// Nothing is run: the job only stores its bundles.
    StoreOnly,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Interpreter {
    /// The module is a binary.
    None,
    /// A program, and maybe arguments, such as `/usr/bin/env python3`.
    Stated(Vec<String>),
    /// The first of these Pythons that the host has. With `report`, the result says which.
    Discover { candidates: Vec<String>, report: bool },
}

impl Interpreter {
    pub fn stated(line: String) -> Self {
        Self::Stated(split_words(&line).unwrap_or(vec![line]))
    }
}
