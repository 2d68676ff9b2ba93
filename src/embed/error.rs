//! The library's one error.

use mrql_compiler::Diagnostic;
use std::ops::Range;

/// Why a query gave no result.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    span: Option<Range<usize>>,
    is_in_query: bool,
}

impl Error {
    pub(super) fn new(error: impl Into<mrql_engine::Error>) -> Self {
        let error = error.into();
        let message = error
            .diagnostic()
            .map_or_else(|| error.to_string(), Diagnostic::in_one_line);
        let span = error
            .diagnostic()
            .and_then(|it| it.labels.first())
            .map(|(span, _)| span.start..span.end);
        Self {
            message,
            span,
            is_in_query: error.is_usage(),
        }
    }

    /// Whether the query or what was bound to it is wrong, and not the data or the run.
    pub fn is_in_query(&self) -> bool {
        self.is_in_query
    }

    /// The bytes of the query's text that are at fault, if some are.
    ///
    /// ```
    /// let text = "where size = 3";
    /// let error = mrql::Query::new(text).unwrap_err();
    /// assert_eq!(&text[error.span().unwrap()], "=");
    /// assert!(error.is_in_query() && error.to_string().contains("=="));
    /// ```
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }
}
