//! A module with all that it needs on a host, packed once per run.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;
use fleetplay_engine::actions::Located;
use fleetplay_model::collections;
use fleetplay_modules::builtin::foreign::WARM_SERVER;
use fleetplay_value::{Error, Result, source};
use parking_lot::Mutex;
use serde_json::json;

use super::arguments::JSON_ARGS_MARK;
use super::support::{Bundle, Libraries};
use crate::installation::Memo;
use crate::routing::Routing;

const COMMON_MARK: &str = "#<<INCLUDE_ANSIBLE_MODULE_COMMON>>";
const LAUNCHER: &str = "launch.py";

/// The ways in which a module can ask for its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Binary,
    Python,
    JsonArgs,
    WantJson,
    OldStyle,
}

impl Form {
    pub fn of(source: &[u8]) -> Self {
        static USES_UTILS: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"(?:from|import) +(?:\.{2,} *|ansible\.|ansible_collections\.\w+\.\w+\.plugins\.)module_utils")
                .ok()
        });
        if source.iter().take(1024).any(|byte| matches!(byte, 0..=6 | 11 | 14..=26 | 28..=31 | 0x7f)) {
            return Self::Binary;
        }
        let text = String::from_utf8_lossy(source);
        if text.contains(COMMON_MARK) || USES_UTILS.iter().any(|pattern| pattern.is_match(&*text).unwrap_or(false)) {
            Self::Python
        } else if text.contains(JSON_ARGS_MARK) {
            Self::JsonArgs
        } else if text.contains("WANT_JSON") {
            Self::WantJson
        } else {
            Self::OldStyle
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Binary => "as a binary",
            Self::Python => "in Python",
            _ => "as a script",
        }
    }
}

pub struct Package {
    pub form: Form,
    /// The words of the first line, after `#!`.
    pub shebang: Vec<String>,
    /// What the host runs, in the first bundle.
    pub file: String,
    pub bundles: Vec<Bundle>,
    /// See `Order::libraries`.
    pub libraries: String,
    /// A Python module's name for `import`.
    pub dotted_name: String,
    /// The text of a module into which the arguments are written.
    pub template: String,
}

pub struct Packages {
    support: Libraries,
    packed: Memo<Result<Arc<Package>>>,
    /// Every host asks at the same moment, and one is enough to do the work.
    turn: Mutex<()>,
}

impl Packages {
    pub fn new(routing: &Arc<Routing>) -> Self {
        Self { support: Libraries::new(routing), packed: Memo::default(), turn: Mutex::default() }
    }

    pub fn of(&self, module: &Located) -> Result<Arc<Package>> {
        let _turn = self.turn.lock();
        self.packed
            .get(&self.support.routing.at, &module.full_name, || Package::pack(&self.support, module).map(Arc::new))
    }
}

impl Package {
    fn pack(libraries: &Libraries, module: &Located) -> Result<Self> {
        if module.path.extension().is_some_and(|extension| extension == "ps1") {
            return Err(Error::new(format!(
                "{} is a PowerShell module, and Windows hosts are not supported",
                module.full_name
            )));
        }
        let source = std::fs::read(&module.path).map_err(|error| source::unreadable(&module.path, &error))?;
        let form = Form::of(&source);
        let text = if form == Form::Binary { String::new() } else { String::from_utf8_lossy(&source).into_owned() };
        let shebang = text.lines().next().and_then(|line| shlex::split(line.strip_prefix("#!")?)).unwrap_or_default();
        let dotted_name = dotted_name(&module.full_name);
        let (file, (bundles, libraries)) = if form == Form::Python {
            (LAUNCHER.to_owned(), python_bundles(libraries, module, &dotted_name, source, &text)?)
        } else {
            let file = module.path.file_name().unwrap_or_default().display().to_string();
            (file.clone(), (vec![Bundle::of(&BTreeMap::from([(file, source)]))?], String::new()))
        };
        let template = if form == Form::JsonArgs { text } else { String::new() };
        Ok(Self { form, shebang, file, bundles, libraries, dotted_name, template })
    }
}

fn dotted_name(full_name: &str) -> String {
    match collections::split(full_name).unwrap_or(("ansible.legacy", full_name)) {
        ("ansible.builtin", name) => format!("ansible.modules.{name}"),
        ("ansible.legacy", name) => format!("ansible.legacy.{}", name.replace('.', "_")),
        (collection, name) => format!("ansible_collections.{collection}.plugins.modules.{name}"),
    }
}

fn python_bundles(
    libraries: &Libraries,
    module: &Located,
    dotted_name: &str,
    mut source: Vec<u8>,
    text: &str,
) -> Result<(Vec<Bundle>, String)> {
    if text.contains(COMMON_MARK) {
        source = text.replace(COMMON_MARK, "from ansible.module_utils.basic import *").into();
    }
    let support = libraries.gather(&module.full_name, text)?;
    let names: Vec<_> = support.bundles.iter().map(|bundle| &bundle.name).collect();
    let layout =
        json!({ "version": libraries.routing.at.core()?.version, "bundles": names, "redirects": support.redirects });
    let own = Bundle::of(&BTreeMap::from([
        (LAUNCHER.to_owned(), include_str!("../host/launch.py").into()),
        (WARM_SERVER.to_owned(), include_str!("../host/warm.py").into()),
        ("ansible/__init__.py".to_owned(), include_str!("../host/package.py").into()),
        ("ansible/_fleetplay_live.py".to_owned(), include_str!("../host/live.py").into()),
        ("layout.json".to_owned(), layout.to_string().into()),
        (format!("{}.py", dotted_name.replace('.', "/")), source),
    ]))?;
    Ok(([own].into_iter().chain(support.bundles).collect(), support.libraries))
}
