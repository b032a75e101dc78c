//! What the controller and the agent say to each other. Both come from one build, so nothing here has a version.
//!
//! This crate is internal to fleetplay, and offers no Rust item to users.

mod agent;
mod evidence;
mod forecast;
mod frame;
mod job;
mod name;
mod param;
mod session;
mod spec;

pub use agent::Agent;
pub use evidence::{Evidence, Process, Sighting, Steer};
pub use forecast::{BACKUP_ENDING, Body, FORESEEN, FileText, Forecast, Foreseen, Id, Node, Step};
pub use frame::{Decoder, Frame, FrameKind, Garbled, MAX_BODY, Outbox};
pub use job::{
    Attachment, End, FailureKind, Fate, Job, LARGE_FILE, Limit, Limits, LoginCheck, Missing, Stream, Truncation,
};
pub use name::ModuleName;
pub use param::{Param, ParamType, Syntax};
pub use session::{Hello, Identity, RESUME, SERVE, Want, WarmKey, WarmWish, Welcome};
pub use spec::{ModuleSpec, Traits};

/// The agent's first bytes. What comes before them is noise from the login. No terminal mode alters them.
pub const READY: &[u8] = b"<fleetplay-agent-ready>";

/// The one key of an object that stands for an integer too large for JSON readers, with its digits as text.
pub const BIG_INTEGER: &str = "__fleetplay_integer";

/// From ansible-core 2.22 on, a module leaves its secret arguments in its result, and lists them in this field.
pub const NEW_SECRETS: &str = "_ansible_new_secrets";

pub type Json = serde_json::Value;
pub type Object = serde_json::Map<String, Json>;
