//! What looks like a slip in a query. Whether a key is misspelt shows only once the input has been read.

use super::Checker;
use super::origins::Origin;
use crate::expr::Column;
use crate::syntax::Span;
use crate::{Assumption, Diagnostic};
use mrql_schema::Caveat;
use mrql_values::text::nearest;

/// What looks like a slip in a query, and does not keep it from starting.
#[derive(Default)]
pub struct Slips {
    warnings: Vec<Diagnostic>,
    missing_keys: Vec<MissingKey>,
}

impl Slips {
    /// Adds one that only the plan shows.
    pub fn add(&mut self, warning: Diagnostic) {
        self.warnings.push(warning);
    }

    /// Those that do not depend on the input.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The keys that the query needs, and that no row had shown when it was checked.
    pub fn missing_keys(&self) -> &[MissingKey] {
        &self.missing_keys
    }
}

/// A key that the query names, and that no row has shown so far.
#[derive(Clone, Debug, PartialEq)]
pub struct MissingKey {
    /// As the query spells it.
    pub name: String,
    /// The source whose rows lack it. A key inside an object has none.
    pub source: Option<usize>,
    /// The expression of the object that lacks it.
    object: Option<String>,
    span: Span,
    nearest: Option<String>,
}

impl MissingKey {
    pub(super) fn in_object(name: &str, span: Span, object: String, known: &[&str]) -> Self {
        Self {
            name: name.to_owned(),
            source: None,
            object: Some(object),
            span,
            nearest: nearest(name, known.iter().copied()).map(str::to_owned),
        }
    }

    fn in_source(assumption: &Assumption) -> Option<Self> {
        Some(Self {
            name: assumption.name.clone(),
            source: Some(assumption.source),
            object: None,
            span: assumption.span?,
            nearest: assumption.nearest.clone(),
        })
    }

    fn written(&self) -> String {
        let object = self.object.as_ref();
        object.map_or(self.name.clone(), |object| {
            format!("{object}.{}", self.name)
        })
    }

    /// Says that `rows` lack the key.
    pub fn diagnostic(&self, rows: &str) -> Diagnostic {
        let name = &self.name;
        let written = self.written();
        let message = match &self.object {
            Some(object) => format!("no key `{name}` in `{object}` in {rows}"),
            None => format!("no key `{name}` in {rows}"),
        };
        let nearest = self.nearest.as_ref();
        let hint = nearest.map(|near| format!("did you mean `{near}`?"));
        Diagnostic::new(message)
            .at(self.span, hint.unwrap_or_default())
            .help(format!("if it may be missing, write `try({written})`"))
    }
}

impl Checker<'_> {
    /// A log whose format has a level or a time taken, and whose records have none, lacks it as it would lack a key.
    pub(super) fn note_use_of_empty_column(&mut self, column: &Column, span: Span) {
        let mut origins = self.origins.get(&column.id).into_iter().flatten();
        if let Some(Origin { source, column, .. }) = origins.find(|it| it.caveat == Caveat::NoValue)
            && self
                .missing_fields
                .iter()
                .all(|key| key.source != Some(*source) || *key.name != *column.name)
        {
            let (source, span) = (Some(*source), self.foreign.unwrap_or(span));
            self.missing_fields.push(MissingKey {
                name: column.name.to_string(),
                source,
                object: None,
                span,
                nearest: None,
            });
        }
    }

    /// What this pass has found.
    pub(super) fn slips(&self) -> Slips {
        let of_sources = self
            .schemas
            .assumptions
            .iter()
            .filter(|it| !self.optional.contains(&it.name))
            .filter_map(MissingKey::in_source);
        let missing = of_sources.chain(self.missing_fields.iter().cloned());
        Slips {
            warnings: self.warnings.clone(),
            missing_keys: missing
                .filter(|key| !self.optional.contains(&key.written()))
                .collect(),
        }
    }
}
