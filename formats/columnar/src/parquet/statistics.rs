//! The statistics in a Delta table's log: which files have no wanted row, and which decimals fit one word.

use crate::table_schema::{TableField, TableFile, TableSchema, TableType};
use jiff::tz::TimeZone;
use mrql_input::Scan;
use mrql_schema::Bound;
use mrql_storage::InputFile;
use mrql_values::text::moment;
use mrql_values::{Constant, Type};
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use std::cmp::Ordering;

/// Writers cut times to milliseconds.
const TIME_SLACK_MICROS: i64 = 1000;
/// A float of 32 bits and a decimal may be written with other digits than those of the float that is nearest to them.
const FLOAT_SLACK: f64 = 1e-6;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Statistics {
    min_values: Map<String, Json>,
    max_values: Map<String, Json>,
    null_count: Map<String, Json>,
    num_records: Option<u64>,
}

impl Statistics {
    fn of(file: &InputFile) -> Option<Self> {
        serde_json::from_str(file.notes.get::<TableFile>()?.statistics.as_ref()?).ok()
    }

    /// Whether they show that the units of each decimal in `column` fit one word.
    fn fit_word(&self, column: &TableField) -> bool {
        let parts = [&self.min_values, &self.max_values, &self.null_count];
        self.fit_word_at(
            &column.ty,
            parts.map(|part| part.get(&column.physical_name)),
        )
    }

    fn fit_word_at(&self, ty: &TableType, parts: [Option<&Json>; 3]) -> bool {
        let [least, most, nulls] = parts;
        match ty {
            _ if ty.ty() == ty.ty_in_word() => true,
            TableType::Struct(fields) => fields.iter().all(|field| {
                self.fit_word_at(&field.ty, parts.map(|part| part?.get(&field.physical_name)))
            }),
            TableType::Decimal { scale, .. } => {
                let limit = i64::MAX as f64 * (1.0 - FLOAT_SLACK) / 10_f64.powi((*scale).into());
                let fits = |end: Option<&Json>| {
                    end.and_then(Json::as_f64)
                        .is_some_and(|end| end.abs() < limit)
                };
                let nulls = nulls.and_then(Json::as_u64);
                fits(least) && fits(most) || nulls.is_some() && nulls == self.num_records
            }
            _ => false,
        }
    }
}

/// The columns with long decimals whose values in `files` are all known to fit one word.
pub(super) fn columns_in_word<'s>(
    schema: &'s TableSchema,
    files: &[InputFile],
) -> Vec<&'s TableField> {
    let mut columns = Vec::from_iter(&schema.columns);
    columns.retain(|column| column.ty.ty() != column.ty.ty_in_word());
    for file in files {
        if columns.is_empty() {
            break;
        }
        let statistics = Statistics::of(file).unwrap_or_default();
        columns.retain(|column| statistics.fit_word(column));
    }
    columns
}

/// Whether no row of `file` can meet the bounds of `scan`.
pub(super) fn rule_out(file: &InputFile, scan: &Scan) -> bool {
    if scan.bounds.is_empty() {
        return false;
    }
    let Some(statistics) = Statistics::of(file) else {
        return false;
    };
    scan.bounds
        .iter()
        .any(|bound| may_pass(bound, &statistics, scan) == Some(false))
}

/// `None` if the statistics do not tell.
fn may_pass(bound: &Bound, statistics: &Statistics, scan: &Scan) -> Option<bool> {
    let field = Some(&scan.fields[bound.field]).filter(|field| field.path.is_empty())?;
    let column = scan
        .options
        .notes
        .get::<TableSchema>()?
        .columns
        .iter()
        .find(|column| column.name == field.column)?;
    let least = statistics.min_values.get(&column.physical_name)?;
    let most = statistics.max_values.get(&column.physical_name)?;
    let (least, most) = match (&column.ty, &bound.value) {
        (TableType::Plain(Type::Int), Constant::Int(number)) => {
            (least.as_i64()?.cmp(number), most.as_i64()?.cmp(number))
        }
        (TableType::Plain(Type::Float) | TableType::Decimal { .. }, number) => {
            let number = &number.to_float()?;
            let slack = |end: f64| end.abs() * FLOAT_SLACK + f64::from(f32::MIN_POSITIVE);
            let least = least.as_f64()?;
            let most = most.as_f64()?;
            (
                (least - slack(least)).partial_cmp(number)?,
                (most + slack(most)).partial_cmp(number)?,
            )
        }
        (TableType::Plain(Type::Date), Constant::Date(day)) => {
            let days = |end: &Json| moment::iso_date(end.as_str()?.as_bytes());
            (days(least)?.cmp(day), days(most)?.cmp(day))
        }
        (TableType::Instant, Constant::Time(time)) => {
            let micros =
                |end: &Json| Some(moment::parse_time(end.as_str()?, &TimeZone::UTC)?.micros());
            (
                (micros(least)? - TIME_SLACK_MICROS).cmp(time),
                (micros(most)? + TIME_SLACK_MICROS).cmp(time),
            )
        }
        (TableType::Plain(Type::Text), Constant::Text(text)) => {
            text_ends(least.as_str()?, most.as_str()?, text)?
        }
        _ => return None,
    };
    Some(bound.comparison.may_hold(least, most))
}

/// How the least and the greatest text compare with `text`. Writers cut both short, and differ in how they order
/// what is not ASCII.
fn text_ends(least: &str, most: &str, text: &str) -> Option<(Ordering, Ordering)> {
    if !(least.is_ascii() && most.is_ascii()) {
        return None;
    }
    // Spark marks a greatest value that it has cut with the last character of ASCII.
    let most = most.trim_end_matches('\x7F');
    Some((
        least.cmp(text),
        if text.starts_with(most) {
            Ordering::Greater
        } else {
            most.cmp(text)
        },
    ))
}
