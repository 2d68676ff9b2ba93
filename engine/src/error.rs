//! Why a query gave no result.

use mrql_compiler::Diagnostic;
use mrql_compiler::rules::Misprediction;
use mrql_formats::Widening;
use mrql_stdlib::{EnvironmentError, Fault, Shortfall};
use serde::{Deserialize, Serialize};
use std::fmt::Display;

/// Why a query gave no result.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    /// A mistake in the query.
    #[error("{0}")]
    Query(Box<Diagnostic>),
    /// The input has turned out not to suit the query: it lacks a key, or a late value has changed a type.
    #[error("{0}")]
    Unsuited(Box<Diagnostic>),
    /// A mistake in the command line.
    #[error("{0}")]
    Usage(String),
    #[error("{}", mrql_formats::mask_secrets(&.0.to_string()))]
    Environment(#[from] EnvironmentError),
    #[error(transparent)]
    Format(Box<mrql_formats::Error>),
    #[error(transparent)]
    Runtime(#[from] mrql_runtime::Error),
    /// An expression has no value for some row.
    #[error("{0}")]
    Evaluation(String),
    /// Something that cannot spill has outgrown the budget.
    #[error("{0} does not fit in memory; raise --memory, or make the groups smaller")]
    TooLarge(String),
    /// The rows that undecided attempts of `match` keep have outgrown the budget.
    #[error(
        "the open attempts of `match`{group} do not fit in memory; {remedy}, or raise --memory"
    )]
    TooManyAttempts { group: String, remedy: &'static str },
    /// These warnings, under `--strict`.
    #[error("--strict allows no warning, and this run has {}:\n{}", .0.len(), .0.join("\n"))]
    Strict(Vec<String>),
    /// The engine itself failed.
    #[error("{0}")]
    Engine(String),
    /// It stops the tasks of an attempt, and never reaches the caller of a run.
    #[error("{0}")]
    Restart(#[from] Restart),
}

/// Why the query has to be planned and run again.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Restart {
    /// The source of this number needs wider types.
    #[error("{1}")]
    Widen(usize, Widening),
    /// The plan took something for granted that is not so.
    #[error("the input does not suit the plan that was made for it")]
    Replan(Misprediction),
    /// A computed value needs more precision. The message is the error if there is no more.
    #[error("{1}")]
    Shortfall(Shortfall, String),
}

impl Restart {
    /// The error of a run that cannot start again.
    pub(crate) fn refused(self) -> Error {
        match self {
            Self::Widen(_, widening) => mrql_formats::Error::CannotRestart(widening).into(),
            Self::Replan(_) => Error::Engine(self.to_string()),
            Self::Shortfall(_, message) => Error::Evaluation(message),
        }
    }
}

impl Error {
    /// What `error` means in a reading of the source with this number.
    pub(crate) fn of_source(source: usize, error: mrql_formats::Error) -> Self {
        match error {
            mrql_formats::Error::Widen(widening) => Restart::Widen(source, widening).into(),
            other => other.into(),
        }
    }

    /// The report to render against the text of the query, if it has a place there.
    pub fn diagnostic(&self) -> Option<&Diagnostic> {
        match self {
            Self::Query(diagnostic) | Self::Unsuited(diagnostic) => Some(diagnostic),
            _ => None,
        }
    }

    /// Whether the query or the command line is wrong, and not the data or the run.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Query(_) | Self::Usage(_) => true,
            Self::Environment(error) => matches!(error, EnvironmentError::UnknownTimezone(_)),
            Self::Format(error) => error.is_usage(),
            _ => false,
        }
    }

    /// Whether whoever was reading the output has gone.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self, Self::Format(error) if error.is_broken_pipe())
    }

    /// An integer overflow in `expr`.
    pub fn overflow(expr: &impl Display) -> Self {
        Self::fault(expr, &Fault::overflow())
    }

    /// The failure of the call `expr`.
    pub fn fault(expr: &impl Display, fault: &Fault) -> Self {
        mrql_compiler::Error::fault(expr, fault).into()
    }
}

impl From<mrql_compiler::Error> for Error {
    fn from(error: mrql_compiler::Error) -> Self {
        use mrql_compiler::Error::{Codegen, Evaluation, Mistyped, Query, Usage};
        match error {
            Query(diagnostic) | Mistyped(diagnostic) => Self::Query(diagnostic),
            Usage(message) => Self::Usage(message),
            Evaluation(message) => Self::Evaluation(message),
            mrql_compiler::Error::Shortfall(shortfall, message) => {
                Restart::Shortfall(shortfall, message).into()
            }
            Codegen(_) => Self::Engine(error.to_string()),
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Query(Box::new(diagnostic))
    }
}

impl From<mrql_formats::Error> for Error {
    fn from(error: mrql_formats::Error) -> Self {
        Self::Format(Box::new(error))
    }
}

impl From<mrql_schema::Cancelled> for Error {
    fn from(cancelled: mrql_schema::Cancelled) -> Self {
        mrql_formats::Error::from(cancelled).into()
    }
}
