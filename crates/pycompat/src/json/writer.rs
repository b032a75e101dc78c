//! The serializer behind `dumps`. serde_json's cannot be told to write NaN, large integers or a null key.

use std::cmp::Ordering;
use std::fmt::{Display, Write};
use std::ops::Range;

use serde::ser::{self, Serialize};

use super::{BigInteger, Error, SortKeys, Style};
use crate::repr;

type Result<T = ()> = std::result::Result<T, Error>;

pub struct Writer<'a> {
    style: Style<'a>,
    out: String,
    /// The lists and mappings that are not closed yet, the innermost last.
    open: Vec<Container>,
    next_is_key: bool,
    next_is_digits: bool,
}

struct Container {
    closing: char,
    is_empty: bool,
    /// Only of a mapping that is to be sorted.
    members: Vec<Member>,
}

struct Member {
    key: String,
    /// The key's size, unless it is text.
    number: Option<f64>,
    /// The key and its value, in `out`.
    place: Range<usize>,
}

impl<'a> Writer<'a> {
    pub fn new(style: Style<'a>) -> Self {
        Self { style, out: String::new(), open: Vec::new(), next_is_key: false, next_is_digits: false }
    }

    pub fn finish(self) -> String {
        self.out
    }

    fn separators(&self) -> (&'a str, &'a str) {
        self.style.separators.unwrap_or((if self.style.indent.is_some() { "," } else { ", " }, ": "))
    }

    /// What has no quotes, unless it is a key.
    fn bare(&mut self, text: &dyn Display, number: f64) -> Result {
        if self.next_is_key {
            self.key(&text.to_string(), Some(number));
        } else {
            write!(self.out, "{text}").expect("a string takes any text");
        }
        Ok(())
    }

    fn key(&mut self, key: &str, number: Option<f64>) {
        self.next_is_key = false;
        if self.style.sort_keys != SortKeys::No
            && let Some(mapping) = self.open.last_mut()
        {
            mapping.members.push(Member { key: key.into(), number, place: self.out.len()..self.out.len() });
        }
        self.quoted(key);
        self.out += self.separators().1;
    }

    fn quoted(&mut self, text: &str) {
        let Style { ensure_ascii, escape_controls, .. } = self.style;
        self.out.push('"');
        for letter in text.chars() {
            match letter {
                '"' | '\\' => self.out.extend(['\\', letter]),
                ' '..='~' => self.out.push(letter),
                '\n' => self.out += r"\n",
                '\r' => self.out += r"\r",
                '\t' => self.out += r"\t",
                '\x08' => self.out += r"\b",
                '\x0c' => self.out += r"\f",
                _ if letter < ' ' || ensure_ascii || escape_controls && letter.is_control() => {
                    for unit in letter.encode_utf16(&mut [0; 2]) {
                        write!(self.out, "\\u{unit:04x}").expect("a string takes any text");
                    }
                }
                _ => self.out.push(letter),
            }
        }
        self.out.push('"');
    }

    fn begin(&mut self, [opening, closing]: [char; 2]) -> Result<&mut Self> {
        if self.next_is_key {
            return Err(Error::BadKey);
        }
        self.out.push(opening);
        self.open.push(Container { closing, is_empty: true, members: Vec::new() });
        Ok(self)
    }

    /// An enum's variant is a mapping with one key.
    fn begin_variant(&mut self, name: &str) -> Result<&mut Self> {
        self.begin(['{', '}'])?.begin_member()?;
        self.key(name, None);
        Ok(self)
    }

    fn begin_member(&mut self) -> Result {
        if self.end_member() {
            self.out += self.separators().0;
        }
        self.new_line()
    }

    /// Says whether there was one.
    fn end_member(&mut self) -> bool {
        let Some(container) = self.open.last_mut() else { return false };
        if let Some(member) = container.members.last_mut() {
            member.place.end = self.out.len();
        }
        !std::mem::replace(&mut container.is_empty, false)
    }

    fn new_line(&mut self) -> Result {
        if self.out.len() > self.style.most_bytes {
            return Err(Error::TooLong(self.style.most_bytes));
        }
        if let Some(indent) = self.style.indent {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(indent, self.open.len()));
        }
        Ok(())
    }

    fn close(&mut self) -> Result {
        let has_members = self.end_member();
        let container = self.open.pop().expect("serde ends only what it began");
        self.sort(&container.members);
        if has_members {
            self.new_line()?;
        }
        self.out.push(container.closing);
        Ok(())
    }

    /// Writes the members again in order, with the same text between them.
    fn sort(&mut self, members: &[Member]) {
        let by_value = self.style.sort_keys == SortKeys::ByValue;
        let order = |a: &Member, b: &Member| match (a.number, b.number) {
            (Some(a), Some(b)) if by_value => a.total_cmp(&b),
            (Some(_), None) if by_value => Ordering::Less,
            (None, Some(_)) if by_value => Ordering::Greater,
            _ => a.key.cmp(&b.key),
        };
        let [first, second, ..] = members else { return };
        let mut sorted = Vec::from_iter(members);
        sorted.sort_by(|a, b| order(a, b));
        let texts: Vec<_> = sorted.iter().map(|member| &self.out[member.place.clone()]).collect();
        let text = texts.join(&self.out[first.place.end..second.place.start]);
        self.out.replace_range(first.place.start.., &text);
    }
}

macro_rules! integers {
    ($($method:ident $type:ty),*) => {$(
        fn $method(self, number: $type) -> Result {
            self.bare(&number, number as f64)
        }
    )*};
}

impl ser::Serializer for &mut Writer<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    integers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128);
    integers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128);

    fn serialize_bool(self, flag: bool) -> Result {
        self.bare(&flag, flag.into())
    }

    fn serialize_f32(self, number: f32) -> Result {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result {
        match number {
            _ if number.is_finite() => self.bare(&repr::float(number), number),
            _ if !self.style.allow_nan => Err(Error::NotFinite),
            f64::INFINITY => self.bare(&"Infinity", number),
            f64::NEG_INFINITY => self.bare(&"-Infinity", number),
            _ => self.bare(&"NaN", number),
        }
    }

    fn serialize_char(self, letter: char) -> Result {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Result {
        if std::mem::take(&mut self.next_is_digits) {
            return self.bare(&text, text.parse().map_err(ser::Error::custom)?);
        }
        if self.next_is_key {
            self.key(text, None);
        } else {
            self.quoted(text);
        }
        Ok(())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Result {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result {
        self.bare(&"null", f64::NEG_INFINITY)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Result {
        self.next_is_digits = name == BigInteger::NAME;
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, variant: &str, value: &T) -> Result {
        value.serialize(self.begin_variant(variant)?)?;
        self.close()
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self> {
        self.begin(['[', ']'])
    }

    fn serialize_tuple(self, _: usize) -> Result<Self> {
        self.begin(['[', ']'])
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Self> {
        self.begin(['[', ']'])
    }

    fn serialize_tuple_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Result<Self> {
        self.begin_variant(variant)?.begin(['[', ']'])
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self> {
        self.begin(['{', '}'])
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Self> {
        self.begin(['{', '}'])
    }

    fn serialize_struct_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Result<Self> {
        self.begin_variant(variant)?.begin(['{', '}'])
    }
}

impl ser::SerializeMap for &mut Writer<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        self.begin_member()?;
        self.next_is_key = true;
        key.serialize(&mut **self)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        value.serialize(&mut **self)
    }

    fn end(self) -> Result {
        self.close()
    }
}

/// serde's other containers differ only in whether a member has a name, and in how many brackets they close.
macro_rules! container {
    ($trait:ident, $method:ident($($name:ident)?), $brackets:literal) => {
        impl ser::$trait for &mut Writer<'_> {
            type Ok = ();
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result {
                self.begin_member()?;
                $(self.key($name, None);)?
                value.serialize(&mut **self)
            }

            fn end(self) -> Result {
                for _ in 0..$brackets {
                    self.close()?;
                }
                Ok(())
            }
        }
    };
}

container!(SerializeSeq, serialize_element(), 1);
container!(SerializeTuple, serialize_element(), 1);
container!(SerializeTupleStruct, serialize_field(), 1);
container!(SerializeTupleVariant, serialize_field(), 2);
container!(SerializeStruct, serialize_field(name), 1);
container!(SerializeStructVariant, serialize_field(name), 2);
