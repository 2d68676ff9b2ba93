//! Which columns of a table name its rows, and which are drawn.
//!
//! For the rows of groups, the query has said so. Other rows are taken as people lay tables out: names, then numbers.

use super::{Table, Unit};
use mrql_compiler::logical::Role;
use mrql_values::Type;
use std::collections::HashSet;

/// In rows that are not those of groups.
const MOST_NAMING_COLUMNS: usize = 3;

pub struct Layout {
    /// No two rows have the same values in these.
    pub keys: Vec<usize>,
    /// There is at least one.
    pub measures: Vec<usize>,
}

impl Layout {
    /// The layout of `table`, if it has several rows, each with a name of its own, and something to draw.
    pub fn of(table: &Table) -> Option<Self> {
        if table.rows.len() < 2 {
            return None;
        }
        let keys = if table.roles.is_empty() {
            leading_names(table)?
        } else {
            group_names(table)?
        };
        let mut measures = table.measures();
        measures.retain(|column| !keys.contains(column));
        (!measures.is_empty()).then_some(Self { keys, measures })
    }

    /// The measures in sets that have one unit, and so can share a scale.
    pub fn by_unit(&self, table: &Table) -> Vec<Vec<usize>> {
        let mut sets: Vec<Vec<usize>> = Vec::new();
        for &column in &self.measures {
            match sets
                .iter_mut()
                .find(|set| have_one_unit(table, set[0], column))
            {
                Some(set) => set.push(column),
                None => sets.push(vec![column]),
            }
        }
        sets
    }
}

impl Table {
    /// The aggregates that can be drawn, or else the other such columns that are not keys.
    pub fn measures(&self) -> Vec<usize> {
        let drawable =
            (0..self.columns.len()).filter(|at| self.is_quantity(*at) && !self.is_key(*at));
        let (aggregates, others): (Vec<_>, Vec<_>) =
            drawable.partition(|at| self.role(*at) != Role::Other);
        if aggregates.is_empty() {
            others
        } else {
            aggregates
        }
    }

    /// Whether, with the right rows, it would be a series over time.
    pub fn may_be_series(&self) -> bool {
        let may_name = |at: usize| {
            self.is_key(at) || (self.role(at) == Role::Other && at < MOST_NAMING_COLUMNS)
        };
        (0..self.columns.len()).any(|at| self.columns[at].1.is_moment() && may_name(at))
            && !self.measures().is_empty()
    }
}

fn names_each_row(table: &Table, columns: &[usize]) -> bool {
    let mut seen = HashSet::new();
    table
        .rows
        .iter()
        .all(|row| seen.insert(table.label(row, columns)))
}

/// The keys, and as many other columns as it takes where a `select` has dropped a key or a `union` repeats it.
fn group_names(table: &Table) -> Option<Vec<usize>> {
    let (mut keys, others): (Vec<_>, Vec<_>) =
        (0..table.columns.len()).partition(|at| table.is_key(*at));
    let mut spare = others.into_iter().filter(|at| !table.is_quantity(*at));
    while !names_each_row(table, &keys) {
        keys.push(spare.next()?);
    }
    keys.sort_unstable();
    Some(keys)
}

/// The fewest columns from the left that name each row, and that a quantity follows.
fn leading_names(table: &Table) -> Option<Vec<usize>> {
    // A whole number may be a name, as a status is.
    let may_name = |at: usize| !table.is_quantity(at) || table.columns[at].1 == Type::Int;
    (1..table.columns.len())
        .take(MOST_NAMING_COLUMNS)
        .take_while(|count| may_name(count - 1))
        .filter(|count| table.is_quantity(*count))
        .map(|count| Vec::from_iter(0..count))
        .find(|columns| names_each_row(table, columns))
}

fn have_one_unit(table: &Table, one: usize, other: usize) -> bool {
    if table.unit(one) != Unit::Plain || table.unit(other) != Unit::Plain {
        return table.unit(one) == table.unit(other);
    }
    let [subject, other_subject] = [one, other].map(|at| percentile_subject(&table.columns[at].0));
    (table.role(one) != Role::Other && table.role(one) == table.role(other))
        || (subject.is_some() && subject == other_subject)
}

/// The other words of a name such as `p95` or `wait_p50`.
fn percentile_subject(name: &str) -> Option<Vec<&str>> {
    let is_percentile = |word: &&str| {
        word.strip_prefix(['p', 'P'])
            .is_some_and(|digits| digits.parse::<u16>().is_ok())
    };
    let (percentiles, others): (Vec<_>, Vec<_>) = name.split(['_', ' ']).partition(is_percentile);
    (!percentiles.is_empty()).then_some(others)
}
