//! Random stages, and what they do to a table.

use super::expressions::{self, Floats, TYPES};
use super::table::{Key, Table, compare};
use super::{aggregates, joins, patterns, shapes, windows};
use crate::harness::Row;
use fastrand::Rng;
use mrql_compiler::expr::{Expr, Op};
use mrql_values::{Constant, Type};

pub fn add(table: &mut Table, other: Option<&Table>, rng: &mut Rng) {
    let other = other.filter(|_| !table.text.contains("other"));
    let text = match (rng.u8(..28), other) {
        (0, _) => {
            let condition = expressions::random(&Type::Bool, 2, Floats::Exact, &table.columns, rng);
            let mut values = table.evaluate(&condition).into_iter();
            table
                .rows
                .retain(|_| values.next() == Some(Constant::Bool(true)));
            format!("where {condition}")
        }
        (1, _) => {
            let value = expressions::random(
                &TYPES[rng.usize(..4)],
                2,
                Floats::Exact,
                &table.columns,
                rng,
            );
            format!(
                "derive {} = {value}",
                table.append(value.ty.clone(), table.evaluate(&value))
            )
        }
        (2, _) => {
            let keys = table.pick_keys(2, rng);
            table
                .rows
                .sort_by(|left, right| compare(&keys, left, right));
            format!("sort by {}", table.spell_keys(&keys))
        }
        (3, _) => {
            let count = *rng.choice(&[0, 1, 40, 600]).unwrap();
            table.rows.truncate(count);
            format!("limit {count}")
        }
        (4, _) => project(table, rng),
        (5, _) => explode(table, rng),
        (6 | 7, Some(other)) => join(table, other, rng),
        (8, Some(other)) => union(table, other),
        (9..13, Some(other)) => {
            joins::random(table, other, rng).unwrap_or_else(|| join(table, other, rng))
        }
        (13..20, _) => shapes::random(table, rng).unwrap_or_else(|| group(table, rng)),
        (20..23, _) => patterns::random(table, rng).unwrap_or_else(|| group(table, rng)),
        _ => group(table, rng),
    };
    table.text += &format!("\n{text}");
}

fn project(table: &mut Table, rng: &mut Rng) -> String {
    let kept: Vec<usize> = table
        .pick_keys(3, rng)
        .into_iter()
        .map(|(at, _)| at)
        .collect();
    let names = table.names(kept.clone());
    table
        .rows
        .iter_mut()
        .for_each(|row| *row = kept.iter().map(|at| row[*at].clone()).collect());
    table.columns = kept.iter().map(|at| table.columns[*at].clone()).collect();
    if rng.bool() {
        return format!("select {names}");
    }
    let keys: Vec<Key> = (0..kept.len()).map(|at| (at, false)).collect();
    table
        .rows
        .sort_by(|left, right| compare(&keys, left, right));
    table.rows.dedup();
    format!("distinct {names}")
}

fn explode(table: &mut Table, rng: &mut Rng) -> String {
    let text = expressions::random(&Type::Text, 0, Floats::Exact, &table.columns, rng);
    let list = Expr::apply(Op::Call("tokens".into()), [text], Type::list(Type::Text));
    let elements = table.evaluate(&list).into_iter().map(|list| {
        if let Constant::List(items) = list {
            items
        } else {
            Vec::new()
        }
    });
    let (rows, values) = table
        .rows
        .iter()
        .zip(elements)
        .flat_map(|(row, items)| items.into_iter().map(|item| (row.clone(), item)))
        .unzip();
    table.rows = rows;
    format!("explode {} = {list}", table.append(Type::Text, values))
}

fn join(table: &mut Table, other: &Table, rng: &mut Rng) -> String {
    let right = other.pick_keys(1, rng)[0].0;
    let Some(left) = table.pick(&[other.columns[right].ty.clone()], rng) else {
        return union(table, other);
    };
    let matches = |row: &Row| {
        other
            .rows
            .iter()
            .filter(|it| row[left] != Constant::Null && it[right] == row[left])
            .cloned()
            .collect::<Vec<_>>()
    };
    let is_large = table
        .rows
        .iter()
        .map(|row| matches(row).len())
        .sum::<usize>()
        > 6000;
    let kind = ["semi", "anti", "left", "", ""][rng.usize(..if is_large { 2 } else { 5 })];
    let joined = table
        .rows
        .iter()
        .flat_map(|row| match (kind, matches(row)) {
            ("semi" | "anti", found) => {
                Vec::from_iter((found.is_empty() == (kind == "anti")).then(|| row.clone()))
            }
            ("left", found) if found.is_empty() => {
                vec![[row.clone(), vec![Constant::Null; other.columns.len()]].concat()]
            }
            (_, found) => found
                .into_iter()
                .map(|it| [row.clone(), it].concat())
                .collect(),
        });
    table.rows = joined.collect();
    table.columns.extend(
        other
            .columns
            .iter()
            .filter(|_| matches!(kind, "" | "left"))
            .cloned(),
    );
    format!(
        "{kind} join other on {} == other.{}",
        table.columns[left], other.columns[right]
    )
}

fn union(table: &mut Table, other: &Table) -> String {
    let (own, more) = (table.columns.len(), other.columns.len());
    table
        .rows
        .iter_mut()
        .for_each(|row| row.resize(own + more, Constant::Null));
    table.rows.extend(
        other
            .rows
            .iter()
            .map(|row| [vec![Constant::Null; own], row.clone()].concat()),
    );
    table.columns.extend(other.columns.iter().cloned());
    "union other".into()
}

fn group(table: &mut Table, rng: &mut Rng) -> String {
    let keys: Vec<Key> = if rng.u8(..5) == 0 {
        Vec::new()
    } else {
        table
            .pick_keys(2, rng)
            .into_iter()
            .map(|(at, _)| (at, false))
            .collect()
    };
    let mut order = if keys.is_empty() || rng.u8(..4) == 0 {
        Vec::new()
    } else {
        table.pick_keys(2, rng)
    };
    order.retain(|(at, _)| keys.iter().all(|(key, _)| key != at));
    let mut text = if keys.is_empty() {
        String::new()
    } else {
        format!("group by {} ", table.spell_keys(&keys))
    };
    if !order.is_empty() {
        text += &format!("order by {} ", table.spell_keys(&order));
    }
    table
        .rows
        .sort_by(|left, right| compare(&[keys.clone(), order.clone()].concat(), left, right));
    let groups = |table: &Table| {
        table
            .rows
            .chunk_by(|left, right| compare(&keys, left, right).is_eq())
            .map(<[Row]>::to_vec)
            .collect::<Vec<_>>()
    };
    let mut items = Vec::new();
    match rng.u8(..8) {
        // With no body a later keyless one would be a mistake, so this one takes all.
        form @ (0 | 1) => {
            let count = if form == 0 {
                100_000
            } else {
                *rng.choice(&[0, 1, 3, 200]).unwrap()
            };
            table.rows = groups(table)
                .into_iter()
                .flat_map(|group| group.into_iter().take(count))
                .collect();
            return format!("{text}take {count}");
        }
        2..5 => {
            text += "window";
            for _ in 0..rng.usize(1..4) {
                let groups = groups(table);
                let (call, ty, values) = windows::random(
                    table,
                    &order,
                    groups.iter().map(Vec::len).max().unwrap_or(0),
                    rng,
                );
                items.push(format!(
                    "{} = {call}",
                    table.append(ty, groups.iter().flat_map(|group| values(group)).collect())
                ));
            }
        }
        _ => {
            text += "aggregate";
            let aggregates: Vec<_> = (0..rng.usize(1..4))
                .map(|_| aggregates::random(table, rng))
                .collect();
            let groups = if keys.is_empty() {
                vec![table.rows.clone()]
            } else {
                groups(table)
            };
            table.rows = groups
                .iter()
                .map(|group| keys.iter().map(|(at, _)| group[0][*at].clone()).collect())
                .collect();
            table.columns = keys
                .iter()
                .map(|(at, _)| table.columns[*at].clone())
                .collect();
            for (call, ty, value) in aggregates {
                items.push(format!(
                    "{} = {call}",
                    table.append(ty, groups.iter().map(|group| value(group)).collect())
                ));
            }
        }
    }
    format!("{text} {}", items.join(", "))
}
