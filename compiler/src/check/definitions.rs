//! What a program declares: sources, pipelines, functions, reducers and parameters.

use super::widening::widen;
use super::{Checker, calendar, caption};
use crate::expr::{Expr, Op};
use crate::interpreter::evaluate_constant;
use crate::syntax::{self, Input, Name, Pipeline, Reader, Span, StageKind, StatementKind};
use crate::{Diagnostic, Error, Script};
use mrql_values::text::nearest;
use mrql_values::{Arena, Constant, Type, json, text};
use std::collections::BTreeMap;
use std::sync::LazyLock;

static PRELUDE: LazyLock<syntax::Program> =
    LazyLock::new(|| syntax::parse(mrql_stdlib::PRELUDE).expect("the prelude is a program"));

/// What `from`, `join` and `union` can name.
#[derive(Clone, Copy)]
pub enum Relation<'a> {
    Source(&'a Reader),
    Let(&'a Pipeline),
    /// A name whose files come from outside the query, and where it first stands.
    Undeclared(Span),
}

/// A function that is written in mrql.
#[derive(Clone, Copy)]
pub enum Callable<'a> {
    Function {
        parameters: &'a [Name],
        body: &'a syntax::Expr,
    },
    Reducer(&'a syntax::Reducer),
}

/// The declarations of one program.
#[derive(Default)]
pub struct Definitions<'a> {
    pub relations: BTreeMap<&'a str, Relation<'a>>,
    pub callables: BTreeMap<&'a str, Callable<'a>>,
    /// Those of all `let`s and results.
    pub pipelines: Vec<&'a Pipeline>,
    /// Where the first source stands.
    pub first_source: Option<usize>,
}

fn callable(statement: &syntax::Statement) -> Option<(&Name, Callable<'_>)> {
    match &statement.kind {
        StatementKind::Function {
            name,
            parameters,
            body,
        } => Some((name, Callable::Function { parameters, body })),
        StatementKind::Reducer(reducer) => Some((&reducer.name, Callable::Reducer(reducer))),
        _ => None,
    }
}

/// The prelude's definition of `name`.
pub fn prelude(name: &str) -> Option<Callable<'static>> {
    PRELUDE
        .statements
        .iter()
        .filter_map(callable)
        .find(|(it, _)| it.text == name)
        .map(|(_, callable)| callable)
}

/// Refuses a list in which a name comes twice.
pub fn distinct<'n>(names: impl IntoIterator<Item = &'n Name>) -> Result<(), Diagnostic> {
    let mut seen = BTreeMap::new();
    names
        .into_iter()
        .try_for_each(|name| match seen.insert(&name.text, name.span) {
            Some(first) => Err(Diagnostic::new(format!("`{}` is defined twice", name.text))
                .at(first, "here")
                .at(name.span, "and here")),
            None => Ok(()),
        })
}

impl<'a> Definitions<'a> {
    pub fn collect(tree: &'a syntax::Program, script: &Script) -> Result<Self, Error> {
        let (mut relations, mut parameters, mut pipelines, mut unsent) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for statement in &tree.statements {
            match &statement.kind {
                StatementKind::Source { name, reader } => {
                    relations.push((name, Relation::Source(reader)))
                }
                StatementKind::Let { name, pipeline } => {
                    relations.push((name, Relation::Let(pipeline)));
                    pipelines.push(pipeline);
                }
                StatementKind::Result { pipeline, into, .. } => {
                    pipelines.push(pipeline);
                    unsent.extend(into.is_none().then_some(pipeline));
                }
                StatementKind::Param { name, .. } => parameters.push(name),
                StatementKind::Function { parameters, .. } => distinct(parameters)?,
                StatementKind::Reducer(reducer) => {
                    distinct(
                        reducer
                            .parameters
                            .iter()
                            .chain(reducer.state.iter().map(|state| &state.name)),
                    )?;
                }
            }
        }
        let callables = || tree.statements.iter().filter_map(callable);
        distinct(relations.iter().map(|(name, _)| *name))?;
        distinct(callables().map(|(name, _)| name))?;
        distinct(parameters)?;
        if script.output_is_page
            || unsent
                .iter()
                .all(|pipeline| caption::has_heading(pipeline, tree, &script.text))
        {
            // They are meant for one page.
            unsent.clear();
        }
        check_results(tree, &pipelines, &unsent)?;
        let mut definitions = Self {
            relations: relations
                .into_iter()
                .map(|(name, relation)| (name.text.as_str(), relation))
                .collect(),
            callables: callables()
                .map(|(name, callable)| (name.text.as_str(), callable))
                .collect(),
            pipelines: pipelines.clone(),
            first_source: None,
        };
        definitions.find_sources(&pipelines, script)?;
        Ok(definitions)
    }

    /// Finds the first source, and declares the undeclared names that get files.
    fn find_sources(&mut self, pipelines: &[&'a Pipeline], script: &Script) -> Result<(), Error> {
        let (mut places, mut undeclared) = (Vec::new(), Vec::new());
        for pipeline in pipelines {
            match &pipeline.input {
                None => places.push(pipeline.span.start),
                Some(Input::Reader(reader)) => places.push(reader.span.start),
                Some(Input::Named(name)) => undeclared.push(name),
            }
            undeclared.extend(
                pipeline
                    .stages
                    .iter()
                    .filter_map(|stage| match &stage.kind {
                        StageKind::Join { input, .. } | StageKind::Union(input) => Some(input),
                        _ => None,
                    }),
            );
        }
        undeclared.retain(|name| !self.relations.contains_key(name.text.as_str()));
        places.extend(undeclared.iter().map(|name| name.span.start));
        places.extend(
            self.relations
                .values()
                .filter_map(|relation| match relation {
                    Relation::Source(reader) => Some(reader.span.start),
                    _ => None,
                }),
        );
        self.first_source = places.into_iter().min();
        for name in undeclared {
            if self.first_source == Some(name.span.start)
                || script.inputs.iter().any(|(it, _)| *it == name.text)
            {
                self.relations
                    .entry(&name.text)
                    .or_insert(Relation::Undeclared(name.span));
            }
        }
        let is_source = |name: &str| {
            matches!(
                self.relations.get(name),
                Some(Relation::Source(_) | Relation::Undeclared(_))
            )
        };
        match script.inputs.iter().find(|(name, _)| !is_source(name)) {
            Some((name, _)) => Err(unknown(
                "--input",
                "source",
                name,
                self.relations.keys().copied().filter(|it| is_source(it)),
            )),
            None => Ok(()),
        }
    }
}

fn unknown<'n>(
    option: &str,
    kind: &str,
    name: &str,
    names: impl IntoIterator<Item = &'n str>,
) -> Error {
    let hint = nearest(name, names)
        .map(|near| format!("; did you mean `{near}`?"))
        .unwrap_or_default();
    Error::Usage(format!(
        "{option} names `{name}`, but the query has no such {kind}{hint}"
    ))
}

fn check_results(
    tree: &syntax::Program,
    pipelines: &[&Pipeline],
    unsent: &[&Pipeline],
) -> Result<(), Diagnostic> {
    if !tree
        .statements
        .iter()
        .any(|statement| matches!(statement.kind, StatementKind::Result { .. }))
    {
        let help = "add a pipeline, such as `from logs count by status`";
        return Err(Diagnostic::new("the query has no result")
            .at(tree.span, "")
            .help(help));
    }
    let startless = pipelines
        .iter()
        .position(|pipeline| pipeline.input.is_none())
        .filter(|_| pipelines.len() > 1);
    match (startless.map(|at| (pipelines[at], pipelines.get(at + 1))), unsent) {
        (Some((first, Some(next))), _) if matches!(first.stages[0].kind, StageKind::Select(_)) => {
            Err(Diagnostic::new("`from` comes first in mrql")
                .at(next.span, "this starts a new pipeline")
                .help("write the stages in the order that rows flow: `from logs where status >= 500 select path`"))
        }
        (Some((pipeline, _)), _) => Err(Diagnostic::new("with several pipelines, each must name its input")
            .at(pipeline.stages[0].span, "start with `from NAME`")
            .help("in the middle of a pipeline, write `group by`: `group NAME by` starts a new one")),
        (_, [first, second, ..]) => Err(Diagnostic::new("two results have no `into`")
            .at(first.span, "this one goes to the output")
            .at(second.span, "add `into \"path\"` to this one, or put both on a page with `-o page.html`")
            .help("in the middle of a pipeline, write `group by`: `group NAME by` starts a new one")),
        _ => Ok(()),
    }
}

impl Checker<'_> {
    /// Gives each parameter its default, or what the script sets it to.
    pub(super) fn bind_parameters(&mut self, tree: &syntax::Program) -> Result<(), Error> {
        for statement in &tree.statements {
            let StatementKind::Param { name, value } = &statement.kind else {
                continue;
            };
            let (mut value, default) = self.evaluated(value)?;
            let mut unit = calendar::days(&default).map_or("", |_| "d");
            let mut ty = default.ty;
            if let Some((_, given)) = self
                .script
                .parameters
                .iter()
                .rfind(|(it, _)| *it == name.text)
            {
                ty = if ty == Type::Null { Type::Text } else { ty };
                let wrong = || {
                    Error::Usage(format!(
                        "--set {}={given}: the value must be of the parameter's type, {ty}",
                        name.text
                    ))
                };
                let read = self.read_as(given, &ty).ok_or_else(wrong)?;
                value = evaluate_constant(&read, self.library)?;
                ty = read.ty;
                unit = given;
            }
            if self.script.null_parameters.contains(&name.text) {
                value = Constant::Null;
            }
            self.parameters.insert(
                name.text.clone(),
                calendar::literal(Expr::constant(value, ty), unit),
            );
        }
        let mut given = self
            .script
            .parameters
            .iter()
            .map(|(name, _)| name)
            .chain(&self.script.null_parameters);
        match given.find(|name| !self.parameters.contains_key(*name)) {
            Some(name) => Err(unknown(
                "--set",
                "parameter",
                name,
                self.parameters.keys().map(String::as_str),
            )),
            None => Ok(()),
        }
    }

    /// The value that `given` spells as a `ty`. It has the digits or the unit that it needs, and may be a float.
    pub(super) fn read_as(&self, given: &str, ty: &Type) -> Option<Expr> {
        let converted = |ty: Type| {
            let name = ty.to_string();
            let call = Expr::apply(Op::Call(name.clone()), [Expr::text(given)], ty);
            evaluate_constant(&self.with_nanos_if_needed(&name, call), self.library).ok()
        };
        let value = match ty {
            Type::Text => Constant::Text(given.to_owned()),
            Type::Bool => Constant::Bool(given.parse().ok()?),
            Type::Int => Constant::Int(text::parse_int(given)?),
            Type::Date => Constant::Date(text::parse_date(given)?),
            Type::Decimal(_) => text::number::literal(given.trim_ascii())?,
            Type::Float => converted(Type::Float)?,
            Type::Time | Type::NanoTime => converted(Type::Time)?,
            Type::Duration | Type::NanoDuration => converted(Type::Duration)?,
            Type::List(element) if json::validate(given) && given.trim().starts_with('[') => {
                return self.read_list(given.trim(), element);
            }
            Type::Json if json::validate(given) => {
                json::convert(given.trim(), ty, &Arena::new()).into()
            }
            _ => Constant::Null,
        };
        (value != Constant::Null).then(|| Expr::literal(value))
    }

    /// The same for the JSON array `given`.
    fn read_list(&self, given: &str, element: &Type) -> Option<Expr> {
        let arena = Arena::new();
        let item = |raw| match json::convert(raw, &Type::Text, &arena) {
            item if item.is_null() => Some(Expr::null(Type::Null)),
            item => self.read_as(item.as_str(), element),
        };
        let items: Vec<Expr> = json::elements(given).map(item).collect::<Option<_>>()?;
        let ty = items
            .iter()
            .try_fold(element.clone(), |ty, item| ty.common(&item.ty))?;
        let values = items
            .into_iter()
            .map(|item| evaluate_constant(&widen(item, &ty), self.library).ok());
        let list = Constant::List(values.collect::<Option<_>>()?);
        Some(Expr::constant(list, Type::list(ty)))
    }
}
