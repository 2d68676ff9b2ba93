//! Which columns of a result are keys and which are measures, traced from its last grouping through the later stages.
//!
//! The data cannot tell: a status and a count are both ints. Nor can it tell that `p50` and `p99` are of one unit, or
//! that counts two hours apart have an hour missing between them.

use crate::Library;
use crate::expr::Arithmetic::{Add, Subtract};
use crate::expr::{Column, Expr, ExprKind, Op};
use crate::logical::{Aggregate, Operator, Output, Pipeline, Role, Step, Window, WindowFunction};
use crate::rules::fold_constants::fold;
use mrql_values::Constant;
use mrql_values::text::calendar::DAY;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The unit of all counts.
const COUNT: u64 = 0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Other,
    Key,
    Measure,
}

/// What is known of a value.
#[derive(Clone, Copy)]
struct Facts {
    part: Part,
    /// A hash of how it is computed, without the operations that keep a unit.
    unit: u64,
    /// For times on a grid, its longest step in microseconds.
    step: Option<i64>,
}

impl Facts {
    fn new(part: Part, unit: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        unit.hash(&mut hasher);
        Self {
            part,
            unit: hasher.finish(),
            step: None,
        }
    }
}

struct Tracer<'a> {
    library: &'a Library,
    columns: BTreeMap<Column, Facts>,
    is_grouped: bool,
}

/// The role of each column of `output`, or none if its rows are not those of groups.
pub fn of(output: &Output, library: &Library) -> Vec<Role> {
    let tracer = Tracer::after(&output.pipeline, library);
    if !tracer.is_grouped {
        return Vec::new();
    }
    let role = |(_, column): &(String, Column)| {
        let Facts { part, unit, step } = tracer.column(column);
        match part {
            Part::Key => Role::Key { step },
            Part::Measure => Role::Measure { unit },
            Part::Other => Role::Other,
        }
    };
    output.columns.iter().map(role).collect()
}

/// The operands of which the value of `op` is one, perhaps rounded or converted. The most telling comes first.
fn passed_on<'e>(op: &Op, operands: &'e [Expr]) -> Vec<&'e Expr> {
    const KEEPING: [&str; 6] = ["round", "abs", "floor", "ceil", "int", "float"];
    let passed = match op {
        // `fill` puts a row's own value in the `else`.
        Op::If => Vec::from_iter(operands[1..].iter().rev()),
        Op::Coalesce => Vec::from_iter(operands),
        Op::Call(name) if name == "[,]" => Vec::from_iter(operands),
        Op::Call(name) if name == "[]" && operands[1].columns().next().is_none() => {
            vec![&operands[0]]
        }
        Op::Call(name) if KEEPING.contains(&name.as_str()) => vec![&operands[0]],
        Op::ToFloat | Op::Rescale | Op::Retype | Op::Negate => vec![&operands[0]],
        _ => Vec::new(),
    };
    Vec::from_iter(
        passed
            .into_iter()
            .filter(|it| it.columns().next().is_some()),
    )
}

impl<'a> Tracer<'a> {
    fn after(pipeline: &Pipeline, library: &'a Library) -> Self {
        let mut tracer = Self {
            library,
            columns: BTreeMap::new(),
            is_grouped: false,
        };
        for operator in &pipeline.operators {
            tracer.follow(operator);
        }
        tracer
    }

    fn follow(&mut self, operator: &Operator) {
        match operator {
            Operator::Step(Step::Derive(column, value)) => {
                self.columns.insert(column.clone(), self.value(value));
            }
            Operator::Step(Step::Explode { list, element, .. }) => {
                self.columns.insert(element.clone(), self.column(list));
            }
            Operator::Step(_) => {}
            Operator::Aggregation(aggregation) => {
                for aggregate in &aggregation.aggregates {
                    self.columns
                        .insert(aggregate.output.clone(), self.aggregate(aggregate));
                }
                for key in &aggregation.keys {
                    let facts = Facts {
                        part: Part::Key,
                        ..self.column(key)
                    };
                    self.columns.insert(key.clone(), facts);
                }
                self.is_grouped = true;
            }
            Operator::Ordered(ordered) => {
                for window in ordered.windows() {
                    self.columns
                        .insert(window.output.clone(), self.window(window));
                }
            }
            Operator::Join(join) => {
                for (column, mut facts) in Self::after(&join.right, self.library).columns {
                    // The keys of the other side mostly repeat those of this one.
                    if facts.part == Part::Key {
                        facts.part = Part::Other;
                    }
                    self.columns.entry(column).or_insert(facts);
                }
            }
            Operator::Union(union) => {
                let other = Self::after(&union.other, self.library);
                self.is_grouped |= other.is_grouped;
                for (column, facts) in other.columns {
                    if self.column(&column).part == Part::Other {
                        self.columns.insert(column, facts);
                    }
                }
            }
        }
    }

    fn column(&self, column: &Column) -> Facts {
        let known = self.columns.get(column).copied();
        known.unwrap_or_else(|| Facts::new(Part::Other, column.id))
    }

    fn value(&self, value: &Expr) -> Facts {
        let (op, operands) = match &value.kind {
            ExprKind::Column(column) => return self.column(column),
            ExprKind::Constant(_) => return Facts::new(Part::Other, value.to_string()),
            ExprKind::Apply(op, operands) => (op, operands),
        };
        if let Some(passed) = passed_on(op, operands).first() {
            return self.value(passed);
        }
        let operands = Vec::from_iter(operands.iter().map(|operand| self.value(operand)));
        let part = operands.iter().map(|operand| operand.part).max();
        let units = Vec::from_iter(operands.iter().map(|operand| operand.unit));
        let mut facts = Facts::new(part.unwrap_or(Part::Other), (format!("{op:?}"), &units));
        if matches!(op, Op::Arithmetic(Add | Subtract)) && units[0] == units[1] {
            facts.unit = units[0];
        }
        facts.step = self.step(value);
        facts
    }

    /// The step of the grid to which `value` floors a time.
    fn step(&self, value: &Expr) -> Option<i64> {
        if let Some([time]) = value.arguments_of("date") {
            return time.ty.is_time().then_some(DAY);
        }
        let floored = value.arguments_of("bin").or(value.arguments_of("start_of"));
        let mut width = floored?.get(1)?.clone();
        fold(&mut width, self.library);
        match width.as_constant()? {
            Constant::Duration(micros) => Some(*micros),
            Constant::Text(unit) => match unit.as_str() {
                "day" => Some(DAY),
                "week" => Some(7 * DAY),
                "month" => Some(31 * DAY),
                "quarter" => Some(92 * DAY),
                _ => Some(366 * DAY),
            },
            _ => None,
        }
    }

    fn aggregate(&self, aggregate: &Aggregate) -> Facts {
        let function = aggregate.text.split('(').next().unwrap_or_default().trim();
        let of = aggregate.arguments.first().map(|it| self.column(it).unit);
        let own = Facts::new(Part::Measure, (function, of));
        let unit = match function {
            "count" | "count_if" | "count_distinct" | "approx_distinct" | "sessions" => Some(COUNT),
            "sum" => of.filter(|unit| *unit == COUNT),
            "min" | "max" | "avg" | "median" | "quantile" | "approx_quantile" | "stddev"
            | "mad" | "mode" | "first" | "last" | "arg_min" | "arg_max" => of,
            _ => None,
        };
        Facts {
            unit: unit.unwrap_or(own.unit),
            ..own
        }
    }

    fn window(&self, window: &Window) -> Facts {
        use WindowFunction::{Lag, LagByTime, Lead, Running, Trailing, TrailingRows, Whole};
        match &window.function {
            Lag { value, .. } | LagByTime { value, .. } | Lead { value, .. } => {
                let facts = self.column(value);
                // Another row's key does not name this one.
                let part = match facts.part {
                    Part::Key => Part::Other,
                    part => part,
                };
                Facts { part, ..facts }
            }
            Trailing { aggregate, .. } | TrailingRows { aggregate, .. } => {
                self.aggregate(aggregate)
            }
            // Beside a running total, the values of single rows would look like zero.
            Running(_) => Facts::new(Part::Measure, window.output.id),
            Whole(aggregate) => self.aggregate(aggregate),
            _ => self.column(&window.output),
        }
    }
}
