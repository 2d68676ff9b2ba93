//! The comparisons with constants that a branch starts with, applied to whole row groups.

use crate::incremental::columns::{Chunk, ValueRange};
use crate::incremental::store::Cache;
use mrql_compiler::Library;
use mrql_compiler::expr::{Column, Comparison, Expr, ExprKind, Op};
use mrql_compiler::interpreter::evaluate_constant;
use mrql_compiler::logical::Step;
use mrql_compiler::plan::{Branch, FlowStep};
use mrql_formats::Bound;
use mrql_values::text::calendar::DAY;
use mrql_values::{Arena, Constant, Kind};
use std::cmp::Ordering;

/// These never give an earlier result for a later time, except when the clocks go back.
const FLOORING_FUNCTIONS: [&str; 3] = ["date", "bin", "start_of"];
/// No zone has turned its clocks back by more than this.
const LONGEST_CLOCK_CHANGE: i64 = DAY;
/// Testing a longer list would cost more than reading the rows.
const MOST_LISTED_VALUES: usize = 64;

/// What every row that a branch wants must meet.
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Test(Box<Test>),
}

/// `operand comparison limit`, where the operand never falls as one input rises.
pub struct Test {
    input: usize,
    operand: Expr,
    comparison: Comparison,
    limit: Constant,
}

impl Condition {
    /// The first filters of `branch`, up to a step whose errors or warnings would be missed.
    pub fn of_branch(branch: &Branch, library: &Library) -> Self {
        let fields = branch.feed.source().map_or(0, |it| it.scan.fields.len());
        let mut all = Vec::new();
        for step in &branch.flow.steps {
            let FlowStep::Row(Step::Filter(expr) | Step::Derive(_, expr)) = step else {
                break;
            };
            if !is_quiet(expr, library) {
                break;
            }
            if let FlowStep::Row(Step::Filter(_)) = step {
                all.extend(Self::new(expr, &branch.flow.inputs[..fields], library));
            }
        }
        Self::All(all)
    }

    fn new(expr: &Expr, inputs: &[Column], library: &Library) -> Option<Self> {
        let ExprKind::Apply(op, operands) = &expr.kind else {
            return None;
        };
        let test = |operand, comparison, limit| {
            let test = Test::new(operand, comparison, limit, inputs, library)?;
            Some(Self::Test(test.into()))
        };
        let conditions = operands.iter().map(|it| Self::new(it, inputs, library));
        match (op, &operands[..]) {
            (Op::And, _) => Some(Self::All(conditions.flatten().collect())),
            (Op::Or, _) => conditions.collect::<Option<_>>().map(Self::Any),
            (Op::Compare(comparison), [left, right]) => {
                test(left, *comparison, right).or_else(|| test(right, comparison.mirrored(), left))
            }
            (Op::In, [operand, values @ ..]) if values.len() <= MOST_LISTED_VALUES => {
                let tests = values.iter().map(|it| test(operand, Comparison::Equal, it));
                tests.collect::<Option<_>>().map(Self::Any)
            }
            _ => None,
        }
    }

    /// Whether a row of a group may meet it, given the group's chunk of each input.
    pub fn may_hold<'c>(
        &self,
        chunk: &impl Fn(usize) -> Option<&'c Chunk>,
        cache: &Cache,
        library: &Library,
    ) -> bool {
        match self {
            Self::All(all) => all.iter().all(|it| it.may_hold(chunk, cache, library)),
            Self::Any(any) => any.iter().any(|it| it.may_hold(chunk, cache, library)),
            Self::Test(test) => {
                chunk(test.input).is_none_or(|it| test.may_hold(it, cache, library))
            }
        }
    }

    /// The inputs that it tests, with repeats.
    pub fn inputs(&self) -> Vec<usize> {
        match self {
            Self::All(some) | Self::Any(some) => some.iter().flat_map(Self::inputs).collect(),
            Self::Test(test) => vec![test.input],
        }
    }

    /// The part of it by which a reader can skip Parquet's row groups.
    pub fn bounds(&self) -> Vec<Bound> {
        let bound = |test: &Test| {
            test.operand.as_column()?;
            Some(Bound {
                field: test.input,
                comparison: test.comparison.as_bound()?,
                value: test.limit.clone(),
            })
        };
        match self {
            Self::All(all) => all.iter().flat_map(Self::bounds).collect(),
            Self::Any(_) => Vec::new(),
            Self::Test(test) => Vec::from_iter(bound(test)),
        }
    }
}

/// Whether no row can make `expr` fail or warn. A part that reads no column, such as `now() - 1h`, is tried.
pub fn is_quiet(expr: &Expr, library: &Library) -> bool {
    let mut expr = expr.clone();
    expr.rewrite(&mut |node| {
        if let Some(value) = constant(node, library) {
            node.kind = ExprKind::Constant(value);
        }
    });
    library.is_quiet(&expr)
}

fn constant(expr: &Expr, library: &Library) -> Option<Constant> {
    let is_constant = expr.columns().next().is_none() && !library.can_warn(expr);
    is_constant.then(|| evaluate_constant(expr, library).ok())?
}

/// Whether `expr` is a column, or a floored time or a converted number that follows the order of one.
fn is_monotonic(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Column(_) => true,
        ExprKind::Apply(Op::ToFloat | Op::Rescale, operands) => is_monotonic(&operands[0]),
        ExprKind::Apply(Op::Call(name), operands) if FLOORING_FUNCTIONS.contains(&&**name) => {
            operands[0].ty.is_moment()
                && is_monotonic(&operands[0])
                && operands[1..].iter().all(|it| it.as_constant().is_some())
        }
        _ => false,
    }
}

impl Test {
    fn new(
        operand: &Expr,
        comparison: Comparison,
        limit: &Expr,
        inputs: &[Column],
        library: &Library,
    ) -> Option<Self> {
        let column = operand.columns().next().filter(|_| is_monotonic(operand))?;
        let limit = constant(limit, library)?;
        let has_same_kind = limit.value(&Arena::new()).kind() == operand.ty.kind();
        Some(Self {
            input: inputs.iter().position(|input| input == column)?,
            operand: operand.clone(),
            comparison,
            limit: has_same_kind.then_some(limit)?,
        })
    }

    fn may_hold(&self, chunk: &Chunk, cache: &Cache, library: &Library) -> bool {
        let ends = match &chunk.range {
            ValueRange::Empty => return false,
            ValueRange::Between(ends) => self.operand_range(ends, library),
            ValueRange::Unknown => None,
        };
        let Some(ends) = ends else { return true };
        let arena = Arena::new();
        let limit = self.limit.value(&arena);
        let [least, most] = ends.map(|end| end.value(&arena).order(limit));
        let mut orders = [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter();
        let is_look_up = self.comparison == Comparison::Equal && self.operand.as_column().is_some();
        let filter = chunk.filter.filter(|_| is_look_up);
        orders.any(|order| (least..=most).contains(&order) && self.comparison.holds(order))
            && filter.is_none_or(|filter| filter.may_hold(limit, cache))
    }

    /// The least and the greatest value of the operand, for inputs between these `ends`.
    fn operand_range(&self, ends: &[Constant; 2], library: &Library) -> Option<[Constant; 2]> {
        if self.operand.as_column().is_some() {
            return Some(ends.clone());
        }
        let is_floored_time =
            self.operand.has_call() && self.operand.columns().next()?.ty.is_time();
        let ends = match is_floored_time {
            true => around_clock_change(ends, library)?,
            false => ends.clone(),
        };
        let [least, most] = ends.map(|end| {
            let mut operand = self.operand.clone();
            operand.rewrite(&mut |node| {
                if node.as_column().is_some() {
                    node.kind = ExprKind::Constant(end.clone());
                }
            });
            let value = evaluate_constant(&operand, library).ok();
            value.filter(|it| it.value(&Arena::new()).kind() != Kind::Null)
        });
        Some([least?, most?])
    }
}

/// These times, further apart if the clocks change near them.
fn around_clock_change(ends: &[Constant; 2], library: &Library) -> Option<[Constant; 2]> {
    let arena = Arena::new();
    let [least, most] = ends.each_ref().map(|end| end.value(&arena));
    let earliest = least.micros().checked_sub(LONGEST_CLOCK_CHANGE)?;
    let latest = most.micros().checked_add(LONGEST_CLOCK_CHANGE)?;
    let zone = library.environment().timezone();
    let mut changes = zone.following(jiff::Timestamp::from_microsecond(earliest).ok()?);
    Some(match changes.next() {
        Some(change) if change.timestamp().as_microsecond() <= latest => {
            [least.with_micros(earliest)?, most.with_micros(latest)?].map(Constant::from)
        }
        _ => ends.clone(),
    })
}
