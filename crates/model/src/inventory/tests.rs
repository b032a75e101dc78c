//! Seeded property tests of the parsers that are our own.

use std::collections::BTreeSet;
use std::path::Path;

use fleetplay_value::{Map, Result, Value, literal};
use rand::prelude::*;

use super::graph::Graph;
use super::pattern::{self, Mismatch};
use super::{address, ini};

fn read_ini(text: &str) -> Result<Graph> {
    let mut graph = Graph::new(&fleetplay_context::RunContext::unattended(Default::default()).0)?;
    ini::read(&mut graph, text, Path::new("hosts"))?;
    graph.finish()?;
    Ok(graph)
}

fn jumble(random: &mut StdRng, pieces: &[&str], most: usize) -> String {
    (0..random.random_range(0..=most)).map(|_| *pieces.choose(random).unwrap()).collect()
}

fn any_value(random: &mut StdRng, depth: usize) -> Value {
    let text =
        |random: &mut StdRng| jumble(random, &["a", " ", "#", ";", "=", "'", "\"", "\\", "é", "\n", "1", "{{"], 5);
    match random.random_range(0..if depth == 0 { 5 } else { 7 }) {
        0 => [Value::Null, true.into(), false.into()].choose(random).unwrap().clone(),
        1 => random.random::<i64>().into(),
        2 => (f64::from(random.random::<i32>()) * 10_f64.powi(random.random_range(-30..30))).into(),
        3 | 4 => text(random).into(),
        5 => (0..random.random_range(0..3)).map(|_| any_value(random, depth - 1)).collect(),
        _ => {
            (0..random.random_range(0..3)).map(|_| (text(random), any_value(random, depth - 1))).collect::<Map>().into()
        }
    }
}

#[test]
fn a_value_written_as_python_writes_it_comes_back_from_either_kind_of_line() {
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..1000 {
        let value = any_value(&mut random, 2);
        let written = value.repr().to_string();
        let quoted = written.replace('\\', "\\\\").replace('"', "\\\"");
        let end = *["\n", "\r\n", " \t\n", " # note\n"].choose(&mut random).unwrap();
        let text = format!("[g]{end}h v=\"{quoted}\"{end}[g:vars]{end}v = {written}{end}");
        let graph = read_ini(&text).unwrap();
        let of_host = &graph.host(graph.find_host("h").unwrap()).vars;
        let of_group = &graph.group(graph.find_group("g").unwrap()).vars;
        for vars in [of_host, of_group] {
            assert_eq!(vars.get("v").unwrap().repr().to_string(), written, "{text}");
        }
    }
}

#[test]
fn what_is_no_literal_stays_text() {
    for text in ["0644", "1.2.3", "false", "1 2", "1__0", "'a' b", "{{ 1 }}", "[1,,]", "--1", "1e", "nan", "'\\x'", ""]
    {
        assert_eq!(literal::parse(&text.into()), None, "{text}");
    }
    assert_eq!(literal::parse(&"[".repeat(100_000).into()), None);
}

#[test]
fn any_ini_is_read_or_refused_with_its_line() {
    let mut random = StdRng::seed_from_u64(2);
    let pieces = [
        "[",
        "]",
        ":",
        "a",
        "b",
        "é",
        "1",
        "0",
        "=",
        " ",
        "\n",
        "\n",
        "'",
        "\"",
        "\\",
        "#",
        ":vars]",
        ":children]",
        "[a]",
    ];
    let mut refused = 0;
    for _ in 0..5000 {
        let text = jumble(&mut random, &pieces, 12);
        match read_ini(&text) {
            Ok(graph) => assert_eq!(graph.hosts_below(super::ALL).len(), graph.listed_hosts().count(), "{text:?}"),
            Err(error) => {
                refused += 1;
                assert!((1..=text.lines().count()).contains(&(error.origin().unwrap().line as usize)), "{text:?}");
            }
        }
    }
    assert!((500..4500).contains(&refused), "the texts should be of both kinds, but {refused} were refused");
}

#[test]
fn a_range_has_every_step_once() {
    let mut random = StdRng::seed_from_u64(3);
    for _ in 0..500 {
        let (first, last, step) = (random.random_range(0..99), random.random_range(0..99), random.random_range(1..9));
        let wanted =
            (first..=last).step_by(step).flat_map(|n| ["x", "y"].map(|letter| format!("h{n:03}-{letter}.lan")));
        let text = format!("h[{first:03}:{last:03}:{step}]-[x:y].lan:22");
        assert_eq!(address::expand(&text).unwrap(), (wanted.collect(), Some(22)), "{text}");
    }
}

#[test]
fn a_pattern_is_set_arithmetic_in_any_order_and_with_either_separator() {
    let mut random = StdRng::seed_from_u64(4);
    // Host n is in group k if bit k of n is set.
    let in_group = |bit: u32| (0..16).filter(move |n| n >> bit & 1 == 1).map(|n| format!("h{n}"));
    let section = |bit| format!("[g{bit}]\n{}\n", in_group(bit).collect::<Vec<_>>().join("\n"));
    let graph = read_ini(&format!("h0\n{}", (0..4).map(section).collect::<String>())).unwrap();
    for _ in 0..1000 {
        let terms: Vec<_> =
            (0..4).map(|_| (*["", "&", "!"].choose(&mut random).unwrap(), random.random_range(0..4))).collect();
        let bits = |wanted| terms.iter().filter(move |(sign, _)| *sign == wanted).map(|(_, bit)| *bit);
        let is_selected = |n: &u32| {
            let has = |bit| n >> bit & 1 == 1;
            (bits("").count() == 0 || bits("").any(has)) && bits("&").all(has) && !bits("!").any(has)
        };
        let wanted: BTreeSet<_> = (0..16).filter(is_selected).map(|n| format!("h{n}")).collect();
        let mut spell = |(sign, bit): &(&str, u32)| match random.random_range(0..4) {
            0 => format!("{sign}g{bit}"),
            1 => format!("{sign}g*{bit}"),
            2 => format!("{sign}~g[{bit}]$"),
            _ => format!("{sign}g{bit}[0:]"),
        };
        let spelled: Vec<_> = terms.iter().map(&mut spell).collect();
        for text in [spelled.join(":"), spelled.join(" , "), pattern::join(&spelled)] {
            let hosts = graph.names(pattern::evaluate(&graph, &pattern::split(&text), Mismatch::Ignore).unwrap());
            assert_eq!(hosts.len(), wanted.len(), "{text}");
            assert!(hosts.iter().all(|host| wanted.contains(host.as_str())), "{text}");
        }
    }
}

#[test]
fn any_pattern_gives_known_hosts_or_an_error() {
    let mut random = StdRng::seed_from_u64(5);
    let graph = read_ini("[a]\na1\né\n").unwrap();
    for _ in 0..3000 {
        let text = jumble(&mut random, &["a", "é", "1", "-", ":", ",", "[", "]", "*", "~", "!", "&", "(", " "], 7);
        match pattern::evaluate(&graph, &pattern::split(&text), Mismatch::Ignore) {
            Ok(hosts) => assert!(hosts.len() <= 3, "{text}"),
            Err(error) => assert!(error.message().contains("pattern"), "{text}: {error}"),
        }
    }
}
