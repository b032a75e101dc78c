//! Python's `json.dumps`.

mod writer;

use std::fmt;

use serde::{Serialize, Serializer};

/// With Python's defaults.
pub fn dumps(value: &serde_json::Value) -> String {
    Style::DEFAULT.dumps(value).expect("a JSON value has only text for keys, and the default style has no limit")
}

/// The arguments of `json.dumps`.
#[derive(Clone, Copy, Debug)]
pub struct Style<'a> {
    /// One level of indentation. Without one, all goes on a single line.
    pub indent: Option<&'a str>,
    /// What follows a member, and what follows a key. Without them, the comma has a space unless a line ends there.
    pub separators: Option<(&'a str, &'a str)>,
    pub sort_keys: SortKeys,
    pub ensure_ascii: bool,
    /// Even without `ensure_ascii`, escapes DEL and the C1 controls, which a terminal might obey.
    pub escape_controls: bool,
    pub allow_nan: bool,
    /// Writing ends soon after the text has passed this length.
    pub most_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortKeys {
    No,
    /// The key 10 goes before 9.
    AsText,
    /// Numbers by their size, and before all text. Python refuses such a mixture.
    ByValue,
}

impl Style<'_> {
    pub const DEFAULT: Self = Self {
        indent: None,
        separators: None,
        sort_keys: SortKeys::No,
        ensure_ascii: true,
        escape_controls: false,
        allow_nan: true,
        most_bytes: usize::MAX,
    };

    pub fn dumps(&self, value: &(impl Serialize + ?Sized)) -> Result<String, Error> {
        let mut writer = writer::Writer::new(*self);
        value.serialize(&mut writer)?;
        Ok(writer.finish())
    }
}

/// An integer of any size, by its decimal digits. To another serializer it is a string.
pub struct BigInteger<'a>(pub &'a str);

impl BigInteger<'_> {
    const NAME: &'static str = "fleetplay_pycompat::json::BigInteger";
}

impl Serialize for BigInteger<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(Self::NAME, self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// NaN or an infinity, without `allow_nan`.
    NotFinite,
    /// A list or a mapping as a key.
    BadKey,
    /// Past `most_bytes`, which it holds.
    TooLong(usize),
    /// What the value's own `Serialize` said.
    Refused(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFinite => f.write_str("Out of range float values are not JSON compliant"),
            Self::BadKey => f.write_str("keys must be str, int, float, bool or None"),
            Self::TooLong(most) => write!(f, "the result would pass the limit of {} MiB", most >> 20),
            Self::Refused(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(why: T) -> Self {
        Self::Refused(why.to_string())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    /// A mapping whose keys need not be text.
    struct Pairs<K>(Vec<(K, u8)>);

    impl<K: Serialize> Serialize for Pairs<K> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
        }
    }

    fn keyed(keys: Json) -> Pairs<Json> {
        Pairs(keys.as_array().unwrap().iter().cloned().zip(0..).collect())
    }

    #[test]
    fn each_layout_is_pythons() {
        let value = json!({"b": [1, 1e16, {"y": null, "x": []}], "a": {}});
        assert_eq!(dumps(&value), r#"{"b": [1, 1e+16, {"y": null, "x": []}], "a": {}}"#);
        let tight = Style { separators: Some((",", ":")), sort_keys: SortKeys::AsText, ..Style::DEFAULT };
        assert_eq!(tight.dumps(&value).unwrap(), r#"{"a":{},"b":[1,1e+16,{"x":[],"y":null}]}"#);
        let indented = Style { indent: Some(" "), sort_keys: SortKeys::ByValue, ..Style::DEFAULT };
        let expected = "{\n \"a\": {},\n \"b\": [\n  1,\n  1e+16,\n  {\n   \"x\": [],\n   \"y\": null\n  }\n ]\n}";
        assert_eq!(indented.dumps(&value).unwrap(), expected);
    }

    #[test]
    fn letters_are_escaped_as_asked() {
        let (text, plain) = ("\"\\\n\x08\x1b\x7fé😀", Style { ensure_ascii: false, ..Style::DEFAULT });
        assert_eq!(dumps(&text.into()), r#""\"\\\n\b\u001b\u007f\u00e9\ud83d\ude00""#);
        assert_eq!(plain.dumps(text).unwrap(), "\"\\\"\\\\\\n\\b\\u001b\x7fé😀\"");
        assert_eq!(Style { escape_controls: true, ..plain }.dumps("\x7f\u{9b}é").unwrap(), r#""\u007f\u009bé""#);
    }

    #[test]
    fn keys_become_text_and_sort_either_way() {
        let sorted = |sort_keys| Style { sort_keys, ..Style::DEFAULT }.dumps(&keyed(json!(["a", 10, 9, true, null])));
        assert_eq!(sorted(SortKeys::No).unwrap(), r#"{"a": 0, "10": 1, "9": 2, "true": 3, "null": 4}"#);
        assert_eq!(sorted(SortKeys::AsText).unwrap(), r#"{"10": 1, "9": 2, "a": 0, "null": 4, "true": 3}"#);
        assert_eq!(sorted(SortKeys::ByValue).unwrap(), r#"{"null": 4, "true": 3, "9": 2, "10": 1, "a": 0}"#);
    }

    #[test]
    fn numbers_beyond_json_are_written_bare() {
        let big = BigInteger("-340282366920938463463374607431768211457");
        let written = Style::DEFAULT.dumps(&(f64::NAN, f64::NEG_INFINITY, &big, "1")).unwrap();
        assert_eq!(written, format!(r#"[NaN, -Infinity, {}, "1"]"#, big.0));
        assert_eq!(Style::DEFAULT.dumps(&Pairs(vec![(&big, 1)])).unwrap(), format!(r#"{{"{}": 1}}"#, big.0));
    }

    #[test]
    fn what_cannot_be_written_has_a_kind() {
        assert_eq!(Style { allow_nan: false, ..Style::DEFAULT }.dumps(&[f64::NAN]), Err(Error::NotFinite));
        assert_eq!(Style::DEFAULT.dumps(&keyed(json!([[1]]))), Err(Error::BadKey));
        assert_eq!(Style { most_bytes: 9, ..Style::DEFAULT }.dumps(&[0; 9]), Err(Error::TooLong(9)));
    }

    #[test]
    fn structs_and_enums_take_serde_jsons_shape() {
        #[derive(Serialize)]
        enum Shape {
            Unit,
            One(u8),
            Two(u8, char),
            Named { field: Option<u8> },
        }
        let shapes = [Shape::Unit, Shape::One(1), Shape::Two(1, 'x'), Shape::Named { field: None }];
        let indented = Style { indent: Some("  "), ..Style::DEFAULT };
        assert_eq!(indented.dumps(&shapes).unwrap(), serde_json::to_string_pretty(&shapes).unwrap());
    }
}
