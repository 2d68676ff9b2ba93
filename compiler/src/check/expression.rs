//! Gives expressions their types.

use super::context::{NameContext, Operand};
use super::decimals::is_out_of_reach;
use super::mixed_numbers::{self, may_round};
use super::names::{chain, resolve};
use super::widening::{int_if_whole, widen};
use super::{Checker, calendar};
use crate::Error;
use crate::expr::{Arithmetic, Comparison, Expr, Op};
use crate::interpreter::evaluate_constant;
use crate::rules::fold_constants::fold;
use crate::syntax::{self, ExprKind, MAX_DEPTH, Span, UnaryOp};
use mrql_values::text::nearest;
use mrql_values::{Constant, Type};

/// A longer list is searched by a loop, not by one compiled comparison for each element.
const UNROLLED_ELEMENTS: usize = 32;

impl Checker<'_> {
    pub(super) fn expression(
        &mut self,
        tree: &syntax::Expr,
        context: &mut NameContext<'_>,
    ) -> Result<Expr, Error> {
        self.expand(1, tree.span)?;
        self.limit_depth(self.depth, tree.span)?;
        self.depth += 1;
        let checked = self.node(tree, context);
        self.depth -= 1;
        checked
    }

    pub(super) fn limit_depth(&self, depth: usize, span: Span) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            let message =
                format!("with its functions inlined, this expression is over {MAX_DEPTH} deep");
            return Err(self
                .mistake(message, span, "")
                .help("name a part of it with `derive`")
                .into());
        }
        Ok(())
    }

    pub(super) fn operand(
        &mut self,
        tree: &syntax::Expr,
        context: &mut NameContext<'_>,
    ) -> Result<Operand, Error> {
        Ok((self.expression(tree, context)?, tree.span))
    }

    pub(super) fn operands(
        &mut self,
        trees: &[syntax::Expr],
        context: &mut NameContext<'_>,
    ) -> Result<Vec<Operand>, Error> {
        trees
            .iter()
            .map(|tree| self.operand(tree, context))
            .collect()
    }

    fn node(&mut self, tree: &syntax::Expr, context: &mut NameContext<'_>) -> Result<Expr, Error> {
        let span = tree.span;
        if let Some(names) = chain(tree) {
            let mut value = self.named(&names, context)?;
            if self.is_trying {
                self.guard(&mut value);
            }
            return Ok(value);
        }
        match &tree.kind {
            ExprKind::Name(_) => unreachable!("a name is a chain"),
            ExprKind::Literal(value) => {
                let value = Expr::literal(value.clone());
                let written = self
                    .script
                    .text
                    .get(span.start..span.end)
                    .filter(|_| self.foreign.is_none());
                Ok(calendar::literal(value, written.unwrap_or_default()))
            }
            ExprKind::Param(name) => self.parameter(name, span),
            ExprKind::List(items) => self
                .operands(items, context)
                .and_then(|items| self.library_call("[,]", items, span)),
            ExprKind::Field { .. } => self.fields_of_value(tree, context),
            ExprKind::Index { base, index } => self.index(base, index, context),
            ExprKind::Slice(parts) => self.slice(parts, span, context),
            ExprKind::Call { name, arguments } => self.call(name, arguments, span, context),
            ExprKind::Unary { op, operand } => self
                .operand(operand, context)
                .and_then(|operand| self.unary(*op, operand)),
            ExprKind::Binary { op, left, right } => {
                if matches!(right.kind, ExprKind::Literal(_)) {
                    self.warn_of_quoted_column(left, context.scope());
                }
                let left = self.operand(left, context)?;
                self.operand(right, context)
                    .and_then(|right| self.binary(*op, left, right))
            }
            ExprKind::In { value, list } => self.membership(value, list, context),
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => self.choice([condition, then, otherwise], context),
        }
    }

    fn parameter(&self, name: &str, span: Span) -> Result<Expr, Error> {
        self.parameters.get(name).cloned().ok_or_else(|| {
            let near = nearest(name, self.parameters.keys().map(String::as_str))
                .map(|near| format!("did you mean `${near}`?"));
            let mistake = self.mistake(
                format!("no parameter `${name}`"),
                span,
                near.unwrap_or_default(),
            );
            mistake
                .help(format!(
                    "declare it with its default first: `param {name} = ...`"
                ))
                .into()
        })
    }

    fn index(
        &mut self,
        base: &syntax::Expr,
        index: &syntax::Expr,
        context: &mut NameContext<'_>,
    ) -> Result<Expr, Error> {
        let (base, index) = (self.operand(base, context)?, self.operand(index, context)?);
        match (&base.0.ty, index.0.as_constant()) {
            (Type::Object(_), Some(Constant::Text(key))) => self.field(base.0, key, index.1),
            _ => self.library_call(
                "[]",
                vec![base.clone(), (int_if_whole(index.0), index.1)],
                base.1,
            ),
        }
    }

    fn slice(
        &mut self,
        parts: &[syntax::Expr; 3],
        span: Span,
        context: &mut NameContext<'_>,
    ) -> Result<Expr, Error> {
        let mut operands = self.operands(parts, context)?;
        if operands[0].0.ty == Type::Json {
            operands[0].0 = self.library_call("[*]", vec![operands[0].clone()], span)?;
        }
        for (bound, _) in &mut operands[1..] {
            *bound = int_if_whole(bound.clone());
        }
        self.library_call("slice", operands, span)
    }

    fn choice(
        &mut self,
        [condition, then, otherwise]: [&syntax::Expr; 3],
        context: &mut NameContext<'_>,
    ) -> Result<Expr, Error> {
        let condition = self.condition(condition, context)?;
        let branches = vec![
            self.operand(then, context)?,
            self.operand(otherwise, context)?,
        ];
        let branches = self.unify(branches, "`if` cannot mix")?;
        Ok(condition.choose(branches[0].clone(), branches[1].clone()))
    }

    fn unary(&mut self, op: UnaryOp, (mut value, span): Operand) -> Result<Expr, Error> {
        match (op, value.ty.clone()) {
            (UnaryOp::IsNull, _) => {
                self.guard(&mut value);
                Ok(self.without_placeholders(value).null_test())
            }
            (UnaryOp::Not, _) => Ok(Expr::apply(
                Op::Not,
                [self.truth((value, span))?],
                Type::Bool,
            )),
            (UnaryOp::Negate, Type::Null) => Ok(value),
            (UnaryOp::Negate, Type::Decimal(ty)) if ty.is_wide => {
                let negated = self.calculate_decimals(Arithmetic::Subtract, &Expr::int(0), &value);
                Ok(negated.expect("a difference of decimals is one"))
            }
            (UnaryOp::Negate, ty) if ty.is_quantity() => Ok(Expr::apply(Op::Negate, [value], ty)),
            (UnaryOp::Negate, ty) => {
                if let Some(converted) = self.converted(&(value, span))? {
                    return self.unary(op, (converted, span));
                }
                let mistake =
                    self.mistake(format!("cannot negate {ty}"), span, format!("this is {ty}"));
                Err(Error::mistyped(
                    mistake.help("to sort the other way, write `desc` after the key"),
                ))
            }
        }
    }

    fn membership(
        &mut self,
        value: &syntax::Expr,
        list: &syntax::Expr,
        context: &mut NameContext<'_>,
    ) -> Result<Expr, Error> {
        self.refuse_relation_as_list(value, list, context)?;
        let value = self.operand(value, context)?;
        let span = value.1;
        let items = match &list.kind {
            ExprKind::List(items) => self.operands(items, context)?,
            _ => {
                let mut items = self.expression(list, context)?;
                fold(&mut items, self.library);
                match (&value.0.ty, items.as_constant()) {
                    // One by one, these are read as dates, times, floats or levels.
                    (ty, Some(Constant::List(texts)))
                        if items.ty == Type::list(Type::Text)
                            && (ty.is_moment()
                                || *ty == Type::Float
                                || self.is_level(&value.0)) =>
                    {
                        texts
                            .iter()
                            .map(|text| (Expr::literal(text.clone()), list.span))
                            .collect()
                    }
                    _ if may_round(&value.0, &items) => {
                        let (converted, is_same) = mixed_numbers::convert(value.0);
                        let is_listed = self.library_call(
                            "[?]",
                            vec![(converted, span), (items, list.span)],
                            span,
                        )?;
                        return Ok(is_same.test(Op::And, is_listed));
                    }
                    _ => return self.library_call("[?]", vec![value, (items, list.span)], span),
                }
            }
        };
        items
            .iter()
            .try_for_each(|item| self.refuse_day_for_instant(&value, item))?;
        let mut items = [vec![value], items].concat();
        self.respell_levels(&mut items)?;
        self.convert_to_others(&mut items)?;
        let value = items.remove(0);
        if !mixed_numbers::may_round_among(&value.0, items.iter().map(|(item, _)| item)) {
            return self.among(value, items, list.span);
        }
        let other = if value.0.ty == Type::Int {
            Type::Float
        } else {
            Type::Int
        };
        let (others, alike): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|(item, _)| item.ty == other);
        let (converted, is_same) = mixed_numbers::convert(value.0.clone());
        let is_listed = is_same.test(Op::And, self.among((converted, span), others, list.span)?);
        Ok(if alike.is_empty() {
            is_listed
        } else {
            is_listed.test(Op::Or, self.among(value, alike, list.span)?)
        })
    }

    /// In SQL, `in` also takes a table.
    fn refuse_relation_as_list(
        &self,
        value: &syntax::Expr,
        list: &syntax::Expr,
        context: &NameContext<'_>,
    ) -> Result<(), Error> {
        let (Some(names), Some(scope)) = (chain(list), context.scope()) else {
            return Ok(());
        };
        let input = names[0].0;
        if resolve(scope, &names).is_some() || !self.definitions.relations.contains_key(input) {
            return Ok(());
        }
        let value = value.span.text(&self.script.text);
        let on = match names.get(1) {
            Some((column, _)) => format!("{value} == {input}.{column}"),
            None => value.to_owned(),
        };
        let mistake = self.mistake(
            format!("`in` needs a list, and `{input}` is a table"),
            list.span,
            "",
        );
        let help = format!(
            "for `in`, write `semi join {input} on {on}`; for `not in`, `anti join {input} on {on}`"
        );
        Err(mistake.help(help).into())
    }

    /// Whether `value` equals one of `items`, which are written at `list`.
    fn among(
        &mut self,
        value: Operand,
        mut items: Vec<Operand>,
        list: Span,
    ) -> Result<Expr, Error> {
        let span = value.1;
        let listed = items.len();
        items.retain(|(item, _)| {
            let mut item = item.clone();
            fold(&mut item, self.library);
            !is_out_of_reach(&value.0, &item)
        });
        if items.is_empty() && listed > 0 {
            // No value is among them, and null stays null.
            return Ok(value
                .0
                .clone()
                .test(Op::Compare(Comparison::NotEqual), value.0));
        }
        let mut operands = self.comparable([vec![value], items].concat())?;
        if operands.len() <= UNROLLED_ELEMENTS {
            return Ok(Expr::apply(Op::In, operands, Type::Bool));
        }
        let items = operands
            .split_off(1)
            .into_iter()
            .map(|item| (item, list))
            .collect();
        let items = self.library_call("[,]", items, list)?;
        self.library_call("[?]", vec![(operands.remove(0), span), (items, list)], span)
    }

    /// An expression that must be a bool.
    pub(super) fn condition(
        &mut self,
        tree: &syntax::Expr,
        context: &mut NameContext<'_>,
    ) -> Result<Expr, Error> {
        self.operand(tree, context)
            .and_then(|operand| self.truth(operand))
    }

    pub(super) fn truth(&mut self, (value, span): Operand) -> Result<Expr, Error> {
        if value.ty == Type::Json {
            return Ok(self.json_as(&value, &Type::Bool));
        }
        if !matches!(value.ty, Type::Bool | Type::Null) {
            let mistake = self.mistake(
                "a condition must be a bool",
                span,
                format!("this is {}", value.ty),
            );
            return Err(Error::mistyped(
                mistake.help("compare it, as in `x > 0`, or test it with `is not null`"),
            ));
        }
        Ok(widen(value, &Type::Bool))
    }

    /// The value and type of an expression that may read no column.
    pub(super) fn constant(&mut self, tree: &syntax::Expr) -> Result<(Constant, Type), Error> {
        let (constant, checked) = self.evaluated(tree)?;
        Ok((constant, checked.ty))
    }

    /// Its value, and the expression that has given it.
    pub(super) fn evaluated(&mut self, tree: &syntax::Expr) -> Result<(Constant, Expr), Error> {
        let help =
            "a constant is needed here; text goes in quotes, and a parameter starts with `$`";
        let value = self.expression(tree, &mut NameContext::Locals(&[], help))?;
        let constant = evaluate_constant(&value, self.library)
            .map_err(|error| self.mistake(error.to_string(), tree.span, ""))?;
        Ok((constant, value))
    }
}
