//! A query so far, and its rows.

use crate::harness::Row;
use fastrand::Rng;
use mrql_compiler::Library;
use mrql_compiler::expr::{Column, Expr, spell};
use mrql_compiler::interpreter::Interpreter;
use mrql_values::{Arena, Constant, Type};
use std::cmp::Ordering;

#[derive(Clone)]
pub struct Table {
    pub text: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    prefix: &'static str,
    made: u32,
}

/// A column, and whether it descends.
pub type Key = (usize, bool);

pub fn order(left: &Constant, right: &Constant) -> Ordering {
    let arena = Arena::new();
    left.value(&arena).order(right.value(&arena))
}

pub fn compare(keys: &[Key], left: &Row, right: &Row) -> Ordering {
    let by = |&(at, descends): &Key| match descends
        && left[at] != Constant::Null
        && right[at] != Constant::Null
    {
        true => order(&right[at], &left[at]),
        false => order(&left[at], &right[at]),
    };
    keys.iter()
        .map(by)
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

impl Table {
    /// Rows with skewed keys and nulls, and their file.
    pub fn random(prefix: &'static str, rng: &mut Rng) -> (Self, String) {
        let counts = match prefix {
            "l" => [0, 3, 150, 700, 700, 1300],
            _ => [0, 1, 8, 30, 30, 200],
        };
        Self::of_rows(prefix, rng.choice(counts).unwrap(), rng)
    }

    /// The same, with so many rows.
    pub fn of_rows(prefix: &'static str, count: usize, rng: &mut Rng) -> (Self, String) {
        let mut table = Self {
            text: String::new(),
            columns: Vec::new(),
            rows: Vec::new(),
            prefix,
            made: 0,
        };
        table.columns = [Type::Int, Type::Int, Type::Float, Type::Text, Type::Int]
            .map(|ty| table.column(ty))
            .into();
        for row in 0..count {
            let skewed = |rng: &mut Rng, keys: i64| {
                if rng.bool() {
                    1
                } else {
                    rng.i64(..keys).rem_euclid(keys)
                }
            };
            let text = [
                "a",
                "bb",
                "a b",
                "é",
                "a rather long text that is no short key",
                "b a a",
            ][skewed(rng, 6) as usize];
            let values = [
                Constant::Int(skewed(rng, 12)),
                Constant::Int(rng.i64(-40..400)),
                Constant::Float(rng.i64(-20..60) as f64 / 4.0),
                Constant::Text(text.to_owned()),
            ];
            table.rows.push(
                values
                    .map(|value| {
                        if rng.u8(..9) == 0 {
                            Constant::Null
                        } else {
                            value
                        }
                    })
                    .into(),
            );
            table.rows[row].push(Constant::Int(row as i64));
        }
        let types: Vec<_> = table
            .columns
            .iter()
            .map(|column| format!("{column} {}", column.ty))
            .collect();
        table.text = format!(
            "from csv(\"{prefix}.csv\", types: \"{}\")",
            types.join(", ")
        );
        let cell = |value: &Constant| {
            if *value == Constant::Null {
                String::new()
            } else {
                spell(value.value(&Arena::new()))
            }
        };
        let lines = table
            .rows
            .iter()
            .map(|row| row.iter().map(cell).collect::<Vec<_>>().join(",") + "\n");
        let csv = format!(
            "{}\n{}",
            table.names(0..5).replace(' ', ""),
            lines.collect::<String>()
        );
        (table, csv)
    }

    /// A column with a name of its own, which is not in the table yet.
    pub fn column(&mut self, ty: Type) -> Column {
        self.made += 1;
        Column {
            id: self.made + 1000 * u32::from(self.prefix == "r"),
            name: format!("{}{}", self.prefix, self.made).into(),
            ty,
        }
    }

    pub fn names(&self, columns: impl IntoIterator<Item = usize>) -> String {
        columns
            .into_iter()
            .map(|at| self.columns[at].to_string())
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn spell_keys(&self, keys: &[Key]) -> String {
        keys.iter()
            .map(|(at, descends)| {
                format!(
                    "{}{}",
                    self.columns[*at],
                    if *descends { " desc" } else { "" }
                )
            })
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn pick(&self, types: &[Type], rng: &mut Rng) -> Option<usize> {
        rng.choice(
            (0..self.columns.len())
                .filter(|at| types.is_empty() || types.contains(&self.columns[*at].ty))
                .collect::<Vec<_>>(),
        )
    }

    /// Up to `most` different columns.
    pub fn pick_keys(&self, most: usize, rng: &mut Rng) -> Vec<Key> {
        let mut all: Vec<usize> = (0..self.columns.len()).collect();
        rng.shuffle(&mut all);
        if rng.bool() {
            all.sort_by_key(|at| *at != 0);
        }
        all.into_iter()
            .take(rng.usize(1..=most))
            .map(|at| (at, rng.bool()))
            .collect()
    }

    pub fn evaluate(&self, value: &Expr) -> Vec<Constant> {
        let (library, arena) = (Library::default(), Arena::new());
        let mut interpreter = Interpreter::new(&library);
        let place = |column: &Column| {
            self.columns
                .iter()
                .position(|other| other == column)
                .unwrap()
        };
        self.rows
            .iter()
            .map(|row| {
                interpreter
                    .evaluate(value, &|column| row[place(column)].value(&arena), &arena)
                    .unwrap()
                    .into()
            })
            .collect()
    }

    /// Adds a column, and gives its name.
    pub fn append(&mut self, ty: Type, values: Vec<Constant>) -> String {
        let column = self.column(ty);
        self.rows
            .iter_mut()
            .zip(values)
            .for_each(|(row, value)| row.push(value));
        self.columns.push(column.clone());
        column.to_string()
    }
}
