//! MAC addresses.

use fleetplay_value::{Error, Result, Value};

use super::query::Subject;
use crate::filters::{Arguments, strings};

fn parse(value: &Value) -> Option<u64> {
    let Some(text) = value.as_str() else {
        return value.to_int().and_then(|number| u64::try_from(number).ok()).filter(|number| number >> 48 == 0);
    };
    let groups: Vec<&str> = text.split(text.chars().find(|mark| ":-.".contains(*mark)).unwrap_or(':')).collect();
    let (least, most) = match groups.len() {
        6 => (1, 2),
        3 => (1, 4),
        2 => (5, 6),
        1 => (11, 12),
        _ => return None,
    };
    groups.iter().try_fold(0, |number, group| {
        if !(least..=most).contains(&group.len()) || group.starts_with('+') {
            return None;
        }
        Some(number << (4 * most) | u64::from_str_radix(group, 16).ok()?)
    })
}

pub fn hwaddr(input: &Value, args: &Arguments) -> Result<Value> {
    let [query, _] = args.bind(["query", "alias"])?;
    let query = query.str_or("")?;
    let number = match parse(input) {
        Some(number) => number,
        None if matches!(query, "" | "bool") => return Ok(Value::Null),
        None => return Err(Error::new(format!("not a hardware address: {input}"))),
    };
    let digits = format!("{number:012x}");
    let groups = |size: usize| (0..12).step_by(size).map(|at| &digits[at..at + size]).collect::<Vec<_>>();
    Ok(match query {
        "" => input.clone(),
        "bool" => true.into(),
        "int" => number.into(),
        "bare" => digits.to_uppercase().into(),
        "cisco" => groups(4).join(".").into(),
        "eui48" | "win" => groups(2).join("-").to_uppercase().into(),
        "linux" => groups(2).join(":").into(),
        "pgsql" | "postgresql" | "psql" => groups(6).join(":").into(),
        "unix" => {
            groups(2).iter().map(|pair| pair.strip_prefix('0').unwrap_or(pair)).collect::<Vec<_>>().join(":").into()
        }
        _ => return Err(Error::new(format!("unknown filter type: {query}"))),
    })
}

/// The address that an interface gives itself in an IPv6 network.
pub fn slaac(input: &Value, args: &Arguments) -> Result<Value> {
    const LOCALLY_ADMINISTERED: u64 = 1 << 57;
    let [mac] = args.bind(["query"])?;
    let network = Subject::of(input).map(|subject| subject.network).filter(|network| network.is_v6());
    let mac = mac.value().and_then(|mac| parse(&strings::of(mac).as_ref().into()));
    let address = network.zip(mac).and_then(|(network, mac)| {
        network.base().offset((mac >> 24 << 40 | 0xfffe << 24 | mac & 0xff_ffff) ^ LOCALLY_ADMINISTERED)
    });
    Ok(address.map_or(false.into(), |address| address.ip().into()))
}
