//! Where a pipeline's rows come from.

use super::context::NameContext;
use super::definitions::Relation;
use super::origins::Origin;
use super::scope::{Binding, CheckedPipeline, Open, Order, Scanned, Scope, Visibility};
use super::{Checker, MAX_SCANS, Need, SourceRequest};
use crate::Error;
use crate::logical::{JobIdentity, Pipeline, Scan, SortKey};
use crate::syntax::{self, Input, Name, Reader, Span};
use mrql_schema::{Field, as_url};
use mrql_values::Type;
use mrql_values::text::nearest;
use std::path::PathBuf;

const STANDARD_INPUT: &str = "-";

impl Checker<'_> {
    /// The rows that `pipeline` starts with.
    pub(super) fn input(&mut self, pipeline: &syntax::Pipeline) -> Result<CheckedPipeline, Error> {
        match &pipeline.input {
            Some(Input::Named(name)) => self.relation(name),
            Some(Input::Reader(reader)) => self.source(None, Some(reader), reader.span),
            None => self.source(
                None,
                None,
                Span::new(pipeline.span.start, pipeline.span.start),
            ),
        }
    }

    /// The rows of a source or a `let`.
    pub(super) fn relation(&mut self, name: &Name) -> Result<CheckedPipeline, Error> {
        let relations = &self.definitions.relations;
        let mut table = match relations.get(name.text.as_str()) {
            Some(Relation::Source(reader)) => {
                self.source(Some(&name.text), Some(reader), reader.span)?
            }
            Some(Relation::Undeclared(span)) => self.source(Some(&name.text), None, *span)?,
            Some(Relation::Let(pipeline)) => {
                self.inline(format!("the pipeline `{}`", name.text), name.span, |this| {
                    this.pipeline(pipeline)
                })?
            }
            None => {
                let near = nearest(&name.text, relations.keys().copied())
                    .map(|near| format!("did you mean `{near}`?"));
                let help = format!(
                    "declare it, as in `source {0} = csv(\"{0}.csv\")`, or pass `--input {0}=PATH`",
                    name.text
                );
                let message = format!("no source or pipeline `{}`", name.text);
                return Err(self
                    .mistake(message, name.span, near.unwrap_or_default())
                    .help(help)
                    .into());
            }
        };
        table.scope.rename_input(&name.text);
        table.bare_group = None;
        Ok(table)
    }

    /// A path in the query, as the process sees it.
    pub(super) fn path(&mut self, tree: &syntax::Expr) -> Result<PathBuf, Error> {
        match self.text_constant(tree, "a path")? {
            path if path.is_empty() => {
                Err(self.mistake("a path cannot be empty", tree.span, "").into())
            }
            path if path == STANDARD_INPUT || as_url(path.as_ref()).is_some() => Ok(path.into()),
            path => Ok(self.script.folder.join(path)),
        }
    }

    fn source(
        &mut self,
        name: Option<&str>,
        reader: Option<&Reader>,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        self.scans += 1;
        if self.scans > MAX_SCANS {
            let message = format!("the query reads its sources over {MAX_SCANS} times");
            return Err(self
                .mistake(message, span, "")
                .help("write a repeated pipeline `into` a file first")
                .into());
        }
        let opened = self
            .schemas
            .sources
            .iter()
            .position(|it| it.place == span.start);
        if let Some(source) = opened {
            let mut table = self.scan(source, span)?;
            if self.definitions.first_source == Some(span.start) {
                self.keep_time_range(&mut table, span)?;
            }
            return Ok(table);
        }
        let request = self.request(name, reader, span)?;
        if request
            .paths
            .iter()
            .any(|path| path.as_os_str() == STANDARD_INPUT)
            && self
                .schemas
                .sources
                .iter()
                .any(|other| other.reads_standard_input)
        {
            let mistake = self.mistake(
                "two sources read standard input",
                span,
                "the other source would read all of the input",
            );
            return Err(mistake
                .help("declare it once, with `source`, and use its name twice")
                .into());
        }
        self.need = Some(Need::Source(request.into()));
        Err(self.mistake("this source is not open", span, "").into())
    }

    fn request(
        &mut self,
        name: Option<&str>,
        reader: Option<&Reader>,
        span: Span,
    ) -> Result<SourceRequest, Error> {
        let script = self.script;
        let is_first = self.definitions.first_source == Some(span.start);
        let written = reader
            .and_then(|reader| reader.path.as_ref())
            .map(|path| self.path(path))
            .transpose()?;
        let given = script
            .inputs
            .iter()
            .filter(|(it, _)| Some(it.as_str()) == name)
            .map(|(_, path)| path);
        let mut paths: Vec<PathBuf> = script
            .files
            .iter()
            .filter(|_| is_first)
            .chain(given)
            .cloned()
            .collect();
        if paths.is_empty() {
            let pathless = || {
                self.mistake("this source has no path", span, "")
                    .help("add one, or pass `--input NAME=PATH`")
            };
            paths.push(
                written
                    .or_else(|| (is_first && !script.needs_paths).then(|| STANDARD_INPUT.into()))
                    .ok_or_else(pathless)?,
            );
        }
        let mut options = Vec::new();
        for option in reader.iter().flat_map(|reader| &reader.options) {
            let (value, _) = self.constant(&option.value)?;
            options.push((option.name.text.clone(), value, option.span));
        }
        Ok(SourceRequest {
            span,
            name: name.unwrap_or("input").to_owned(),
            paths,
            format: reader.and_then(|reader| reader.format.clone()),
            options,
            is_first,
            is_joined: self.joins > 0,
        })
    }

    /// A new reading of a source, with columns of its own.
    fn scan(&mut self, source: usize, span: Span) -> Result<CheckedPipeline, Error> {
        let schema = &self.schemas.sources[source].schema;
        let position = self.maker.make("position", Type::Int);
        let (mut scope, mut fields) = (Scope::default(), Vec::new());
        let visibility = |column: &mrql_schema::Column| {
            if column.hidden {
                Visibility::Hidden
            } else {
                Visibility::Visible
            }
        };
        let read = schema
            .columns
            .iter()
            .filter(|column| column.computed.is_none());
        let read = read.map(|column| {
            (
                &column.name,
                &column.ty,
                visibility(column),
                column.caveat.as_ref(),
            )
        });
        let assumed = self
            .schemas
            .assumptions
            .iter()
            .filter(|assumption| assumption.source == source);
        for (name, ty, visibility, caveat) in
            read.chain(assumed.map(|it| (&it.name, &Type::Null, Visibility::Assumed, None)))
        {
            let column = self.maker.make(name, ty.clone());
            let origin = caveat.map(|caveat| Origin {
                source,
                column: column.clone(),
                path: Vec::new(),
                caveat: caveat.clone(),
            });
            self.origins
                .extend(origin.map(|origin| (column.id, vec![origin])));
            self.read_times.extend(ty.is_time().then(|| column.clone()));
            fields.push((column.clone(), Field::new(name, ty.clone())));
            scope.bindings.push(Binding {
                visibility,
                ..Binding::visible(name, column)
            });
        }
        scope.sources.push(Scanned {
            source,
            input: None,
        });
        scope.open.extend(schema.open.then(|| Open {
            source,
            position: position.clone(),
            input: None,
        }));
        let order = Order {
            keys: vec![SortKey::ascending(&position)],
            ..Order::default()
        };
        let pipeline = Pipeline {
            scan: Scan {
                source,
                fields,
                position,
                whole_row: false,
            },
            operators: Vec::new(),
        };
        let mut table = CheckedPipeline {
            pipeline,
            scope,
            order,
            identity: JobIdentity::default(),
            bare_group: None,
        };
        for column in &schema.columns {
            let Some(computed) = &column.computed else {
                continue;
            };
            let tree = syntax::parse_expression(computed)?;
            let value = self.in_foreign_text(span, |this| {
                this.expression(&tree, &mut NameContext::Row(&table.scope))
            });
            // Among logs of several formats, a column that it is computed from may have another type.
            let value = match value {
                Err(Error::Mistyped(_)) => continue,
                value => value?,
            };
            let made = table.materialize(value, Some(&column.name), &mut self.maker);
            table.scope.bindings.push(Binding {
                visibility: visibility(column),
                ..Binding::visible(&column.name, made)
            });
        }
        Ok(table)
    }

    /// Runs `check` on text that is not the user's, and blames `span` for its mistakes.
    pub(super) fn in_foreign_text<T>(
        &mut self,
        span: Span,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.foreign;
        self.foreign = outer.or(Some(span));
        let checked = check(self);
        self.foreign = outer;
        checked
    }
}
