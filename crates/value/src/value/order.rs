//! Python's ordering, which refuses to compare values of unlike types.

use std::cmp::Ordering;

use super::Value;
use crate::error::{Error, Result};

impl Value {
    pub fn compare(&self, other: &Self) -> Result<Ordering> {
        self.compare_for("<", other)
    }

    /// `sign` is the operator that an error names.
    pub fn compare_for(&self, sign: &str, other: &Self) -> Result<Ordering> {
        let order = match (self.known()?, other.known()?) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(b)),
            (Self::Big(a), Self::Big(b)) => Some(a.cmp(b)),
            (Self::Str(a), Self::Str(b)) => Some(a.as_str().cmp(b)),
            (Self::Time(a), Self::Time(b)) => a.compare(b),
            (Self::List(a), Self::List(b)) => match a.iter().zip(b.iter()).find(|(a, b)| a != b) {
                Some((a, b)) => Some(a.compare_for(sign, b)?),
                None => Some(a.len().cmp(&b.len())),
            },
            // Adding zero makes the two zeros one. NaN sorts last, so that sorting always has a total order.
            _ => self.number().zip(other.number()).map(|(a, b)| (a + 0.0).total_cmp(&(b + 0.0))),
        };
        order.ok_or_else(|| {
            let (a, b) = (self.type_name(), other.type_name());
            Error::new(format!("'{sign}' not supported between instances of '{a}' and '{b}'"))
        })
    }
}
