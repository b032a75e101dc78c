//! Durations and sizes as people write them.

use std::time::Duration;

use fleetplay_value::{Error, ErrorKind, Result};

/// Beyond any use, and small enough to add to a clock reading without overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Seconds, or numbers with units: `90`, `0.5`, `250ms`, `10m`, `1h30m`, `2d`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let seconds_in = |unit: &str| match unit {
        "ms" => Some(0.001),
        "" | "s" | "sec" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        "d" => Some(86_400.0),
        _ => None,
    };
    let seconds = total(text, seconds_in).ok_or_else(|| {
        Error::of(ErrorKind::Options, format!("'{text}' is not a duration"))
            .with_hint("write seconds, or as in 10m or 1h30m")
    })?;
    Ok(Duration::from_secs_f64(seconds.min(LONGEST.as_secs_f64())))
}

/// Bytes, or a number with `K`, `M` or `G`, which are powers of 1024.
pub fn parse_size(text: &str) -> Result<u64> {
    let bytes_in = |unit: &str| {
        let power = ["", "k", "m", "g"].iter().position(|prefix| {
            unit.to_lowercase().strip_prefix(prefix).is_some_and(|rest| matches!(rest, "" | "b" | "ib"))
        });
        power.map(|power| 1024_f64.powi(power as i32))
    };
    total(text, bytes_in).map(|bytes| bytes as u64).ok_or_else(|| {
        Error::of(ErrorKind::Options, format!("'{text}' is not a size")).with_hint("write bytes, or as in 512K or 16M")
    })
}

fn total(text: &str, scale: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.trim();
    let mut total = None;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c)).unwrap_or(rest.len()));
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        // A bare number among others, as in `1h30`, could mean anything.
        if unit.trim().is_empty() && (total.is_some() || !tail.is_empty()) {
            return None;
        }
        *total.get_or_insert(0.0) += number.parse::<f64>().ok()? * scale(unit.trim())?;
        rest = tail;
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_durations() {
        for (text, millis) in [("30", 30_000), ("0", 0), ("0.5", 500), ("250ms", 250), ("1h 30m", 5_400_000)] {
            assert_eq!(parse_duration(text).unwrap().as_millis(), millis, "{text}");
        }
        assert_eq!(parse_duration(&"9".repeat(400)).unwrap(), LONGEST);
        for text in ["", "-1", "soon", "1h30", "1 2", "1.2.3", "5w", "nan"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn reads_sizes() {
        assert_eq!(
            ["100", "2k", "16M", "1.5 GiB"].map(|text| parse_size(text).unwrap()),
            [100, 2048, 16 << 20, 3 << 29]
        );
        assert!(parse_size("16Q").is_err());
    }
}
