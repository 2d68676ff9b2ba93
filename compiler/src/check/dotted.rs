//! `a.b.c`, which a row may spell as nested keys, as one dotted key, or as any mix of the two.
//!
//! The schema tells which spellings have been seen, and the value is the first of those that is not null in a row. A
//! longer key goes before a shorter one. The scan is told the name, so that a spelling that comes late widens the schema.

use super::Checker;
use super::context::NameContext;
use super::scope::{Binding, Scope, Visibility};
use super::union::united;
use super::widening::widen;
use crate::Error;
use crate::expr::{Expr, Op};
use crate::syntax::{self, ExprKind, Span};
use mrql_values::{Type, json};

type Names<'n> = [(&'n str, Span)];

pub fn dotted(names: &Names<'_>) -> String {
    Vec::from_iter(names.iter().map(|(name, _)| *name)).join(".")
}

/// The name of the key that `fields` reach in the column of `binding`, as its source would spell it.
fn key_name(binding: &Binding, fields: &Names<'_>) -> String {
    let mut names = vec![&*binding.column.name];
    names.extend(fields.iter().map(|(name, _)| *name));
    names.join(".")
}

fn input_of(binding: &Binding) -> Option<&String> {
    binding.origin.as_ref().map(|(input, _)| input)
}

/// The first of `values` that is not null. Their types are joined as those of one key are.
fn first_present(mut values: Vec<Expr>) -> Option<Expr> {
    if values.len() < 2 {
        return values.pop();
    }
    let ty = values.iter().fold(Type::Null, |ty, value| {
        united(&ty, &value.ty).unwrap_or_else(|| match json::shape::join(ty, value.ty.clone()) {
            Type::Text => Type::Text,
            _ => Type::Json,
        })
    });
    let converted = values.into_iter().map(|value| match ty {
        _ if united(&value.ty, &ty).is_some() => widen(value, &ty),
        Type::Text => Expr::apply(Op::Call("text".into()), [value], Type::Text),
        _ => Expr::apply(Op::Call("as_json".into()), [value], Type::Json),
    });
    converted.reduce(|first, next| Expr::apply(Op::Coalesce, [first, next], ty.clone()))
}

impl Checker<'_> {
    /// Has the readers of the column of `binding` watch for other spellings of its `fields`.
    pub(super) fn watch_spellings(&mut self, binding: &Binding, fields: &Names<'_>) {
        let name = key_name(binding, fields);
        if name.contains('.') {
            self.dotted_names.insert(name);
        }
    }

    /// The value of `names`, of which `binding` is the longest start that is a column, and `fields` the rest.
    pub(super) fn in_any_column(
        &mut self,
        scope: &Scope,
        names: &Names<'_>,
        binding: &Binding,
        fields: &Names<'_>,
    ) -> Result<Expr, Error> {
        let mut values = self.spellings(&binding.column.expr(), fields)?;
        // A name in backticks is one key, and a column that the query has made hides the keys that it is called after.
        let is_read = |binding: &Binding| {
            binding.visibility != Visibility::Assumed
                && !self.derived_columns.contains(&binding.column)
        };
        let mut shorter = Vec::new();
        if names.len() > 1 && is_read(binding) {
            self.watch_spellings(binding, fields);
            let name = key_name(binding, fields);
            for length in (1..names.len() - fields.len()).rev() {
                let (start, rest) = names.split_at(length);
                let of_input = || scope.find_in(start[0].0, &dotted(&start[1..])).cloned();
                let others = scope.find(&dotted(start)).cloned().into_iter();
                shorter.extend(
                    others
                        .chain(of_input())
                        .find(|other| {
                            other.visibility != Visibility::Assumed
                                && input_of(other) == input_of(binding)
                                && key_name(other, rest).eq_ignore_ascii_case(&name)
                        })
                        .map(|other| (other.column.expr(), rest)),
                );
            }
        }
        for (column, rest) in shorter {
            values.extend(self.spellings(&column, rest)?);
        }
        match first_present(values) {
            Some(value) => Ok(value),
            None => self.key_by_key(binding.column.expr(), fields),
        }
    }

    /// The value of `fields` inside `base`.
    pub(super) fn inside(&mut self, base: Expr, fields: &Names<'_>) -> Result<Expr, Error> {
        match first_present(self.spellings(&base, fields)?) {
            Some(value) => Ok(value),
            None => self.key_by_key(base, fields),
        }
    }

    /// The value of `tree`, which is fields of something other than a name, as in `parse_json(x).a.b`.
    pub(super) fn fields_of_value(
        &mut self,
        mut tree: &syntax::Expr,
        context: &mut NameContext<'_>,
    ) -> Result<Expr, Error> {
        let mut fields = Vec::new();
        while let ExprKind::Field { base, name } = &tree.kind {
            fields.insert(0, (name.text.as_str(), name.span));
            tree = base;
        }
        let base = self.expression(tree, context)?;
        self.inside(base, &fields)
    }

    /// Each way to `fields` that the type of `base` has.
    fn spellings(&mut self, base: &Expr, fields: &Names<'_>) -> Result<Vec<Expr>, Error> {
        let Some((_, span)) = fields.first() else {
            return Ok(vec![base.clone()]);
        };
        if base.ty == Type::Json {
            // Its keys are not known, so the call tries the spellings in each row.
            return Ok(vec![self.field(base.clone(), &dotted(fields), *span)?]);
        }
        let mut values = Vec::new();
        for length in (1..=fields.len()).rev() {
            let key = dotted(&fields[..length]);
            if json::shape::key_type(&base.ty, &key).is_some() {
                let inner = self.field(base.clone(), &key, *span)?;
                values.extend(self.spellings(&inner, &fields[length..])?);
            }
        }
        Ok(values)
    }

    /// The nested spelling, for `fields` that no row has shown. It notes the key that is missing.
    fn key_by_key(&mut self, mut value: Expr, fields: &Names<'_>) -> Result<Expr, Error> {
        for (name, span) in fields {
            value = self.field(value, name, *span)?;
        }
        Ok(value)
    }
}
