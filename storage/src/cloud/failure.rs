//! Why a request failed, in words that are safe to show.
//!
//! A URL or a server's answer may hold a secret. So only the status, S3's error code and the innermost cause are shown.

use super::mask_secrets;
use object_store::client::HttpError;
use reqwest::StatusCode;
use std::error::Error;
use std::io::{self, ErrorKind};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Failure {
    kind: ErrorKind,
    message: String,
    may_pass: bool,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Other,
            message: message.into(),
            may_pass: false,
        }
    }

    /// Whether the same request may succeed later.
    pub fn may_pass(&self) -> bool {
        self.may_pass
    }

    pub fn cut_short() -> Self {
        Self {
            may_pass: true,
            ..Self::new("the server's answer was cut short")
        }
    }

    pub fn changed() -> Self {
        Self::new("it was replaced while it was being read; run again")
    }

    /// `answer` is the body that came with `status`.
    pub fn of_status(status: StatusCode, answer: &str) -> Self {
        let code = element(answer, "Code");
        let said = code.map_or(status.to_string(), |code| format!("{status}, {code}"));
        let (kind, message) = match (status.as_u16(), code) {
            (412 | 416, _) => return Self::changed(),
            (
                _,
                Some(
                    "AuthorizationHeaderMalformed"
                    | "IllegalLocationConstraintException"
                    | "PermanentRedirect",
                ),
            ) => {
                return Self::wrong_region(element(answer, "Region"));
            }
            (_, Some("NoSuchBucket")) => (
                ErrorKind::NotFound,
                format!("there is no such bucket ({said})"),
            ),
            (404, _) => (
                ErrorKind::NotFound,
                format!("there is no such object ({said})"),
            ),
            // The answer to a HEAD has no body that could say more, but that to a listing has.
            (400, None) => (
                ErrorKind::PermissionDenied,
                format!("the server refused the request ({said})"),
            ),
            (401 | 403, _) | (_, Some("ExpiredToken" | "InvalidToken")) => (
                ErrorKind::PermissionDenied,
                format!("access was refused ({said}); check the credentials"),
            ),
            (200..300, None) => (
                ErrorKind::Other,
                format!("the server answered {said}, and not with the file"),
            ),
            _ => (ErrorKind::Other, format!("the server answered {said}")),
        };
        Self {
            kind,
            message,
            may_pass: matches!(status.as_u16(), 408 | 429 | 500..)
                || matches!(code, Some("InternalError" | "SlowDown")),
        }
    }

    fn of_connection(error: &(dyn Error + 'static)) -> Self {
        let is_final = |error: &reqwest::Error| error.is_builder() || error.is_redirect();
        Self {
            may_pass: !causes(error)
                .filter_map(|cause| cause.downcast_ref())
                .any(is_final)
                && !is_of_tls(error),
            ..Self::new(format!("the connection failed ({})", innermost(error)))
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.kind == ErrorKind::NotFound
    }

    pub fn wrong_region(right: Option<&str>) -> Self {
        let right = right.filter(|name| is_plain_word(name));
        Self::new(format!(
            "the bucket is in another region; set AWS_REGION to {}",
            right.unwrap_or("the bucket's")
        ))
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let own = causes(&error).find_map(|cause| cause.downcast_ref::<Self>());
        own.cloned().unwrap_or_else(|| Self::new(innermost(&error)))
    }
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        Self::of_connection(&error)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::of_connection(&error.without_url())
    }
}

impl From<Failure> for object_store::Error {
    fn from(failure: Failure) -> Self {
        Self::Generic {
            store: "S3",
            source: Box::new(failure),
        }
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.kind, failure)
    }
}

/// Whether `error` is that of a request, and so says nothing about the bytes.
pub(crate) fn is_of_request(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| inner.is::<Failure>())
}

/// Whether TLS has refused the server, as for its certificate.
fn is_of_tls(error: &(dyn Error + 'static)) -> bool {
    causes(error).any(|cause| {
        // The source of an `io::Error` passes over the error that it wraps.
        let wrapped = cause
            .downcast_ref::<io::Error>()
            .and_then(io::Error::get_ref);
        cause.is::<rustls::Error>() || wrapped.is_some_and(|wrapped| is_of_tls(wrapped))
    })
}

fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

fn innermost(error: &(dyn Error + 'static)) -> String {
    mask_secrets(&causes(error).last().unwrap_or(error).to_string())
}

/// The text of an element of S3's XML, if it is one plain word.
fn element<'a>(answer: &'a str, name: &str) -> Option<&'a str> {
    let (text, _) = answer.split_once(&format!("<{name}>"))?.1.split_once('<')?;
    is_plain_word(text).then_some(text)
}

fn is_plain_word(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}
