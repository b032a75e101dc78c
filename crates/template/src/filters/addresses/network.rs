//! An IP address with a prefix length, read and written as Python's netaddr does.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use fleetplay_value::Value;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Network {
    /// 32 or 128.
    pub bits: u32,
    /// Its host part need not be zero.
    pub address: u128,
    pub prefix: u32,
}

impl Network {
    /// An address or a whole number, with or without a prefix length or a mask after a slash.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, mask) = text.split_once('/').map_or((text, None), |(address, mask)| (address, Some(mask.trim())));
        let stated = mask.and_then(|mask| mask.parse::<u32>().ok());
        let (bits, address) = match address.parse() {
            Ok(IpAddr::V4(address)) => (32, address.to_bits().into()),
            Ok(IpAddr::V6(address)) => (128, address.to_bits()),
            Err(_) if address.starts_with('+') => return None,
            Err(_) => {
                let number: u128 = address.parse().ok()?;
                (if number > u32::MAX.into() || stated > Some(32) { 128 } else { 32 }, number)
            }
        };
        let single = Self { bits, address, prefix: bits };
        let Some(mask) = mask else { return Some(single) };
        let prefix = stated.or_else(|| {
            let mask = Self::parse(mask).filter(|parsed| parsed.bits == bits && !mask.contains('/'))?.address;
            let length_by = |of: fn(Self) -> u128| (0..=bits).find(|prefix| of(single.with_prefix(*prefix)) == mask);
            length_by(Self::netmask).or_else(|| length_by(Self::hostmask))
        });
        Some(single.with_prefix(prefix.filter(|prefix| *prefix <= bits)?))
    }

    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Str(text) => Self::parse(text),
            Value::Int(1..) | Value::Big(_) => Self::parse(&value.to_string()),
            _ => None,
        }
    }

    pub fn is_v6(self) -> bool {
        self.bits == 128
    }

    pub fn with_prefix(self, prefix: u32) -> Self {
        Self { prefix, ..self }
    }

    pub fn at(self, address: u128) -> Self {
        Self { address, ..self }
    }

    /// Without its host part.
    pub fn base(self) -> Self {
        self.at(self.first())
    }

    pub fn hostmask(self) -> u128 {
        u128::MAX.checked_shr(128 - self.bits + self.prefix).unwrap_or(0)
    }

    pub fn netmask(self) -> u128 {
        self.with_prefix(0).hostmask() ^ self.hostmask()
    }

    pub fn first(self) -> u128 {
        self.address & !self.hostmask()
    }

    pub fn last(self) -> u128 {
        self.address | self.hostmask()
    }

    pub fn size(self) -> BigInt {
        BigInt::from(self.hostmask()) + 1
    }

    pub fn is_single(self) -> bool {
        self.prefix == self.bits
    }

    /// Whether it names a whole network rather than a host in one.
    pub fn is_whole(self) -> bool {
        !self.is_single() && self.address == self.first()
    }

    /// The first and last address that hosts can have. On a point-to-point link those are both of its two.
    pub fn usable(self) -> Option<(u128, u128)> {
        match self.hostmask() {
            0 => None,
            1 => Some((self.first(), self.last())),
            _ => Some((self.first() + 1, self.last() - 1)),
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.bits == other.bits && self.first() <= other.first() && other.last() <= self.last()
    }

    /// `steps` addresses further on, if there is such an address.
    pub fn offset(self, steps: impl Into<BigInt>) -> Option<Self> {
        let address = (steps.into() + self.address).to_u128();
        address.filter(|address| *address <= self.with_prefix(0).hostmask()).map(|address| self.at(address))
    }

    /// Counts from the first address, or if negative from after the last.
    pub fn nth(self, index: &BigInt) -> Option<Self> {
        let index = if *index < BigInt::ZERO { index + self.size() } else { index.clone() };
        self.base().offset(index).filter(|found| self.contains(*found))
    }

    /// Any address of this one's family, as text.
    pub fn show(self, address: u128) -> String {
        match u32::try_from(address) {
            Ok(short) if !self.is_v6() => Ipv4Addr::from_bits(short).to_string(),
            Ok(short @ 0x1_0000..) => format!("::{}", Ipv4Addr::from_bits(short)),
            _ => Ipv6Addr::from_bits(address).to_string(),
        }
    }

    pub fn ip(self) -> String {
        self.show(self.address)
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.ip(), self.prefix)
    }
}

impl From<Network> for Value {
    fn from(network: Network) -> Self {
        network.to_string().into()
    }
}
