//! Writes statements out again as a script for minijinja, with a helper call in the place of each expression.
//! Nothing of the author's gets into the script but the names of locals, macros and blocks.

use fleetplay_value::{Error, Origin, Result};
use minijinja::machinery::Span;
use minijinja::machinery::ast::{self, Stmt};

use super::Lowering;
use crate::jinja::expr::{Argument, Expr, Passing};
use crate::jinja::limits;
use crate::jinja::machine::{HELPER, Job, Role, Shape};
use crate::jinja::source::BLOCK_IN_MACRO;

/// The local that holds what the body of a `set` or `filter` block put out.
pub const CAPTURED: &str = "__captured";

pub fn may_put_out_nothing(statements: &[Stmt]) -> bool {
    statements.iter().all(|statement| match statement {
        Stmt::IfCond(choice) => {
            limits::with_stack(|| may_put_out_nothing(&choice.true_body) || may_put_out_nothing(&choice.false_body))
        }
        Stmt::ForLoop(each) => may_put_out_nothing(&each.else_body),
        Stmt::Set(_) | Stmt::SetBlock(_) | Stmt::Macro(_) | Stmt::Do(_) => true,
        Stmt::EmitRaw(text) => text.raw.is_empty(),
        _ => false,
    })
}

impl Lowering<'_> {
    pub fn statements(&mut self, statements: &[Stmt]) -> Result<()> {
        statements.iter().try_for_each(|statement| limits::with_stack(|| self.statement(statement)))
    }

    fn statement(&mut self, statement: &Stmt) -> Result<()> {
        match statement {
            Stmt::Template(template) => self.statements(&template.children)?,
            Stmt::EmitRaw(_) | Stmt::EmitExpr(_) => {
                if let Some((expr, place)) = self.output(statement)? {
                    self.emit(expr, place);
                }
            }
            Stmt::IfCond(choice) => self.choice(choice)?,
            Stmt::ForLoop(each) => self.each(each)?,
            Stmt::Set(set) => {
                let expr = self.expr(&set.expr)?;
                self.assign(&set.target, expr)?;
            }
            Stmt::SetBlock(set) => {
                self.capture(&set.body)?;
                let expr = self.optional(&set.filter)?.unwrap_or_else(|| self.given(CAPTURED));
                self.assign(&set.target, expr)?;
            }
            Stmt::FilterBlock(block)
                if let ast::Expr::Filter(named) = &block.filter
                    && matches!(&named.expr, Some(ast::Expr::Filter(mark)) if mark.name == BLOCK_IN_MACRO) =>
            {
                self.block_in_macro(named.name, &block.body, self.place(block.span()))?;
            }
            Stmt::FilterBlock(block) => {
                self.capture(&block.body)?;
                let expr = self.expr(&block.filter)?;
                self.emit(expr, self.place(block.span()));
            }
            Stmt::WithBlock(block) => {
                // One assignment of a tuple, since no value may see the names that are being given.
                let (mut targets, mut values) = (String::new(), String::new());
                for (target, value) in &block.assignments {
                    let (names, shape) = self.target(target)?;
                    targets += &format!("{names},");
                    values += &format!("{},", self.helper(Role::Assign(shape), value)?);
                }
                self.block(&format!("with ({targets}) = [{values}]"), &block.body, "endwith")?;
            }
            Stmt::AutoEscape(block) => match &block.enabled {
                ast::Expr::Const(flag) if !flag.value.is_true() => self.block("with", &block.body, "endwith")?,
                _ => {
                    let error = Error::new("`autoescape` is not supported").at(&self.place(block.span()));
                    return Err(error.with_hint("put `| escape` on the values that need it"));
                }
            },
            Stmt::Block(block) => match block.required {
                true => self.block(&format!("block {} required", block.name), &[], "endblock")?,
                false => self.block(&format!("block {}", block.name), &block.body, "endblock")?,
            },
            Stmt::Extends(extends) => {
                let parent = self.template(&extends.name, false)?;
                self.extends = true;
                self.tag(&format!("extends {parent}"));
            }
            Stmt::Include(include) => {
                let included = self.template(&include.name, include.ignore_missing)?;
                let [begin, end] = [Role::BeginInclude, Role::EndInclude]
                    .map(|role| format!("do {}", self.job(role, Expr::Tuple(Vec::new()), self.origin.clone())));
                // The `with` keeps what the included file sets from its includer.
                for tag in [begin.as_str(), "with", &format!("include {included}"), "endwith", &end] {
                    self.tag(tag);
                }
            }
            Stmt::Import(import) => {
                let (module, (name, _)) = (self.template(&import.expr, false)?, self.target(&import.name)?);
                self.tag(&format!("import {module} as {name}"));
            }
            Stmt::FromImport(import) => {
                let module = self.template(&import.expr, false)?;
                let mut names = Vec::new();
                for (name, alias) in &import.names {
                    names.push(format!(
                        "{} as {}",
                        self.target(name)?.0,
                        self.target(alias.as_ref().unwrap_or(name))?.0
                    ));
                }
                self.tag(&format!("from {module} import {}", names.join(", ")));
            }
            Stmt::Macro(definition) => {
                self.assigned.insert(definition.name.to_owned());
                let (parameters, body) = self.routine(definition)?;
                self.script += &format!("{{% macro {}({parameters}) %}}{body}{{% endmacro %}}", definition.name);
            }
            Stmt::CallBlock(block) => self.call_block(block)?,
            Stmt::Do(action) => {
                let expr = self.call(&action.call)?;
                let helper = self.job(Role::Assign(Shape::Name), expr, self.place(action.span()));
                self.tag(&format!("do {helper}"));
            }
            Stmt::Continue(_) => self.tag("continue"),
            Stmt::Break(_) => self.tag("break"),
        }
        Ok(())
    }

    fn tag(&mut self, contents: &str) {
        self.script.extend(["{% ", contents, " %}"]);
    }

    fn block(&mut self, open: &str, body: &[Stmt], close: &str) -> Result<()> {
        self.tag(open);
        self.statements(body)?;
        self.tag(close);
        Ok(())
    }

    /// It is defined outside the macro, and called from within.
    fn block_in_macro(&mut self, name: &str, body: &[Stmt], place: Origin) -> Result<()> {
        let outer = std::mem::take(&mut self.script);
        self.block(&format!("block {name}"), body, "endblock")?;
        let definition = std::mem::replace(&mut self.script, outer);
        self.hoisted += &definition;
        // The block that overrides it may read any of them.
        self.macro_reads.extend(self.assigned.iter().cloned());
        let call = self.given(&format!("self.{name}()"));
        self.emit(call, place);
        Ok(())
    }

    pub fn end_script(&mut self) {
        if self.extends {
            let names = Vec::from_iter(self.assigned.iter().cloned());
            self.slots.clone_from(&names);
            let helper = self.job(Role::Export(names), Expr::Tuple(Vec::new()), self.origin.clone());
            self.tag(&format!("do {helper}"));
        }
        if !self.hoisted.is_empty() {
            self.script += &format!("{{% if false %}}{}{{% endif %}}", self.hoisted);
        }
    }

    fn capture(&mut self, body: &[Stmt]) -> Result<()> {
        self.tag(&format!("set {CAPTURED}"));
        self.block("with", body, "endwith")?;
        self.tag("endset");
        Ok(())
    }

    /// The call that evaluates an expression which was just lowered.
    fn job(&mut self, role: Role, expr: Expr, place: Origin) -> String {
        let slots: String = self.slots.drain(..).map(|slot| format!(", {slot}")).collect();
        self.jobs.push(Job { role, expr, place });
        format!("{HELPER}({}, {}{slots})", self.unit, self.jobs.len() - 1)
    }

    pub fn helper(&mut self, role: Role, tree: &ast::Expr) -> Result<String> {
        let outer = std::mem::take(&mut self.slots);
        let expr = self.expr(tree)?;
        let helper = self.job(role, expr, self.place(tree.span()));
        self.slots = outer;
        Ok(helper)
    }

    fn emit(&mut self, expr: Expr, place: Origin) {
        let helper = self.job(Role::Emit, expr, place);
        self.script.extend(["{{ ", &helper, " }},"]);
    }

    fn template(&mut self, name: &ast::Expr, ignore_missing: bool) -> Result<String> {
        // What the other file does is not known yet.
        self.mutates = true;
        self.macro_reads.extend(self.assigned.iter().cloned());
        self.helper(Role::Load { ignore_missing }, name)
    }

    fn choice(&mut self, mut choice: &ast::IfCond) -> Result<()> {
        let mut keyword = "if";
        loop {
            let test = self.helper(Role::Truth, &choice.expr)?;
            self.tag(&format!("{keyword} {test}"));
            self.statements(&choice.true_body)?;
            match &choice.false_body[..] {
                [Stmt::IfCond(next)] => (keyword, choice) = ("elif", next),
                otherwise => return self.block("else", otherwise, "endif"),
            }
        }
    }

    fn each(&mut self, each: &ast::ForLoop) -> Result<()> {
        let (names, shape) = self.target(&each.target)?;
        let mut head = format!("for {names} in {}", self.helper(Role::Iterate(shape.clone()), &each.iter)?);
        if let Some(filter) = &each.filter_expr {
            head += &format!(" if {}", self.helper(Role::Truth, filter)?);
        }
        self.tag(&(head + if each.recursive { " recursive" } else { "" }));
        self.loops.push(shape);
        self.statements(&each.body)?;
        self.loops.pop();
        if each.else_body.is_empty() {
            self.tag("endfor");
            return Ok(());
        }
        // What it sets must end with it.
        self.tag("else");
        self.block("with", &each.else_body, "endwith")?;
        self.tag("endfor");
        Ok(())
    }

    fn target(&mut self, target: &ast::Expr) -> Result<(String, Shape)> {
        match target {
            ast::Expr::Var(variable) => {
                if !matches!(variable.id, "varargs" | "kwargs" | "caller") {
                    self.assigned.insert(variable.id.to_owned());
                }
                Ok((variable.id.to_owned(), Shape::Name))
            }
            ast::Expr::List(list) => {
                let parts: Vec<_> = list.items.iter().map(|part| self.target(part)).collect::<Result<_>>()?;
                let names: String = parts.iter().map(|(names, _)| format!("{names},")).collect();
                Ok((format!("({names})"), Shape::Tuple(parts.into_iter().map(|(_, shape)| shape).collect())))
            }
            _ => {
                Err(Error::new("Syntax error in template: only names can be assigned here")
                    .at(&self.place(target.span())))
            }
        }
    }

    fn assign(&mut self, target: &ast::Expr, value: Expr) -> Result<()> {
        let place = self.place(target.span());
        let statement = if let ast::Expr::GetAttr(attribute) = target {
            let both = Expr::Tuple(vec![self.expr(&attribute.expr)?, value]);
            format!("do {}", self.job(Role::SetAttribute(attribute.name.into()), both, place))
        } else {
            let (names, shape) = self.target(target)?;
            format!("set {names} = {}", self.job(Role::Assign(shape), value, place))
        };
        self.tag(&statement);
        Ok(())
    }

    /// The parameters and the body of a macro or a caller.
    fn routine(&mut self, definition: &ast::Spanned<ast::Macro>) -> Result<(String, String)> {
        let outer = (std::mem::take(&mut self.script), std::mem::take(&mut self.macro_reads));
        let mut parameters = Vec::new();
        let first_default = definition.args.len() - definition.defaults.len();
        for (at, parameter) in definition.args.iter().enumerate() {
            let (name, _) = self.target(parameter)?;
            let default = at.checked_sub(first_default).map(|at| &definition.defaults[at]);
            self.default_parameter(&name, default, parameter.span())?;
            parameters.push(name);
        }
        self.statements(&definition.body)?;
        let mut body = std::mem::replace(&mut self.script, outer.0);
        let reads = std::mem::replace(&mut self.macro_reads, outer.1);
        for special in ["varargs", "kwargs"] {
            if reads.contains(special) && !parameters.iter().any(|name| name == special) {
                parameters.push(format!("__{special}"));
                body.insert_str(0, &format!("{{% set {special} = __{special} %}}"));
            }
        }
        // minijinja encloses no name that the macro sets before it reads it, as it takes `set a = a + 1` to do.
        let names: String = reads.iter().map(|name| format!("{name},")).collect();
        self.macro_reads.extend(reads.into_iter().filter(|name| name != "caller"));
        Ok((parameters.join(", "), format!("{{% if false %}}{{{{ [{names}] }}}}{{% endif %}}{body}")))
    }

    /// A parameter that was not given must not fall through to a variable of the same name.
    fn default_parameter(&mut self, name: &str, default: Option<&ast::Expr>, span: Span) -> Result<()> {
        let slot = self.slot(name);
        let expr = default.map_or(Ok(Expr::Constant(name.into())), |default| self.expr(default))?;
        let helper = self.job(Role::Parameter { slot, has_default: default.is_some() }, expr, self.place(span));
        self.tag(&format!("set {name} = {helper}"));
        Ok(())
    }

    fn call_block(&mut self, block: &ast::Spanned<ast::CallBlock>) -> Result<()> {
        let (parameters, body) = self.routine(&block.macro_decl)?;
        let mut call = self.call(&block.call)?;
        if let Expr::Call(_, arguments) | Expr::Method(_, _, arguments) = &mut call {
            // The machine adds the caller after the last slot.
            arguments.push(Argument { passing: Passing::Named("caller".into()), expr: Expr::Given(self.slots.len()) });
        }
        let helper = self.job(Role::Emit, call, self.place(block.span()));
        self.script += &format!("{{% call({parameters}) {helper} %}}{body}{{% endcall %}},");
        Ok(())
    }
}
