//! `spaces`: a table whose fields stand between spaces, under a header. `vpc_flow`: AWS's flow logs, which are such tables.

mod parser;
mod words;

use super::envelope;
use super::key_slots::KeySlots;
use crate::Stamp;
use mrql_input::options::{self, OptionGroups};
use mrql_input::{InputFormat, Parser, Scan, Setup, TextFormat, most_lines};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_storage::{Portion, fetching_ahead};
use mrql_values::Type;
use mrql_values::text::parse_float;
use mrql_values::text::severity::Severity;
use parser::{Header, TableParser, is_flow_header, is_ruler};
use std::collections::HashSet;
use std::sync::Arc;

pub const SPACES: Format = Format("spaces");

pub struct Spaces;

impl InputFormat for Spaces {
    fn name(&self) -> Format {
        SPACES
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, options::SPELLED]
    }

    fn keys(&self) -> Keys {
        Keys::Text
    }

    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        note_headers(setup, Header::of)
    }

    fn has_usual_keys(&self) -> bool {
        true
    }
}

impl TextFormat for Spaces {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(TableParser::new(scan, KeySlots::new(scan, &[]), None))
    }
}

fn filled_lines(head: &str) -> impl Iterator<Item = &str> {
    head.lines().filter(|line| !line.trim_ascii().is_empty())
}

/// Notes in each file the header that its first line shows, and gives the columns of all.
fn note_headers(setup: &mut Setup, header_of: fn(&str) -> Header) -> Result<Vec<Known>, Error> {
    let mut columns = Vec::<Known>::new();
    for file in fetching_ahead(&mut setup.files, Portion::Start) {
        let head = envelope::head(file, &setup.options, 1)?;
        let Some(header) = filled_lines(&head).next().map(header_of) else {
            continue;
        };
        for name in header.names() {
            if columns.iter().all(|column| column.name != name) {
                columns.push(Known::guessed(&name));
            }
        }
        file.notes.set(Arc::new(header));
    }
    Ok(columns)
}

/// Whether `head` is such a table. Prose has words between spaces too, so only what is nothing else should be tried.
pub fn is_table(head: &str) -> bool {
    let mut lines = filled_lines(head);
    let Some(header) = lines.next().map(Header::of) else {
        return false;
    };
    let names = &header.written;
    let is_distinct = HashSet::<&String>::from_iter(names).len() == names.len();
    if names.len() < 2
        || !is_distinct
        || !names.iter().all(|name| is_name(name))
        || is_sentence(names)
    {
        return false;
    }
    let mut lines = Vec::from_iter(lines);
    // The last line may be cut short, or be a total. Any other misfit may be the one line of a log that matters.
    let is_total = |line: &str| line.trim_ascii_start().to_lowercase().starts_with("total");
    lines.pop_if(|last| header.fields(last).is_err() && (!head.ends_with('\n') || is_total(last)));
    let Ok(mut rows) = lines
        .iter()
        .map(|line| header.fields(line))
        .collect::<Result<Vec<_>, _>>()
    else {
        return false;
    };
    rows.retain(|row| !row.iter().eq(names) && !row.iter().all(|field| is_ruler(field)));
    // A first line whose word comes again below it is a record.
    let repeats_name = |row: &Vec<&str>| row.iter().zip(names).any(|(field, name)| field == name);
    if rows.iter().any(repeats_name) || !suits_times(names, &lines, &rows) {
        return false;
    }
    let is_of_numbers = |place: usize| {
        let mut values = rows.iter().map(|row| row[place]).filter(|it| *it != "-");
        values.clone().next().is_some() && values.all(is_quantity)
    };
    let has_numbers = (0..names.len()).any(is_of_numbers);
    let is_aligned = filled_lines(head)
        .next()
        .is_some_and(|line| line.trim_ascii().contains("  "));
    let is_long = rows.len() >= 2;
    has_numbers && (is_long || names.len() >= 3) || is_aligned && is_long
}

/// Whether these words are a log's first line, such as `Starting the job` or `INFO started`, and no header.
fn is_sentence(words: &[String]) -> bool {
    let is_lower = |word: &String| word.chars().all(char::is_lowercase);
    let starts_with_capital = words[0].starts_with(char::is_uppercase);
    let is_capitalised = starts_with_capital && words[0].chars().skip(1).all(char::is_lowercase);
    let is_level = starts_with_capital && Severity::of_word(&words[0]).is_some();
    is_level || is_capitalised && words[1..].iter().any(is_lower)
}

/// If the `lines` start with times, whether the header calls them so, and all `rows` have one. A log under a banner fails that.
fn suits_times(names: &[String], lines: &[&str], rows: &[Vec<&str>]) -> bool {
    let Some(line) = lines.first().map(|line| line.trim_ascii_start()) else {
        return true;
    };
    let Some(stamp) = Stamp::parse(line) else {
        return true;
    };
    let is_of_time = |name: &String| {
        let name = name.to_lowercase();
        name == "ts"
            || ["time", "date", "day", "stamp", "start", "when", "_at"]
                .iter()
                .any(|it| name.contains(it))
    };
    let fields = line[..stamp.length].split_ascii_whitespace().count();
    names.iter().take(fields).all(is_of_time) && rows.iter().all(|row| is_quantity(row[0]))
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '%'))
        && !word.ends_with(['.', ':'])
        && word
            .chars()
            .all(|it| it.is_alphanumeric() || "_-.:%/()[] ".contains(it))
}

/// A number, or what starts as one does: a time, an address, or an amount with its unit.
fn is_quantity(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit()) || parse_float(word).is_some()
}

pub const VPC_FLOW: Format = Format("vpc_flow");

/// The fields of the default format. CloudWatch keeps its records without a header.
const DEFAULT_FLOW_FIELDS: &str = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets \
                                   bytes start end action log-status";

pub struct VpcFlow;

impl InputFormat for VpcFlow {
    fn name(&self) -> Format {
        VPC_FLOW
    }

    fn options(&self) -> OptionGroups {
        Spaces.options()
    }

    fn keys(&self) -> Keys {
        Keys::Text
    }

    fn recognises(&self, head: &str) -> bool {
        filled_lines(head).next().is_some_and(is_flow_header) || most_lines(head, is_default_flow)
    }

    /// The number of an account may start with zeroes, so it is text whatever the file.
    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        let header_of = |line: &str| {
            let is_header = !line.contains(|it: char| it.is_ascii_digit());
            Header::of(if is_header { line } else { DEFAULT_FLOW_FIELDS })
        };
        let mut columns = note_headers(setup, header_of)?;
        for column in columns
            .iter_mut()
            .filter(|it| it.name.ends_with("account-id"))
        {
            *column = Known::fixed(&column.name, Type::Text);
        }
        if columns.iter().any(|column| column.name == "start") {
            columns.push(Known::fixed("time", Type::Time).hide());
        }
        Ok(columns)
    }
}

impl TextFormat for VpcFlow {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        Box::new(TableParser::new(
            scan,
            KeySlots::new(scan, &["time"]),
            Some("start"),
        ))
    }
}

fn is_default_flow(line: &str) -> bool {
    let words = Vec::from_iter(line.split_ascii_whitespace().take(15));
    matches!(words[..], ["2", _, interface, .., "OK" | "NODATA" | "SKIPDATA"] if interface.starts_with("eni-"))
        && words.len() == 14
}
