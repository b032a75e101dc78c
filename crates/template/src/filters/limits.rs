//! Ceilings far above real use, so that a slip such as `range(50) | permutations` fails at once.

use fleetplay_value::{Error, Result};

const MOST_ITEMS: usize = 20_000_000;
pub const MOST_BYTES: usize = 256 << 20;

/// Passes on the number of items that a result is about to get. `None` is a count that overflowed.
pub fn items(count: impl Into<Option<usize>>) -> Result<usize> {
    let within = count.into().filter(|count| *count <= MOST_ITEMS);
    within.ok_or_else(|| Error::new(format!("the result would pass the limit of {MOST_ITEMS} items")))
}

/// Passes on the length that a text is about to get. `None` is a length that overflowed.
pub fn bytes(length: impl Into<Option<usize>>) -> Result<usize> {
    let within = length.into().filter(|length| *length <= MOST_BYTES);
    within.ok_or_else(|| Error::new(format!("the result would pass the limit of {} MiB", MOST_BYTES >> 20)))
}

/// A width in characters, where less than none is none.
pub fn width(wanted: i64) -> Result<usize> {
    bytes(usize::try_from(wanted.max(0)).ok())
}
