//! Lowers expressions.

use std::collections::HashSet;

use fleetplay_value::{Error, Result, Text};
use minijinja::machinery::ast::{self, BinOpKind, CallArg, CallType, CompareOpKind, UnaryOpKind};

use super::{Lowering, Passed};
use crate::jinja::expr::{Argument, Expr, Passing, Stage};
use crate::jinja::filter_cache::FilterCache;
use crate::jinja::filters::Filter;
use crate::jinja::jinja_tests::Test;
use crate::jinja::machine::{Role, Shape};
use crate::jinja::operators::{Arithmetic, Comparison};
use crate::jinja::program::Dialect;
use crate::jinja::{limits, lookup, methods, source};

/// Each operator or filter of a chain is one level.
const MAX_NESTING: usize = 1_000;

impl Lowering<'_> {
    pub fn expr(&mut self, tree: &ast::Expr) -> Result<Expr> {
        if self.depth == MAX_NESTING {
            let error = Error::new(format!("an expression nests deeper than the limit of {MAX_NESTING}"));
            return Err(error.at(&self.place(tree.span())));
        }
        self.depth += 1;
        let expr = limits::with_stack(|| self.lower(tree));
        self.depth -= 1;
        expr
    }

    fn lower(&mut self, tree: &ast::Expr) -> Result<Expr> {
        Ok(match tree {
            ast::Expr::Var(variable) => self.variable(variable.id),
            ast::Expr::Const(constant) => self.constant(constant, self.dialect == Dialect::Expression)?,
            ast::Expr::GetAttr(get) => Expr::Get([self.expr(&get.expr)?, Expr::Constant(get.name.into())].into()),
            ast::Expr::GetItem(get) => Expr::Get(self.pair(&get.expr, &get.subscript_expr)?),
            ast::Expr::Slice(slice) => {
                let bounds = [self.optional(&slice.start)?, self.optional(&slice.stop)?, self.optional(&slice.step)?];
                Expr::Slice(self.boxed(&slice.expr)?, bounds.into())
            }
            ast::Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => Expr::Not(self.boxed(&unary.expr)?),
                UnaryOpKind::Neg => Expr::Negative(self.boxed(&unary.expr)?),
            },
            ast::Expr::BinOp(binary) => {
                let is_passed = matches!(binary.op, BinOpKind::Add | BinOpKind::Concat | BinOpKind::ScOr);
                binary_operation(binary.op, self.passed_if(is_passed, |it| it.pair(&binary.left, &binary.right))?)
            }
            ast::Expr::Compare(chain) => {
                let first = self.boxed(&chain.expr)?;
                let links = chain.ops.iter().map(|link| Ok((comparison(link.op), self.expr(&link.expr)?)));
                Expr::Compare(first, links.collect::<Result<_>>()?)
            }
            ast::Expr::IfExpr(choice) => Expr::If {
                test: self.boxed(&choice.test_expr)?,
                then: self.boxed(&choice.true_expr)?,
                otherwise: self.optional(&choice.false_expr)?.map(Box::new),
            },
            ast::Expr::Filter(filter) => {
                let input = match &filter.expr {
                    Some(input) => self.expr(input)?,
                    None => self.given(super::statements::CAPTURED),
                };
                let (given, filter) = (&filter.args, Filter::named(&unspaced(filter.name), self.environment));
                let is_passed = matches!(filter.short_name(), "default" | "d" | "ternary" | "combine" | "union");
                let arguments = self.passed_if(is_passed, |it| it.arguments(given, false))?;
                let (input, mut stages) = match input {
                    Expr::Filters(input, stages) => (input, stages),
                    input => (input.into(), Vec::new()),
                };
                stages.push(Stage { filter, arguments, cache: FilterCache::default() });
                Expr::Filters(input, stages)
            }
            ast::Expr::Test(test) => {
                let input = self.boxed(&test.expr)?;
                Expr::Test(
                    input,
                    Test::named(&unspaced(test.name), self.environment),
                    self.passed_if(false, |it| it.arguments(&test.args, false))?,
                )
            }
            ast::Expr::Call(call) => self.call(call)?,
            ast::Expr::List(list) => Expr::List(list.items.iter().map(|x| self.expr(x)).collect::<Result<_>>()?),
            ast::Expr::Tuple(tuple) => Expr::Tuple(tuple.items.iter().map(|x| self.expr(x)).collect::<Result<_>>()?),
            ast::Expr::Map(map) => {
                let entries = map.keys.iter().zip(&map.values).map(|(key, value)| Ok(*self.pair(key, value)?));
                Expr::Dict(entries.collect::<Result<_>>()?)
            }
        })
    }

    fn passed_if<T>(&mut self, is_passed: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.passed(if is_passed { self.passing } else { Passed::Nowhere }, lower)
    }

    fn passed<T>(&mut self, to: Passed, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.passing, to);
        let lowered = lower(self);
        self.passing = outer;
        lowered
    }

    fn boxed(&mut self, tree: &ast::Expr) -> Result<Box<Expr>> {
        self.expr(tree).map(Box::new)
    }

    pub fn optional(&mut self, tree: &Option<ast::Expr>) -> Result<Option<Expr>> {
        tree.as_ref().map(|tree| self.expr(tree)).transpose()
    }

    fn pair(&mut self, first: &ast::Expr, second: &ast::Expr) -> Result<Box<[Expr; 2]>> {
        Ok([self.expr(first)?, self.expr(second)?].into())
    }

    pub fn slot(&mut self, source: &str) -> usize {
        self.slots.iter().position(|known| known == source).unwrap_or_else(|| {
            self.slots.push(source.to_owned());
            self.slots.len() - 1
        })
    }

    pub fn given(&mut self, source: &str) -> Expr {
        Expr::Given(self.slot(source))
    }

    pub fn variable(&mut self, name: &str) -> Expr {
        self.macro_reads.insert(name.to_owned());
        Expr::Variable { name: name.into(), slot: self.slot(name) }
    }

    fn constant(&mut self, constant: &ast::Spanned<ast::Const>, may_embed: bool) -> Result<Expr> {
        use minijinja::value::ValueKind;
        let value = &constant.value;
        let Some(masked) = value.as_str() else {
            return Ok(Expr::Constant(match (value.kind(), u128::try_from(value.clone())) {
                (ValueKind::Bool, _) => value.is_true().into(),
                (ValueKind::Number, Ok(number)) if value.is_integer() => number.into(),
                _ => f64::try_from(value.clone()).ok().into(),
            }));
        };
        let place = self.place(constant.span());
        let mut text = self.source.unmask(masked).replace('\n', self.newline);
        // YAML has had its turn at the backslashes of a playbook's `{{ }}`, and nobody wants to double them again.
        if !(self.is_output && self.dialect == Dialect::Inline) {
            text = source::unescape(&text).map_err(|error| error.during("Syntax error in a string").at(&place))?;
        }
        let authored = text.contains('{').then(|| Text::authored(text.as_str(), place)).filter(Text::is_template);
        Ok(match (authored, self.passing) {
            (Some(template), _) if may_embed => Expr::Embedded(template),
            (Some(template), Passed::ToLookup) => Expr::Braced { template, is_term: true },
            (Some(template), Passed::Out) if self.dialect == Dialect::Inline => {
                Expr::Braced { template, is_term: false }
            }
            _ => Expr::Constant(text.into()),
        })
    }

    /// An argument of a lookup after its name, whose string constants are rendered.
    fn term(&mut self, tree: &ast::Expr) -> Result<Expr> {
        match tree {
            ast::Expr::Const(constant) => self.constant(constant, true),
            ast::Expr::List(list) => list.items.iter().map(|x| self.term(x)).collect::<Result<_>>().map(Expr::List),
            ast::Expr::Map(map) => {
                let entries = map.keys.iter().zip(&map.values).map(|(k, v)| Ok([self.expr(k)?, self.term(v)?]));
                entries.collect::<Result<_>>().map(Expr::Dict)
            }
            _ => self.passed(Passed::ToLookup, |it| it.expr(tree)),
        }
    }

    fn arguments(&mut self, arguments: &[CallArg], are_terms: bool) -> Result<Vec<Argument>> {
        let mut names = HashSet::new();
        for argument in arguments {
            if let CallArg::Kwarg(name, tree) = argument
                && !names.insert(*name)
            {
                let error = Error::new(format!("Syntax error in template: keyword argument repeated: {name}"));
                return Err(error.at(&self.place(tree.span())));
            }
        }
        let lower = |(at, argument): (usize, &CallArg)| {
            let (passing, tree) = match argument {
                CallArg::Pos(tree) => (Passing::Positional, tree),
                CallArg::Kwarg(name, tree) => (Passing::Named((*name).into()), tree),
                CallArg::PosSplat(tree) => (Passing::Spread, tree),
                CallArg::KwargSplat(tree) => (Passing::SpreadNamed, tree),
            };
            Ok(Argument { passing, expr: if are_terms && at > 0 { self.term(tree)? } else { self.expr(tree)? } })
        };
        arguments.iter().enumerate().map(lower).collect()
    }

    pub fn call(&mut self, call: &ast::Spanned<ast::Call>) -> Result<Expr> {
        Ok(match (call.identify_call(), &call.args[..], self.loops.last().cloned()) {
            (CallType::Function("super"), [], _) => self.given("super()"),
            (CallType::Block(name), [], _) => self.given(&format!("self.{name}()")),
            (CallType::Function("loop"), [CallArg::Pos(items)], Some(shape)) => self.recursion(items, shape)?,
            (CallType::Method(receiver, name), arguments, _) => {
                self.mutates |= methods::changes_in_place(name);
                Expr::Method(
                    self.boxed(receiver)?,
                    name.into(),
                    self.passed_if(false, |it| it.arguments(arguments, false))?,
                )
            }
            (kind, arguments, _) => {
                let is_lookup = matches!(kind, CallType::Function(name) if lookup::FUNCTIONS.contains(&name));
                Expr::Call(self.boxed(&call.expr)?, self.arguments(arguments, is_lookup)?)
            }
        })
    }

    fn recursion(&mut self, items: &ast::Expr, shape: Shape) -> Result<Expr> {
        let helper = self.helper(Role::Iterate(shape), items)?;
        Ok(self.given(&format!("loop({helper})")))
    }
}

/// `ansible . builtin . bool` is one name.
fn unspaced(name: &str) -> String {
    name.split_whitespace().collect()
}

fn binary_operation(kind: BinOpKind, operands: Box<[Expr; 2]>) -> Expr {
    let compare = |comparison, operands: Box<[Expr; 2]>| {
        let [left, right] = *operands;
        Expr::Compare(left.into(), vec![(comparison, right)])
    };
    match kind {
        BinOpKind::ScAnd => Expr::And(operands),
        BinOpKind::ScOr => Expr::Or(operands),
        BinOpKind::Eq => compare(Comparison::Equal, operands),
        BinOpKind::Ne => compare(Comparison::NotEqual, operands),
        BinOpKind::Lt => compare(Comparison::Less, operands),
        BinOpKind::Lte => compare(Comparison::LessOrEqual, operands),
        BinOpKind::Gt => compare(Comparison::Greater, operands),
        BinOpKind::Gte => compare(Comparison::GreaterOrEqual, operands),
        BinOpKind::In => compare(Comparison::In, operands),
        BinOpKind::Add => Expr::Arithmetic(Arithmetic::Add, operands),
        BinOpKind::Sub => Expr::Arithmetic(Arithmetic::Subtract, operands),
        BinOpKind::Mul => Expr::Arithmetic(Arithmetic::Multiply, operands),
        BinOpKind::Div => Expr::Arithmetic(Arithmetic::Divide, operands),
        BinOpKind::FloorDiv => Expr::Arithmetic(Arithmetic::FloorDivide, operands),
        BinOpKind::Rem => Expr::Arithmetic(Arithmetic::Remainder, operands),
        BinOpKind::Pow => Expr::Arithmetic(Arithmetic::Power, operands),
        BinOpKind::Concat => Expr::Arithmetic(Arithmetic::Concat, operands),
    }
}

fn comparison(kind: CompareOpKind) -> Comparison {
    match kind {
        CompareOpKind::Eq => Comparison::Equal,
        CompareOpKind::Ne => Comparison::NotEqual,
        CompareOpKind::Lt => Comparison::Less,
        CompareOpKind::Lte => Comparison::LessOrEqual,
        CompareOpKind::Gt => Comparison::Greater,
        CompareOpKind::Gte => Comparison::GreaterOrEqual,
        CompareOpKind::In => Comparison::In,
        CompareOpKind::NotIn => Comparison::NotIn,
    }
}
