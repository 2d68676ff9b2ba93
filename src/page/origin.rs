//! `--with-query`: how the results of a page were made. A page is for sending, so by default it does not say.

use super::shown;
use maud::{Markup, html};
use mrql_engine::Request;
use mrql_formats::mask_secrets;
use std::path::PathBuf;

const LONGEST_ARGUMENTS: usize = 1000;

#[derive(Clone)]
pub struct Origin {
    /// That of the query's file, or else of the first input.
    pub name: Option<String>,
    query: String,
    /// The files and the parameters that the caller has put in place of the query's own.
    arguments: Vec<String>,
}

impl Origin {
    pub fn of(file: Option<&PathBuf>, request: &Request) -> Self {
        let name = file.or(request.script.files.first()).map(|path| {
            let path = mask_secrets(&path.to_string_lossy());
            let last = path
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default();
            last.trim_end_matches(".mr").to_owned()
        });
        let files = request
            .script
            .files
            .iter()
            .map(|file| file.display().to_string());
        let inputs = request
            .script
            .inputs
            .iter()
            .map(|(name, file)| format!("--input {name}={}", file.display()));
        let parameters = request
            .script
            .parameters
            .iter()
            .map(|(name, value)| format!("--set {name}={value}"));
        let arguments = files
            .chain(inputs)
            .chain(parameters)
            .map(|argument| mask_secrets(&argument))
            .collect();
        Self {
            name,
            query: mask_secrets(&request.script.text),
            arguments,
        }
    }

    pub fn draw(&self) -> Markup {
        html! {
            footer {
                h2 { "Query" }
                @if !self.arguments.is_empty() {
                    p.note { "Run with " (shown(&self.arguments.join(" "), LONGEST_ARGUMENTS)) }
                }
                pre { (self.query) }
            }
        }
    }
}
