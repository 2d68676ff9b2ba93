//! What reading a stretch proves about its types.
//!
//! A value anywhere in a column can widen it. So a scan may pass over a stretch only if the values there are known to
//! fit each of its fields. Every such fact is a *check*, named by a hash.

use crate::registry::is_text;
use crate::{Extent, Field, Scan};
use mrql_schema::Content;
use mrql_schema::typing::{Reading, Typing};
use mrql_values::Type;
use serde::Serialize;
use std::collections::BTreeSet;
use xxhash_rust::xxh3::xxh3_64;

/// A survey checks no more columns than this beyond those that its query reads.
const MOST_SURVEYED_COLUMNS: usize = 64;

pub(super) type Check = u64;

/// How it reads values, without the evidence that led there.
fn reading_text(typing: &Typing) -> String {
    match typing {
        Typing::Text(guess) => format!("{:?}", guess.reading()),
        Typing::Json(..) => format!("{:?}", typing.ty()),
        Typing::Fixed(_)
        | Typing::Computed(..)
        | Typing::Declared(_)
        | Typing::DeclaredDigits(_) => format!("{typing:?}"),
    }
}

fn takes_any_value(typing: &Typing) -> bool {
    match typing {
        Typing::Fixed(_) | Typing::Computed(..) | Typing::Declared(Type::Text) => true,
        Typing::Text(guess) => guess.reading() == Reading::Text,
        Typing::Declared(_) | Typing::DeclaredDigits(_) | Typing::Json(..) => false,
    }
}

/// All that decides which values the fields of `scan` have, given the records.
pub fn fields_key(scan: &Scan) -> impl Serialize + use<> {
    let scan = scan.clone().indexed();
    (scan.fields.clone(), checks(&scan))
}

/// A scan that also notes the range of each time column, and checks the other columns, for later queries.
///
/// It reads the same fields first, and after them those of the other columns that `may_add` allows.
pub fn for_survey(scan: &Scan, may_add: impl Fn(&str) -> bool) -> Scan {
    let is_time = Type::is_moment;
    let has_time = scan.known.iter().any(|known| is_time(&known.typing.ty()))
        || scan.fields.iter().any(|field| is_time(&field.ty));
    let mut survey = scan.clone();
    // Parquet has ranges of its own.
    if !has_time || !is_text(scan) {
        return survey;
    }
    let mut others: Vec<_> = (scan.known.iter())
        .filter(|known| {
            !takes_any_value(&known.typing)
                || matches!(&known.typing, Typing::Fixed(ty) if is_time(ty))
        })
        .filter(|known| scan.slot(&known.name).is_none() && may_add(&known.name))
        .map(|known| Field::new(&known.name, known.typing.ty()))
        .collect();
    others.sort_by_key(|field| !is_time(&field.ty));
    survey
        .fields
        .extend(others.into_iter().take(MOST_SURVEYED_COLUMNS));
    survey.timed = (0..survey.fields.len())
        .filter(|slot| is_time(&survey.fields[*slot].ty))
        .collect();
    survey
}

/// The same, but a key that the schema lacks widens it. That proves, if it does not happen, that there is none.
pub fn of_whole_rows(scan: Scan) -> Scan {
    if scan.timed.is_empty() {
        scan
    } else {
        Scan {
            extent: Extent::WholeRow,
            ..scan
        }
    }
}

pub(super) fn check_of(scan: &Scan, field: &Field) -> Check {
    let reading = scan.typing(&field.column).map(reading_text);
    // How the query uses a field does not change its values.
    let Field {
        column, path, ty, ..
    } = field;
    let text_path = field.path_of_meaning();
    let meaning = text_path
        .as_ref()
        .map(|path| scan.known(column)?.meaning_read(path));
    let path = text_path.as_ref().unwrap_or(path);
    xxh3_64(format!("{column:?} {path:?} {ty:?} {reading:?} {meaning:?}").as_bytes())
}

/// That no row has a key that the schema lacks.
fn check_of_keys(scan: &Scan) -> Check {
    xxh3_64(
        format!(
            "{:?}",
            BTreeSet::from_iter(scan.known.iter().map(|known| &known.name))
        )
        .as_bytes(),
    )
}

/// What `scan` has proved of the rows that it has read with no error.
pub(super) fn checks(scan: &Scan) -> BTreeSet<Check> {
    let of_keys =
        (scan.extent == Extent::WholeRow && scan.has_open_keys()).then(|| check_of_keys(scan));
    scan.fields
        .iter()
        .map(|field| check_of(scan, field))
        .chain(of_keys)
        .collect()
}

/// What must have been proved of rows that `scan` passes over: one check of each list.
pub(super) fn needed_checks(scan: &Scan) -> Vec<Vec<Check>> {
    let of_field = |field: &Field| match scan.typing(&field.column) {
        _ if field.content != Content::Value => Some(vec![check_of(scan, field)]),
        Some(typing) if takes_any_value(typing) => None,
        Some(typing) => Some(vec![
            check_of(scan, field),
            check_of(scan, &Field::new(&field.column, typing.ty())),
        ]),
        None if ["_file", "_line"].contains(&field.column.as_str()) => None,
        None if scan.is_partition_key(&field.column) && !scan.has_open_keys() => None,
        None => Some(vec![check_of(scan, field), check_of_keys(scan)]),
    };
    let of_keys = (scan.extent == Extent::WholeRow && scan.has_open_keys())
        .then(|| vec![check_of_keys(scan)]);
    scan.fields
        .iter()
        .filter_map(of_field)
        .chain(of_keys)
        .collect()
}
