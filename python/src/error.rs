//! Errors as exceptions.

use crate::wording::{self, printable};
use mrql::session::Session;
use mrql_engine::Error;
use mrql_formats::mask_secrets;
use pyo3::prelude::*;

mod exceptions {
    pyo3::import_exception!(mrql, Error);
    pyo3::import_exception!(mrql, QueryError);
}

/// The exception for a wrong argument.
pub fn mistake(message: &str) -> PyErr {
    exceptions::QueryError::new_err(printable(&mask_secrets(message)))
}

/// The exception for an `error` of `session`.
pub fn exception(error: &Error, session: &Session) -> PyErr {
    let text = &session.request.script.text;
    let diagnostic = error.diagnostic().map(wording::of_diagnostic);
    let diagnostic = diagnostic.as_ref();
    let message = match diagnostic {
        Some(diagnostic) => session.show(diagnostic),
        None => wording::of(&error.to_string()),
    };
    // Python counts characters, and a span bytes.
    let index = |offset: usize| {
        text.char_indices()
            .take_while(|(start, _)| *start < offset)
            .count()
    };
    let span = diagnostic
        .and_then(|it| it.labels.first())
        .map(|(span, _)| (index(span.start), index(span.end)));
    let hint = diagnostic.and_then(|diagnostic| {
        let advice = diagnostic
            .labels
            .iter()
            .map(|(_, label)| label)
            .take(1)
            .chain(&diagnostic.help);
        advice
            .filter(|words| !words.is_empty())
            .cloned()
            .reduce(|label, help| format!("{label}; {help}"))
    });
    match error.is_usage() {
        true => exceptions::QueryError::new_err((printable(&mask_secrets(&message)), span, hint)),
        false => exceptions::Error::new_err((printable(&message), span, hint)),
    }
}
