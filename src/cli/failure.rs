//! Why a command ends early, and with which status.

pub enum Failure {
    /// The query or the command line is wrong.
    Usage(String),
    /// The data or the run failed.
    Run(String),
    /// Whoever was reading the output has had enough, which is no fault.
    ClosedPipe,
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::Usage(message.into())
    }

    /// The kind of failure that `error` is, in the words of `message`.
    pub fn of(error: &mrql_compiler::Error, message: String) -> Self {
        match error {
            _ if error.is_broken_pipe() => Self::ClosedPipe,
            _ if error.is_usage() => Self::Usage(message),
            _ => Self::Run(message),
        }
    }
}

impl<E: Into<mrql_compiler::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        Self::of(&error, error.to_string())
    }
}
