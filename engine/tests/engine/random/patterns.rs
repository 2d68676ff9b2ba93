//! Random patterns, and their matches as a machine finds them that takes one row at a time, for every attempt anew.

use super::expressions::{self, Floats};
use super::table::{Key, Table, compare, order};
use crate::harness::{Folder, Row, run};
use fastrand::Rng;
use mrql_values::{Constant, Type};

struct Step {
    /// How many rows it must take, which is 0 for `no`.
    least: usize,
    /// Whether it has `at least`.
    repeats: bool,
    /// For each row.
    own: Vec<bool>,
    /// An earlier step, in whose first row a column must be less than in the row that is tried.
    above: Option<(usize, usize)>,
    /// An earlier step with `at least`, which must have an odd number of rows.
    odd: Option<usize>,
}

/// The rows of each step.
type Match = Vec<Vec<usize>>;

impl Step {
    fn fits(&self, row: usize, taken: &Match, rows: &[Row]) -> bool {
        let is_above = |(step, column): (usize, usize)| {
            let pair = [taken[step][0], row].map(|it| &rows[it][column]);
            !pair.contains(&&Constant::Null) && order(pair[0], pair[1]).is_lt()
        };
        self.own[row]
            && self.above.is_none_or(is_above)
            && self.odd.is_none_or(|step| taken[step].len() % 2 == 1)
    }
}

/// The match that starts with the first of the rows `near`, if there is one.
fn attempt(steps: &[Step], mut near: impl Iterator<Item = usize>, rows: &[Row]) -> Option<Match> {
    let (mut taken, mut at) = (vec![Vec::new(); steps.len()], 0);
    let next_after = |at: usize| (at + 1..steps.len()).find(|it| steps[*it].least > 0);
    taken[0].push(near.next().filter(|row| steps[0].own[*row])?);
    for row in near {
        let fits = |step: usize| steps[step].fits(row, &taken, rows);
        if taken[at].len() >= steps[at].least {
            let next = next_after(at);
            if let Some(next) = next.filter(|it| fits(*it)) {
                at = next;
                taken[at].push(row);
                continue;
            } else if (at + 1..next.unwrap_or(steps.len())).any(fits) {
                return None;
            } else if at + 1 == steps.len() && !steps[at].repeats {
                break;
            }
        }
        if steps[at].repeats && fits(at) {
            taken[at].push(row);
        }
    }
    (next_after(at).is_none() && taken[at].len() >= steps[at].least).then_some(taken)
}

/// A step that follows those `before`, and its text.
fn step(table: &Table, before: &[Step], may_forbid: bool, rng: &mut Rng) -> (Step, String) {
    let condition = expressions::random(&Type::Bool, 1, Floats::Exact, &table.columns, rng);
    let own = table.evaluate(&condition).into_iter();
    let (repeats, forbids) = (rng.u8(..3) == 0, may_forbid && rng.u8(..4) == 0);
    let named = (0..before.len()).filter(|it| before[*it].least > 0);
    let earlier = rng.choice(Vec::from_iter(named)).filter(|_| rng.bool());
    let step = Step {
        least: usize::from(!forbids) * if repeats { rng.usize(1..4) } else { 1 },
        repeats: repeats && !forbids,
        own: own.map(|it| it == Constant::Bool(true)).collect(),
        above: earlier.zip(
            table
                .pick(&[Type::Int, Type::Text], rng)
                .filter(|_| rng.bool()),
        ),
        odd: earlier.filter(|it| before[*it].repeats && rng.bool()),
    };
    let mut text = match forbids {
        true => format!("no ({condition})"),
        false => format!("s{} = ({condition})", before.len()),
    };
    if let Some((earlier, column)) = step.above {
        let (column, index) = (&table.columns[column], before[earlier].repeats);
        text += &format!(
            " and s{earlier}.{column}{} < {column}",
            if index { "[0]" } else { "" }
        );
    }
    if let Some(earlier) = step.odd {
        text += &format!(" and length(s{earlier}.{}) % 2 == 1", table.columns[0]);
    }
    if step.repeats {
        text += &format!(" at least {}", step.least);
    }
    (step, text)
}

/// A `match`, and a `select` of one column of each step.
pub fn random(table: &mut Table, rng: &mut Rng) -> Option<String> {
    let time = (
        table.pick(&[Type::Int, Type::Float], rng)?,
        rng.u8(..4) == 0,
    );
    let keys = table
        .pick_keys(1, rng)
        .into_iter()
        .map(|(at, _)| (at, false));
    let keys = Vec::from_iter(keys.filter(|(at, _)| *at != time.0 && rng.u8(..5) > 0));
    let within = rng.choice([None, Some(0), Some(3), Some(40), Some(40)])?;
    Some(search(table, (&keys, time), within, rng))
}

fn search(
    table: &mut Table,
    (keys, time): (&[Key], Key),
    within: Option<u32>,
    rng: &mut Rng,
) -> String {
    table.rows.retain(|row| row[time.0] != Constant::Null);
    (table.rows).sort_by(|left, right| compare(&[keys, &[time]].concat(), left, right));
    let (count, mut steps, mut texts) = (rng.usize(1..5), Vec::new(), Vec::new());
    for at in 0..count {
        let may_forbid = at > 0 && (at + 1 < count || within.is_some());
        let (step, text) = step(table, &steps, may_forbid, rng);
        steps.push(step);
        texts.push(text);
    }
    let (rows, mut matches, mut start) = (&table.rows, Vec::new(), 0);
    let point = |row: usize| rows[row][time.0].to_float().unwrap();
    while start < rows.len() {
        let is_near = |row: &usize| {
            compare(keys, &rows[start], &rows[*row]).is_eq()
                && within.is_none_or(|it| (point(*row) - point(start)).abs() <= it.into())
        };
        let found = attempt(&steps, (start..rows.len()).take_while(is_near), rows);
        start = 1 + *found.iter().flatten().flatten().max().unwrap_or(&start);
        matches.extend(found);
    }

    let mut text = match keys {
        [] => String::new(),
        _ => format!("group by {} ", table.spell_keys(keys)),
    };
    text += &format!(
        "order by {} match {}",
        table.spell_keys(&[time]),
        texts.join(" then ")
    );
    text.extend(within.map(|distance| format!(" within {distance}")));
    let source = table.clone();
    let of_keys = |found: &Match| {
        keys.iter()
            .map(|(at, _)| source.rows[found[0][0]][*at].clone())
            .collect()
    };
    table.rows = matches.iter().map(of_keys).collect();
    table.columns = keys
        .iter()
        .map(|(at, _)| source.columns[*at].clone())
        .collect();
    let mut items = Vec::from_iter(table.columns.iter().map(ToString::to_string));
    for (at, step) in steps.iter().enumerate().filter(|(_, step)| step.least > 0) {
        let column = rng.usize(..source.columns.len());
        let value = |found: &Match| {
            let mut values = found[at]
                .iter()
                .map(|row| source.rows[*row][column].clone());
            match step.repeats {
                true => Constant::List(values.collect()),
                false => values.next().unwrap(),
            }
        };
        let column = &source.columns[column];
        let ty = if step.repeats {
            Type::list(column.ty.clone())
        } else {
            column.ty.clone()
        };
        let name = table.append(ty, matches.iter().map(value).collect());
        items.push(format!("{name} = s{at}.{column}"));
    }
    format!("{text} select {}", items.join(", "))
}

#[test]
fn attempts_go_on_across_batches_and_across_the_pieces_of_a_hot_key() {
    let (mut splits, mut matches) = (0, 0);
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (mut table, csv) = Table::of_rows("l", 12_000, &mut rng);
        let keys = if seed % 4 == 0 {
            &[][..]
        } else {
            &[(0, false)]
        };
        let time = (4, seed % 5 == 0);
        let stage = search(&mut table, (keys, time), Some(rng.u32(1..200)), &mut rng);
        let folder = Folder::with(&[("l.csv", &csv)]);
        for reducers in [1, 7] {
            let mut request = folder.request(&format!("{} {stage}", table.text));
            request.tuning.reducers = Some(reducers);
            let ran = run(request).unwrap();
            assert!(
                ran.rows() == table.rows,
                "seed {seed}, {reducers} reducers: {stage}"
            );
            splits += ran.outcome.shuffles[0].split_keys.len();
        }
        matches += table.rows.len();
    }
    assert!(splits >= 10 && matches > 1000, "{splits} and {matches}");
}
