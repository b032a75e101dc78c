//! Lays out one text or number, for both ways of formatting.

use fleetplay_value::{Error, Result, Value};
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use crate::filters::strings;

/// Rust formats no more digits than fit 16 bits, and a float has none but zeros this far out.
const MOST_DIGITS: usize = 2000;

#[derive(Default)]
pub struct Layout {
    pub fill: Option<char>,
    /// `<`, `>`, `^`, or `=` for padding after the sign.
    pub align: Option<char>,
    /// What a positive number starts with.
    pub sign: Option<char>,
    pub alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
}

impl Layout {
    pub fn text(&self, text: &str) -> String {
        self.pad("", strings::head(text, self.precision.unwrap_or(usize::MAX)), '<')
    }

    pub fn character(&self, code: &BigInt) -> Result<String> {
        let letter =
            code.to_u32().and_then(char::from_u32).ok_or_else(|| Error::new(format!("{code} is no character")))?;
        Ok(self.pad("", &letter.to_string(), '>'))
    }

    /// The precision, which only `%` allows here, is the least number of digits.
    pub fn integer(&self, number: &BigInt, kind: char) -> String {
        let (radix, prefix) = match kind {
            'b' => (2, "0b"),
            'o' => (8, "0o"),
            'x' | 'X' => (16, "0x"),
            _ => (10, ""),
        };
        let digits = number.magnitude().to_str_radix(radix);
        let mut digits = strings::padded(&digits, self.precision.unwrap_or(0).saturating_sub(digits.len()), 0, '0');
        let mut lead = self.lead(number.is_negative()) + if self.alternate { prefix } else { "" };
        if kind == 'X' {
            digits.make_ascii_uppercase();
            lead.make_ascii_uppercase();
        }
        self.number(&lead, &digits, "", if radix == 10 { 3 } else { 4 })
    }

    /// Without a `kind`, a float is shown much as `str()` shows it.
    pub fn float(&self, number: f64, kind: Option<char>) -> Result<String> {
        let precision = self.precision.unwrap_or(6);
        if precision > MOST_DIGITS {
            return Err(Error::new(format!("the precision is above the limit of {MOST_DIGITS}")));
        }
        let size = number.abs() * if kind == Some('%') { 100.0 } else { 1.0 };
        let mut text = match kind {
            _ if !size.is_finite() => Value::Float(size).to_string(),
            None if self.precision.is_none() => Value::Float(size).to_string(),
            Some('e' | 'E') => {
                let (digits, exponent) = scientific(size, precision);
                format!("{digits}e{exponent:+03}")
            }
            Some('f' | 'F' | '%') => format!("{size:.precision$}"),
            _ => self.general(size, precision.max(1), kind.is_none()),
        };
        if self.alternate && size.is_finite() && !text.contains('.') {
            text.insert(text.find('e').unwrap_or(text.len()), '.');
        }
        match kind {
            Some('%') => text.push('%'),
            Some('E' | 'F' | 'G') => text.make_ascii_uppercase(),
            _ => {}
        }
        let (whole, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        Ok(self.number(&self.lead(number.is_sign_negative() && !number.is_nan()), whole, rest, 3))
    }

    fn general(&self, size: f64, significant: usize, keep_point: bool) -> String {
        let trimmed = |digits: String| match digits.contains('.') && !self.alternate {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits,
        };
        let (digits, exponent) = scientific(size, significant - 1);
        if exponent < -4 || exponent >= significant as i64 - i64::from(keep_point) {
            return format!("{}e{exponent:+03}", trimmed(digits));
        }
        let fixed = trimmed(format!("{size:.0$}", (significant as i64 - 1 - exponent) as usize));
        if keep_point && !fixed.contains('.') { fixed + ".0" } else { fixed }
    }

    fn lead(&self, negative: bool) -> String {
        (if negative { Some('-') } else { self.sign.filter(|sign| *sign != '-') }).into_iter().collect()
    }

    fn number(&self, lead: &str, whole: &str, rest: &str, group: usize) -> String {
        let separator = match self.grouping {
            Some(separator) if !whole.is_empty() => separator,
            _ => return self.pad(lead, &format!("{whole}{rest}"), '>'),
        };
        // Zeros that pad a number are grouped along with it.
        let pads_with_zeros = (self.fill, self.align) == (Some('0'), Some('='));
        let least = if pads_with_zeros { self.width.saturating_sub(lead.len() + rest.len()) } else { 0 };
        let mut backwards = String::new();
        for (count, digit) in whole.chars().rev().chain(std::iter::repeat('0')).enumerate() {
            if count >= whole.len() && backwards.len() >= least {
                break;
            }
            backwards.extend((count > 0 && count % group == 0).then_some(separator).into_iter().chain([digit]));
        }
        self.pad(lead, &(backwards.chars().rev().collect::<String>() + rest), '>')
    }

    fn pad(&self, lead: &str, body: &str, usual_align: char) -> String {
        let (fill, spare) = (self.fill.unwrap_or(' '), self.width.saturating_sub(lead.len() + body.chars().count()));
        let left = match self.align.unwrap_or(usual_align) {
            '=' => return format!("{lead}{}", strings::padded(body, spare, 0, fill)),
            '<' => 0,
            '^' => spare / 2,
            _ => spare,
        };
        strings::padded(&format!("{lead}{body}"), left, spare - left, fill)
    }
}

fn scientific(size: f64, precision: usize) -> (String, i64) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}
