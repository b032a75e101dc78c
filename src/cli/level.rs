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
        None if settings.compat.legacy => {}
        None => {
            if let Some(older) = fleetplay_python::release_at_hand(context).filter(|found| *found < Release::DEFAULT) {
                let default = Release::DEFAULT;
                let warning = format!("ansible-core {older} is installed, but fleetplay templates as {default} does");
                context.warn(Error::new(warning).with_hint(format!(
                    "to follow it, use --compat installed, or `compat = installed` under [fleetplay] in ansible.cfg; \
                     `compat = {default}` silences this"
                )));
            }
        }
    }
    for warning in settings.read_former_names() {
        context.warn(warning);
    }
    Ok(())
}

/// The version that the settings make a run follow.
pub fn followed_version(context: &RunContext) -> String {
    match context.config().text("FLEETPLAY_COMPAT").and_then(Wanted::named) {
        Some(Wanted::Release(release)) => release.version().into(),
        Some(Wanted::Installed) if let Ok(version) = fleetplay_python::installed_version(context) => version,
        _ => Release::DEFAULT.version().into(),
    }
}
