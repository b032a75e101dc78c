//! Events to values: tags, anchors, merges, duplicate keys, and the limits on nesting and aliases.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;

use super::events::{Event, Mark, Parser, Properties};
use super::{Observer, mistakes, scalar, timestamp};
use crate::error::{Error, Result};
use crate::origin::Origin;
use crate::value::{Map, Text, Value};

const MAX_DEPTH: usize = 200;

/// An alias costs nothing here, but whoever walks the value pays for every copy.
const MAX_ALIASED_SIZE: u64 = 64 << 20;

/// What a value counts for in that size, beside the length of its text.
const NODE_SIZE: u64 = 16;

const STANDARD_TAG: &str = "tag:yaml.org,2002:";

#[derive(Clone)]
struct Node {
    value: Value,
    size: u64,
    height: usize,
}

/// What a node inherits from those around it.
#[derive(Clone, Copy)]
struct Position {
    depth: usize,
    trusted: bool,
}

pub struct Builder<'a> {
    parser: Parser<'a>,
    text: &'a str,
    /// `None` for text that no author wrote.
    file: Option<Arc<Path>>,
    anchors: HashMap<String, Node>,
    aliased_size: u64,
    observer: &'a dyn Observer,
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a str, file: Option<Arc<Path>>, observer: &'a dyn Observer) -> Self {
        Self { parser: Parser::new(text), text, file, anchors: HashMap::new(), aliased_size: 0, observer }
    }

    pub fn single_document(mut self) -> Result<Value> {
        let Some((value, _)) = self.document()? else { return Ok(Value::Null) };
        match self.document()? {
            None => Ok(value),
            Some((_, mark)) => Err(self
                .error("expected a single document, but found another", mark)
                .with_hint("remove this `---`; only the first line of a file may have one")),
        }
    }

    pub fn all_documents(mut self) -> Result<Vec<Value>> {
        std::iter::from_fn(|| self.document().transpose()).map(|document| Ok(document?.0)).collect()
    }

    fn document(&mut self) -> Result<Option<(Value, Mark)>> {
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(None),
                (Event::DocumentStart, start) => {
                    self.anchors.clear();
                    let (event, mark) = self.next()?;
                    let top = Position { depth: 0, trusted: self.file.is_some() };
                    return Ok(Some((self.node(event, mark, top)?.value, start)));
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event, Mark)> {
        self.parser.next_event().map_err(|error| {
            let mistake = mistakes::explain(error, self.text);
            let error = self.error(&mistake.problem, mistake.mark);
            mistake.hint.into_iter().fold(error, Error::with_hint)
        })
    }

    fn origin(&self, mark: Mark) -> Option<Origin> {
        self.file.clone().map(|file| Origin { file, line: mark.line, column: mark.column })
    }

    fn error(&self, problem: &str, mark: Mark) -> Error {
        match self.origin(mark) {
            Some(origin) => Error::parse(format!("YAML parsing failed: {problem}")).at(&origin),
            None => {
                Error::parse(format!("YAML parsing failed at line {}, column {}: {problem}", mark.line, mark.column))
            }
        }
    }

    fn too_deep(&self, mark: Mark) -> Error {
        self.error(&format!("values are nested deeper than the limit of {MAX_DEPTH} levels"), mark)
    }

    fn node(&mut self, event: Event, mark: Mark, position: Position) -> Result<Node> {
        if position.depth > MAX_DEPTH {
            return Err(self.too_deep(mark));
        }
        let inside = |properties: &Properties| Position {
            depth: position.depth + 1,
            trusted: position.trusted && properties.tag.as_deref() != Some("!unsafe"),
        };
        let (node, properties) = match event {
            Event::Alias(name) => return self.alias(&name, mark, position),
            Event::Scalar { text, plain, properties } => {
                let size = NODE_SIZE + text.len() as u64;
                let value = self.scalar(text, plain, properties.tag.as_deref(), mark, inside(&properties).trusted)?;
                (Node { value, size, height: 0 }, properties)
            }
            Event::SequenceStart(properties) => {
                let node = self.sequence(inside(&properties))?;
                (self.tagged(node, properties.tag.as_deref(), mark)?, properties)
            }
            Event::MappingStart(properties) => {
                let node = self.mapping(inside(&properties), mark)?;
                (self.tagged(node, properties.tag.as_deref(), mark)?, properties)
            }
            _ => return Err(self.error("expected a value", mark)),
        };
        if let Some(name) = properties.anchor
            && self.anchors.insert(name.clone(), node.clone()).is_some()
        {
            return Err(self.error(&format!("found the duplicate anchor `&{name}`"), mark).with_hint("rename one"));
        }
        Ok(node)
    }

    fn alias(&mut self, name: &str, mark: Mark, position: Position) -> Result<Node> {
        let Some(node) = self.anchors.get(name).cloned() else {
            return Err(self
                .error(&format!("found the alias `*{name}`, but no finished value before it has that anchor"), mark)
                .with_hint("if this is text that starts with `*`, put it in quotes"));
        };
        self.aliased_size += node.size;
        if self.aliased_size > MAX_ALIASED_SIZE {
            let problem = format!("aliases expand to more than the limit of {} MiB", MAX_ALIASED_SIZE >> 20);
            return Err(self.error(&problem, mark));
        }
        if position.depth + node.height > MAX_DEPTH { Err(self.too_deep(mark)) } else { Ok(node) }
    }

    fn scalar(&self, text: String, plain: bool, tag: Option<&str>, mark: Mark, trusted: bool) -> Result<Value> {
        let string = |text: String| match self.origin(mark) {
            Some(origin) if trusted => Text::authored(text, origin),
            _ => text.into(),
        };
        let Some(tag) = tag.filter(|tag| !matches!(*tag, "!" | "!unsafe")) else {
            let typed = if plain { scalar::resolve(&text) } else { None };
            return Ok(typed.unwrap_or_else(|| string(text).into()));
        };
        let typed = match tag.strip_prefix(STANDARD_TAG).unwrap_or(tag) {
            "!vault" | "!vault-encrypted" => return Ok(Value::Vaulted(string(text))),
            "str" | "python/unicode" => return Ok(string(text).into()),
            "null" => Some(Value::Null),
            "bool" => scalar::resolve(&text.to_lowercase()).filter(|value| matches!(value, Value::Bool(_))),
            "int" => scalar::integer(&text),
            "timestamp" => timestamp::parse(&text).map(Value::from),
            "float" => scalar::float(&text).or_else(|| text.parse().ok()).map(Value::Float),
            "binary" => {
                let data = base64::prelude::BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
                let unsupported = |_| self.error("`!!binary` data that is not UTF-8 text is not supported", mark);
                data.ok().map(|data| String::from_utf8(data).map_err(unsupported)).transpose()?.map(Value::from)
            }
            _ => return Err(self.unknown_tag(tag, mark)),
        };
        typed.ok_or_else(|| self.error(&format!("this cannot be read as `{}`", tag.replace(STANDARD_TAG, "!!")), mark))
    }

    fn unknown_tag(&self, tag: &str, mark: Mark) -> Error {
        self.error(&format!("the tag `{}` cannot be used here", tag.replace(STANDARD_TAG, "!!")), mark)
            .with_hint("if this is text that starts with `!`, put it in quotes")
    }

    fn tagged(&self, node: Node, tag: Option<&str>, mark: Mark) -> Result<Node> {
        let Some(tag) = tag else { return Ok(node) };
        let value = match (tag.strip_prefix(STANDARD_TAG).unwrap_or(tag), &node.value) {
            ("!" | "!unsafe", _) | ("seq", Value::List(_)) | ("map" | "python/dict", Value::Map(_)) => return Ok(node),
            ("set", Value::Map(members)) => members.keys().collect(),
            ("omap" | "pairs", Value::List(entries)) => {
                let pairs = entries.iter().filter_map(Value::as_map).flatten();
                pairs.map(|(key, value)| Value::from_iter([key, value])).collect()
            }
            _ => return Err(self.unknown_tag(tag, mark)),
        };
        Ok(Node { value, ..node })
    }

    fn sequence(&mut self, position: Position) -> Result<Node> {
        let (mut items, mut size, mut height) = (Vec::new(), NODE_SIZE, 0);
        loop {
            let item = match self.next()? {
                (Event::End, _) => return Ok(Node { value: items.into(), size, height: height + 1 }),
                (event, mark) => self.node(event, mark, position)?,
            };
            (size, height) = (size + item.size, height.max(item.height));
            items.push(item.value);
        }
    }

    fn mapping(&mut self, position: Position, start: Mark) -> Result<Node> {
        let (mut own, mut merged, mut size, mut height) = (Map::new(), Map::new(), NODE_SIZE, 0);
        loop {
            let (event, key_mark) = self.next()?;
            let is_merge = match &event {
                Event::End => break,
                Event::Scalar { text, plain, .. } => *plain && text == "<<",
                _ => false,
            };
            let key = self.node(event, key_mark, position)?;
            if matches!(key.value, Value::List(_) | Value::Map(_)) {
                let error = self.error("a list or a mapping cannot be the key of a mapping", start);
                return Err(mistakes::hint(self.text, start).into_iter().fold(error, Error::with_hint));
            }
            let (event, mark) = self.next()?;
            let item = self.node(event, mark, position)?;
            (size, height) = (size + key.size + item.size, height.max(item.height));
            self.observer.entry(&key.value, &item.value);
            if is_merge {
                self.merge(&mut merged, &item.value, mark)?;
            } else if own.insert(&key.value, item.value).is_some() {
                self.duplicate(&key.value, key_mark)?;
            }
        }
        if !merged.is_empty() {
            merged.extend(own);
            own = merged;
        }
        Ok(Node { value: own.into(), size, height: height + 1 })
    }

    /// Of several mappings after one `<<`, the first wins.
    fn merge(&self, into: &mut Map, sources: &Value, mark: Mark) -> Result<()> {
        for source in sources.as_list().unwrap_or(std::slice::from_ref(sources)).iter().rev() {
            into.extend(source.as_map().ok_or_else(|| self.error("`<<` needs a mapping or a list of them", mark))?);
        }
        Ok(())
    }

    fn duplicate(&self, key: &Value, mark: Mark) -> Result<()> {
        let Some(origin) = self.origin(mark) else { return Ok(()) };
        let found = Error::parse(format!("Found duplicate mapping key {}.", key.repr())).at(&origin);
        self.observer.duplicate_key(found)
    }
}
