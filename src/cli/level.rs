//! `--compat`: which release of ansible-core the run follows.

use fleetplay_context::RunContext;
use fleetplay_context::compat::{CHOICES, Release, Wanted};
use fleetplay_context::settings::Settings;
use fleetplay_value::{Error, ErrorKind, Result};

pub fn parse(typed: &str) -> Result<Wanted, String> {
    Wanted::named(typed).ok_or_else(|| format!("choose one of {}", CHOICES.replace(' ', ", ")))
}

pub fn settle(flag: Option<Wanted>, settings: &mut Settings, context: &RunContext) -> Result<()> {
    match flag.or_else(|| Wanted::named(settings.config.text("FLEETPLAY_COMPAT")?)) {
        Some(Wanted::Release(release)) => settings.compat.release = release,
        Some(Wanted::Installed) => {
            let version = fleetplay_python::installed_version(context)
                .map_err(|error| error.during("compat is `installed`").with_kind(ErrorKind::Options))?;
            let unreadable = || Error::of(ErrorKind::Options, format!("ansible-core has the odd version '{version}'"));
            settings.compat.release = Release::of(&version).ok_or_else(unreadable)?.nearest_known();
            settings.stated_version.get_or_insert(version);
        }
        None => {}
    }
    Ok(())
}
