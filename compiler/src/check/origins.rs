//! Follows the values of a source's columns through the query, so that what the source says of them still holds.

use super::Checker;
use super::context::Operand;
use super::scope::CheckedPipeline;
use crate::expr::{Column, Expr, ExprKind, Op};
use crate::{Diagnostic, Error};
use mrql_schema::Caveat;
use mrql_values::text::meaning::Meaning;
use mrql_values::{Constant, Type};

/// A column of a source whose type may surprise.
#[derive(Clone)]
pub struct Origin {
    pub source: usize,
    /// As its scan gives it.
    pub column: Column,
    /// The keys inside it that the caveat is about. Lists on the way add nothing.
    pub path: Vec<String>,
    pub caveat: Caveat,
}

impl Origin {
    /// The origin of `key` in these objects, if it has a caveat and a value of type `ty` can have that.
    fn of_key(mut self, key: &str, ty: &Type) -> Option<Self> {
        let Caveat::Keys(mut keys) = self.caveat else {
            return None;
        };
        self.caveat = keys.remove(key)?;
        self.path.push(key.to_owned());
        matches!(ty, Type::Text | Type::Object(_) | Type::List(_)).then_some(self)
    }

    /// The origin of the elements of these lists, unless their type `ty` says nothing of what they hold.
    fn of_element(mut self, ty: &Type) -> Option<Self> {
        let Caveat::Elements(caveat) = self.caveat else {
            return None;
        };
        self.caveat = *caveat;
        (*ty != Type::Json).then_some(self)
    }

    /// The origin of lists of these values.
    fn of_list(mut self) -> Self {
        self.caveat = Caveat::Elements(self.caveat.into());
        self
    }

    /// Whether `value` is just what the scan gives.
    pub fn is(&self, mut value: &Expr) -> bool {
        for key in self.path.iter().rev() {
            match value.arguments_of(".") {
                Some([object, name]) if *name == Expr::text(key) => value = object,
                _ => return false,
            }
        }
        value.as_column() == Some(&self.column)
    }
}

impl Checker<'_> {
    /// The columns of sources whose values `value` passes on unchanged.
    pub(super) fn origins_of(&self, value: &Expr) -> Vec<Origin> {
        let passed = match &value.kind {
            ExprKind::Column(column) => {
                return self.origins.get(&column.id).cloned().unwrap_or_default();
            }
            ExprKind::Apply(Op::If, operands) => &operands[1..],
            ExprKind::Apply(Op::Coalesce, operands) => operands,
            ExprKind::Apply(Op::Retype, operands)
                if matches!(value.ty, Type::Object(_) | Type::List(_)) =>
            {
                operands
            }
            _ if let Some([object, key]) = value.arguments_of(".")
                && let Some(Constant::Text(key)) = key.as_constant() =>
            {
                let origins = self.origins_of(object).into_iter();
                return origins.filter_map(|it| it.of_key(key, &value.ty)).collect();
            }
            ExprKind::Apply(Op::Call(name), operands) => match name.as_str() {
                "[]" => {
                    let origins = self.origins_of(&operands[0]).into_iter();
                    return origins.filter_map(|it| it.of_element(&value.ty)).collect();
                }
                "[,]" => {
                    let origins = operands.iter().flat_map(|it| self.origins_of(it));
                    return origins.map(Origin::of_list).collect();
                }
                "sorted" | "unique" | "squeeze" | "reverse" | "slice"
                    if matches!(value.ty, Type::List(_)) =>
                {
                    &operands[..1]
                }
                "least" | "greatest" if value.ty == Type::Text => &operands[..],
                _ => &[],
            },
            _ => &[],
        };
        passed
            .iter()
            .flat_map(|operand| self.origins_of(operand))
            .collect()
    }

    /// A column of `table` that holds `value`, and has its origins.
    pub(super) fn column_of(
        &mut self,
        table: &mut CheckedPipeline,
        value: &Expr,
        name: Option<&str>,
    ) -> Column {
        let column = table.materialize(value.clone(), name, &mut self.maker);
        self.inherit_origins(&column, value);
        column
    }

    /// Notes that `column` holds values of `value`.
    pub(super) fn inherit_origins(&mut self, column: &Column, value: &Expr) {
        self.add_origins(column, self.origins_of(value));
    }

    /// Notes that `column` holds elements of `list`.
    pub(super) fn inherit_from_elements(&mut self, column: &Column, list: &Expr) {
        let origins = self.origins_of(list).into_iter();
        self.add_origins(column, origins.filter_map(|it| it.of_element(&column.ty)));
    }

    /// Notes that `column` holds lists of values of `element`.
    pub(super) fn inherit_as_elements(&mut self, column: &Column, element: &Expr) {
        let origins = self.origins_of(element).into_iter();
        self.add_origins(column, origins.map(Origin::of_list));
    }

    fn add_origins(&mut self, column: &Column, origins: impl IntoIterator<Item = Origin>) {
        for mut origin in origins {
            // A level that is put together with other values may be any text.
            if matches!(origin.caveat, Caveat::Level | Caveat::NoValue) && column.ty == Type::Text {
                origin.caveat = Caveat::SpelledLevel;
            }
            let known = self.origins.entry(column.id).or_default();
            if known
                .iter()
                .all(|other| other.column != origin.column || other.path != origin.path)
            {
                known.push(origin);
            }
        }
    }

    pub(super) fn caveat(&self, value: &Expr) -> Option<Caveat> {
        self.origins_of(value)
            .into_iter()
            .next()
            .map(|origin| origin.caveat)
    }

    /// What the text `value` spells, if that is known.
    pub(super) fn meaning(&self, value: &Expr) -> Option<Meaning> {
        match self.caveat(value)? {
            Caveat::Meaning(meaning) => Some(*meaning),
            _ => None,
        }
    }

    /// What to do about a column whose type is not what its user expects.
    pub(super) fn explain_type(&self, value: &Expr) -> Option<String> {
        Some(match self.caveat(value)?.innermost() {
            Caveat::AmbiguousDate { example } => format!(
                "`{value}` is text because {example:?} could have the day or the month first; \
                 give its source a `date_format:`, such as \"%d/%m/%Y\""
            ),
            Caveat::Codes { example } => format!(
                "`{value}` is text because {example:?} looks like a code; convert it with `int({value})` or `float({value})`"
            ),
            Caveat::Unlike { kind, example } => format!(
                "`{value}` is mostly {kind}, but text because {example:?} is not written like the others; \
                 say how they are written in its source's options, or convert it"
            ),
            Caveat::AmbiguousAmounts { reason } => {
                format!(
                    "`{value}` is text because {reason}; give its source `decimal:`, which is \".\" or \",\""
                )
            }
            Caveat::MixedAmounts { reason } => format!("`{value}` is text because {reason}"),
            Caveat::Meaning(_)
            | Caveat::Keys(_)
            | Caveat::Elements(_)
            | Caveat::Level
            | Caveat::SpelledLevel
            | Caveat::NoValue
            | Caveat::Placeholders => {
                return None;
            }
        })
    }

    pub(super) fn refuse_ambiguous_date(&self, (value, span): &Operand) -> Result<(), Error> {
        if !matches!(self.caveat(value), Some(Caveat::AmbiguousDate { .. })) {
            return Ok(());
        }
        let message = format!("`{value}` cannot be used as a date");
        Err(Error::mistyped(Diagnostic {
            help: self.explain_type(value),
            ..self.mistake(message, *span, "this is text")
        }))
    }
}
