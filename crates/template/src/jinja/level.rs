//! The level at which a template is evaluated, and the trial of a failed one at another.

use std::cell::Cell;

use fleetplay_context::activity;
use fleetplay_context::compat::{Behaviour, Compat};
use fleetplay_value::{Error, ErrorKind, Result};

use super::{Scope, limits};

thread_local! {
    static ON_TRIAL: Cell<Option<Compat>> = const { Cell::new(None) };
    static IS_STORING: Cell<bool> = const { Cell::new(false) };
}

/// What is worked out on trial must not be kept.
pub fn is_on_trial() -> bool {
    ON_TRIAL.get().is_some()
}

/// Whether the result goes where older releases rendered it a second time.
pub fn is_storing() -> bool {
    IS_STORING.get()
}

pub fn while_storing<T>(is_storing: bool, work: impl FnOnce() -> T) -> T {
    with(&IS_STORING, is_storing, work)
}

fn with<V: Copy + 'static, T>(key: &'static std::thread::LocalKey<Cell<V>>, value: V, work: impl FnOnce() -> T) -> T {
    struct Restore<V: Copy + 'static>(&'static std::thread::LocalKey<Cell<V>>, V);
    impl<V: Copy> Drop for Restore<V> {
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }
    let _restore = Restore(key, key.replace(value));
    work()
}

impl Scope {
    /// Only evaluation asks this. What is compiled is kept, so compiling goes by the run's own level.
    pub(super) fn level(&self) -> Compat {
        ON_TRIAL.get().unwrap_or(self.context().settings.compat)
    }

    pub(crate) fn has(&self, behaviour: Behaviour) -> bool {
        self.level().has(behaviour)
    }

    /// Does the work. If it fails here and would not at another level, the error says so.
    pub(super) fn naming_other_level<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        work().map_err(|error: Error| {
            let is_told = error.hint().is_some_and(|hint| hint.contains("--compat"));
            // Outside an activity, nothing would keep a `pipe` lookup from running a second time.
            let cannot_try = is_on_trial() || activity::current().is_none();
            if is_told || cannot_try || limits::ends_the_render(&error) || error.kind() == ErrorKind::NotKnownYet {
                return error;
            }
            let other = self.level().across_the_divide();
            if with(&ON_TRIAL, Some(other), || activity::without_effects(|| work().is_ok())) != Some(true) {
                return error;
            }
            let without = if self.level().legacy { ", without --legacy" } else { "" };
            let own = error.hint().map(|hint| format!("{hint}; ")).unwrap_or_default();
            error.with_hint(format!("{own}it works under --compat {}{without}", other.release))
        })
    }
}
