//! The `ipaddr` family of ansible.utils. Most of them give false for what is no address.

mod hardware;
mod network;
mod query;

use fleetplay_value::{Error, Result, Value};
use num_bigint::BigInt;

use super::arguments::Argument;
use super::{Arguments, Table, items, numbers, strings};
use network::Network;
use query::Subject;

pub const FILTERS: Table = &[
    ("ipaddr", ipaddr),
    ("ipv4", |input, args| ask(input, &query_text(args.bind(["query"])?[0]), Some(4))),
    ("ipv6", |input, args| ask(input, &query_text(args.bind(["query"])?[0]), Some(6))),
    ("ipwrap", ipwrap),
    ("ipmath", ipmath),
    ("ipsubnet", ipsubnet),
    ("nthhost", nthhost),
    ("next_nth_usable", |input, args| nth_usable(input, args, 1)),
    ("previous_nth_usable", |input, args| nth_usable(input, args, -1)),
    ("network_in_network", |input, args| holds(input, args, |outer| Some((outer.first(), outer.last())))),
    ("network_in_usable", |input, args| {
        holds(input, args, |outer| outer.usable().or(Some((outer.address, outer.address))))
    }),
    ("reduce_on_network", reduce_on_network),
    ("cidr_merge", cidr_merge),
    ("ip4_hex", ip4_hex),
    ("slaac", hardware::slaac),
    ("hwaddr", hardware::hwaddr),
    ("macaddr", hardware::hwaddr),
];

const NO: Result<Value> = Ok(Value::Bool(false));

fn query_text(query: Argument) -> String {
    query.value().map(Value::to_string).unwrap_or_default()
}

fn required(value: &Value) -> Result<Network> {
    Network::of(value).ok_or_else(|| Error::new(format!("{} is not a valid IP address or network", value.repr())))
}

fn acceptable(input: &Value) -> Result<&Value> {
    match input {
        Value::Null | Value::Map(_) => {
            Err(Error::new(format!("needs an address or a list, not {}", input.type_name())))
        }
        _ => Ok(input),
    }
}

fn ipaddr(input: &Value, args: &Arguments) -> Result<Value> {
    let [query, version, _] = args.bind(["query", "version", "alias"])?;
    ask(acceptable(input)?, &query_text(query), version.int()?.filter(|version| *version != 0))
}

/// Of a list, only the answers that say something are kept.
fn ask(input: &Value, query: &str, version: Option<i64>) -> Result<Value> {
    if let Some(items) = input.as_list() {
        let answers = items.iter().map(|item| ask(item, query, version));
        return answers.filter(|answer| answer.as_ref().map_or(true, Value::is_truthy)).collect();
    }
    // A small number is an address of either family.
    if let (Value::Int(number @ 1..), Some(6)) = (input, version) {
        return ask(&std::net::Ipv6Addr::from_bits(*number as u128).to_string().into(), query, version);
    }
    let is_wanted =
        |subject: &Subject| version.is_none_or(|version| version == if subject.network.is_v6() { 6 } else { 4 });
    Subject::of(input).filter(is_wanted).map_or(NO, |subject| subject.answer(query))
}

fn ipwrap(input: &Value, args: &Arguments) -> Result<Value> {
    let [query] = args.bind(["query"])?;
    let wrapped = |value: &Value| {
        let answer = ask(value, &query_text(query), None).ok().filter(Value::is_truthy);
        answer.and_then(|_| ask(value, "wrap", None).ok()).unwrap_or_else(|| value.clone())
    };
    Ok(match acceptable(input)? {
        Value::List(items) => items.iter().map(wrapped).collect(),
        single => wrapped(single),
    })
}

fn ipmath(input: &Value, args: &Arguments) -> Result<Value> {
    let [amount] = args.bind(["amount"])?;
    let steps = numbers::parse_int(&query_text(amount), 10).ok_or_else(|| amount.wrong("an integer"))?;
    Ok(required(input)?
        .offset(steps)
        .ok_or_else(|| Error::new("the result is outside the range of addresses"))?
        .ip()
        .into())
}

fn ipsubnet(input: &Value, args: &Arguments) -> Result<Value> {
    let [query, index] = args.bind(["query", "index"])?;
    let Some(network) = Network::of(input) else { return NO };
    let (query, index) = (query_text(query), numbers::parse_int(&query_text(index), 10));
    if query.is_empty() {
        return Ok(network.base().into());
    }
    let Ok(prefix) = query.parse::<u32>() else {
        let outer = Some(required(&query.as_str().into())?).filter(|outer| outer.contains(network));
        let outer = outer.ok_or_else(|| Error::new(format!("{network} is not in the subnet {query}")))?;
        return Ok((BigInt::from(network.first() - outer.first()) / network.size() + 1_u8).to_string().into());
    };
    if prefix > network.bits {
        return NO;
    }
    if network.is_single() {
        if index.is_none() && prefix == network.bits {
            return Err(Error::new(format!("no /{prefix} is around the single address {}", network.ip())));
        }
        // The networks around the address, from this size down.
        let around: Vec<_> =
            (prefix..network.prefix).map(|prefix| Value::from(network.with_prefix(prefix).base())).collect();
        return items::subscript(&around.into(), &index.unwrap_or_default().into()).map_or(NO, Ok);
    }
    let Some(extra_bits) = prefix.checked_sub(network.prefix) else {
        return match index {
            None => Err(Error::new(format!("a /{prefix} is larger than {network}, which is to be divided"))),
            Some(index) if index == BigInt::ZERO => Ok(network.base().with_prefix(prefix).into()),
            Some(_) => NO,
        };
    };
    match index {
        None => Ok((BigInt::from(1) << extra_bits).to_string().into()),
        Some(index) => network
            .nth(&(index * network.with_prefix(prefix).size()))
            .map_or(NO, |start| Ok(start.with_prefix(prefix).into())),
    }
}

fn nthhost(input: &Value, args: &Arguments) -> Result<Value> {
    let [query] = args.bind(["query"])?;
    let index = numbers::parse_int(&query_text(query), 10);
    let Some((network, index)) = Network::of(input).zip(index) else { return NO };
    match network.nth(&index) {
        Some(host) => Ok(host.ip().into()),
        None if index < BigInt::ZERO => Err(Error::new(format!("{network} has fewer than {} addresses", -index))),
        None => NO,
    }
}

fn nth_usable(input: &Value, args: &Arguments, direction: i64) -> Result<Value> {
    let [offset] = args.bind(["offset"])?;
    let steps = offset.spelled_int()?.ok_or_else(|| offset.wrong("an integer"))?;
    Subject::of(input).map_or(NO, |subject| Ok(subject.usable_at(steps.saturating_mul(direction))))
}

fn holds(input: &Value, args: &Arguments, range: fn(Network) -> Option<(u128, u128)>) -> Result<Value> {
    let [test] = args.bind(["test"])?;
    let Some((outer, inner)) = Network::of(input).zip(Network::of(test.required()?)) else { return NO };
    Ok(range(outer)
        .is_some_and(|(first, last)| outer.bits == inner.bits && first <= inner.first() && inner.last() <= last)
        .into())
}

fn reduce_on_network(input: &Value, args: &Arguments) -> Result<Value> {
    let [network] = args.bind(["network"])?;
    let outer = required(network.required()?)?;
    Ok(items::list(input)?.iter().filter(|item| Network::of(item).is_some_and(|inner| outer.contains(inner))).collect())
}

fn cidr_merge(input: &Value, args: &Arguments) -> Result<Value> {
    let [action] = args.bind(["action"])?;
    let mut networks = items::list(input)?.iter().map(required).collect::<Result<Vec<_>>>()?;
    networks.sort_by_key(|network| network.base());
    match (action.str_or("merge")?, &networks[..]) {
        ("merge", _) => Ok(merged(networks).into_iter().collect()),
        ("span", [] | [_]) => Ok(networks.pop().into()),
        ("span", [first, ..]) => {
            let mut around = (0..=first.prefix).rev().map(|prefix| first.with_prefix(prefix).base());
            let span = around.find(|span| networks.iter().all(|network| span.contains(*network)));
            Ok(span.ok_or_else(|| Error::new("no network spans both IPv4 and IPv6"))?.into())
        }
        (other, _) => Err(Error::new(format!("invalid action '{other}'")).with_hint("use merge or span")),
    }
}

/// The fewest networks that cover the same addresses as these sorted ones.
fn merged(networks: Vec<Network>) -> Vec<Network> {
    let mut kept: Vec<Network> = Vec::new();
    for mut network in networks {
        if let Some(last) = kept.last_mut().filter(|last| last.contains(network)) {
            *last = last.base();
            continue;
        }
        let parent = |half: Network| half.with_prefix(half.prefix.saturating_sub(1)).base();
        while kept.pop_if(|last| last.prefix == network.prefix && parent(*last) == parent(network)).is_some() {
            network = parent(network);
        }
        kept.push(network);
    }
    kept
}

fn ip4_hex(input: &Value, args: &Arguments) -> Result<Value> {
    let [delimiter] = args.bind(["delimiter"])?;
    let address: std::net::Ipv4Addr =
        strings::required(input)?.parse().map_err(|_| Error::new(format!("{input} is not an IPv4 address")))?;
    Ok(address.octets().map(|byte| format!("{byte:02x}")).join(delimiter.str_or("")?).into())
}
