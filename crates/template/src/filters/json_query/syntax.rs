//! Reads an expression of JMESPath (<https://jmespath.org/specification.html>).

use fleetplay_value::{Error, Result, Value};

use crate::filters::json;

const DEEPEST: usize = 200;

pub enum Query {
    Current,
    Literal(Value),
    Field(Value),
    Index(i64),
    Slice([Option<i64>; 3]),
    /// The values of a mapping.
    Values,
    Flatten,
    Keep(Box<Query>),
    /// Applies the query to each item of a list, and drops the nulls.
    Each(Box<Query>),
    /// Gives the second the result of the first.
    Then(Box<Query>, Box<Query>),
    Binary(&'static str, Box<Query>, Box<Query>),
    Not(Box<Query>),
    List(Vec<Query>),
    Map(Vec<(Value, Query)>),
    Call(String, Vec<Query>),
    /// `&query`, which a function applies itself.
    Reference(Box<Query>),
}

/// How tightly each operator binds to what is on its left. A longer one comes before those that it starts with.
const OPERATORS: &[(&str, u8)] = &[
    ("||", 2),
    ("|", 1),
    ("&&", 3),
    ("==", 5),
    ("!=", 5),
    ("<=", 5),
    (">=", 5),
    ("<", 5),
    (">", 5),
    ("[]", FLATTEN),
    ("[?", FILTER),
    (".", DOT),
    ("[", 55),
];
const FLATTEN: u8 = 9;
const STAR: u8 = 20;
const FILTER: u8 = 21;
const DOT: u8 = 40;
const NOT: u8 = 45;

pub fn parse(text: &str) -> Result<Query> {
    let mut parser = Parser { rest: text, depth: 0 };
    let query = parser.expression(0)?;
    if parser.rest.trim().is_empty() { Ok(query) } else { Err(parser.expected("the end")) }
}

fn then(first: Query, second: Query) -> Query {
    Query::Then(first.into(), second.into())
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl Parser<'_> {
    fn expected(&self, what: &str) -> Error {
        let place = if self.rest.trim().is_empty() { "its end".to_owned() } else { format!("`{}`", self.rest.trim()) };
        Error::new(format!("the query is not valid JMESPath: expected {what} at {place}"))
    }

    fn sees(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.starts_with(token)
    }

    fn take(&mut self, token: &str) -> bool {
        self.sees(token).then(|| self.rest = &self.rest[token.len()..]).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expression(&mut self, tighter_than: u8) -> Result<Query> {
        let outer_depth = self.depth;
        self.deepen()?;
        let mut left = self.operand()?;
        while let Some((operator, power)) =
            OPERATORS.iter().find(|(operator, _)| self.sees(operator)).filter(|(_, power)| *power > tighter_than)
        {
            self.deepen()?;
            self.take(operator);
            left = match *operator {
                "." if self.take("*") => then(left, self.projection(Query::Values, DOT)?),
                "." => then(left, self.after_dot(DOT)?),
                "|" => then(left, self.expression(*power)?),
                "[]" | "[?" | "[" => {
                    then(left, self.brackets(operator)?.ok_or_else(|| self.expected("an index or `*`"))?)
                }
                _ => Query::Binary(operator, left.into(), self.expression(*power)?.into()),
            };
        }
        self.depth = outer_depth;
        Ok(left)
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            Err(Error::new(format!("the query is nested deeper than {DEEPEST} levels")))
        } else {
            Ok(())
        }
    }

    fn operand(&mut self) -> Result<Query> {
        let openings = ["[]", "[?", "[", "{", "(", "*", "@", "!", "&", "'", "`"];
        Ok(match openings.into_iter().find(|opening| self.take(opening)) {
            Some(opening @ ("[]" | "[?" | "[")) => self.brackets(opening)?.map_or_else(|| self.list(), Ok)?,
            Some("{") => self.map()?,
            Some("(") => self.expression(0).and_then(|inner| self.expect(")").map(|()| inner))?,
            Some("*") => self.projection(Query::Values, STAR)?,
            Some("@") => Query::Current,
            Some("!") => Query::Not(self.expression(NOT)?.into()),
            Some("&") => Query::Reference(self.expression(0)?.into()),
            Some("'") => Query::Literal(self.delimited('\'')?.into()),
            Some(_) => {
                let text = self.delimited('`')?;
                // An older form leaves out the quotes of a string.
                Query::Literal(
                    json::parse(&text, true).or_else(|_| json::parse(&format!("\"{}\"", text.trim_start()), true))?,
                )
            }
            None => match (self.sees("\""), self.name()?) {
                (false, name) if self.take("(") => {
                    Query::Call(name.to_string(), self.separated(")", |parser| parser.expression(0))?)
                }
                (_, name) => Query::Field(name),
            },
        })
    }

    /// From after the opening bracket. `None` if they hold a list of expressions.
    fn brackets(&mut self, opening: &str) -> Result<Option<Query>> {
        if opening == "[]" {
            return self.projection(Query::Flatten, FLATTEN).map(Some);
        }
        if opening == "[?" {
            let condition = self.expression(0)?;
            self.expect("]")?;
            return self.projection(Query::Keep(condition.into()), FILTER).map(Some);
        }
        let inside = self.rest;
        if self.take("*") && self.take("]") {
            return self.projection(Query::Current, STAR).map(Some);
        }
        self.rest = inside;
        let start = self.number();
        if !self.take(":") {
            return start.map(|index| self.expect("]").map(|()| Query::Index(index))).transpose();
        }
        let (stop, step) = (self.number(), self.take(":").then(|| self.number()).flatten());
        self.expect("]")?;
        self.projection(Query::Slice([start, stop, step]), STAR).map(Some)
    }

    /// What follows applies to each item that `source` gives.
    fn projection(&mut self, source: Query, power: u8) -> Result<Query> {
        let each = if self.take(".") {
            self.after_dot(power)?
        } else if self.sees("[") && !self.sees("[]") {
            self.expression(power)?
        } else {
            Query::Current
        };
        Ok(then(source, Query::Each(each.into())))
    }

    fn after_dot(&mut self, power: u8) -> Result<Query> {
        if self.take("[") {
            self.list()
        } else if self.take("{") {
            self.map()
        } else if self.rest.starts_with(|first: char| first.is_ascii_alphabetic() || "_\"*".contains(first)) {
            self.expression(power)
        } else {
            Err(self.expected("a name"))
        }
    }

    fn list(&mut self) -> Result<Query> {
        self.separated("]", |parser| parser.expression(0)).map(Query::List)
    }

    fn map(&mut self) -> Result<Query> {
        let entry = |parser: &mut Self| {
            let name = parser.name()?;
            parser.expect(":")?;
            Ok((name, parser.expression(0)?))
        };
        self.separated("}", entry).map(Query::Map)
    }

    fn separated<T>(&mut self, close: &str, member: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut members = vec![member(self)?];
        while self.take(",") {
            members.push(member(self)?);
        }
        self.expect(close).map(|()| members)
    }

    fn name(&mut self) -> Result<Value> {
        let name;
        if self.sees("\"") {
            (name, self.rest) = json::parse_start(self.rest)?;
            return Ok(name);
        }
        let rest = self.rest.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
        let bare = &self.rest[..self.rest.len() - rest.len()];
        if bare.is_empty() || bare.starts_with(|first: char| first.is_ascii_digit()) {
            return Err(self.expected("a name"));
        }
        self.rest = rest;
        Ok(bare.into())
    }

    fn number(&mut self) -> Option<i64> {
        let text = self.rest.trim_start();
        let rest = text.strip_prefix('-').unwrap_or(text).trim_start_matches(|digit: char| digit.is_ascii_digit());
        let number = text[..text.len() - rest.len()].parse().ok()?;
        self.rest = rest;
        Some(number)
    }

    /// From after the opening mark. A backslash escapes only the mark.
    fn delimited(&mut self, mark: char) -> Result<String> {
        let (mut text, mut letters) = (String::new(), self.rest.chars());
        while let Some(letter) = letters.next() {
            if letter == mark {
                self.rest = letters.as_str();
                return Ok(text);
            }
            match (letter == '\\').then(|| letters.next()).flatten() {
                Some(escaped) if escaped == mark => text.push(mark),
                escaped => text.extend([letter].into_iter().chain(escaped)),
            }
        }
        Err(self.expected(&format!("a closing {mark}")))
    }
}
