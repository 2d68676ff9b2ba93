//! Matching the arguments of a call to a function's parameters.

use mrql_values::{Constant, Type};

/// What is known of an argument before the job starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// Its type.
    pub ty: Type,
    /// Its value, if that is the same in every row.
    pub constant: Option<Constant>,
}

impl Argument {
    /// An argument that differs from row to row.
    pub fn varying(ty: Type) -> Self {
        Self { ty, constant: None }
    }

    pub(crate) fn constant_text(&self) -> Option<&str> {
        match &self.constant {
            Some(Constant::Text(text)) => Some(text),
            _ => None,
        }
    }

    /// The value of a constant number, or the microseconds of a constant duration.
    pub(crate) fn constant_number(&self) -> Option<f64> {
        self.constant.as_ref()?.to_float()
    }
}

/// The types of one call.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// One for each argument: its own type, or one that the caller must widen it to.
    pub parameters: Vec<Type>,
    /// The type of the result.
    pub returns: Type,
}

/// Why a call is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Mismatch {
    /// The argument at fault, from 0; none if it is the call as a whole.
    pub argument: Option<usize>,
    /// What is wrong, naming the function.
    pub message: String,
}

pub(crate) type Resolution = Result<Signature, Mismatch>;

/// A call whose number of arguments is already known to be right.
pub(crate) struct Call<'c> {
    pub name: &'c str,
    pub arguments: &'c [Argument],
}

impl Call<'_> {
    pub fn ty(&self, position: usize) -> &Type {
        &self.arguments[position].ty
    }

    /// Takes every argument as it is.
    pub fn returning(&self, returns: Type) -> Resolution {
        Ok(Signature {
            parameters: self
                .arguments
                .iter()
                .map(|argument| argument.ty.clone())
                .collect(),
            returns,
        })
    }

    /// Widens the first arguments to `parameters`, and takes any others as they are.
    pub fn taking(&self, parameters: &[Type], returns: Type) -> Resolution {
        let parameter = |position: usize| match parameters.get(position) {
            Some(wanted) => self.one_of(position, std::slice::from_ref(wanted)),
            None => Ok(self.ty(position).clone()),
        };
        Ok(Signature {
            parameters: (0..self.arguments.len())
                .map(parameter)
                .collect::<Result<_, _>>()?,
            returns,
        })
    }

    /// As [`taking`](Self::taking), for a result whose type follows the first argument's. Where that holds
    /// nothing but nulls, so does the result, and it fits any use too.
    pub fn following(&self, parameters: &[Type], returns: Type) -> Resolution {
        self.taking(
            parameters,
            if *self.ty(0) == Type::Null {
                Type::Null
            } else {
                returns
            },
        )
    }

    /// The first of `choices` that the argument has or widens to. A decimal stays one where both ints and floats are
    /// taken, and nanoseconds stay where times or durations are.
    pub fn one_of(&self, position: usize, choices: &[Type]) -> Result<Type, Mismatch> {
        let given = self.ty(position);
        let is_taken = match given {
            Type::Decimal(_) => choices.contains(&Type::Int) && choices.contains(&Type::Float),
            Type::NanoTime => choices.contains(&Type::Time),
            Type::NanoDuration => choices.contains(&Type::Duration),
            _ => false,
        };
        if is_taken {
            return Ok(given.clone());
        }
        if let Some(choice) = choices.iter().find(|choice| fits(given, choice)) {
            return Ok(choice.clone());
        }
        let mut wanted = choices
            .iter()
            .map(Type::to_string)
            .collect::<Vec<_>>()
            .join(", ");
        if let Some(comma) = wanted.rfind(',') {
            wanted.replace_range(comma..=comma, " or");
        }
        Err(self.wrong(
            position,
            format!("needs {wanted} here, not {given}{}", remedy(given, choices)),
        ))
    }

    /// The argument's type, if its values can be compared.
    pub fn ordered(&self, position: usize) -> Result<Type, Mismatch> {
        let given = self.ty(position);
        if !given.is_ordered() {
            return Err(self.wrong(
                position,
                "cannot compare json; convert it with `text`, `int` or `float`",
            ));
        }
        Ok(given.clone())
    }

    /// The type that all the arguments widen to.
    pub fn common(&self) -> Result<Type, Mismatch> {
        self.arguments.iter().enumerate().try_fold(
            Type::Null,
            |so_far, (position, Argument { ty, .. })| {
                so_far
                    .common(ty)
                    .ok_or_else(|| self.wrong(position, format!("cannot mix {so_far} and {ty}")))
            },
        )
    }

    /// Demands that the argument, if it is given, is a constant number or duration that passes `test`.
    pub fn constant(
        &self,
        position: usize,
        wanted: &str,
        test: fn(f64) -> bool,
    ) -> Result<(), Mismatch> {
        match self.arguments.get(position) {
            Some(argument) if !argument.constant_number().is_some_and(test) => {
                Err(self.wrong(position, format!("needs a constant here: {wanted}")))
            }
            _ => Ok(()),
        }
    }

    /// Tries `read` on the argument if it is constant text, so that a mistake stops the job before it starts.
    pub fn validate<T>(
        &self,
        position: usize,
        read: fn(&str) -> Result<T, crate::Fault>,
    ) -> Result<(), Mismatch> {
        match self.arguments[position].constant_text().map(read) {
            Some(Err(fault)) => Err(Mismatch {
                argument: Some(position),
                message: fault.message,
            }),
            _ => Ok(()),
        }
    }

    /// A mismatch whose message is the function's name and then `complaint`.
    pub fn wrong(&self, position: usize, complaint: impl std::fmt::Display) -> Mismatch {
        Mismatch {
            argument: Some(position),
            message: format!("`{}` {complaint}", self.name),
        }
    }
}

fn fits(given: &Type, wanted: &Type) -> bool {
    match (given.as_decimal(), wanted) {
        (Some(given), Type::Decimal(wanted)) => given.places <= wanted.places,
        (_, Type::Int) if given.is_whole() => true,
        _ => given.common(wanted).as_ref() == Some(wanted),
    }
}

/// What to do about a value that is none of `choices`, to follow the complaint.
fn remedy(given: &Type, choices: &[Type]) -> String {
    let is_calendar = |ty: &Type| matches!(ty, Type::Date | Type::Time);
    if *given == Type::Text && choices.iter().all(is_calendar) {
        return "; convert it with `time(...)` or `parse_time(...)`, or give its source a `date_format:`".to_owned();
    }
    match (given, choices.first()) {
        (Type::List(_), Some(Type::Text)) => {
            "; to look for an element write `x in list`, and to work on each, `explode` it".to_owned()
        }
        (Type::Object(_), Some(Type::Text)) => "; name one of its keys, as in `x.id`".to_owned(),
        (_, Some(Type::Text)) => "; convert it with `text(...)`".to_owned(),
        (_, Some(Type::Duration)) if given.is_number() => {
            "; a duration has a unit, as in `30m`".to_owned()
        }
        _ if given.is_number() && choices.iter().all(is_calendar) => {
            "; convert it with `from_unix(...)`".to_owned()
        }
        (Type::Text, _) if choices.contains(&Type::Float) && choices.contains(&Type::Duration) => {
            "; convert it with `int(...)` or `float(...)`, or with `duration(...)` if it has units as in 81ms".to_owned()
        }
        (Type::Text | Type::Json, _) if choices.contains(&Type::Float) => {
            "; convert it with `int(...)` or `float(...)`".to_owned()
        }
        (
            Type::Text | Type::Json | Type::Float | Type::Decimal(_),
            Some(to @ (Type::Int | Type::Date | Type::Time | Type::Duration)),
        ) => {
            format!("; convert it with `{to}(...)`")
        }
        _ => String::new(),
    }
}
