//! The data that playbooks, inventories and results are made of. Clones are cheap.

mod json;
mod list;
mod map;
mod order;
mod python_text;
mod text;
mod time;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::error::{Error, ErrorKind, Result, Subject};
use crate::origin::Origin;

pub use list::List;
pub use map::{Map, Merge};
pub use text::Text;
pub use time::Time;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Only an integer that does not fit `Int`.
    Big(Arc<BigInt>),
    Float(f64),
    Time(Arc<Time>),
    Str(Text),
    List(Arc<List>),
    Map(Arc<Map>),
    /// The ciphertext of an inline `!vault`, opened only when a template reads it.
    Vaulted(Text),
    /// Ansible's `omit`. A mapping or list that is rendered loses the entry that has it.
    Omit,
    /// Stands where a value could not be had. Reading it is this error; passing it along is not.
    Undefined(Arc<Error>),
    /// The result of the task of this name, which has not run.
    NotKnownYet(Text),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_omit(&self) -> bool {
        matches!(self, Self::Omit)
    }

    /// The value, unless it only stands for one that cannot be had.
    pub fn known(&self) -> Result<&Self> {
        match self {
            Self::Undefined(error) => Err(Error::clone(error)),
            Self::NotKnownYet(task) => {
                let why = format!("the result of \"{task}\" is not known before the run");
                Err(Error::of(ErrorKind::NotKnownYet, why).about(Subject::ResultOf(task.to_string())))
            }
            _ => Ok(self),
        }
    }

    /// Whether the test holds for the value, or for any key or item inside it.
    pub fn any_part(&self, test: &mut dyn FnMut(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(items) => items.iter().any(|item| item.any_part(test)),
                Self::Map(map) => map.iter().any(|(key, item)| key.any_part(test) || item.any_part(test)),
                _ => false,
            }
    }

    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    /// A list's items, nothing for null, and anything else as a list of one.
    pub fn as_items(&self) -> &[Value] {
        match self {
            Self::Null => &[],
            Self::List(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.as_map()?.get(name)
    }

    /// The truth of a keyword or an argument, which may be spelled `yes`, `"on"`, `1` and so on.
    pub fn to_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            Self::Int(_) | Self::Float(_) => [false, true].into_iter().find(|flag| *self == Self::Bool(*flag)),
            Self::Str(text) => fleetplay_pycompat::parse_bool(text),
            _ => None,
        }
    }

    /// A whole number, also when it is written as text or as `3.0`.
    pub fn to_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(flag) => Some(i64::from(*flag)),
            Self::Big(_) => None,
            _ => self.to_float().filter(|number| number.fract() == 0.0).map(|number| number as i64),
        }
    }

    /// An integer of any size, or a boolean as one.
    pub fn to_big(&self) -> Option<BigInt> {
        match self {
            Self::Bool(flag) => Some(u8::from(*flag).into()),
            Self::Int(number) => Some((*number).into()),
            Self::Big(number) => Some(BigInt::clone(number)),
            _ => None,
        }
    }

    /// A number, also when it is written as text.
    pub fn to_float(&self) -> Option<f64> {
        match self {
            Self::Str(text) => text.trim().parse().ok(),
            _ => self.number(),
        }
    }

    /// A number or a boolean, and nothing else.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Bool(flag) => Some(f64::from(*flag)),
            Self::Int(number) => Some(*number as f64),
            Self::Big(number) => number.to_f64(),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// Python's truth.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Str(text) | Self::Vaulted(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Time(time) => !matches!(**time, Time::Delta(delta) if delta.is_zero()),
            _ => self.number() != Some(0.0),
        }
    }

    /// Python's name for the type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::Big(_) => "int",
            Self::Time(time) => time.type_name(),
            Self::Float(_) => "float",
            Self::Str(_) | Self::Vaulted(_) => "str",
            Self::List(_) => "list",
            Self::Map(_) => "dict",
            Self::Omit => "_OmitType",
            Self::Undefined(_) | Self::NotKnownYet(_) => "UndefinedMarker",
        }
    }

    /// Where the value was written, as far as the strings in it tell.
    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Str(text) | Self::Vaulted(text) => text.origin(),
            Self::List(items) => items.iter().find_map(Value::origin),
            Self::Map(map) => map.origin(),
            _ => None,
        }
    }
}

/// Python's equality: `1 == 1.0 == True`, and mappings ignore order.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) | (Self::Omit, Self::Omit) => true,
            (Self::Undefined(a), Self::Undefined(b)) => Arc::ptr_eq(a, b),
            (Self::NotKnownYet(a), Self::NotKnownYet(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Big(a), Self::Big(b)) => a == b,
            (Self::Time(a), Self::Time(b)) => a.since(b).is_some_and(|gap| gap.is_zero()),
            (Self::Str(a), Self::Str(b)) | (Self::Vaulted(a), Self::Vaulted(b)) => a == b,
            (Self::List(a), Self::List(b)) => Arc::ptr_eq(a, b) || a.len() == b.len() && a[..] == b[..],
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => self.number().is_some_and(|number| Some(number) == other.number()),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // As the bare `str` hashes, which `Map::get` relies on.
            Self::Str(text) | Self::Vaulted(text) => text.hash(state),
            Self::List(items) => items.hash(state),
            // A sum, since equal mappings may differ in order.
            Self::Map(map) => {
                let of_entry = |entry| foldhash::fast::FixedState::default().hash_one(entry);
                map.iter().map(of_entry).fold(0, u64::wrapping_add).hash(state)
            }
            _ => self.number().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

macro_rules! conversions {
    ($($source:ty: $name:ident => $value:expr;)*) => {$(
        impl From<$source> for Value {
            fn from($name: $source) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    bool: flag => Self::Bool(flag);
    i32: number => Self::Int(number.into());
    u32: number => Self::Int(number.into());
    i64: number => Self::Int(number);
    usize: number => Self::Int(number as i64);
    u64: number => BigInt::from(number).into();
    u128: number => BigInt::from(number).into();
    BigInt: number => number.to_i64().map_or_else(|| Self::Big(Arc::new(number)), Self::Int);
    Error: error => Self::Undefined(Arc::new(error));
    Time: time => Self::Time(Arc::new(time));
    f64: number => Self::Float(number);
    Text: text => Self::Str(text);
    &Text: text => Self::Str(text.clone());
    &str: text => Self::Str(text.into());
    String: text => Self::Str(text.into());
    &std::path::Path: path => Self::Str(path.to_string_lossy().as_ref().into());
    Vec<Value>: items => List::from(items).into();
    List: list => Self::List(Arc::new(list));
    Map: map => Self::Map(Arc::new(map));
    Arc<Map>: map => Self::Map(map);
    &Value: value => value.clone();
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
