//! The conditions on a time column that a branch starts with, applied to whole stretches.
//!
//! They are no part of the key of its output. So a window that slides, or a day that is a parameter, can use the
//! output of any stretch that lay wholly inside it before and still does.

use mrql_compiler::Library;
use mrql_compiler::expr::{Comparison, Expr, ExprKind, Op};
use mrql_compiler::interpreter::evaluate_constant;
use mrql_compiler::logical::Step;
use mrql_compiler::plan::{Flow, FlowStep, SourceScan};
use mrql_formats::{Bound, TimeRange};
use mrql_values::text::calendar::DAY;
use mrql_values::{Constant, Kind, Value};

/// These never give an earlier result for a later time, except when the clocks go back.
const FLOORING_FUNCTIONS: [&str; 3] = ["date", "bin", "start_of"];
/// No zone has turned its clocks back by more than this.
const LONGEST_CLOCK_CHANGE: i64 = DAY;

/// Which rows of a stretch pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    None,
    /// Or it is not known.
    Some,
    All,
}

/// `operand comparison limit`, where the operand is a time field, perhaps floored.
struct Condition {
    step: usize,
    field: usize,
    operand: Expr,
    comparison: Comparison,
    limit: Constant,
}

/// All such conditions of one branch.
#[derive(Default)]
pub struct TimeFilter(Vec<Condition>);

fn is_floored_time(expr: &Expr, library: &Library) -> bool {
    expr.ty.is_moment()
        && match &expr.kind {
            ExprKind::Column(_) => true,
            ExprKind::Apply(Op::Call(name), operands)
                if FLOORING_FUNCTIONS.contains(&name.as_str()) =>
            {
                is_floored_time(&operands[0], library)
                    && operands[1..]
                        .iter()
                        .all(|operand| operand.as_constant().is_some())
                    && !library.can_fail(expr)
            }
            _ => false,
        }
}

fn number(time: &Constant) -> Option<i64> {
    if let Constant::Time(number) | Constant::NanoTime(number) | Constant::Date(number) = time {
        Some(*number)
    } else {
        None
    }
}

impl Condition {
    fn new(step: usize, condition: &Expr, source: &SourceScan, library: &Library) -> Option<Self> {
        let ExprKind::Apply(Op::Compare(comparison), operands) = &condition.kind else {
            return None;
        };
        let (operand, comparison, limit) = match &operands[..] {
            [operand, limit] if limit.columns().next().is_none() => (operand, *comparison, limit),
            [limit, operand] => (operand, comparison.mirrored(), limit),
            _ => return None,
        };
        let is_fit = is_floored_time(operand, library)
            && limit.columns().next().is_none()
            && !library.can_warn(condition);
        let column = operand.columns().next().filter(|_| is_fit)?;
        let field = source
            .scan
            .fields
            .iter()
            .position(|(other, _)| other == column)?;
        let limit = evaluate_constant(limit, library)
            .ok()
            .filter(|limit| number(limit).is_some())?;
        Some(Self {
            step,
            field,
            operand: operand.clone(),
            comparison,
            limit,
        })
    }

    /// The least and the greatest value of the operand, for times between these.
    fn operand_range(&self, [least, most]: [i64; 2], library: &Library) -> Option<[i64; 2]> {
        if self.operand.as_column().is_some() {
            return Some([least, most]);
        }
        let kind = self.operand.columns().next()?.ty.kind();
        let is_date = kind == Kind::Date;
        let [least, most] = [least, most].map(|end| Value::from_word(kind, end as u64));
        let zone = library.environment().timezone();
        let next_change = zone
            .following(
                jiff::Timestamp::from_microsecond(
                    least.micros().saturating_sub(LONGEST_CLOCK_CHANGE),
                )
                .ok()?,
            )
            .next();
        let is_near_change = next_change.is_some_and(|it| {
            it.timestamp().as_microsecond() <= most.micros().saturating_add(LONGEST_CLOCK_CHANGE)
        });
        let margin = if is_near_change && !is_date {
            LONGEST_CLOCK_CHANGE
        } else {
            0
        };
        let at = |time: Value<'_>, shift: i64| {
            let value = Constant::from(time.with_micros(time.micros().checked_add(shift)?)?);
            let mut operand = self.operand.clone();
            operand.rewrite(&mut |node| {
                if node.as_column().is_some() {
                    node.kind = ExprKind::Constant(value.clone());
                }
            });
            number(&evaluate_constant(&operand, library).ok()?)
        };
        Some([at(least, -margin)?, at(most, margin)?])
    }

    fn passing(&self, times: TimeRange, library: &Library) -> Option<Passing> {
        let Some(ends) = times.ends else {
            return Some(Passing::None);
        };
        let limit = number(&self.limit)?;
        let [least, most] = self
            .operand_range(ends, library)?
            .map(|end| end.cmp(&limit));
        let orders = [
            std::cmp::Ordering::Less,
            std::cmp::Ordering::Equal,
            std::cmp::Ordering::Greater,
        ];
        let mut outcomes = orders
            .into_iter()
            .filter(|order| (least..=most).contains(order))
            .map(|order| self.comparison.holds(order));
        Some(
            match (
                outcomes.clone().any(|holds| holds),
                outcomes.all(|holds| holds) && !times.has_null,
            ) {
                (false, _) => Passing::None,
                (true, false) => Passing::Some,
                (true, true) => Passing::All,
            },
        )
    }
}

impl TimeFilter {
    /// The conditions among the first filters of `flow`, up to one whose errors or warnings would be missed.
    pub fn new(source: &SourceScan, flow: &Flow, library: &Library) -> Self {
        let mut conditions = Vec::new();
        for (number, step) in flow.steps.iter().enumerate() {
            let FlowStep::Row(Step::Filter(condition)) = step else {
                break;
            };
            match Condition::new(number, condition, source, library) {
                Some(condition) => conditions.push(condition),
                None if library.can_fail(condition) || library.can_warn(condition) => break,
                None => {}
            }
        }
        Self(conditions)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The steps of its `flow` that are not among its conditions.
    pub fn other_steps<'f>(&self, flow: &'f Flow) -> impl Iterator<Item = &'f FlowStep> {
        let is_other = |number: usize| self.0.iter().all(|condition| condition.step != number);
        flow.steps
            .iter()
            .enumerate()
            .filter(move |(number, _)| is_other(*number))
            .map(|(_, step)| step)
    }

    /// Its conditions as plain data, with their limits as they are in this run.
    pub fn conditions(&self) -> impl serde::Serialize {
        Vec::from_iter(
            self.0
                .iter()
                .map(|it| (it.step, &it.operand, it.comparison, &it.limit)),
        )
    }

    /// Which rows of a stretch pass, given its `times` in each field of the branch.
    pub fn passing(
        &self,
        times: impl Fn(usize) -> Option<TimeRange>,
        library: &Library,
    ) -> Passing {
        let of_condition =
            |it: &Condition| times(it.field).and_then(|times| it.passing(times, library));
        self.0
            .iter()
            .map(of_condition)
            .fold(Passing::All, |so_far, passing| match (so_far, passing) {
                (Passing::None, _) | (_, Some(Passing::None)) => Passing::None,
                (Passing::All, Some(Passing::All)) => Passing::All,
                _ => Passing::Some,
            })
    }

    /// The conditions by which a reader can skip Parquet's row groups.
    pub fn bounds(&self) -> Vec<Bound> {
        let bound = |condition: &Condition| {
            let comparison = condition.comparison.as_bound()?;
            condition.operand.as_column().map(|_| Bound {
                field: condition.field,
                comparison,
                value: condition.limit.clone(),
            })
        };
        self.0.iter().filter_map(bound).collect()
    }

    /// The names of the columns that it tests.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .flat_map(|condition| condition.operand.columns())
            .map(|column| &*column.name)
    }
}
