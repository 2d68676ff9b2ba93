//! What a name, or a chain of names, stands for.

use super::context::NameContext;
use super::dotted::dotted;
use super::scope::{Binding, Scope, Visibility};
use super::slips::MissingKey;
use super::{Checker, Need};
use crate::expr::{Expr, Op};
use crate::syntax::{self, ExprKind, Span};
use crate::{Assumption, Diagnostic, Error};
use mrql_values::text::nearest;
use mrql_values::{Constant, Type, json};

/// The names in `a.b.c`, if `tree` is nothing else.
pub fn chain(tree: &syntax::Expr) -> Option<Vec<(&str, Span)>> {
    match &tree.kind {
        ExprKind::Name(name) => Some(vec![(name, tree.span)]),
        ExprKind::Field { base, name } => {
            chain(base).map(|names| [names, vec![(name.text.as_str(), name.span)]].concat())
        }
        _ => None,
    }
}

/// The column that the longest start of `names` stands for, and the fields that are left.
pub fn resolve<'s, 'n>(
    scope: &'s Scope,
    names: &'n [(&'s str, Span)],
) -> Option<(&'s Binding, &'n [(&'s str, Span)])> {
    let starts = || {
        (1..=names.len()).rev().filter_map(|length| {
            let of_input = || {
                scope
                    .find_in(names[0].0, &dotted(&names[1..length]))
                    .filter(|_| length > 1)
            };
            Some((
                scope.find(&dotted(&names[..length])).or_else(of_input)?,
                &names[length..],
            ))
        })
    };
    // A key of an object, spelled just so, goes before a dotted column in another letter case.
    let is_exact = |(binding, fields): &(&Binding, &[(&str, Span)])| {
        let has_key =
            |(key, _): &(&str, Span)| json::shape::key_type(&binding.column.ty, key).is_some();
        binding.name == dotted(&names[..names.len() - fields.len()])
            && fields.first().is_none_or(has_key)
    };
    let known = || starts().filter(|(binding, _)| binding.visibility != Visibility::Assumed);
    let longest = known().next();
    let is_respelled = longest.is_some_and(|(binding, fields)| {
        let written = dotted(&names[..names.len() - fields.len()]);
        binding.name != written && binding.name.to_lowercase() == written.to_lowercase()
    });
    known()
        .find(|start| is_respelled && is_exact(start))
        .or(longest)
        .or_else(|| starts().next_back())
}

/// What a column would be called if it held just `tree`, and `tree` is a column or a field of one.
pub fn column_name(scope: &Scope, tree: &syntax::Expr) -> Option<String> {
    let names = chain(tree)?;
    Some(match resolve(scope, &names) {
        Some((binding, fields)) => {
            dotted(&[&[(binding.name.as_str(), tree.span)], fields].concat())
        }
        None => dotted(&names),
    })
}

impl Checker<'_> {
    /// The value of `a`, or of `a.b.c`.
    pub(super) fn named(
        &mut self,
        names: &[(&str, Span)],
        context: &NameContext<'_>,
    ) -> Result<Expr, Error> {
        match (context, context.scope()) {
            (_, Some(scope)) => {
                let Some((binding, fields)) = resolve(scope, names) else {
                    return Err(self.unknown_column(names, context, scope));
                };
                if binding.visibility == Visibility::Assumed {
                    // Whichever spelling a later row has, its reader must be watching for it.
                    self.watch_spellings(binding, fields);
                    let whole = scope.find(&dotted(names)).unwrap_or(binding);
                    self.named_columns
                        .extend([binding.name.clone(), whole.name.clone()]);
                    return Ok(Expr::apply(
                        Op::Null,
                        [binding.column.expr(), whole.column.expr()],
                        Type::Null,
                    ));
                }
                self.refuse_found(binding)?;
                let origin = binding.origin.as_ref();
                let name = origin.map_or(&binding.name, |(_, name)| name);
                self.named_columns.insert(name.clone());
                self.note_use_of_empty_column(&binding.column, names[0].1);
                self.in_any_column(scope, names, binding, fields)
            }
            (NameContext::Locals(locals, owner), _) => {
                let starts = (1..=names.len().min(2)).rev();
                let found = starts.into_iter().find_map(|length| {
                    locals
                        .iter()
                        .find(|(name, _)| *name == dotted(&names[..length]))
                        .map(|(_, value)| (value, &names[length..]))
                });
                let Some((value, fields)) = found else {
                    let (name, span) = (dotted(&names[..names.len().min(2)]), names[0].1);
                    let near = nearest(&name, locals.iter().map(|(name, _)| name.as_str()));
                    let hint = near
                        .map(|near| format!("did you mean `{near}`?"))
                        .unwrap_or_default();
                    return Err(self
                        .mistake(format!("no name `{name}` here"), span, hint)
                        .help(*owner)
                        .into());
                };
                self.expand(value.nodes().count(), names[0].1)?;
                self.inside(value.clone(), fields)
            }
            _ => unreachable!("every other context has a scope"),
        }
    }

    /// In SQL, `"a"` is a column. Warns if `tree`, which stands where a constant is of no use, spells one.
    pub(super) fn warn_of_quoted_column(&mut self, tree: &syntax::Expr, scope: Option<&Scope>) {
        if let ExprKind::Literal(Constant::Text(name)) = &tree.kind
            && scope.is_some_and(|scope| scope.find(name).is_some())
        {
            let hint = format!(
                "for the column, write `{}` in backticks",
                name.escape_debug()
            );
            self.warn(self.mistake("this is text, not a column", tree.span, hint));
        }
    }

    /// `base.name`.
    pub(super) fn field(&mut self, base: Expr, name: &str, span: Span) -> Result<Expr, Error> {
        if let Type::Object(fields) = &base.ty
            && fields.iter().all(|(known, _)| known != name)
        {
            let known = Vec::from_iter(fields.iter().map(|(name, _)| name.as_str()));
            let span = self.foreign.unwrap_or(span);
            let key = MissingKey::in_object(name, span, base.to_string(), &known);
            if !self.missing_fields.contains(&key) {
                self.missing_fields.push(key);
            }
        }
        self.library_call(".", vec![(base, span), (Expr::text(name), span)], span)
    }

    /// The error for names that are no column. If later rows may have them, it asks for them to be assumed.
    fn unknown_column(
        &mut self,
        names: &[(&str, Span)],
        context: &NameContext<'_>,
        scope: &Scope,
    ) -> Error {
        if let NameContext::Group(group) = context
            && resolve(&group.table.scope, names).is_some()
        {
            let name = dotted(names);
            return self
                .mistake(
                    format!("`{name}` is neither a key of the group nor inside an aggregate"),
                    names[0].1,
                    "this can differ between the rows of a group",
                )
                .help(format!(
                    "add it to `group by`, or pick one value, as in `first({name})`"
                ))
                .into();
        }
        let is_qualified = names.len() > 1 && scope.columns_of(names[0].0).next().is_some();
        let input = if is_qualified {
            Some(names[0].0)
        } else {
            scope.input.as_deref()
        };
        let names = &names[usize::from(is_qualified)..];
        let (name, span) = names[0];
        let known: Vec<String> = match input.filter(|_| is_qualified) {
            Some(input) => scope
                .columns_of(input)
                .map(|(name, _)| name.to_owned())
                .collect(),
            None => scope.names().map(str::to_owned).collect(),
        };
        let sources = || {
            scope
                .sources
                .iter()
                .filter(|it| !is_qualified || it.input.as_deref() == input)
                .map(|it| it.source)
        };
        let mut keys: Vec<Assumption> = Vec::new();
        for open in &scope.open {
            if is_qualified && open.input.as_deref() != input {
                continue;
            }
            let schema = &self.schemas.sources[open.source].schema;
            for (name, span) in [(name.to_owned(), Some(span)), (dotted(names), None)] {
                let mut assumed = self.schemas.assumptions.iter().chain(&keys);
                let is_assumed = assumed.any(|it| it.source == open.source && it.name == name);
                if !is_assumed && schema.column(&name).is_none() {
                    keys.push(Assumption {
                        nearest: nearest(&name, known.iter().map(String::as_str))
                            .map(str::to_owned),
                        name,
                        source: open.source,
                        span,
                    });
                }
            }
        }
        let schemas = Vec::from_iter(sources().map(|source| &self.schemas.sources[source]));
        let mistake = self.no_column(name, span, input, &known);
        let has_only_lines = schemas.iter().any(|source| source.format == "lines")
            && known.iter().any(|it| it == "line");
        let warning = schemas.iter().find_map(|source| source.warning.as_ref());
        let mistake = match (warning, mistake.help.clone()) {
            _ if has_only_lines && matches!(name, "time" | "level" | "message") => {
                let example =
                    r#"from regex(pattern: r"(?<time>\S+) (?<level>\w+) (?<message>.*)")"#;
                mistake.help(format!(
                    "the input has only the column `line`; to split it into columns, use a regex: `{example}`"
                ))
            }
            // A run would warn of a doubtful header or sheet, which may well be the cause.
            (Some(warning), Some(help)) => mistake.help(format!("{help}\n{warning}")),
            _ => mistake,
        };
        if !keys.is_empty() {
            self.need = Some(Need::Keys(keys));
        } else if scope.open.is_empty() {
            self.need = Some(Need::Column {
                name: name.to_owned(),
                sources: sources().collect(),
                mistake: mistake.clone().into(),
            });
        }
        mistake.into()
    }

    pub(super) fn no_column(
        &self,
        name: &str,
        span: Span,
        input: Option<&str>,
        known: &[String],
    ) -> Diagnostic {
        const LISTED: usize = 40;
        let spelled = |name: &str| match name
            .chars()
            .all(|it| it.is_alphanumeric() || "_.".contains(it))
        {
            true => name.to_owned(),
            false => format!("`{}`", name.escape_debug()),
        };
        let message = format!(
            "no column `{name}`{}",
            input
                .map(|input| format!(" in `{input}`"))
                .unwrap_or_default()
        );
        if self.parameters.contains_key(name) {
            return self.mistake(message, span, format!("did you mean `${name}`?"));
        }
        if self.survey.is_some() {
            let help = format!(
                "the columns here are {}; those of a `pivot` can be named only if `in [...]` lists them",
                known.join(", ")
            );
            return self.mistake(message, span, "").help(help);
        }
        let qualified = || {
            let mut known = known.iter().map(String::as_str);
            known.find(|it| it.rsplit_once('.').is_some_and(|(_, last)| last == name))
        };
        if let Some(near) = nearest(name, known.iter().map(String::as_str)).or_else(qualified) {
            return self.mistake(
                message,
                span,
                format!("did you mean `{}`?", near.escape_debug()),
            );
        }
        let listed: Vec<_> = known
            .iter()
            .take(LISTED)
            .map(|name| spelled(name))
            .collect();
        let more = if known.len() > LISTED { ", …" } else { "" };
        self.mistake(message, span, "")
            .help(format!("the columns here are {}{more}", listed.join(", ")))
    }
}
