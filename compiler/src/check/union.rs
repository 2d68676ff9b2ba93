//! `union`.

use super::Checker;
use super::scope::{Binding, CheckedPipeline, Order, Scope, Visibility};
use super::widening::widen;
use crate::Error;
use crate::expr::{Column, Expr};
use crate::logical::{Operator, SortKey, Step, Union};
use crate::syntax::Name;
use mrql_values::Type;

/// The type of a column of a union. The keys of objects keep their types, as they do over several files.
pub fn united(first: &Type, second: &Type) -> Option<Type> {
    match (first, second) {
        (Type::List(first), Type::List(second)) => united(first, second).map(Type::list),
        (Type::Object(first), Type::Object(second)) => {
            let mut fields = first.clone();
            for (key, ty) in second {
                match fields.iter_mut().find(|(known, _)| known == key) {
                    Some((_, known)) => *known = united(known, ty).unwrap_or(Type::Json),
                    None => fields.push((key.clone(), ty.clone())),
                }
            }
            Some(Type::Object(fields))
        }
        _ => first.common(second),
    }
}

/// Whether two names differ only in letter case, and each of `sides` has just one such column.
fn is_respelled(first: &str, second: &str, sides: &[CheckedPipeline; 2]) -> bool {
    let lower = first.to_lowercase();
    let count = |side: &CheckedPipeline| {
        side.scope
            .bindings
            .iter()
            .filter(|it| it.name.to_lowercase() == lower)
            .count()
    };
    second.to_lowercase() == lower && sides.iter().all(|side| count(side) == 1)
}

impl Checker<'_> {
    pub(super) fn union(
        &mut self,
        first: CheckedPipeline,
        input: &Name,
    ) -> Result<CheckedPipeline, Error> {
        let other = self.relation(input)?;
        self.concatenate([first, other], input)
    }

    /// The rows of both `sides`, of which messages call the second `input`. The first key of their order is the side.
    pub(super) fn concatenate(
        &mut self,
        mut sides: [CheckedPipeline; 2],
        input: &Name,
    ) -> Result<CheckedPipeline, Error> {
        let mut scope = Scope {
            open: sides
                .iter()
                .flat_map(|side| side.scope.open.clone())
                .collect(),
            ..Scope::default()
        };
        scope.sources = sides
            .iter()
            .flat_map(|side| side.scope.sources.clone())
            .collect();
        // A key that one side's rows show late would belong to the other side's column of that name.
        sides.iter().for_each(|side| self.see_whole_rows(side));
        let all: Vec<Binding> = sides
            .iter()
            .flat_map(|side| side.scope.bindings.clone())
            .collect();
        let (visible, hidden) = all
            .iter()
            .partition::<Vec<_>, _>(|binding| binding.visibility == Visibility::Visible);
        for Binding {
            name, visibility, ..
        } in visible.into_iter().chain(hidden)
        {
            let is_namesake = |binding: &&Binding| {
                binding.name == *name || is_respelled(&binding.name, name, &sides)
            };
            if scope.bindings.iter().any(|binding| is_namesake(&binding)) {
                continue;
            }
            let found = sides
                .each_ref()
                .map(|side| side.scope.bindings.iter().find(is_namesake));
            // A hidden column of another type is no part of a visible one.
            let is_part = |own: &&Binding| {
                own.visibility == *visibility
                    || found
                        .iter()
                        .flatten()
                        .all(|other| united(&own.column.ty, &other.column.ty).is_some())
            };
            let values = found.map(|binding| {
                let binding = binding.filter(is_part);
                binding.map_or(Expr::null(Type::Null), |binding| binding.column.expr())
            });
            let (ty, values) = match united(&values[0].ty, &values[1].ty) {
                None if *visibility != Visibility::Visible => continue,
                _ => self.in_one_type(name, values, input)?,
            };
            let column = self.unite(&mut sides, name, ty, values);
            scope.bindings.push(Binding {
                visibility: *visibility,
                ..Binding::visible(name, column)
            });
        }
        let side_orders = sides.each_ref().map(|side| side.order.keys.clone());
        let mut order = vec![SortKey::ascending(&self.unite(
            &mut sides,
            "side",
            Type::Int,
            [Expr::int(0), Expr::int(1)],
        ))];
        for (side, keys) in side_orders.iter().enumerate() {
            for SortKey { column, direction } in keys {
                let values = [0, 1].map(|it| {
                    if it == side {
                        column.expr()
                    } else {
                        Expr::null(Type::Null)
                    }
                });
                order.push(SortKey {
                    column: self.unite(&mut sides, &column.name, column.ty.clone(), values),
                    direction: *direction,
                });
            }
        }
        let [mut table, other] = sides;
        table
            .identity
            .shape
            .push_str(&format!("({})", other.identity.shape));
        table.push(Operator::Union(Box::new(Union {
            other: other.pipeline,
            side_orders,
            order: order.clone(),
        })));
        Ok(CheckedPipeline {
            scope,
            order: Order {
                keys: order,
                ..Order::default()
            },
            ..table
        })
    }

    /// The type that holds both `values` of the column `name`, and what they are converted to on the way. The second
    /// is from `input`.
    pub(super) fn in_one_type(
        &mut self,
        name: &str,
        values: [Expr; 2],
        input: &Name,
    ) -> Result<(Type, [Expr; 2]), Error> {
        let mut operands = values.clone().map(|value| (value, input.span));
        if united(&values[0].ty, &values[1].ty).is_none() {
            self.convert_beside_others(&mut operands)?;
        }
        let converted = operands.map(|(value, _)| value);
        let ty = united(&converted[0].ty, &converted[1].ty).ok_or_else(|| {
            let message = format!(
                "the column `{name}` is {} here, but {} in `{}`",
                values[0].ty, values[1].ty, input.text
            );
            let help = format!("convert one side first, as in `derive {name} = text({name})`");
            Error::mistyped(self.mistake(message, input.span, "").help(help))
        })?;
        Ok((ty, converted))
    }

    /// A column that both sides of a union make, each from its own value.
    fn unite(
        &mut self,
        sides: &mut [CheckedPipeline; 2],
        name: &str,
        ty: Type,
        values: [Expr; 2],
    ) -> Column {
        let column = self.maker.make(name, ty);
        for (side, value) in sides.iter_mut().zip(values) {
            self.inherit_origins(&column, &value);
            side.push(Operator::Step(Step::Derive(
                column.clone(),
                widen(value, &column.ty),
            )));
        }
        column
    }
}
