//! Three queries that suit the columns of a file.

use super::report::time_column;
use crate::describe::ColumnProfile;
use mrql_compiler::syntax::spell_name;
use mrql_values::text::calendar::{DAY, SECOND};
use mrql_values::{Constant, Type};

const SUGGESTIONS: usize = 3;
/// A column with more values is no category.
const MOST_CATEGORIES: u64 = 300;
/// A series gets the shortest of these steps that gives at most so many points.
const MOST_POINTS: i64 = 60;
const STEPS: [(&str, i64); 8] = [
    ("1s", SECOND),
    ("10s", 10 * SECOND),
    ("1m", 60 * SECOND),
    ("10m", 600 * SECOND),
    ("1h", 3600 * SECOND),
    ("6h", 6 * 3600 * SECOND),
    ("1d", DAY),
    ("1w", 7 * DAY),
];

/// A query, and the options that go with it.
type Suggestion = (String, &'static str);

/// The commands that run them, on the input that `arguments` name.
pub fn commands(profiles: Vec<ColumnProfile>, arguments: &[String]) -> String {
    // Any name can be typed in a query, but one with a control character cannot be shown.
    let can_be_shown =
        |profile: &ColumnProfile| mrql_values::text::visible(&profile.name) == profile.name;
    let profiles = Vec::from_iter(profiles.into_iter().filter(can_be_shown));
    let fitting = [
        failures(&profiles),
        over_time(&profiles),
        by_category(&profiles),
        commonest(&profiles),
        greatest(&profiles),
    ];
    let general = ["limit 10", "sample 10", "count"].map(|query| (query.to_owned(), ""));
    let arguments = Vec::from_iter(arguments.iter().map(|argument| quoted(argument))).join(" ");
    let command = |(query, options): Suggestion| {
        format!("  mrql run -e {} {arguments}{options}\n", quoted(&query))
    };
    format!(
        "\nTry:\n{}",
        String::from_iter(
            fitting
                .into_iter()
                .flatten()
                .chain(general)
                .take(SUGGESTIONS)
                .map(command)
        )
    )
}

/// `text` as one word of a shell. Single quotes are the easiest to read, and to edit within.
fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "-_./=:,+@".contains(c));
    if is_plain {
        text.to_owned()
    } else {
        format!(
            "'{}'",
            mrql_values::text::visible(text).replace('\'', r"'\''")
        )
    }
}

/// As a query names it.
fn spelled(profile: &ColumnProfile) -> String {
    Vec::from_iter(profile.path.iter().map(|name| spell_name(name))).join(".")
}

fn has(profiles: &[ColumnProfile], name: &str, ty: &Type) -> bool {
    profiles
        .iter()
        .any(|profile| profile.name == name && profile.ty == *ty)
}

fn failures(profiles: &[ColumnProfile]) -> Option<Suggestion> {
    let level = profiles.iter().find(|profile| profile.name == "level");
    let has_errors = level.is_some_and(|level| {
        level
            .values
            .commonest(usize::MAX)
            .iter()
            .any(|(it, _)| it.eq_ignore_ascii_case("error"))
    });
    let query = match has(profiles, "message", &Type::Text) {
        true if has_errors => {
            r#"where lower(level) in ["error", "fatal"] template says = message count by says limit 10"#
        }
        true => "template says = message count by says limit 10",
        false if has(profiles, "status", &Type::Int) && has(profiles, "url", &Type::Text) => {
            "where status >= 400 count by status, url limit 10"
        }
        false if has(profiles, "line", &Type::Text) => {
            "template says = line count by says limit 10"
        }
        false => return None,
    };
    Some((query.to_owned(), ""))
}

fn over_time(profiles: &[ColumnProfile]) -> Option<Suggestion> {
    let time = time_column(profiles)?;
    let (span, least_step) = match (&time.least, &time.greatest) {
        (Constant::Time(first), Constant::Time(last)) => (last - first, 0),
        (Constant::NanoTime(first), Constant::NanoTime(last)) => (last / 1000 - first / 1000, 0),
        (Constant::Date(first), Constant::Date(last)) => ((last - first) * DAY, DAY),
        _ => return None,
    };
    let name = spelled(time);
    let query = match STEPS
        .iter()
        .find(|(_, step)| *step >= least_step && span / step <= MOST_POINTS)
    {
        Some((step, _)) => {
            format!("group by t = bin({name}, {step}) count fill t every {step} with count = 0")
        }
        None if span / DAY <= 31 * MOST_POINTS => {
            format!("group by month = start_of({name}, \"month\") count")
        }
        None => format!("group by year = start_of({name}, \"year\") count"),
    };
    Some((query, " --chart"))
}

/// The text column that best divides the rows into a few groups.
fn category(profiles: &[ColumnProfile]) -> Option<&ColumnProfile> {
    let repeats = |profile: &&ColumnProfile| {
        matches!(profile.ty, Type::Text | Type::Bool)
            && (2..=(profile.rows - profile.nulls) / 2).contains(&profile.distinct())
    };
    let largest_group = |profile: &ColumnProfile| {
        profile
            .values
            .commonest(1)
            .first()
            .map_or(0, |(_, count)| *count)
    };
    let is_lopsided =
        |profile: &ColumnProfile| largest_group(profile) + profile.nulls > profile.rows / 10 * 9;
    let usable = profiles
        .iter()
        .filter(repeats)
        .filter(|profile| !["count", "mean"].contains(&profile.name.as_str()));
    usable.min_by_key(|profile| (is_lopsided(profile), profile.distinct() > MOST_CATEGORIES))
}

/// The last column of numbers that is no mere label, as an id or a status is.
fn quantity(profiles: &[ColumnProfile]) -> Option<&ColumnProfile> {
    let numbers = profiles
        .iter()
        .filter(|profile| profile.ty.is_quantity() && profile.distinct() > 1);
    numbers.max_by_key(|it| {
        (
            it.ty != Type::Int,
            !it.name.to_lowercase().ends_with("id"),
            it.name != "status",
        )
    })
}

fn by_category(profiles: &[ColumnProfile]) -> Option<Suggestion> {
    let [key, value] = [category(profiles)?, quantity(profiles)?].map(spelled);
    Some((
        format!(
            "group by {key} aggregate count(), mean = avg({value}) sort by count desc limit 10"
        ),
        "",
    ))
}

fn commonest(profiles: &[ColumnProfile]) -> Option<Suggestion> {
    let key = category(profiles).filter(|_| quantity(profiles).is_none())?;
    Some((format!("count by {} limit 10", spelled(key)), " --chart"))
}

fn greatest(profiles: &[ColumnProfile]) -> Option<Suggestion> {
    Some((
        format!("sort by {} desc limit 10", spelled(quantity(profiles)?)),
        "",
    ))
}
