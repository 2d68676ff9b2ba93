//! Why a query cannot be compiled, or an expression has no value.

use crate::Diagnostic;
use mrql_stdlib::{Fault, Shortfall};
use mrql_values::Type;
use std::fmt::Display;

/// Why a query cannot be compiled, or an expression has no value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A mistake in the query.
    #[error("{0}")]
    Query(Box<Diagnostic>),
    /// A mistake in the query, unless a type was guessed too narrow.
    #[error("{0}")]
    Mistyped(Box<Diagnostic>),
    /// A mistake in the command line.
    #[error("{0}")]
    Usage(String),
    /// An expression has no value for some row.
    #[error("{0}")]
    Evaluation(String),
    /// The same, unless its type is given more [precision](crate::Precision).
    #[error("{1}")]
    Shortfall(Shortfall, String),
    /// This machine cannot run the query's code.
    #[error("cannot compile the query for this machine: {0}")]
    Codegen(String),
}

impl Error {
    /// A mistake that a wider type might mend.
    pub fn mistyped(diagnostic: Diagnostic) -> Self {
        Self::Mistyped(Box::new(diagnostic))
    }

    /// An overflow of the word that holds `expr`, which has the type `ty`.
    pub fn overflow(expr: &impl Display, ty: &Type) -> Self {
        let fault = match ty {
            Type::Decimal(_) => Fault::short_of(Shortfall::Word),
            Type::NanoTime | Type::NanoDuration => Fault::beyond_nanos("a value"),
            _ => Fault::overflow(),
        };
        Self::fault(expr, &fault)
    }

    /// The failure of the call `expr`.
    pub fn fault(expr: &impl Display, fault: &Fault) -> Self {
        let message = match &fault.advice {
            _ if fault.is_complete => fault.to_string(),
            Some(advice) => format!("{fault} in `{expr}`; {advice}"),
            None => format!("{fault} in `{expr}`"),
        };
        match fault.shortfall {
            Some(shortfall) => Self::Shortfall(shortfall, message),
            None => Self::Evaluation(message),
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Query(Box::new(diagnostic))
    }
}
