//! What a `meta` task can ask for.

use std::fmt;
use std::str::FromStr;

use fleetplay_value::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetaAction {
    ClearFacts,
    ClearHostErrors,
    EndBatch,
    EndHost,
    EndPlay,
    EndRole,
    FlushHandlers,
    Noop,
    RefreshInventory,
    ResetConnection,
}

const NAMES: [(&str, MetaAction); 10] = [
    ("clear_facts", MetaAction::ClearFacts),
    ("clear_host_errors", MetaAction::ClearHostErrors),
    ("end_batch", MetaAction::EndBatch),
    ("end_host", MetaAction::EndHost),
    ("end_play", MetaAction::EndPlay),
    ("end_role", MetaAction::EndRole),
    ("flush_handlers", MetaAction::FlushHandlers),
    ("noop", MetaAction::Noop),
    ("refresh_inventory", MetaAction::RefreshInventory),
    ("reset_connection", MetaAction::ResetConnection),
];

impl MetaAction {
    /// Else the first host decides for the play.
    pub fn is_for_each_host(self) -> bool {
        matches!(self, Self::EndHost | Self::EndRole | Self::FlushHandlers | Self::Noop | Self::ResetConnection)
    }

    pub fn heeds_when(self) -> bool {
        !matches!(self, Self::Noop | Self::RefreshInventory | Self::ResetConnection)
    }
}

impl FromStr for MetaAction {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        NAMES.iter().find(|(name, _)| *name == written).map(|(_, action)| *action).ok_or_else(|| {
            Error::new(format!("invalid meta action requested: {written}"))
                .suggesting(written, NAMES.map(|(name, _)| name))
        })
    }
}

impl fmt::Display for MetaAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(_, action)| action == self).map_or("", |(name, _)| name))
    }
}
