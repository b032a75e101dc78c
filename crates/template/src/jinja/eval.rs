//! Evaluates a lowered expression.

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, Result, Text, Value};

use super::args::{self, Args};
use super::expr::{Argument, Expr, Passing, Stage};
use super::frame::Frame;
use super::item::{Entries, Item};
use super::machine::Machine;
use super::made_of_secrets::Held;
use super::output::Output;
use super::program::{self, Dialect};
use super::{filter_cache, globals, level, limits, methods, operators};

pub struct Evaluator<'a> {
    pub frame: &'a Frame,
    /// Absent in a template without statements.
    pub machine: Option<&'a mut dyn Machine>,
}

impl Evaluator<'_> {
    pub fn eval(&mut self, expr: &Expr) -> Result<Item> {
        match expr {
            Expr::Constant(value) => Ok(Item::Data(value.clone())),
            _ => limits::with_stack(|| self.compute(expr)),
        }
    }

    fn compute(&mut self, expr: &Expr) -> Result<Item> {
        let frame = self.frame;
        match expr {
            Expr::Constant(value) => Ok(Item::Data(value.clone())),
            Expr::Embedded(text) => {
                if !frame.scope.has(Behaviour::NestedBraces) && !level::is_on_trial() {
                    let warning = Error::new("A quoted string inside an expression should not hold a template.");
                    let hint = "write `name` in place of `'{{ name }}'`";
                    frame.scope.context().warn(warning.at(text.origin()).with_hint(hint));
                }
                self.embedded(text)
            }
            Expr::Braced { template, is_term } => {
                // What does not compile was quoted to keep it from Jinja, as `'{{ .State }}'` is.
                let is_rendered = (*is_term || level::is_storing())
                    && frame.scope.has(Behaviour::NestedBraces)
                    && program::compiled(template, Dialect::Inline, frame.scope.environment()).is_ok();
                if is_rendered { self.embedded(template) } else { Ok(Item::of(template.inert())) }
            }
            Expr::Variable { name, slot } => self.local(*slot)?.map_or_else(|| frame.variable(name), Ok),
            Expr::Given(slot) => Ok(self.local(*slot)?.unwrap_or(Item::NONE)),
            Expr::Get(pair) => self.get(&pair[0], &pair[1]),
            Expr::Slice(of, bounds) => self.slice(of, bounds),
            Expr::List(items) => Ok(frame.list(self.all(items)?)),
            Expr::Tuple(items) => Ok(Item::Tuple(self.all(items)?.into_iter().map(|x| frame.held(x)).collect())),
            Expr::Dict(entries) => self.dict(entries),
            Expr::Not(inner) => Ok(Item::of(!self.eval(inner)?.truth()?)),
            Expr::Negative(inner) => operators::negate(&self.eval(inner)?),
            Expr::And(pair) | Expr::Or(pair) => {
                let first = self.eval(&pair[0])?;
                if first.truth()? == matches!(expr, Expr::Or(_)) { Ok(first) } else { self.eval(&pair[1]) }
            }
            Expr::Arithmetic(operator, pair) => operator.apply(frame, &self.eval(&pair[0])?, &self.eval(&pair[1])?),
            Expr::Compare(first, rest) => {
                let mut left = self.eval(first)?;
                for (comparison, right) in rest {
                    let right = self.eval(right)?;
                    if !comparison.holds(frame, &left, &right)? {
                        return Ok(Item::of(false));
                    }
                    left = right;
                }
                Ok(Item::of(true))
            }
            Expr::If { test, then, otherwise } => match (self.eval(test)?.truth()?, otherwise) {
                (true, _) => self.eval(then),
                (false, Some(otherwise)) => self.eval(otherwise),
                (false, None) => Ok(Item::Blank),
            },
            Expr::Filters(input, stages) => self.filters(input, stages),
            Expr::Test(input, test, args) => {
                let (input, args) = (self.eval(input)?, self.arguments(args)?);
                Item::caught(test.with(frame, &args).and_then(|test| test(&input)).map(Item::of))
            }
            Expr::Method(receiver, name, args) => {
                let (receiver, args) = (self.eval(receiver)?, self.arguments(args)?);
                Item::caught(self.method(&receiver, name, args))
            }
            Expr::Call(callee, args) => {
                let (callee, args) = (self.eval(callee)?, self.arguments(args)?);
                Item::caught(self.call(&callee, args))
            }
        }
    }

    /// Older releases rendered it as part of the text around it, so there a number is text.
    fn embedded(&self, template: &Text) -> Result<Item> {
        let item = self.frame.force(Item::Lazy(template.into(), self.frame.scope.clone()))?;
        let is_text = self.frame.scope.has(Behaviour::NestedBraces) && !item.is_list() && !item.is_mapping();
        if is_text { Output::Text.shape(self.frame, item) } else { Ok(item) }
    }

    fn local(&self, slot: usize) -> Result<Option<Item>> {
        self.machine.as_ref().map_or(Ok(None), |machine| machine.local(slot))
    }

    fn all(&mut self, exprs: &[Expr]) -> Result<Vec<Item>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn filters(&mut self, input: &Expr, stages: &[Stage]) -> Result<Item> {
        let mut item = self.eval(input)?;
        for (at, stage) in stages.iter().enumerate() {
            if filter_cache::is_worthwhile(self.frame, &item, &stage.filter) && !level::is_on_trial() {
                let rest = &stages[at..];
                let args = rest.iter().map(|stage| self.arguments(&stage.arguments)).collect::<Result<Vec<_>>>()?;
                return filter_cache::apply(self.frame, item, rest, &args);
            }
            item = stage.filter.apply(self.frame, item, &self.arguments(&stage.arguments)?)?;
        }
        Ok(item)
    }

    fn get(&mut self, of: &Expr, key: &Expr) -> Result<Item> {
        let of = self.eval(of)?;
        if let (Expr::Constant(key), false) = (key, matches!(of, Item::Machine(_))) {
            return self.frame.get(&of, key);
        }
        let key = self.eval(key)?;
        match (&of, &self.machine) {
            (Item::Undefined(_), _) => Ok(of),
            _ if matches!(key, Item::Undefined(_)) && self.frame.scope.has(Behaviour::LenientUndefined) => Ok(key),
            (Item::Machine(object), Some(machine)) => machine.attribute(object, &self.frame.text(&key)?),
            _ => self.frame.get(&of, &self.frame.value(&key)?),
        }
    }

    fn slice(&mut self, of: &Expr, bounds: &[Option<Expr>; 3]) -> Result<Item> {
        let of = self.eval(of)?;
        let mut numbers = [None; 3];
        for (number, bound) in numbers.iter_mut().zip(bounds) {
            *number = args::integer(bound.as_ref().map(|bound| self.eval(bound)).transpose()?.as_ref())?;
        }
        Held::by(self.frame, &of).pass_on(self.frame, &Args::default(), self.frame.slice(&of, numbers))
    }

    fn dict(&mut self, pairs: &[[Expr; 2]]) -> Result<Item> {
        let mut entries = Entries::default();
        for [key, value] in pairs {
            let key = self.eval(key)?;
            entries.insert(self.frame.key(&key)?, self.eval(value)?);
        }
        Ok(self.frame.dict(entries))
    }

    fn arguments(&mut self, arguments: &[Argument]) -> Result<Args> {
        let mut args = Args::default();
        for Argument { passing, expr } in arguments {
            let item = self.eval(expr)?;
            match passing {
                Passing::Positional => args.positional.push(item),
                Passing::Named(name) => args.named.push((name.clone(), item)),
                Passing::Spread => args.positional.extend(self.frame.iterate(&item)?),
                Passing::SpreadNamed if item.defined()?.is_mapping() => {
                    let entries = self.frame.entries(&item)?.into_iter();
                    args.named.extend(entries.map(|(name, item)| (name.to_string().into(), item)));
                }
                Passing::SpreadNamed => {
                    return Err(Error::new(format!("what follows ** must be a mapping, not {}", item.type_name())));
                }
            }
        }
        Ok(args)
    }

    fn method(&mut self, receiver: &Item, name: &str, args: Args) -> Result<Item> {
        if let (Item::Machine(object), Some(machine)) = (receiver.defined()?, &mut self.machine) {
            return machine.method(object, name, args);
        }
        args.all().try_for_each(|item| item.sound().map(drop))?;
        match methods::call(self.frame, receiver, name, &args) {
            Ok(Some(result)) => Held::by(self.frame, receiver).pass_on(self.frame, &args, Ok(result)),
            // A mapping or a namespace may hold a macro.
            Ok(None) => self.call(&self.frame.get(receiver, &Value::from(name))?, args),
            Err(error) => Err(super::filters::naming(error, format_args!("{}.{name}()", receiver.type_name()))),
        }
    }

    fn call(&mut self, callee: &Item, args: Args) -> Result<Item> {
        match (callee.defined()?, &mut self.machine) {
            (Item::Function(function), _) => function.call(self.frame, args),
            (Item::Method(method), _) => self.method(&method.0, &method.1, args),
            (Item::Joiner(joiner), _) => Ok(globals::join_next(joiner)),
            (Item::Machine(object), Some(machine)) => machine.call(object, args),
            _ => Err(Error::new(format!("'{}' object is not callable", callee.type_name()))),
        }
    }
}
