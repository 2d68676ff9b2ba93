//! Why a command ends early, and with which status.

use crate::session::Session;
use mrql_engine::Error;

pub enum Failure {
    /// The query or the command line is wrong.
    Usage(String),
    /// The data or the run failed.
    Run(String),
    /// Rows have broken `assert`s, each of which has a report here.
    Assertions(Vec<String>),
    /// Whoever was reading the output has had enough, which is no fault.
    ClosedPipe,
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::Usage(message.into())
    }

    /// Fails if an `assert` of the run has.
    pub fn check_assertions(outcome: &mrql_engine::Outcome) -> Result<(), Self> {
        let reports: Vec<_> = outcome
            .failed_assertions()
            .map(ToString::to_string)
            .collect();
        if reports.is_empty() {
            Ok(())
        } else {
            Err(Self::Assertions(reports))
        }
    }

    /// `error`, shown against the query of `session` if it has a place there.
    pub fn in_session(session: &Session, error: &Error) -> Self {
        match error.diagnostic() {
            Some(diagnostic) => Self::of(error, session.show(diagnostic)),
            None => Self::of(error, error.to_string()),
        }
    }

    /// The kind of failure that `error` is, in the words of `message`.
    fn of(error: &Error, message: String) -> Self {
        match error {
            _ if error.is_broken_pipe() => Self::ClosedPipe,
            _ if error.is_usage() => Self::Usage(message),
            _ => Self::Run(message),
        }
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        Self::of(&error, error.to_string())
    }
}
