//! Values of the type `json`, which stand for the number, text or boolean that they hold.
//!
//! The use decides the conversion. An object whose keys have types of their own is no such value.

use super::Checker;
use super::context::Operand;
use super::mixed_numbers::is_small_constant;
use super::scope::{Binding, CheckedPipeline};
use crate::Error;
use crate::expr::{Arithmetic, Column, Expr};
use mrql_stdlib::{Argument, HOLDING, JSON_BOOL, JSON_NUMBER, Mismatch};
use mrql_values::Type;

/// What a function may take a `json` argument as, in the order of preference.
const PARAMETER_TYPES: [Type; 5] = [
    Type::Float,
    Type::Text,
    Type::Int,
    Type::Time,
    Type::Duration,
];

/// What a comparison asks of its operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Equality,
    Order,
}

pub fn is_json(value: &Expr) -> bool {
    value.ty == Type::Json
}

/// The type of the first of `operands` that a `json` value could be converted to.
fn type_of_others(operands: &[Operand]) -> Option<Type> {
    let mut types = operands.iter().map(|(value, _)| &value.ty);
    types
        .find(|ty| ty.is_quantity() || ty.is_moment() || matches!(ty, Type::Text | Type::Bool))
        .cloned()
}

/// The function that gives the keys by which a `json` number is compared with numbers of these `types`.
fn key_beside<'t>(mut types: impl Iterator<Item = &'t Type>) -> &'static str {
    match types.any(|ty| *ty == Type::Float) {
        true => "float_key",
        false => "number_key",
    }
}

impl Checker<'_> {
    /// The number that `value` holds, to compute with. Its type is that of a column of all such numbers so far.
    pub(super) fn json_number(&mut self, value: &Expr) -> Expr {
        let ty = match value.columns().next() {
            Some(_) => self.schemas.precision.type_of_json_numbers(),
            None => Type::Float,
        };
        self.call_of(JSON_NUMBER, vec![value.clone()], ty)
    }

    /// What `value` holds, which must be of the type `ty`.
    pub(super) fn json_as(&mut self, value: &Expr, ty: &Type) -> Expr {
        let checked = match ty {
            Type::Float => return self.json_number(value),
            Type::Bool => return self.call_of(JSON_BOOL, vec![value.clone()], Type::Bool),
            _ if ty.is_moment() || ty.is_duration() => value.clone(),
            _ => self.holding(value, &ty.to_string()),
        };
        self.cast(checked, ty)
    }

    fn holding(&mut self, value: &Expr, need: &str) -> Expr {
        self.call_of(HOLDING, vec![value.clone(), Expr::text(need)], Type::Json)
    }

    /// The conversion that has the name of `ty`.
    fn cast(&mut self, value: Expr, ty: &Type) -> Expr {
        let name = ty.to_string();
        let call = self.call_of(&name, vec![value], ty.clone());
        self.with_nanos_if_needed(&name, call)
    }

    /// The text that stands for `value` in a comparison, as the function `name` gives it.
    fn key(&mut self, name: &str, value: &Expr) -> Expr {
        let ty = match value.ty {
            Type::Null => return value.clone(),
            Type::List(_) => Type::list(Type::Text),
            _ => Type::Text,
        };
        self.call_of(name, vec![value.clone()], ty)
    }

    /// What `value` is ordered by, if it is `json`.
    pub(super) fn order_of_json(&mut self, value: &Expr) -> Option<Expr> {
        is_json(value).then(|| self.key("order_key", value))
    }

    /// Converts the `json` values among `operands`, which must get one type, to what the others are.
    pub(super) fn convert_json_beside_others(&mut self, operands: &mut [Operand]) {
        let Some(ty) = type_of_others(operands) else {
            return;
        };
        for (value, _) in operands.iter_mut().filter(|(value, _)| is_json(value)) {
            *value = match &ty {
                Type::Text => self.cast(value.clone(), &ty),
                ty if ty.is_number() => self.json_number(value),
                ty => self.json_as(value, ty),
            };
        }
    }

    /// Converts the two `operands` of `op`. Beside a time or a duration, a `json` value is the one of those that suits.
    pub(super) fn convert_calculated(
        &mut self,
        op: Arithmetic,
        operands: &mut [Operand],
    ) -> Result<(), Error> {
        use Arithmetic::{Add, Divide, FloorDivide, Modulo, Subtract};
        self.convert_texts(operands)?;
        for at in 0..2 {
            if !is_json(&operands[at].0) {
                continue;
            }
            let other = &operands[1 - at].0.ty;
            let is_left = at == 0;
            let ty = match op {
                Add if other.is_moment() => Type::Duration,
                Add if other.is_duration() => Type::Time,
                Subtract if other.is_moment() => Type::Time,
                Subtract if other.is_duration() && is_left => Type::Time,
                Subtract | Modulo if other.is_duration() => Type::Duration,
                Divide | FloorDivide if other.is_duration() && is_left => Type::Duration,
                _ => Type::Float,
            };
            operands[at].0 = self.json_as(&operands[at].0, &ty);
        }
        Ok(())
    }

    /// Makes `operands` comparable, if some are `json`.
    pub(super) fn compare_json(
        &mut self,
        operands: &mut [Operand],
        test: Test,
    ) -> Result<(), Error> {
        if !operands.iter().any(|(value, _)| is_json(value)) {
            return Ok(());
        }
        if test == Test::Order {
            self.convert_texts(operands)?;
        }
        let others = Vec::from_iter(
            operands
                .iter()
                .map(|(value, _)| value.clone())
                .filter(|value| !matches!(value.ty, Type::Json | Type::Null)),
        );
        // A float does not tell all large ints apart, but is on the right side of any small constant.
        let are_small = others.iter().all(is_small_constant);
        let are_plain = others
            .iter()
            .all(|other| matches!(other.ty, Type::Int | Type::Float));
        let key = match test {
            Test::Equality if others.is_empty() => Some("equality_key"),
            Test::Order if others.is_empty() => Some("order_key"),
            _ => (are_plain && !are_small).then(|| key_beside(others.iter().map(|it| &it.ty))),
        };
        let ty = type_of_others(operands);
        for (value, _) in operands.iter_mut() {
            *value = match (key, &ty) {
                (Some(name), _) => self.key(name, value),
                _ if !is_json(value) => continue,
                (_, Some(ty)) if ty.is_number() && are_small => {
                    let number = self.holding(value, "number");
                    self.cast(number, &Type::Float)
                }
                (_, Some(Type::Text)) if test == Test::Order => self.json_as(value, &Type::Text),
                _ => continue,
            };
        }
        self.convert_json_beside_others(operands);
        Ok(())
    }

    fn convert_texts(&mut self, operands: &mut [Operand]) -> Result<(), Error> {
        for operand in operands.iter_mut().filter(|(value, _)| !is_json(value)) {
            self.convert(std::slice::from_mut(operand))?;
        }
        Ok(())
    }

    /// Converts the `json` arguments of the functions that compare their arguments with each other.
    pub(super) fn convert_compared_json(
        &mut self,
        name: &str,
        arguments: &mut [Operand],
    ) -> Result<(), Error> {
        match (name, &mut *arguments) {
            ("least" | "greatest", all) if all.iter().any(|(value, _)| is_json(value)) => {
                self.convert_texts(all)?;
                self.convert_json_beside_others(all);
                self.convert(all)?;
            }
            ("[?]", [(value, _), (list, _)]) if is_json(value) => match &list.ty {
                Type::List(element) if element.is_number() => {
                    let key = key_beside([&**element].into_iter());
                    *value = self.key(key, value);
                    *list = self.key(key, list);
                }
                Type::List(element) if **element == Type::Text => {
                    *value = self.cast(value.clone(), &Type::Text);
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    /// Converts a `json` argument to what the function `name` takes in its place, and says whether there was one.
    pub(super) fn convert_json_argument(
        &mut self,
        name: &str,
        arguments: &mut [Operand],
        mismatch: &Mismatch,
    ) -> bool {
        let function = self.library.function(name);
        let is_json_at = |at: &usize| arguments.get(*at).is_some_and(|(value, _)| is_json(value));
        let blamed = mismatch.argument.filter(is_json_at);
        let Some(at) = blamed.or((0..arguments.len()).find(is_json_at)) else {
            return false;
        };
        let is_taken = |ty: &Type| {
            let mut known = Vec::from_iter(arguments.iter().map(|(value, _)| value.as_argument()));
            known[at] = Argument::varying(ty.clone());
            function.is_some_and(|function| match function.resolve(&known) {
                Ok(_) => true,
                // Another argument has yet to be converted.
                Err(next) => next.argument.is_some_and(|other| {
                    other != at
                        && (is_json_at(&other) || self.meaning(&arguments[other].0).is_some())
                }),
            })
        };
        let taken = Vec::from_iter(PARAMETER_TYPES.into_iter().filter(is_taken));
        let value = &mut arguments[at].0;
        *value = match &taken[..] {
            [] => return false,
            // It only tells values apart, as `count_distinct` does.
            all if all.len() == PARAMETER_TYPES.len() => {
                let canonical = self.canonical(value);
                self.cast(canonical, &Type::Text)
            }
            [first, ..] => self.json_as(value, first),
        };
        true
    }

    fn canonical(&mut self, value: &Expr) -> Expr {
        self.call_of("canonical", vec![value.clone()], Type::Json)
    }

    /// Gives equal values of a `json` key of a group one spelling. The result is the columns that order the groups.
    pub(super) fn json_group_key(
        &mut self,
        table: &mut CheckedPipeline,
        key: &mut Binding,
    ) -> [Column; 2] {
        let canonical = self.canonical(&key.column.expr());
        key.column = table.materialize(canonical, Some(&key.name), &mut self.maker);
        let order = self.key("order_key", &key.column.expr());
        let order = table.materialize(order, None, &mut self.maker);
        [order, key.column.clone()]
    }
}
