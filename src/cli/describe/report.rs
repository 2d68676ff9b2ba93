//! Profiles as a report for people.

use crate::cli::{Failure, console, listing, schema};
use crate::describe::{COMMONEST, ColumnProfile, HISTOGRAM_PARTS, sparkline, spell};
use crate::figures;
use mrql_formats::{Caveat, Source};
use mrql_values::text::{self, shortened};

const OVER_TIME_PARTS: usize = 60;
const LONGEST_VALUE: usize = 20;
/// Of these columns of a log, all values are listed, up to so many.
const LISTED_COLUMNS: [&str; 3] = ["level", "severity", "status"];
const MOST_LISTED: usize = 20;

/// As in `GET (9,952), HEAD (42)`.
fn commonest(profile: &ColumnProfile, count: usize, length: usize) -> String {
    let bound = if profile.values.is_exact() { "" } else { "≥" };
    let spell = |(text, count)| {
        format!(
            "{} ({bound}{})",
            shortened(text, length),
            figures::grouped(count)
        )
    };
    match profile.values.commonest(count) {
        values
            if profile.rows > 1
                && profile.values.is_exact()
                && values.first().is_some_and(|(_, count)| *count == 1) =>
        {
            "each comes once".to_owned()
        }
        values => Vec::from_iter(values.into_iter().map(spell)).join(", "),
    }
}

pub fn print(source: &Source, profiles: &[ColumnProfile]) -> Result<(), Failure> {
    let rows = figures::counted(profiles.first().map_or(0, |profile| profile.rows), "row");
    let columns = profiles.iter().filter(|profile| profile.path.len() == 1);
    let columns = figures::counted(columns.count() as u64, "column");
    console::print(format!(
        "{}, {rows}, {columns}\n\n",
        schema::heading(source)
    ))?;
    let figures = profiles.iter().map(|profile| {
        let extreme = |value| shortened(&spell(value).unwrap_or_default(), LONGEST_VALUE);
        let distinct = format!(
            "{}{}",
            if profile.values.is_exact() { "" } else { "~" },
            figures::grouped(profile.distinct())
        );
        let (name, ty, nulls) = (
            profile.name.clone(),
            schema::short_type(&profile.ty),
            figures::grouped(profile.nulls),
        );
        [
            name,
            ty,
            nulls,
            distinct,
            extreme(&profile.least),
            extreme(&profile.greatest),
        ]
    });
    listing::print(
        ["column", "type", "nulls", "distinct", "least", "greatest"],
        figures,
    )?;
    console::print("\n")?;
    let values = profiles.iter().map(|profile| {
        [
            profile.name.clone(),
            sparkline(&profile.distribution(HISTOGRAM_PARTS)),
            commonest(profile, COMMONEST, LONGEST_VALUE),
        ]
    });
    listing::print(["column", "histogram", "commonest"], values)?;
    let remarks = [over_time(profiles), listed_values(profiles), notes(source)];
    console::print(String::from_iter(
        remarks
            .iter()
            .filter(|it| !it.is_empty())
            .map(|it| format!("\n{it}")),
    ))
}

/// The column that says when a row happened.
pub fn time_column(profiles: &[ColumnProfile]) -> Option<&ColumnProfile> {
    let mut times = profiles
        .iter()
        .filter(|profile| profile.is_temporal() && profile.least != profile.greatest);
    times
        .clone()
        .find(|profile| profile.name == "time")
        .or_else(|| times.next())
}

fn over_time(profiles: &[ColumnProfile]) -> String {
    let Some(time) = time_column(profiles) else {
        return String::new();
    };
    let ([first, last], counts) = (
        [&time.least, &time.greatest].map(|it| spell(it).unwrap_or_default()),
        time.distribution(OVER_TIME_PARTS),
    );
    format!(
        "Rows by {}, from {first} to {last}:\n  {}\n",
        text::visible(&time.name),
        sparkline(&counts)
    )
}

fn listed_values(profiles: &[ColumnProfile]) -> String {
    let is_listed = |profile: &&ColumnProfile| {
        LISTED_COLUMNS.contains(&profile.name.as_str())
            && (1..=MOST_LISTED as u64).contains(&profile.distinct())
    };
    let line = |profile: &ColumnProfile| {
        format!(
            "Rows by {}:\n  {}\n",
            profile.name,
            commonest(profile, MOST_LISTED, LONGEST_VALUE)
        )
    };
    profiles.iter().filter(is_listed).map(line).collect()
}

/// Why a column has a type that may surprise, and which columns are there for the asking.
fn notes(source: &Source) -> String {
    let columns = &source.schema().columns;
    let doubtful = columns.iter().filter(|column| {
        column.caveat.as_ref().is_some_and(|it| {
            !matches!(
                it,
                Caveat::Level | Caveat::SpelledLevel | Caveat::Keys(_) | Caveat::Elements(_)
            )
        })
    });
    let mut notes: String = doubtful
        .map(|it| text::visible(&format!("{}: {}", it.name, schema::note(it))) + "\n")
        .collect();
    if columns
        .iter()
        .any(|column| matches!(column.caveat, Some(Caveat::Meaning(_))))
    {
        notes += "For such a column, least and greatest above are in the order of its text.\n";
    }
    let hidden = columns
        .iter()
        .filter(|column| column.hidden && !column.name.starts_with('_'));
    let hidden = Vec::from_iter(hidden.map(|column| text::visible(&column.name)));
    if !hidden.is_empty() {
        notes += &format!("A query can also name: {}\n", hidden.join(", "));
    }
    notes
}
