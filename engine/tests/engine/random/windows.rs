//! Random window functions, and what they mean.

use super::aggregates::{self, number};
use super::table::{Key, Table, compare};
use crate::harness::Row;
use fastrand::Rng;
use mrql_values::Constant::{self, Float, Int, Null};
use mrql_values::Type;

type WindowEvaluator = Box<dyn Fn(&[Row]) -> Vec<Constant>>;

/// A call, its type, and its values along a group.
pub type Window = (String, Type, WindowEvaluator);

fn each(value: impl Fn(&[Row], usize) -> Constant + 'static) -> WindowEvaluator {
    Box::new(move |rows| (0..rows.len()).map(|at| value(rows, at)).collect())
}

fn rows_before(order: &[Key], rows: &[Row], at: usize) -> usize {
    rows.partition_point(|row| compare(order, row, &rows[at]).is_lt())
}

fn dense_ranks(order: &[Key], rows: &[Row]) -> Vec<Constant> {
    let ties = rows.chunk_by(|one, next| compare(order, one, next).is_eq());
    (1..)
        .zip(ties)
        .flat_map(|(rank, tie)| vec![Int(rank); tie.len()])
        .collect()
}

/// Dealing the rows out in turn gives each part its size.
fn tiles(parts: usize, rows: &[Row]) -> Vec<Constant> {
    let mut tiles = Vec::from_iter((0..rows.len()).map(|at| (at % parts) as i64 + 1));
    tiles.sort();
    tiles.into_iter().map(Int).collect()
}

pub fn random(table: &Table, order: &[Key], longest_group: usize, rng: &mut Rng) -> Window {
    let (x, distance) = (
        table.pick(&[], rng).unwrap(),
        *rng.choice(&[0, 1, 2, 90]).unwrap(),
    );
    let (shift, ty) = (
        format!("({}, {distance})", table.names([x])),
        table.columns[x].ty.clone(),
    );
    let time = order
        .first()
        .filter(|(at, descends)| {
            !descends && matches!(table.columns[*at].ty, Type::Int | Type::Float)
        })
        .map(|key| key.0);
    let (call, result, aggregate) = match time {
        Some(t) if longest_group <= 400 && rng.u8(..4) == 0 => aggregates::funnel(table, t, rng),
        _ => aggregates::random(table, rng),
    };
    // The reference takes quadratic time over these.
    let is_slow = ["collect", "slope", "funnel"]
        .iter()
        .any(|it| call.starts_with(it));
    let is_short = longest_group <= 400 && !is_slow || longest_group <= 100;
    match (rng.u8(..17), time) {
        (0, _) if !order.is_empty() => {
            let order = order.to_vec();
            let rank = move |rows: &[Row], at| Int(1 + rows_before(&order, rows, at) as i64);
            ("rank()".into(), Type::Int, each(rank))
        }
        (1, _) => (
            format!("lag{shift}"),
            ty,
            each(move |rows, at| {
                at.checked_sub(distance)
                    .map_or(Null, |at| rows[at][x].clone())
            }),
        ),
        (2, _) => (
            format!("lead{shift}"),
            ty,
            each(move |rows, at| rows.get(at + distance).map_or(Null, |row| row[x].clone())),
        ),
        (3, _) if is_short || !call.starts_with("collect") => (
            call,
            result,
            Box::new(move |rows| vec![aggregate(rows); rows.len()]),
        ),
        (4 | 5, _) if is_short => (
            format!("running({call})"),
            result,
            each(move |rows, at| aggregate(&rows[..=at])),
        ),
        (6, Some(t)) => {
            let gaps = move |rows: &[Row]| {
                rows.windows(2)
                    .filter(|pair| number(&pair[1][t]) - number(&pair[0][t]) >= 2.0)
                    .count() as i64
            };
            let session = move |rows: &[Row], at: usize| {
                if rows[at][t] == Null {
                    Null
                } else {
                    Int(1 + gaps(&rows[..=at]))
                }
            };
            (
                format!("session_number({}, 2)", table.names([t])),
                Type::Int,
                each(session),
            )
        }
        (7 | 8, Some(t)) if is_short => {
            let start = move |rows: &[Row], at: usize| {
                rows[..at].partition_point(|row| number(&rows[at][t]) - number(&row[t]) >= 5.0)
            };
            let value = move |rows: &[Row], at: usize| {
                if rows[at][t] == Null {
                    Null
                } else {
                    aggregate(&rows[start(rows, at)..=at])
                }
            };
            (
                format!("trailing({call}, {}, 5)", table.names([t])),
                result,
                each(value),
            )
        }
        (9, _) if !order.is_empty() => {
            let order = order.to_vec();
            (
                "dense_rank()".into(),
                Type::Int,
                Box::new(move |rows| dense_ranks(&order, rows)),
            )
        }
        (10, _) if !order.is_empty() => {
            let order = order.to_vec();
            let share = move |rows: &[Row], at| {
                Float(rows_before(&order, rows, at) as f64 / (rows.len() - 1).max(1) as f64)
            };
            ("percent_rank()".into(), Type::Float, each(share))
        }
        (11, _) => {
            let parts = *rng.choice(&[1, 4, 7, 200]).unwrap();
            (
                format!("ntile({parts})"),
                Type::Int,
                Box::new(move |rows| tiles(parts, rows)),
            )
        }
        (12 | 13, _) if is_short || distance < 90 => {
            let value =
                move |rows: &[Row], at: usize| aggregate(&rows[at.saturating_sub(distance)..=at]);
            (
                format!("trailing({call}, {})", distance + 1),
                result,
                each(value),
            )
        }
        (14 | 15, Some(t)) => {
            let width = *rng.choice(&[1.0, 2.5, 40.0]).unwrap();
            let value = move |rows: &[Row], at: usize| {
                let is_target = |row: &&Row| {
                    rows[at][t] != Null && number(&row[t]) == number(&rows[at][t]) - width
                };
                rows[..at]
                    .iter()
                    .rfind(is_target)
                    .map_or(Null, |row| row[x].clone())
            };
            (
                format!("lag({}, {width})", table.names([x, t])),
                ty,
                each(value),
            )
        }
        _ => (
            "row_number()".into(),
            Type::Int,
            each(|_, at| Int(at as i64 + 1)),
        ),
    }
}
