//! Random aggregates, and what they mean.

use super::table::{Table, compare, order};
use crate::harness::Row;
use fastrand::Rng;
use mrql_values::Constant::{self, Float, Int, List, Null};
use mrql_values::Type;
use mrql_values::exact::Exact;

/// A call, its type, and its value over some rows in order.
pub type Aggregate = (String, Type, Box<dyn Fn(&[Row]) -> Constant>);

pub const REDUCERS: &str = "
reducer mix(x) { state h = 0, seen = null step h = (h * 31 + (x ?? 7)) % 1009, seen = x ?? seen result h + (seen ?? 0) }
reducer highest(x) { state best = null step best = greatest(best, x) merge best = greatest(best, other.best) result best }
";

fn present(rows: &[Row], at: usize) -> Vec<Constant> {
    rows.iter()
        .map(|row| row[at].clone())
        .filter(|value| *value != Null)
        .collect()
}

fn sorted(rows: &[Row], at: usize) -> Vec<Constant> {
    let mut values = present(rows, at);
    values.sort_by(order);
    values
}

pub fn number(value: &Constant) -> f64 {
    match value {
        Int(value) => *value as f64,
        Float(value) => *value,
        other => panic!("{other:?} is no number"),
    }
}

fn total(terms: impl Iterator<Item = Exact>) -> Exact {
    terms.fold(Exact::default(), |total, term| total + term)
}

fn sum(values: &[Constant]) -> Constant {
    let total = total(values.iter().map(|value| number(value).into())).round();
    values.first().map_or(Null, |first| {
        if let Int(_) = first {
            Int(total as i64)
        } else {
            Float(total)
        }
    })
}

fn quantile(values: &[Constant], q: f64) -> Constant {
    let Some(place) = values.len().checked_sub(1).map(|last| q * last as f64) else {
        return Null;
    };
    let (low, high) = (
        number(&values[place.floor() as usize]),
        number(&values[place.ceil() as usize]),
    );
    Float(low + (high - low) * place.fract())
}

fn mode(sorted: &[Constant]) -> Constant {
    sorted
        .chunk_by(|one, next| one == next)
        .rev()
        .max_by_key(|run| run.len())
        .map_or(Null, |run| run[0].clone())
}

fn mad(sorted: &[Constant]) -> Constant {
    let median = quantile(sorted, 0.5);
    let distance = |value| Float((number(value) - number(&median)).abs());
    let mut distances = Vec::from_iter(sorted.iter().map(distance));
    distances.sort_by(order);
    quantile(&distances, 0.5)
}

fn slope(rows: &[Row], y: usize, x: usize) -> Constant {
    let rows = Vec::from_iter(rows.iter().filter(|row| row[y] != Null && row[x] != Null));
    let values = |at: usize| rows.iter().map(move |row| Exact::from(number(&row[at])));
    let with_x = |at: usize| {
        let products = total(values(at).zip(values(x)).map(|(value, x)| &value * &x));
        &Exact::from(rows.len() as f64) * &products + -(&total(values(at)) * &total(values(x)))
    };
    with_x(y).ratio(&with_x(x)).map_or(Null, Float)
}

fn list(values: Vec<Constant>) -> Constant {
    if values.is_empty() {
        Null
    } else {
        List(values)
    }
}

fn top(sorted: &[Constant], count: usize) -> Constant {
    let mut runs = Vec::from_iter(sorted.chunk_by(|one, next| one == next));
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    list(runs.iter().take(count).map(|run| run[0].clone()).collect())
}

/// A funnel over rows that ascend in the number `time`.
pub fn funnel(table: &Table, time: usize, rng: &mut Rng) -> Aggregate {
    let within = *rng.choice(&[0, 2, 30]).unwrap();
    let step = |_| {
        (
            table.pick(&[Type::Int, Type::Float], rng).unwrap(),
            rng.i32(0..9),
        )
    };
    let steps: [(usize, i32); 3] = std::array::from_fn(step);
    let conditions = steps.map(|(at, bound)| format!("{} > {bound}", table.names([at])));
    let call = format!(
        "funnel({}, {within}, {})",
        table.names([time]),
        conditions.join(", ")
    );
    let fits =
        |row: &Row, (at, bound): (usize, i32)| row[at] != Null && number(&row[at]) > bound.into();
    let depth_from = move |rows: &[Row]| {
        let is_near = |row: &&Row| {
            row[time] != Null && number(&row[time]) - number(&rows[0][time]) <= within.into()
        };
        let mut near = rows.iter().take_while(is_near);
        let is_reached = |step: &&(usize, i32)| near.any(|row| fits(row, **step));
        steps.iter().take_while(is_reached).count()
    };
    let depth = move |rows: &[Row]| {
        let starts = (0..rows.len()).filter(|at| fits(&rows[*at], steps[0]));
        Int(starts.map(|at| depth_from(&rows[at..])).max().unwrap_or(0) as i64)
    };
    (call, Type::Int, Box::new(depth))
}

fn sessions(rows: &[Row], time: usize, visitor: usize) -> Constant {
    let mut rows: Vec<&Row> = rows.iter().filter(|row| row[time] != Null).collect();
    rows.sort_by(|left, right| compare(&[(visitor, false), (time, false)], left, right));
    let goes_on = |pair: &&[&Row]| {
        pair[0][visitor] == pair[1][visitor]
            && number(&pair[1][time]) - number(&pair[0][time]) < 3.0
    };
    Int((rows.len() - rows.windows(2).filter(goes_on).count()) as i64)
}

fn distinct(rows: &[Row], columns: &[usize]) -> Constant {
    let rows = rows
        .iter()
        .filter(|row| columns.len() > 1 || row[columns[0]] != Null);
    let keys = rows.map(|row| {
        columns
            .iter()
            .map(|at| format!("{:?}", row[*at]))
            .collect::<Vec<_>>()
    });
    Int(keys.collect::<std::collections::HashSet<_>>().len() as i64)
}

fn mix(rows: &[Row], at: usize) -> Constant {
    let int = |value: &Constant| {
        if let Int(value) = value {
            Some(*value)
        } else {
            None
        }
    };
    let hash = rows.iter().fold(0, |hash: i64, row| {
        (hash * 31 + int(&row[at]).unwrap_or(7)).rem_euclid(1009)
    });
    Int(hash + rows.iter().rev().find_map(|row| int(&row[at])).unwrap_or(0))
}

pub fn random(table: &Table, rng: &mut Rng) -> Aggregate {
    let [x, y] = [(); 2].map(|()| table.pick(&[], rng).unwrap());
    let (n, i) = (
        table.pick(&[Type::Int, Type::Float], rng),
        table.pick(&[Type::Int], rng),
    );
    let (name, ty) = (
        |at: usize| table.names([at]),
        |at: usize| table.columns[at].ty.clone(),
    );
    let call = |function: &str, at: usize| format!("{function}({})", name(at));
    let by = move |descends: bool| {
        move |rows: &[Row]| {
            rows.iter()
                .filter(|row| row[y] != Null)
                .min_by(|a, b| compare(&[(y, descends)], a, b))
                .map_or(Null, |row| row[x].clone())
        }
    };
    match (rng.u8(..23), n, i) {
        (0, ..) => (
            call("count", x),
            Type::Int,
            Box::new(move |rows| Int(present(rows, x).len() as i64)),
        ),
        (1, ..) => (
            call("min", x),
            ty(x),
            Box::new(move |rows| sorted(rows, x).first().cloned().unwrap_or(Null)),
        ),
        (2, ..) => (
            call("max", x),
            ty(x),
            Box::new(move |rows| sorted(rows, x).pop().unwrap_or(Null)),
        ),
        (3, ..) => (
            call("first", x),
            ty(x),
            Box::new(move |rows| present(rows, x).first().cloned().unwrap_or(Null)),
        ),
        (4, ..) => (
            call("last", x),
            ty(x),
            Box::new(move |rows| present(rows, x).pop().unwrap_or(Null)),
        ),
        (5, ..) => (
            format!("arg_min({})", table.names([x, y])),
            ty(x),
            Box::new(by(false)),
        ),
        (6, ..) => (
            format!("arg_max({})", table.names([x, y])),
            ty(x),
            Box::new(by(true)),
        ),
        (7, ..) => (
            call("count_distinct", x),
            Type::Int,
            Box::new(move |rows| distinct(rows, &[x])),
        ),
        (8, ..) => (
            format!("count_distinct({})", table.names([x, y])),
            Type::Int,
            Box::new(move |rows| distinct(rows, &[x, y])),
        ),
        (9, _, _) if table.rows.len() < 800 && !matches!(ty(x), Type::List(_)) => {
            let list = move |rows: &[Row]| list(present(rows, x));
            (call("collect", x), Type::list(ty(x)), Box::new(list))
        }
        (10, Some(n), _) => (
            call("sum", n),
            ty(n),
            Box::new(move |rows| sum(&present(rows, n))),
        ),
        (11, Some(n), _) => (
            call("median", n),
            Type::Float,
            Box::new(move |rows| quantile(&sorted(rows, n), 0.5)),
        ),
        (12, Some(n), _) => (
            format!("quantile({}, 0.75)", name(n)),
            Type::Float,
            Box::new(move |rows| quantile(&sorted(rows, n), 0.75)),
        ),
        (13, Some(n), _) => (
            format!("sessions({}, 3, {})", name(n), name(x)),
            Type::Int,
            Box::new(move |rows| sessions(rows, n, x)),
        ),
        (14, _, Some(i)) => (
            call("mix", i),
            Type::Int,
            Box::new(move |rows| mix(rows, i)),
        ),
        (15, ..) if !matches!(ty(x), Type::List(_)) => (
            call("highest", x),
            ty(x),
            Box::new(move |rows| sorted(rows, x).pop().unwrap_or(Null)),
        ),
        (16, ..) => (
            call("mode", x),
            ty(x),
            Box::new(move |rows| mode(&sorted(rows, x))),
        ),
        (17, ..) if !matches!(ty(x), Type::List(_)) => {
            let count = *rng.choice(&[1, 3, 20]).unwrap();
            (
                format!("top({}, {count})", name(x)),
                Type::list(ty(x)),
                Box::new(move |rows| top(&sorted(rows, x), count)),
            )
        }
        (18, ..) if !matches!(ty(x), Type::List(_)) => {
            let values = move |rows: &[Row]| {
                let mut values = sorted(rows, x);
                values.dedup();
                list(values)
            };
            (
                call("collect_distinct", x),
                Type::list(ty(x)),
                Box::new(values),
            )
        }
        (19, Some(n), _) => {
            let quantiles = move |rows: &[Row]| {
                let all = [0.9, 0.0, 0.5].map(|q| quantile(&sorted(rows, n), q));
                list(all.into_iter().filter(|it| *it != Null).collect())
            };
            (
                format!("quantile({}, [0.9, 0, 0.5])", name(n)),
                Type::list(Type::Float),
                Box::new(quantiles),
            )
        }
        (20, Some(n), _) => (
            call("mad", n),
            Type::Float,
            Box::new(move |rows| mad(&sorted(rows, n))),
        ),
        (21, Some(n), _) => {
            let over = table.pick(&[Type::Int, Type::Float], rng).unwrap();
            (
                format!("slope({})", table.names([n, over])),
                Type::Float,
                Box::new(move |rows| slope(rows, n, over)),
            )
        }
        _ => (
            "count()".into(),
            Type::Int,
            Box::new(|rows| Int(rows.len() as i64)),
        ),
    }
}
