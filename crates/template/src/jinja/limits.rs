//! Bounds on what one render may take. They are counted per thread, since lookups render from inside a render.

use std::cell::Cell;

use fleetplay_context::activity;
use fleetplay_value::{Error, ErrorKind, Result};

/// Of a list that a template makes, and of a `range`.
const MAX_ITEMS: usize = 10_000_000;
const MAX_TEXT: usize = 256 << 20;
/// Variables that name variables, and data within data, counted together.
const MAX_DEPTH: usize = 400;
/// In units of one item visited.
const MAX_WORK: usize = 1_000_000_000;
/// What a statement, or a turn of a loop, costs in those units.
pub const STEP: usize = 50;
const WORK_BETWEEN_INTERRUPT_CHECKS: usize = 1 << 18;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static WORK: Cell<usize> = const { Cell::new(0) };
}

struct Level(usize);

impl Drop for Level {
    fn drop(&mut self) {
        DEPTH.set(self.0);
    }
}

/// Runs `work` one level deeper. The outermost level starts a new account of work.
pub fn descend<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let level = Level(DEPTH.get());
    match level.0 {
        0 => WORK.set(0),
        MAX_DEPTH.. => return Err(too_deep()),
        _ => {}
    }
    DEPTH.set(level.0 + 1);
    with_stack(work)
}

/// For data that is not walked, and nests this much deeper.
pub fn check_height(height: usize) -> Result<()> {
    if DEPTH.get() + height > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
}

const TOO_DEEP: &str = "Recursive loop detected in template";

fn too_deep() -> Error {
    Error::of(ErrorKind::TooDeep, format!("{TOO_DEEP}: variables or data nest more than {MAX_DEPTH} deep"))
}

pub fn endless_calls() -> Error {
    Error::of(ErrorKind::TooDeep, format!("{TOO_DEEP}: macros, includes or recursive loops nest too deep"))
        .with_hint("look for one that calls itself without end")
}

/// Whether to go on after this error would only be to meet it again and again.
pub fn ends_the_render(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::TooDeep | ErrorKind::Interrupted) || WORK.get() > MAX_WORK
}

pub fn circular(name: &str) -> Error {
    Error::of(ErrorKind::TooDeep, format!("{TOO_DEEP}: `{name}` is defined in terms of itself"))
        .with_hint("a variable cannot read its own earlier value: give one of the two another name, or use set_fact")
}

/// Makes sure that `work` has room, whatever thread it is on. Filters need much of it in a debug build.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 8 << 20, work)
}

pub fn charge(units: usize) -> Result<()> {
    let before = WORK.get();
    let after = before.saturating_add(units);
    WORK.set(after);
    if after > MAX_WORK {
        let steps = MAX_WORK / STEP;
        return Err(Error::new(format!("the template needs more work than the limit of {steps} steps"))
            .with_hint("look for loops within loops, or a macro that calls itself without end"));
    }
    let is_due = after / WORK_BETWEEN_INTERRUPT_CHECKS != before / WORK_BETWEEN_INTERRUPT_CHECKS;
    if is_due { activity::check() } else { Ok(()) }
}

/// To be asked before a list of this length is made.
pub fn allow_items(count: usize) -> Result<()> {
    check_items(count).and_then(|()| charge(count))
}

/// For a list that is growing.
pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        return Err(Error::new(format!("a list of {count} items is over the limit of {MAX_ITEMS}")));
    }
    Ok(())
}

/// To be asked before a text of this length is made.
pub fn allow_text(bytes: usize) -> Result<()> {
    check_text(bytes).and_then(|()| charge(bytes / 16))
}

/// For all that a template's statements put out, in which the text of a macro counts again wherever it is passed on.
pub fn check_output(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT * 4 { check_text(bytes) } else { Ok(()) }
}

/// For a text that is growing.
pub fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT {
        return Err(Error::new(format!("a text of {bytes} bytes is over the limit of {} MiB", MAX_TEXT >> 20)));
    }
    Ok(())
}
