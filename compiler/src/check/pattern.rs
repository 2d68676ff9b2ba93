//! The body `match`.
//!
//! What a row alone decides of each condition becomes a bit of one column, which the map computes. Only the part that
//! names an earlier step is left for the reduce.

use super::Checker;
use super::aggregate::gap_beyond;
use super::context::{Grouping, NameContext};
use super::dotted::dotted;
use super::identity::expressions;
use super::names::{chain, resolve};
use super::scope::{Binding, CheckedPipeline, Open, Scanned, Scope, Visibility};
use crate::Error;
use crate::expr::{Column, Expr, Op};
use crate::logical::{
    Body, Capture, Operator, Pattern, PatternStep, Quantifier, SortKey, Step, Within,
};
use crate::syntax::{self, BodyKind, MATCH_ADVICE, Span, StageKind};
use mrql_values::{Constant, Type};

const MOST_STEPS: usize = 32;

impl Scope {
    /// These names, and after them those of `other`.
    fn before(&self, other: &Self) -> Self {
        Self {
            input: other.input.clone(),
            bindings: [&self.bindings[..], &other.bindings].concat(),
            open: [&self.open[..], &other.open].concat(),
            sources: [&self.sources[..], &other.sources].concat(),
        }
    }
}

/// Whether a path that starts with `name` and a dot may stand for the column of `binding`, or a field of it.
fn has_paths_under(binding: &Binding, name: &str) -> bool {
    let rest = binding.name.strip_prefix(name);
    binding.visibility == Visibility::Visible
        && match rest {
            Some("") => matches!(binding.column.ty, Type::Object(_) | Type::Json),
            rest => rest.is_some_and(|rest| rest.starts_with('.')),
        }
}

impl Checker<'_> {
    pub(super) fn pattern(
        &mut self,
        mut table: CheckedPipeline,
        grouping: Grouping,
        tree: &syntax::Pattern,
        span: Span,
    ) -> Result<CheckedPipeline, Error> {
        self.check_steps(tree, &table.scope)?;
        let order = grouping.order.first();
        let Some(order) = order.filter(|key| table.order.ranked.contains(key)) else {
            let mistake = self.mistake("`match` needs its rows in an order", span, "");
            let help = "write `group by ... order by time match ...`, or `sort by time match ...`";
            return Err(mistake.help(help).into());
        };
        let (mut captured, mut steps, mut own_conditions) = (Scope::default(), vec![], vec![]);
        for step in &tree.steps {
            let scope = captured.before(&table.scope);
            let condition = self.condition(&step.condition, &mut NameContext::Row(&scope))?;
            let (own, dependent) = self.split_condition(&condition, &captured);
            own_conditions.push(own);
            let quantifier = self.quantifier(step)?;
            let captures = step.name.as_ref().map_or_else(Vec::new, |name| {
                self.capture(&table.scope, (&name.text, quantifier), &mut captured)
            });
            steps.push(PatternStep {
                quantifier,
                dependent,
                captures,
            });
        }

        let fits = self.keep_fitting_rows(&mut table, own_conditions);
        // A time that cannot be read is an error, since a match might be lost with its row.
        let strict = self.strict_keys.get(&order.column).cloned();
        let has_order = strict.unwrap_or(order.column.expr()).presence_test();
        table.push(Operator::Step(Step::Filter(has_order)));
        let within = (tree.within.as_ref())
            .map(|distance| self.within(&mut table, order, distance))
            .transpose()?;
        let pattern = Pattern {
            text: self.written(span).text,
            fits: table.materialize(fits, Some("fitting_steps"), &mut self.maker),
            steps,
            within,
        };
        table.push(grouping.ordered(Body::Match(pattern), &table));
        table.scope = Scope {
            bindings: [grouping.named, captured.bindings].concat(),
            ..captured
        };
        Ok(table)
    }

    /// If the first of `stages` is a `match`, gives `table` a hidden column for each path that they name in a step's row.
    ///
    /// So `step.user.id` is captured by itself, however rows spell it, and is a list if the step has several rows.
    pub(super) fn name_paths_of_steps(
        &mut self,
        table: &mut CheckedPipeline,
        stages: &[syntax::Stage],
    ) -> Result<(), Error> {
        let StageKind::Group(syntax::Group {
            body: Some(body), ..
        }) = &stages[0].kind
        else {
            return Ok(());
        };
        let BodyKind::Match(pattern) = &body.kind else {
            return Ok(());
        };
        let steps = Vec::from_iter(
            pattern
                .steps
                .iter()
                .flat_map(|it| &it.name)
                .map(|it| &*it.text),
        );
        let trees = stages.iter().flat_map(|stage| expressions(&stage.kind));
        let chains = trees.flat_map(syntax::Expr::nodes).filter_map(chain);
        let mut paths: Vec<Binding> = Vec::new();
        for names in chains.filter(|names| names.len() > 2 && steps.contains(&names[0].0)) {
            let (name, path) = (dotted(&names[1..]), &names[1..]);
            let start = resolve(&table.scope, path).map(|(binding, _)| binding.visibility);
            if start.is_none_or(|it| it == Visibility::Assumed)
                || paths.iter().any(|it| it.name == name)
            {
                continue;
            }
            let value = self.named(path, &NameContext::Row(&table.scope))?;
            let column = self.column_of(table, &value, Some(&name));
            if table.scope.find(&name).is_none_or(|it| it.column != column) {
                self.derived_columns.insert(column.clone());
                paths.push(Binding {
                    visibility: Visibility::Hidden,
                    ..Binding::visible(&name, column)
                });
            }
        }
        table.scope.bindings.splice(..0, paths);
        Ok(())
    }

    /// Finds the mistakes in the form of `pattern`, whose rows have the names of `scope`.
    fn check_steps(&self, pattern: &syntax::Pattern, scope: &Scope) -> Result<(), Error> {
        let steps = &pattern.steps;
        let (first, last) = (&steps[0], &steps[steps.len() - 1]);
        if let Some(excess) = steps.get(MOST_STEPS) {
            let message = format!("`match` may have at most {MOST_STEPS} steps");
            return Err(self.mistake(message, excess.span, "one too many").into());
        }
        if first.name.is_none() {
            let mistake = self.mistake("`match` cannot start with `no`", first.span, "");
            return Err(mistake.help(MATCH_ADVICE).into());
        }
        if last.name.is_none() && pattern.within.is_none() {
            let mistake = self.mistake("a last step with `no` needs `within`", last.span, "");
            let help = "say for how long no such row may come: `within 10m`";
            return Err(mistake.help(help).into());
        }
        let named = |steps: &[syntax::PatternStep], wanted: &str| {
            let mut names = steps.iter().filter_map(|step| step.name.as_ref());
            names.find(|name| name.text == wanted).map(|name| name.span)
        };
        for (at, step) in steps.iter().enumerate() {
            if let Some(name) = &step.name
                && let Some(earlier) = named(&steps[..at], &name.text)
            {
                let message = format!("two steps are called `{}`", name.text);
                let mistake = self.mistake(message, name.span, "");
                return Err(mistake.at(earlier, "this is the first").into());
            }
            if let Some(name) = &step.name
                && let Some(other) = scope
                    .bindings
                    .iter()
                    .find(|it| has_paths_under(it, &name.text))
            {
                let message = format!(
                    "`{}.` would name both this step and the column `{}`",
                    name.text, other.name
                );
                let mistake = self.mistake(message, name.span, "");
                return Err(mistake.help("give the step another name").into());
            }
            for names in step.condition.nodes().filter_map(chain) {
                let column = resolve(scope, &names).map(|(binding, _)| binding.visibility);
                if let ([(name, span), _, ..], None | Some(Visibility::Assumed)) =
                    (&names[..], column)
                    && named(&steps[at..], name).is_some()
                {
                    let message = format!("the step `{name}` has no row yet");
                    let help = "a condition can name only earlier steps; for its own row, write just the column";
                    return Err(self.mistake(message, *span, "").help(help).into());
                }
            }
        }
        Ok(())
    }

    /// The part of `condition` that can be tried on any row alone, and the rest, which reads what is `captured`.
    fn split_condition(&self, condition: &Expr, captured: &Scope) -> (Expr, Option<Expr>) {
        let is_captured = |column: &Column| captured.bindings.iter().any(|it| it.column == *column);
        let (mut own, mut dependent) = (Vec::new(), Vec::new());
        for part in condition.conjuncts() {
            // An earlier part may keep rows from one that would fail on them.
            let may_go_first = dependent.is_empty() || self.library.is_quiet(part);
            match may_go_first && !part.columns().any(is_captured) {
                true => own.push(part.clone()),
                false => dependent.push(part.clone()),
            }
        }
        let always = || Expr::literal(Constant::Bool(true));
        let own = own.into_iter().reduce(Expr::and).unwrap_or_else(always);
        (own, dependent.into_iter().reduce(Expr::and))
    }

    fn quantifier(&mut self, step: &syntax::PatternStep) -> Result<Quantifier, Error> {
        let Some(count) = &step.at_least else {
            return Ok(match step.name {
                Some(_) => Quantifier::One,
                None => Quantifier::No,
            });
        };
        match self.constant(count)?.0 {
            Constant::Int(count @ 1..) => Ok(Quantifier::AtLeast(count as usize)),
            _ => {
                let message = "`at least` needs a whole number, 1 or more";
                Err(self.mistake(message, count.span, "").into())
            }
        }
    }

    /// Adds each column of `rows` to what is `captured`, as `step.column`.
    fn capture(
        &mut self,
        rows: &Scope,
        (step, quantifier): (&str, Quantifier),
        captured: &mut Scope,
    ) -> Vec<Capture> {
        let input = || Some(step.to_owned());
        captured.open.extend(rows.open.iter().map(|open| Open {
            input: input(),
            ..open.clone()
        }));
        (captured.sources).extend(rows.sources.iter().map(|scanned| Scanned {
            input: input(),
            source: scanned.source,
        }));
        let capture = |binding: &Binding| {
            let source = binding.column.clone();
            let output = if quantifier == Quantifier::One {
                let output = self.maker.make(&source.name, source.ty.clone());
                self.inherit_origins(&output, &source.expr());
                output
            } else {
                let output = self.maker.make(&source.name, Type::list(source.ty.clone()));
                self.inherit_as_elements(&output, &source.expr());
                output
            };
            if self.derived_columns.contains(&source) {
                self.derived_columns.insert(output.clone());
            }
            captured.bindings.push(Binding {
                name: format!("{step}.{}", binding.name),
                column: output.clone(),
                visibility: binding.visibility,
                origin: Some((step.to_owned(), binding.name.clone())),
            });
            Capture { source, output }
        };
        rows.bindings.iter().map(capture).collect()
    }

    /// Drops the rows that fit none of `conditions`, and gives the number that has a bit for each that a row fits.
    fn keep_fitting_rows(&mut self, table: &mut CheckedPipeline, conditions: Vec<Expr>) -> Expr {
        let bit = |(step, condition): (usize, &Expr)| {
            condition.clone().choose(Expr::int(1 << step), Expr::int(0))
        };
        let bits = conditions.iter().enumerate().map(bit);
        let bits = bits.reduce(|sum, bit| Expr::apply(Op::WrappingAdd, [sum, bit], Type::Int));
        let fits_any = conditions
            .into_iter()
            .reduce(|any, next| any.test(Op::Or, next));
        let (bits, fits_any) = bits.zip(fits_any).expect("there is a step");
        table.push(Operator::Step(Step::Filter(fits_any)));
        bits
    }

    fn within(
        &mut self,
        table: &mut CheckedPipeline,
        order: &SortKey,
        distance: &syntax::Expr,
    ) -> Result<Within, Error> {
        let span = distance.span;
        let operands = vec![
            (order.column.expr(), span),
            self.constant_operand(distance)?,
        ];
        if operands[1].0.ty.is_duration() && order.column.ty.is_number() {
            let message = format!(
                "`within` is a duration, but the order key `{}` is a number",
                order.column
            );
            let help = "give a plain number, or order by a time, such as `from_unix(t)`";
            return Err(self.mistake(message, span, "").help(help).into());
        }
        let (values, _) = self.resolve("match … within", operands, span)?;
        let column = table.materialize(values[0].clone(), None, &mut self.maker);
        if column != order.column {
            table.push(Operator::Step(Step::Filter(column.expr().presence_test())));
        }
        Ok(Within {
            beyond: gap_beyond(&values[0], &values[1]),
            time: SortKey {
                column,
                direction: order.direction,
            },
        })
    }
}
