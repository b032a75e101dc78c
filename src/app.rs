//! The wiring: what one command works with, put together from the crates.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_agents::AGENTS;
use fleetplay_context::settings::{Config, OnFailure, Settings};
use fleetplay_context::{Event, INTERRUPTED, RunContext};
use fleetplay_engine::actions::Modules;
use fleetplay_engine::resume::{RunFolder, RunRecord};
use fleetplay_engine::{Ended, Engine, Ledger, Loaded, Steerer};
use fleetplay_model::{Faults, Project, SearchPath};
use fleetplay_python::Python;
use fleetplay_report::journal::Journal;
use fleetplay_report::{JsonOutput, Junit, Reporter, Style, Terminal, TerminalSettings, Tree};
use fleetplay_value::{Error, Map, Result, path};
use tokio_util::sync::CancellationToken;

use crate::logging::{self, Log};
use crate::prompt::TerminalPrompts;
use crate::steering::keys;
use crate::steering::server::Server;
use crate::{callbacks, detach, signals};

pub struct App {
    pub context: RunContext,
    pub reporter: Arc<Reporter>,
    prompts: Arc<TerminalPrompts>,
    terminal: TerminalSettings,
    style: Style,
    journal: Option<Journal>,
    python: Option<Arc<Python>>,
    log: Option<Log>,
}

/// The layers of a run, joined.
pub struct Layers {
    pub project: Arc<Project>,
    pub modules: Arc<Modules>,
    pub python: Arc<Python>,
}

impl App {
    /// With the default settings, so that there is somewhere to report a fault in the real ones.
    pub fn new() -> Result<Self> {
        let (secrets, cancel) = (Arc::default(), CancellationToken::new());
        let reporter = Reporter::new(&secrets, &cancel);
        let prompts = Arc::new(TerminalPrompts::new(&reporter));
        let context = RunContext::new(Settings::default(), reporter.clone(), secrets, prompts.clone(), cancel);
        let terminal = TerminalSettings::new(&context);
        reporter.attach(Terminal::new(&terminal))?;
        Ok(Self {
            context,
            reporter,
            prompts,
            terminal,
            style: Style::default(),
            journal: None,
            python: None,
            log: None,
        })
    }

    pub fn load_config(&mut self) -> Result<()> {
        self.log = logging::start(&self.context, &self.reporter)?;
        let config = Arc::new(Config::load()?);
        self.settle(Settings::from(config.clone()));
        for warning in &config.warnings {
            self.context.warn(warning.clone());
        }
        Ok(())
    }

    /// The settings so far, to lay flags over.
    pub fn settings(&self) -> Settings {
        self.context.settings.clone()
    }

    pub fn settle(&mut self, settings: Settings) {
        self.context = self.context.with_settings(settings);
        self.terminal.set(&self.context, self.style);
    }

    pub fn set_style(&mut self, style: Style) {
        self.style = style;
        self.terminal.set(&self.context, style);
    }

    /// For when the settings are final.
    pub fn layers(&mut self, playbooks: &[PathBuf], faults: Faults) -> Layers {
        let (context, search_path) = (self.context.clone(), SearchPath::new(&self.context));
        // Before the inventory is read, since its plugins may lie beside a playbook.
        let files: Vec<_> = playbooks.iter().filter(|file| file.is_file()).map(|file| path::normalise(file)).collect();
        for folder in files.iter().filter_map(|file| file.parent()).chain(context.settings.playbook_dir.as_deref()) {
            search_path.add_playbook_folder(folder);
        }
        if let Some(earlier) = self.python.take() {
            earlier.close();
        }
        let python = self.python.insert(Python::new(&context, &search_path)).clone();
        let modules = Arc::new(Modules { foreign: python.clone() });
        let (templates, plugins) =
            (fleetplay_template::environment(&context, python.template_plugins()), python.inventory_plugins());
        let project = Arc::new(Project { context, templates, search_path, modules: modules.clone(), plugins, faults });
        Layers { project, modules, python }
    }

    /// Attaches the outputs that were asked for, and starts the journal. Gives its folder, if it has one.
    pub fn begin_run(&mut self, command: &str, subject: String) -> Result<Option<RunFolder>> {
        let (context, display) = (&self.context, &self.context.settings.display);
        if let Some(path) = &display.junit {
            self.reporter.attach(Junit::create(context, path)?)?;
        }
        if display.output == fleetplay_context::settings::Output::Json {
            self.reporter.attach(JsonOutput::new(context))?;
        }
        if let Some(folder) = display.tree.clone() {
            self.reporter.attach(Tree { context: context.clone(), folder })?;
        }
        let journal = self.journal.insert(Journal::begin(context, &self.reporter, command, subject)?);
        Ok(journal.folder().map(|path| RunFolder { id: journal.id.clone(), path: path.into() }))
    }

    /// Ends the record, if one was begun and has not been ended.
    pub fn end_run(&mut self, exit_code: u8) {
        if let Some(journal) = self.journal.take() {
            journal.end(&self.context, &self.reporter, exit_code);
        }
    }

    /// Gives the exit code.
    pub fn run_playbooks(&mut self, paths: &[PathBuf], record: RunRecord) -> Result<u8> {
        self.run_prepared(paths, record, |_| Ok(None))
    }

    /// `prepare` sees what was loaded, and gives the ledger that a plan is to fill or a run is held to.
    pub fn run_prepared(
        &mut self,
        paths: &[PathBuf],
        record: RunRecord,
        prepare: impl FnOnce(&Loaded) -> Result<Option<Arc<Ledger>>>,
    ) -> Result<u8> {
        let layers = self.layers(paths, Faults::Refuse);
        let engine = self.engine(&layers)?;
        let mut loaded = engine.load(paths)?;
        loaded.ledger = prepare(&loaded)?;
        layers.python.name_unsupported();
        layers.python.start_early(&loaded.playbooks);
        crate::check::name_unsupported_connections(&layers.project, &loaded.playbooks);
        Ok(self.run(&engine, &layers, loaded, None, record)?.exit_code())
    }

    pub fn run_task(&mut self, pattern: &str, task: Map) -> Result<Ended> {
        let layers = self.layers(&[], Faults::Refuse);
        let engine = self.engine(&layers)?;
        let loaded = engine.load_task(pattern, task.clone())?;
        self.run(&engine, &layers, loaded, Some(&task), RunRecord::default())
    }

    fn run(
        &self,
        engine: &Engine,
        layers: &Layers,
        loaded: Loaded,
        ad_hoc: Option<&Map>,
        record: RunRecord,
    ) -> Result<Ended> {
        signals::listen(&self.context, Some(Event::Stopping));
        let mut server = None;
        let (context, reporter, terminal) = (self.context.clone(), self.reporter.clone(), self.terminal.clone());
        let screen = callbacks::Screen { context, reporter, terminal, style: self.style };
        let callbacks = callbacks::start(screen, &layers.python, &loaded.playbooks, ad_hoc)?;
        let ended = engine.run(loaded, record, |steerer| {
            server = self.open_to_steering(steerer)?;
            Ok(())
        });
        callbacks.into_iter().for_each(callbacks::Running::finish);
        ended
    }

    fn open_to_steering(&self, steerer: Steerer) -> Result<Option<Server>> {
        let settings = &self.context.settings;
        let Some(journal) = self.journal.as_ref().filter(|_| !settings.plan) else { return Ok(None) };
        let cannot = |why: &dyn std::fmt::Display| Error::new(format!("this run cannot be steered: {why}"));
        let server = Server::start(&self.context, steerer, journal.folder()).map_err(|error| cannot(&error));
        let is_needed = settings.detach || settings.on_failure == OnFailure::Pause;
        match (journal.folder(), server) {
            (None, _) if is_needed => Err(cannot(&"it is not recorded")),
            (_, Err(error)) if !is_needed => {
                self.context.warn(error);
                Ok(None)
            }
            (Some(_), Ok(server)) if settings.detach && !self.context.is_stopping() => {
                self.print(format!("{}\n", journal.id))?;
                detach::leave_terminal().map_err(|error| Error::new(format!("cannot detach: {error}")))?;
                Ok(Some(server))
            }
            (folder, server) => {
                if let Some(folder) = folder {
                    self.listen_for_keys(&journal.id, folder);
                }
                server.map(Some)
            }
        }
    }

    pub fn listen_for_keys(&self, id: &str, folder: &Path) {
        if fleetplay_report::takes_keys(&self.context.settings)
            && let Err(error) = keys::listen(self.prompts.clone(), id.into(), folder.into())
        {
            self.context.warn(Error::new(format!("Enter will not open the choices of `steer`: {error}")));
        }
    }

    fn engine(&self, layers: &Layers) -> Result<Engine> {
        Engine::start(
            &layers.project,
            layers.modules.clone(),
            Arc::new(fleetplay_transport::Pool::new(&self.context, AGENTS)),
        )
    }

    /// Writes a command's answer, and gives the exit code of success. A reader that left early, as `head` does, is no error.
    pub fn print(&self, answer: impl AsRef<[u8]>) -> Result<u8> {
        self.reporter.flush();
        let mut stdout = io::stdout().lock();
        match stdout.write_all(answer.as_ref()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::new(format!("cannot print: {error}")))
            }
            _ => Ok(0),
        }
    }

    /// Reports an error that ended the command, and gives the exit code.
    pub fn finish(mut self, outcome: Result<u8>) -> u8 {
        let code = outcome.unwrap_or_else(|error| {
            let code = error.exit_code();
            self.context.emit(Event::Error(error));
            code
        });
        if let Some(python) = &self.python {
            python.close();
        }
        self.end_run(code);
        self.reporter.close();
        self.log = None;
        // A stop that came while the last output was blocked has cost some of it.
        if self.context.is_stopping() && code == 0 { INTERRUPTED } else { code }
    }
}
