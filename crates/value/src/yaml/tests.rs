use super::*;

fn authored(text: &str) -> Result<Value> {
    parse_authored(text, Path::new("test.yml").into(), &())
}

#[test]
fn types_values_as_ansible_does() {
    for (text, expected) in [
        (
            "[0o7, 010, 08, 0x1f, 0b11, 1_000, 1:30, 1:60, +1, 0_, -0]",
            "['0o7', 8, '08', 31, 3, 1000, 90, '1:60', 1, 0, 0]",
        ),
        (
            "[1:30.5, 1e3, 1.e3, 1.0e+3, .5, -.5, -.inf, 1., ._]",
            "[90.5, '1e3', '1.e3', 1000.0, 0.5, '-.5', -inf, 1.0, '._']",
        ),
        ("[y, ON, oN, ~, 'yes', no, 1.2.3, 10.0.0.1]", "['y', True, 'oN', None, 'yes', False, '1.2.3', '10.0.0.1']"),
        ("[!!str 1, !!int '1', !!float 1, ! 1, !unsafe 1, !!binary YWJj]", "['1', 1, 1.0, 1, 1, 'abc']"),
        ("{a: 1, <<: [{a: 2, b: 2}, {b: 3, c: 3}], d: 1}", "{'b': 2, 'c': 3, 'a': 1, 'd': 1}"),
        ("a: &x [1]\nb: *x\nc: |\n  end", "{'a': [1], 'b': [1], 'c': 'end'}"),
        ("{\"a\":1e3,\t\"b\":\"\\ud83d\\ude00\"}", "{'a': 1000.0, 'b': '😀'}"),
        ("2024-01-31T8:00:00.5 -1:30", "2024-01-31 08:00:00.500000-01:30"),
        (
            "[2024-1-31, 2024-01-31 08:00, 18446744073709551616]",
            "['2024-1-31', '2024-01-31 08:00', 18446744073709551616]",
        ),
        ("# nothing\n", "None"),
    ] {
        assert_eq!(authored(text).unwrap().to_string(), expected, "{text}");
    }
}

#[test]
fn only_the_authors_safe_text_is_a_template() {
    let is_template = |value: Value| value.get("a").unwrap().as_items()[0].as_text().unwrap().is_template();
    assert!(is_template(authored("a: '{{ x }}'").unwrap()));
    assert!(is_template(authored(r#"{"a": "{{ x }}"}"#).unwrap()));
    assert!(!is_template(authored("a: !unsafe ['{{ x }}']").unwrap()));
    assert!(!is_template(authored(r#"{"a": {"__ansible_unsafe": "{{ x }}"}}"#).unwrap()));
    assert!(!is_template(parse_inert("a: '{{ x }}'").unwrap()));
}

#[test]
fn mistakes_get_their_line_and_a_hint() {
    for (text, line, hint) in [
        ("a: 1\nb: {{ x }}\n", 2, "starts with a template"),
        ("a: 1\nb: {{ x }}/y\n", 2, "starts with a template"),
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: 1\nb\nc: 2\n", 2, "needs a `:`"),
        ("a: 'x\nb: 1\n", 1, "never closed"),
        ("a: \"x\" in y\n", 1, "must end with it"),
        ("a: b: c\n", 1, "contains `: `"),
        ("a: 1\n---\nb: 1\n", 2, "`---`"),
        ("a: 1\nb: \u{1b}\n", 2, "invisible"),
        ("a: &x [*x]\n", 1, "quotes"),
    ] {
        let error = authored(text).unwrap_err();
        assert_eq!(error.origin().unwrap().line, line, "{text}");
        assert!(error.hint().unwrap().contains(hint), "{text}: {:?}", error.hint());
    }
}

#[test]
fn refuses_what_would_exhaust_the_machine() {
    let doubling: String = (1..60).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let chain: String = (1..300).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    for (text, limit) in [
        ("[".repeat(100_000), "200 levels"),
        (format!("a0: &a0 x\n{chain}"), "200 levels"),
        (format!("a0: &a0 x\n{doubling}"), "64 MiB"),
    ] {
        assert!(authored(&text).unwrap_err().message().contains(limit));
    }
}
