//! What keeps the checker from an answer.

use crate::syntax::{Name, Span};
use crate::{Assumption, Diagnostic, Error};
use mrql_values::Constant;
use std::path::PathBuf;

/// What the caller of [`check`](super::check) has to provide before it checks again.
#[derive(Debug)]
pub enum Need {
    /// The schema of this source.
    Source(Box<SourceRequest>),
    /// That these are added to the assumptions.
    Keys(Vec<Assumption>),
    /// Wider types, if later rows call for them. If they do not, the query has this mistake.
    WiderTypes(Box<Diagnostic>),
    /// A column that none of some sources has. Another declaration of one of them may.
    Column {
        /// As the query spells it.
        name: String,
        /// The sources, by number.
        sources: Vec<usize>,
        /// The mistake to report.
        mistake: Box<Diagnostic>,
    },
    /// Another query, or other options.
    Correction(Error),
}

/// A source as the query declares it, with its constants evaluated.
#[derive(Clone, Debug)]
pub struct SourceRequest {
    /// Where the query names it.
    pub span: Span,
    /// What the query calls it.
    pub name: String,
    /// Files, folders and globs; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// The name of its format, if it declares one.
    pub format: Option<Name>,
    /// Its options, with their places in the query.
    pub options: Vec<(String, Constant, Span)>,
    /// Whether it is the one that the command line speaks of.
    pub is_first: bool,
    /// Whether it is first read on the right of a join.
    pub is_joined: bool,
}
