//! Inventories in INI form.

use std::path::Path;

use fleetplay_value::{Error, Map, Origin, Result, Text, Value, literal, source};
use indexmap::IndexMap;

use super::address;
use super::graph::{Graph, GroupId, UNGROUPED};

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Vars,
    Children,
}

/// A group that was mentioned before any section defined it.
struct Awaited {
    parents: Vec<GroupId>,
    complaint: Error,
}

struct Reader<'a> {
    graph: &'a mut Graph,
    group: GroupId,
    section: Section,
    awaited: IndexMap<String, Awaited>,
}

pub fn read(graph: &mut Graph, text: &str, path: &Path) -> Result<()> {
    let mut reader = Reader { graph, group: UNGROUPED, section: Section::Hosts, awaited: IndexMap::new() };
    for (line, origin) in source::placed_lines(text, path) {
        let line = line.trim();
        if !line.is_empty() && !line.starts_with(['#', ';']) {
            reader.line(line, &origin).map_err(|error| error.at(&origin))?;
        }
    }
    reader.awaited.into_values().next().map_or(Ok(()), |awaited| Err(awaited.complaint))
}

impl Reader<'_> {
    fn line(&mut self, line: &str, origin: &Origin) -> Result<()> {
        if let Some((name, kind)) = header(line) {
            return self.start_section(name, kind, origin);
        }
        if line.starts_with('[') && line.ends_with(']') && !line.contains('=') {
            return Err(Error::parse(format!("'{line}' is not a section's header"))
                .with_hint("write [group], [group:vars] or [group:children], without spaces"));
        }
        match self.section {
            Section::Hosts => self.hosts(line, origin),
            Section::Children => self.child(line, origin),
            Section::Vars => {
                let (name, value) = line.split_once('=').ok_or_else(|| not_a_variable(line))?;
                self.graph.set_group_vars(self.group, &Map::from_iter([variable(name.trim(), value.trim(), origin)]))
            }
        }
    }

    fn start_section(&mut self, name: &str, kind: &str, origin: &Origin) -> Result<()> {
        self.section = match kind {
            "hosts" => Section::Hosts,
            "vars" => Section::Vars,
            "children" => Section::Children,
            _ => {
                return Err(Error::parse(format!("the section [{name}:{kind}] has an unknown type"))
                    .with_hint("after the colon comes `vars` or `children`"));
            }
        };
        let before = self.graph.changes();
        self.group = self.graph.add_group(name)?;
        if self.section != Section::Vars {
            for parent in self.awaited.shift_remove(name).into_iter().flat_map(|awaited| awaited.parents) {
                self.graph.add_child(parent, self.group)?;
            }
        } else if self.graph.changes() != before {
            self.await_group(name, &format!("[{name}:vars] is for"), origin);
        }
        Ok(())
    }

    fn await_group(&mut self, name: &str, mention: &str, origin: &Origin) -> &mut Awaited {
        self.awaited.entry(name.to_owned()).or_insert_with(|| Awaited {
            parents: Vec::new(),
            complaint: Error::parse(format!("the section {mention} the undefined group '{name}'"))
                .at(origin)
                .with_hint(format!("add a section [{name}], which may be empty")),
        })
    }

    fn child(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if !is_group_name(name) || !is_comment(rest) {
            return Err(Error::parse(format!("expected the name of a group, not '{line}'")));
        }
        let parent = self.group;
        if let Some(child) = self.graph.find_group(name) {
            return self.graph.add_child(parent, child);
        }
        let mention = format!("[{}:children] includes", self.graph.group(parent).name);
        self.await_group(name, &mention, origin).parents.push(parent);
        Ok(())
    }

    fn hosts(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let words = words(line)?;
        let Some((pattern, pairs)) = words.split_first() else { return Ok(()) };
        if pattern == "---" || (pattern.ends_with(':') && !address::is_address(pattern)) {
            return Err(Error::parse(format!("'{pattern}' is not a host's name"))
                .with_hint("if this file is YAML, give it a name that ends in .yml"));
        }
        let pair = |word: &String| {
            word.split_once('=').map(|(name, value)| variable(name, value, origin)).ok_or_else(|| not_a_variable(word))
        };
        let vars: Map = pairs.iter().map(pair).collect::<Result<_>>()?;
        let (names, port) = address::expand(pattern)?;
        for name in names {
            let host = self.graph.add_host(&name, port)?;
            self.graph.add_member(self.group, host);
            self.graph.set_host_vars(host, &vars);
        }
        Ok(())
    }
}

/// The group and the kind of section.
fn header(line: &str) -> Option<(&str, &str)> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    let (name, kind) = inside.split_once(':').unwrap_or((inside, "hosts"));
    let is_word = !kind.is_empty() && kind.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    (is_group_name(name) && is_word && is_comment(rest)).then_some((name, kind))
}

fn is_group_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|letter: char| matches!(letter, ':' | ']') || letter.is_whitespace())
}

fn is_comment(rest: &str) -> bool {
    rest.trim_start().chars().next().is_none_or(|first| first == '#')
}

fn variable(name: &str, value: &str, origin: &Origin) -> (Text, Value) {
    let value = Text::authored(value, origin.clone());
    (Text::authored(name, origin.clone()), literal::parse(&value).unwrap_or_else(|| value.into()))
}

fn not_a_variable(text: &str) -> Error {
    Error::parse(format!("expected a variable as `name=value`, not '{text}'"))
        .with_hint("on a host's line, put a value with spaces in quotes, and none around the `=`")
}

/// Splits as a shell does, except that an unquoted `#` starts a comment even in the middle of a word.
fn words(line: &str) -> Result<Vec<String>> {
    let unclosed = |what| Error::parse(format!("the line ends inside {what}"));
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (None, '#') => break,
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, '\'' | '"') => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            (Some(open), _) if open == letter => quote = None,
            (None | Some('"'), '\\') => {
                let escaped = letters.next().ok_or_else(|| unclosed("an escape: it has a `\\` last"))?;
                let keeps_backslash = quote.is_some() && !matches!(escaped, '"' | '\\');
                word.get_or_insert_default().extend(keeps_backslash.then_some('\\').into_iter().chain([escaped]));
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    if quote.is_some() {
        return Err(unclosed("quotes").with_hint("close them"));
    }
    words.extend(word);
    Ok(words)
}
