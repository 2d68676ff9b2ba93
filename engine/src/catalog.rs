//! The sources that a query has opened. They outlive an attempt, and so does what it learnt of their types.

use crate::{Config, Error};
use mrql_compiler::check::{MissingKey, Pruner, SourceRequest};
use mrql_compiler::{Diagnostic, Schemas, SourceSchema, logical};
use mrql_formats::{ARROW, Declaration, Extent, Scan, Source, format_named, format_names};
use mrql_values::text::nearest;

/// The open sources of one query, and what the compiler is told of them.
#[derive(Debug, Default)]
pub struct Catalog {
    entries: Vec<(SourceRequest, Source)>,
    schemas: Schemas,
}

impl Catalog {
    /// Opens the source that the checker has asked for, without the folders that `pruner` refuses.
    pub(crate) fn open(
        &mut self,
        request: SourceRequest,
        config: &Config,
        mut pruner: Pruner<'_>,
    ) -> Result<(), Error> {
        let mut settings = config.settings.clone();
        if !request.is_first {
            settings.reading.format = None;
            settings.reading.types = None;
        }
        // A table that is joined is often saved with no last line feed.
        settings.awaits_line_end &= !request.is_joined;
        let declaration = declaration(&request, config)?;
        let source =
            Source::open_where(&declaration, &settings, &mut |values| pruner.keeps(values));
        let source = source.map_err(|error| {
            let mut options = request.options.iter();
            match options.rfind(|(name, ..)| Some(name.as_str()) == error.option()) {
                Some((.., span)) => Diagnostic::new(error.to_string()).at(*span, "").into(),
                None => Error::from(error),
            }
        })?;
        self.schemas.sources.push(schema(&request, &source));
        self.entries.push((request, source));
        Ok(())
    }

    /// The source with this number.
    pub fn source(&self, index: usize) -> &Source {
        &self.entries[index].1
    }

    /// How the query declares it.
    pub(crate) fn request(&self, index: usize) -> &SourceRequest {
        &self.entries[index].0
    }

    /// All of them, by number.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.entries.iter().map(|(_, source)| source)
    }

    pub(crate) fn numbers(&self) -> std::ops::Range<usize> {
        0..self.entries.len()
    }

    /// What the compiler is told.
    pub(crate) fn schemas(&self) -> &Schemas {
        &self.schemas
    }

    /// The same, to add assumptions or the values of a `pivot`.
    pub(crate) fn schemas_mut(&mut self) -> &mut Schemas {
        &mut self.schemas
    }

    /// Lets `change` work on a source. If its schema changes, all that rested on the old one is forgotten.
    pub(crate) fn update<T>(&mut self, index: usize, change: impl FnOnce(&mut Source) -> T) -> T {
        let (request, source) = &mut self.entries[index];
        let result = change(source);
        let old = std::mem::replace(&mut self.schemas.sources[index], schema(request, source));
        if old.schema != *source.schema() {
            self.schemas.assumptions.clear();
            self.schemas.pivot_values.clear();
        }
        result
    }

    /// Gets all sources ready to be read again, and says whether they can be. A long pipe cannot.
    pub(crate) fn rewind(&self) -> bool {
        self.sources().all(Source::rewind)
    }

    /// The scan that gives the fields of all `scans`, which are of one source, one after the other.
    pub fn scan(&self, scans: &[&logical::Scan]) -> Scan {
        let fields = scans
            .iter()
            .flat_map(|scan| &scan.fields)
            .map(|(_, field)| field.clone())
            .collect();
        let extent = if scans.iter().any(|scan| scan.whole_row) {
            Extent::WholeRow
        } else {
            Extent::Named
        };
        self.source(scans[0].source).scan(fields, extent)
    }

    /// Says that `rows` lack `key`.
    pub(crate) fn explain_missing(&self, key: &MissingKey, rows: &str) -> Diagnostic {
        self.advise(key.diagnostic(rows), key.source.as_slice(), &key.name)
    }

    /// `mistake`, with the advice to declare one of `sources` in another way if it then has `column`.
    pub(crate) fn advise(
        &self,
        mistake: Diagnostic,
        sources: &[usize],
        column: &str,
    ) -> Diagnostic {
        let mut sources = sources.iter().map(|source| self.source(*source));
        match sources.find_map(|source| source.declaration_with(column)) {
            Some(declaration) => mistake.help(format!(
                "`from {declaration}` reads the input with this column"
            )),
            None => mistake,
        }
    }
}

fn schema(request: &SourceRequest, source: &Source) -> SourceSchema {
    SourceSchema {
        place: request.span.start,
        name: request.name.clone(),
        schema: source.schema().clone(),
        format: source.format().to_string(),
        partition_keys: source.partition_keys().to_vec(),
        bytes: source.bytes(),
        rows: mrql_formats::stored_rows(&source.scan(Vec::new(), Extent::Named)),
        reads_standard_input: source.files().iter().any(|path| path == "-"),
        warning: source.warnings().first().cloned(),
    }
}

fn declaration(request: &SourceRequest, config: &Config) -> Result<Declaration, Diagnostic> {
    let options = request.options.iter();
    let mut declaration = Declaration {
        paths: request.paths.clone(),
        format: None,
        options: options
            .map(|(name, value, _)| (name.clone(), value.clone()))
            .collect(),
    };
    if let Some(name) = &request.format {
        declaration.format = Some(format_named(&name.text).ok_or_else(|| {
            let near = nearest(&name.text, format_names().iter().copied());
            let hint = near.map(|near| format!("did you mean `{near}`?"));
            Diagnostic::new(format!("no format `{}`", name.text))
                .at(name.span, hint.unwrap_or_default())
                .help(format!("the formats are {}", format_names().join(", ")))
        })?);
    }
    // How the query's own file is read says nothing of a frame in its place.
    if request
        .paths
        .iter()
        .any(|path| config.settings.reading.frames.contains_key(path))
    {
        declaration.format = Some(ARROW);
        declaration.options.retain(|(name, _)| name == "types");
    }
    Ok(declaration)
}
