//! The state of one template's evaluation, and the way from lazy items to finished values.

use std::fmt::Write;
use std::sync::Arc;

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, ErrorKind, Map, Result, Text, Value};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::filters::StandIns;
use super::item::{Item, inert_key, is_template};
use super::output::Output;
use super::{Scope, filter_cache, globals, growth, limits, program};

pub struct Frame {
    pub scope: Scope,
    /// Whether the template may change containers in place. If not, they are never copied.
    pub mutable: bool,
    pub output: Output,
    /// A template that is read twice is rendered once. The text is kept so that its address stays its own.
    rendered: Mutex<HashMap<usize, (Text, Item)>>,
    thawed: Mutex<HashMap<String, Item>>,
    /// The variables that were rendered whole.
    whole: Mutex<HashMap<String, Item>>,
}

/// What becomes of a part that cannot be rendered.
pub enum Holes {
    Refuse,
    /// It becomes a value that fails if it is ever read. Entries of `hostvars` may be spared a copy.
    Defer(Option<StandIns>),
    /// It is described in its place.
    Show(Vec<Error>),
}

impl Holes {
    pub fn fill(&mut self, error: Error) -> Result<Value> {
        match self {
            Self::Defer(_) if !limits::ends_the_render(&error) => Ok(error.into()),
            Self::Show(errors) if error.kind() == ErrorKind::Undefined => Ok(Self::describe(errors, error).into()),
            _ => Err(error),
        }
    }

    pub fn describe(errors: &mut Vec<Error>, error: Error) -> String {
        let description = format!("<< error {} - {error} >>", errors.len() + 1);
        errors.push(error);
        description
    }
}

impl Frame {
    pub fn new(scope: &Scope, mutable: bool) -> Self {
        let (rendered, thawed, whole) = Default::default();
        Self { scope: scope.clone(), mutable, output: Output::Typed, rendered, thawed, whole }
    }

    pub fn variable(&self, name: &str) -> Result<Item> {
        if self.mutable
            && let Some(known) = self.thawed.lock().get(name)
        {
            return Ok(known.clone());
        }
        let Some(item) = self.variable_of(&self.scope, name)? else {
            return Ok(globals::find(name).map_or_else(|| Item::unknown(name), Item::Function));
        };
        let item = self.as_read(name, item)?;
        if !self.mutable {
            return Ok(item);
        }
        let item = item.thawed();
        self.thawed.lock().insert(name.to_owned(), item.clone());
        Ok(item)
    }

    /// A variable as an expression gets it. Up to 2.18, a part that fails makes all of it fail.
    pub fn as_read(&self, name: &str, item: Item) -> Result<Item> {
        let is_plain = matches!(&item, Item::Data(value) if !value.is_omit())
            || item.outline().map_or(Ok(false), growth::is_finished)?;
        if is_plain || !self.scope.has(Behaviour::WholeVariables) {
            return Ok(item);
        }
        if let Some(known) = self.whole.lock().get(name) {
            return Ok(known.clone());
        }
        let item = match item.outline().filter(|value| value.any_part(&mut Value::is_omit)) {
            Some(value) => item.child(&self.scope.omit_as_text(value.clone())?),
            None => Item::caught(self.render_whole(&item).map(|()| item))?,
        };
        self.whole.lock().insert(name.to_owned(), item.clone());
        Ok(item)
    }

    fn render_whole(&self, item: &Item) -> Result<()> {
        let children = match item {
            // A plan may still know the part that is read.
            Item::Undefined(error) if error.kind() != ErrorKind::NotKnownYet => return Err(error.clone()),
            Item::Lazy(value, _) if !value.any_part(&mut |part| part.as_text().is_some_and(is_template)) => {
                return Ok(());
            }
            Item::Data(_) | Item::Hosts(_) | Item::Host(_) | Item::Variables(_) => return Ok(()),
            _ if item.is_list() => self.iterate(item)?,
            _ => self.entries(item)?.into_values().collect(),
        };
        limits::descend(|| children.iter().try_for_each(|child| self.render_whole(child)))
    }

    pub fn variable_of(&self, scope: &Scope, name: &str) -> Result<Option<Item>> {
        let written = match name {
            "hostvars" => return Ok(Some(Item::Hosts(scope.clone()))),
            "omit" => return Ok(Some(Item::Data(Value::Omit))),
            _ => {
                filter_cache::note_read(name);
                scope.variables().get(name)?
            }
        };
        match written {
            Some(Value::Str(text)) if !is_template(&text) => Ok(Some(Item::of(text))),
            Some(value) => self.force(Item::lazy(&value, scope)).map(Some).map_err(|error| blame(error, name, &value)),
            None => Ok((name == "vars").then(|| Item::Variables(scope.clone()))),
        }
    }

    /// Renders a lazy string. A lazy container stays lazy.
    pub fn force(&self, item: Item) -> Result<Item> {
        match &item {
            Item::Lazy(Value::Str(text), scope) => self.render(text, scope),
            Item::Lazy(Value::Vaulted(ciphertext), _) => Ok(match self.scope.context().reveal(ciphertext) {
                Ok(plain) => Item::of(plain),
                Err(error) => Item::Sealed(ciphertext.clone(), error.during("Attempt to use undecryptable variable")),
            }),
            Item::Lazy(value, _) if let Err(error) = value.known() => Item::caught(Err(error)),
            _ => Ok(item),
        }
    }

    fn render(&self, text: &Text, scope: &Scope) -> Result<Item> {
        if !scope.is(&self.scope) {
            return program::render(text, scope);
        }
        let address = Arc::as_ptr(text.shared()).addr();
        if let Some((_, known)) = self.rendered.lock().get(&address) {
            return Ok(known.clone());
        }
        let item = program::render(text, scope)?;
        self.rendered.lock().insert(address, (text.clone(), item.clone()));
        Ok(item)
    }

    /// Readies an item for being held under a name or in a container.
    pub fn held(&self, item: Item) -> Item {
        if self.mutable { item.thawed() } else { item }
    }

    /// The item as data, rendered all the way down. `omit` stays in it.
    pub fn value(&self, item: &Item) -> Result<Value> {
        self.settle(item, &mut Holes::Refuse)
    }

    pub fn settle(&self, item: &Item, holes: &mut Holes) -> Result<Value> {
        let value = self.settled(item, holes)?;
        if let (Item::List(_) | Item::Dict(_), Holes::Defer(Some(stand_ins)), true) = (item, holes, self.mutable) {
            stand_ins.note(&value, item);
        }
        Ok(value)
    }

    fn settled(&self, item: &Item, holes: &mut Holes) -> Result<Value> {
        match item {
            Item::Data(value) => Ok(value.clone()),
            Item::Lazy(value, scope) => Ok(self.settle_written(value, scope, holes)?.unwrap_or_else(|| value.clone())),
            Item::Undefined(error) | Item::Sealed(_, error) => holes.fill(error.clone()),
            Item::Host(_) if let Holes::Defer(Some(stand_ins)) = holes => stand_ins.make(self, item),
            Item::Blank => Ok("".into()),
            Item::Tuple(items) => self.settle_list(items, holes),
            Item::List(items) => {
                let items = items.lock().clone();
                self.settle_list(&items, holes)
            }
            _ => {
                let Some(keys) = item.keys() else {
                    return Err(Error::new(format!("a value of type '{}' cannot be used as data", item.type_name())));
                };
                limits::charge(keys.len())?;
                let entry = |key: Value| match self.entry(item, &key) {
                    Ok(found) => Ok((key, self.settle(&found.unwrap_or(Item::NONE), holes)?)),
                    Err(error) => Ok((key, holes.fill(error)?)),
                };
                limits::descend(|| keys.into_iter().map(entry).collect::<Result<Map>>()).map(Value::from)
            }
        }
    }

    fn settle_list(&self, items: &[Item], holes: &mut Holes) -> Result<Value> {
        limits::charge(items.len())?;
        limits::descend(|| items.iter().map(|item| self.settle(item, holes)).collect())
    }

    /// `None` if there is nothing in it to render, so that it can be shared as it is.
    fn settle_written(&self, value: &Value, scope: &Scope, holes: &mut Holes) -> Result<Option<Value>> {
        match value {
            Value::List(_) | Value::Map(_) => rewrite(value, |child| self.settle_written(child, scope, holes)),
            Value::Str(text) if !is_template(text) => Ok(None),
            Value::Str(_) | Value::Vaulted(_) | Value::Undefined(_) | Value::NotKnownYet(_) => {
                match self.force(Item::Lazy(value.clone(), scope.clone())) {
                    Ok(item) => self.settle(&item, holes).map(Some).map_err(|error| error.at(value.origin())),
                    Err(error) => holes.fill(error).map(Some),
                }
            }
            _ => Ok(None),
        }
    }

    /// Python's `str()`.
    pub fn text(&self, item: &Item) -> Result<Text> {
        match item {
            Item::Data(Value::Str(text)) => Ok(text.as_str().into()),
            Item::Tuple(_) | Item::List(_) => {
                let mut text = String::new();
                self.write_repr(item, &mut text).map(|()| text.into())
            }
            _ => Ok(self.value(item)?.to_string().into()),
        }
    }

    /// Tuples look like lists once they are data, so they are written from here.
    fn write_repr(&self, item: &Item, text: &mut String) -> Result<()> {
        let (open, close) = match item {
            Item::Tuple(items) => ("(", if items.len() == 1 { ",)" } else { ")" }),
            Item::List(_) => ("[", "]"),
            _ => {
                let _ = write!(text, "{}", self.value(item)?.repr());
                return limits::check_text(text.len());
            }
        };
        text.push_str(open);
        for (index, child) in self.iterate(item)?.iter().enumerate() {
            text.push_str(if index == 0 { "" } else { ", " });
            limits::descend(|| self.write_repr(child, text))?;
        }
        text.push_str(close);
        Ok(())
    }

    /// Joins what a template put out.
    pub fn concat(&self, mut pieces: Vec<Item>, holes: &mut Holes) -> Result<Item> {
        pieces.retain(|piece| !piece.is_none() || self.output == Output::Literal);
        if pieces.len() < 2 {
            return self.output.shape(self, pieces.pop().unwrap_or(Item::NONE));
        }
        let mut text = String::new();
        for piece in &pieces {
            if matches!(piece, Item::Tuple(_)) && self.output != Output::Typed {
                self.write_repr(piece, &mut text)?;
                continue;
            }
            match without_omitted(self.settle(piece, holes)?)? {
                Some(Value::Str(part)) => text.push_str(&part),
                Some(other) => drop(write!(text, "{other}")),
                None => {}
            }
            limits::check_text(text.len())?;
        }
        self.output.shape(self, Item::of(text))
    }
}

/// Names the variable if it is part of a circle, and not merely on the way to one.
fn blame(error: Error, name: &str, written: &Value) -> Error {
    match written {
        Value::Str(text)
            if error.kind() == ErrorKind::TooDeep && error.hint().is_none() && program::is_rendering(text) =>
        {
            limits::circular(name).at(text.origin())
        }
        _ => error,
    }
}

/// `None` if the value itself is `omit`.
pub fn without_omitted(value: Value) -> Result<Option<Value>> {
    fn pruned(value: &Value) -> Result<Option<Value>> {
        let deeper = match value {
            _ if growth::is_finished(value)? => return Ok(None),
            Value::List(_) | Value::Map(_) => rewrite(value, pruned)?,
            _ => return Ok(None),
        };
        Ok(match deeper.as_ref().unwrap_or(value) {
            Value::List(items) if items.iter().any(Value::is_omit) => {
                Some(items.iter().filter(|x| !x.is_omit()).collect())
            }
            Value::Map(map) if map.values().any(Value::is_omit) => {
                Some(map.iter().filter(|(_, value)| !value.is_omit()).collect::<Map>().into())
            }
            _ => deeper,
        })
    }
    if value.is_omit() { Ok(None) } else { Ok(Some(pruned(&value)?.unwrap_or(value))) }
}

/// Fails if the data nests too deep to be walked, which a loop could otherwise bring about one level at a time.
pub fn check_depth(item: &Item) -> Result<()> {
    fn walk(value: &Value) -> Result<Option<Value>> {
        rewrite(value, walk)
    }
    match item {
        Item::Tuple(items) => limits::descend(|| items.iter().try_for_each(check_depth)),
        _ => item.outline().map_or(Ok(()), |value| walk(value).map(drop)),
    }
}

/// Replaces the children for which `change` gives something. If there are none, nothing is copied.
pub fn rewrite(value: &Value, mut change: impl FnMut(&Value) -> Result<Option<Value>>) -> Result<Option<Value>> {
    match value {
        _ if growth::is_finished(value)? => Ok(None),
        Value::List(items) => limits::descend(|| {
            limits::charge(items.len())?;
            let mut copy: Option<Vec<Value>> = None;
            for (index, child) in items.iter().enumerate() {
                if let Some(changed) = change(child)? {
                    copy.get_or_insert_with(|| items.to_vec())[index] = changed;
                }
            }
            Ok(copy.map(Value::from))
        }),
        Value::Map(map) => limits::descend(|| {
            limits::charge(map.len())?;
            let fresh = || map.iter().map(|(key, value)| (inert_key(key), value)).collect::<Map>();
            let mut copy = map.keys().any(|key| key.as_text().is_some_and(is_template)).then(fresh);
            for (key, child) in map.iter() {
                if let Some(changed) = change(child)? {
                    copy.get_or_insert_with(|| Map::clone(map)).insert(key, changed);
                }
            }
            Ok(copy.map(Value::from))
        }),
        _ => Ok(None),
    }
}
