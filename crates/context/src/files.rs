//! The files that users write, opened with the run's vault passwords and read by its settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_value::yaml::{self, Observer};
use fleetplay_value::{Error, Map, Result, Value, path, source, vault};

use crate::activity;
use crate::run_context::RunContext;

impl RunContext {
    /// The bytes of a file as they lie on disk. If that takes long, the notice names the file.
    pub fn read_stored(&self, path: &Path) -> Result<Vec<u8>> {
        self.note_file_read(path);
        activity::waiting_for(|| format!("data from '{}'", path.display()), || source::read_stored(path))
    }

    /// A saved plan holds only for as long as these stay the same.
    pub fn note_file_read(&self, file: &Path) {
        if self.settings.plan {
            self.files_read.lock().insert(path::normalise(file));
        }
    }

    pub fn take_files_read(&self) -> std::collections::BTreeSet<PathBuf> {
        std::mem::take(&mut self.files_read.lock())
    }

    /// The bytes of a file, decrypted if it is a vault.
    pub fn read_bytes(&self, path: &Path) -> Result<Vec<u8>> {
        let data = self.read_stored(path)?;
        if vault::is_encrypted(&data) { self.unlock_file(&data, path) } else { Ok(data) }
    }

    pub fn read_text(&self, path: &Path) -> Result<String> {
        Ok(self.unlock_text(source::decode(&self.read_stored(path)?, path)?, path)?.0)
    }

    /// Gives the text of a file, and whether it was a vault. It takes decoded text, since an editor may have saved the
    /// vault's own envelope with a BOM or as UTF-16.
    pub fn unlock_text(&self, text: String, path: &Path) -> Result<(String, bool)> {
        if !vault::is_encrypted(text.as_bytes()) {
            return Ok((text, false));
        }
        Ok((source::decode(&self.unlock_file(text.as_bytes(), path)?, path)?, true))
    }

    fn unlock_file(&self, data: &[u8], path: &Path) -> Result<Vec<u8>> {
        self.unlock(data).map(|unlocked| unlocked.plain).map_err(|error| error.during(path.display()))
    }

    /// Reads an author's YAML or JSON file, which may be a vault. An empty file is null.
    pub fn load_yaml(&self, path: &Path) -> Result<Value> {
        let found = path.metadata().map_err(|error| source::unreadable(path, &error))?;
        self.yaml_files.get(path, (), &found, || {
            let (text, was_vaulted) = self.unlock_text(source::decode(&self.read_stored(path)?, path)?, path)?;
            let value = yaml::parse_authored(&text, path.into(), self)?;
            self.note_vaults(&value);
            // A list is tasks or plays, whose names and keywords are no secrets.
            if was_vaulted && value.as_map().is_some() {
                self.secrets.remember_values(&value);
            }
            Ok(value)
        })
    }

    /// Reads a file of variables.
    pub fn load_mapping(&self, path: &Path) -> Result<Map> {
        match self.load_yaml(path)? {
            Value::Map(map) => Ok(Arc::unwrap_or_clone(map)),
            empty if !empty.is_truthy() => Ok(Map::new()),
            other => Err(Error::parse(format!(
                "'{}' must hold a mapping of variables, not a {}",
                path.display(),
                other.type_name()
            ))
            .at(other.origin())
            .with_hint("write each variable as `name: value`")),
        }
    }

    /// Reads the first of `x`, `x.yml`, `x.yaml` and `x.json` that exists. A folder stands for all the files in it.
    pub fn load_vars(&self, path_without_extension: &Path, allow_dir: bool) -> Result<Option<Map>> {
        let Some(files) = self.vars_files(path_without_extension, allow_dir)? else { return Ok(None) };
        let mut vars = Map::new();
        for file in files {
            vars.merge(&self.load_mapping(&file)?, self.settings.hash_behaviour);
        }
        Ok(Some(vars))
    }

    /// The files that `load_vars` reads, in order.
    pub fn vars_files(&self, path_without_extension: &Path, allow_dir: bool) -> Result<Option<Vec<PathBuf>>> {
        let extensions = self.config().list("YAML_FILENAME_EXTENSIONS");
        let mut candidates = std::iter::once("").chain(extensions.iter().map(String::as_str)).map(|extension| {
            let mut name = path_without_extension.as_os_str().to_owned();
            name.push(extension);
            PathBuf::from(name)
        });
        let Some(found) = candidates.find(|path| path.metadata().is_ok_and(|found| allow_dir || !found.is_dir()))
        else {
            return Ok(None);
        };
        let mut files = Vec::new();
        Self::add_files(&found, &extensions, &mut files)?;
        Ok(Some(files))
    }

    fn add_files(path: &Path, extensions: &[String], files: &mut Vec<PathBuf>) -> Result<()> {
        if !path.is_dir() {
            files.push(path.into());
            return Ok(());
        }
        for entry in path::sorted_entries(path)? {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            let wanted = match name.rfind('.') {
                _ if name.starts_with('.') || name.ends_with('~') => false,
                Some(dot) => extensions.iter().any(|extension| *extension == name[dot..]) && entry.is_file(),
                None => entry.exists(),
            };
            if wanted {
                Self::add_files(&entry, extensions, files)?;
            }
        }
        Ok(())
    }
}

impl Observer for RunContext {
    fn entry(&self, key: &Value, value: &Value) {
        self.note_variable(key, value);
    }

    fn duplicate_key(&self, found: Error) -> Result<()> {
        match self.config().text("DUPLICATE_YAML_DICT_KEY") {
            Some("error") => return Err(found.with_hint("remove one of the two")),
            Some("ignore") => {}
            _ => self.warn(found.with_hint("only the last value is used")),
        }
        Ok(())
    }
}
