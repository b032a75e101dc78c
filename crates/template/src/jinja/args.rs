//! The arguments of a call, while they are still items.

use fleetplay_value::{Error, Result, Text};

use super::frame::{Frame, Holes};
use super::item::Item;
use crate::filters::Arguments;

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Item>,
    pub named: Vec<(Text, Item)>,
}

impl Args {
    /// Matches the arguments to parameters, by position or by name, and refuses any that is left over.
    pub fn bind<const N: usize>(&self, names: [&str; N]) -> Result<[Option<&Item>; N]> {
        if self.positional.len() > N {
            return Err(Error::new(format!("takes at most {N} arguments, but {} were given", self.positional.len())));
        }
        let mut bound = std::array::from_fn(|at| self.positional.get(at));
        for (name, item) in &self.named {
            let Some(at) = names.iter().position(|known| *known == name.as_str()) else {
                return Err(Error::new(format!("unexpected argument `{name}`")).suggesting(name, names));
            };
            if bound[at].replace(item).is_some() {
                return Err(Error::new(format!("argument `{name}` was given twice")));
            }
        }
        Ok(bound)
    }

    pub fn take(&mut self, name: &str) -> Option<Item> {
        let at = self.named.iter().position(|(known, _)| known.as_str() == name)?;
        Some(self.named.remove(at).1)
    }

    pub fn all(&self) -> impl Iterator<Item = &Item> {
        self.positional.iter().chain(self.named.iter().map(|(_, item)| item))
    }

    pub fn require_defined(&self) -> Result<()> {
        self.all().try_for_each(|item| item.defined().map(drop))
    }

    pub fn values(&self, frame: &Frame) -> Result<Arguments> {
        self.settled(frame, &mut Holes::Refuse)
    }

    pub fn settled(&self, frame: &Frame, holes: &mut Holes) -> Result<Arguments> {
        let positional = self.positional.iter().map(|item| frame.settle(item, holes)).collect::<Result<_>>()?;
        let named = self.named.iter().map(|(name, item)| Ok((name, frame.settle(item, holes)?)));
        Ok(Arguments { positional, named: named.collect::<Result<_>>()? })
    }
}

pub fn required<'a>(argument: Option<&'a Item>, name: &str) -> Result<&'a Item> {
    argument.ok_or_else(|| Error::new(format!("argument `{name}` is missing")))
}

/// `None` for an argument that is absent or None.
pub fn integer(argument: Option<&Item>) -> Result<Option<i64>> {
    use fleetplay_value::Value::{Bool, Int, Null};
    match argument.map(Item::defined).transpose()? {
        None | Some(Item::Data(Null)) => Ok(None),
        Some(Item::Data(number @ (Int(_) | Bool(_)))) => Ok(number.to_int()),
        Some(other) => Err(Error::new(format!("'{}' object cannot be interpreted as an integer", other.type_name()))),
    }
}
