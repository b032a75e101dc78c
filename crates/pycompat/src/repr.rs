//! Values as Python prints them.

use std::fmt::{self, Display, Write};

use serde_json::Value as Json;

/// `repr()` of a string.
pub fn string(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
        f.write_char(quote)?;
        for letter in text.chars() {
            match letter {
                '\n' => f.write_str(r"\n")?,
                '\r' => f.write_str(r"\r")?,
                '\t' => f.write_str(r"\t")?,
                _ if letter == quote || letter == '\\' => write!(f, "\\{letter}")?,
                _ if letter.is_control() || letter == '\u{a0}' => write!(f, "\\x{:02x}", letter as u32)?,
                _ => f.write_char(letter)?,
            }
        }
        f.write_char(quote)
    })
}

/// `repr()` of a float.
pub fn float(number: f64) -> impl Display {
    fmt::from_fn(move |f| {
        // Rust switches to an exponent at the same sizes as Python, but gives it no sign and no padding.
        let text = format!("{number:?}").to_lowercase();
        match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
            Some((digits, exponent)) => write!(f, "{digits}e{exponent:+03}"),
            None => f.write_str(&text),
        }
    })
}

/// `str()`
pub fn to_text(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        other => represent(other),
    }
}

fn represent(value: &Json) -> String {
    match value {
        Json::Null => "None".into(),
        Json::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Json::Number(number) => match number.as_f64() {
            Some(fraction) if number.is_f64() => float(fraction).to_string(),
            _ => number.to_string(),
        },
        Json::String(text) => string(text).to_string(),
        Json::Array(items) => format!("[{}]", items.iter().map(represent).collect::<Vec<_>>().join(", ")),
        Json::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| format!("{}: {}", string(key), represent(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_reads_as_python_prints_it() {
        assert_eq!(to_text(&json!(["a", "it's", {"b": null}, 1.5])), r#"['a', "it's", {'b': None}, 1.5]"#);
    }

    #[test]
    fn odd_letters_and_extreme_numbers_are_spelled_as_in_python() {
        assert_eq!(string("'\"\\\n\x1b\u{a0}é").to_string(), r#"'\'"\\\n\x1b\xa0é'"#);
        let spelled = [1.0, 1e15, 1e16, 1e-5, -0.0, f64::NAN, f64::NEG_INFINITY].map(|n| float(n).to_string());
        assert_eq!(spelled, ["1.0", "1000000000000000.0", "1e+16", "1e-05", "-0.0", "nan", "-inf"]);
    }
}
