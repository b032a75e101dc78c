//! What runs on hosts: the agent and its modules.
//!
//! Items are public only so that the controller can link them. They are not an interface for others.
#![doc(hidden)]
// The controller's copy has specs and helpers, and nothing leads to the rest. The tests' build finds code that is dead.
#![cfg_attr(not(any(feature = "agent", test)), allow(dead_code))]
#![cfg_attr(not(target_os = "linux"), allow(unused))]

/// An expression that only Linux can compile. A controller on another system links this crate for its types and
/// tables, and runs no module.
macro_rules! on_linux {
    ($expression:expr) => {{
        #[cfg(target_os = "linux")]
        let value = $expression;
        #[cfg(not(target_os = "linux"))]
        let value = $crate::never_here();
        value
    }};
}

#[cfg(not(target_os = "linux"))]
fn never_here<T>() -> T {
    unreachable!("modules run only on Linux")
}

mod accounts;
pub mod agent;
pub mod builtin;
mod forecast;
mod local_time;
pub mod module;
mod process;
