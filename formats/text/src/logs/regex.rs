//! `regex`: the named groups of the user's pattern.

use mrql_input::options::{self, OptionGroups, Options, SourceOption};
use mrql_input::{Framing, InputFormat, Parser, Rows, Scan, Setup, TextFormat};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_values::Value;
use regex::{CaptureLocations, Regex, RegexBuilder};

pub const REGEX: Format = Format("regex");

const PATTERN: SourceOption<String> = SourceOption::new("pattern", options::text);

pub struct RegexLog;

impl InputFormat for RegexLog {
    fn name(&self) -> Format {
        REGEX
    }

    fn options(&self) -> OptionGroups {
        &[
            options::TEXT,
            options::SPELLED,
            &[&PATTERN, &options::START],
        ]
    }

    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(compile(&setup.options)?
            .capture_names()
            .flatten()
            .map(Known::guessed)
            .collect())
    }
}

impl TextFormat for RegexLog {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        let regex = compile(&scan.options).expect("the pattern was checked");
        let slots = regex
            .capture_names()
            .enumerate()
            .filter_map(|(group, name)| Some((group, scan.slot(name?)?)))
            .collect();
        Box::new(Groups {
            found: regex.capture_locations(),
            regex,
            slots,
            framing: Framing::by_start(&scan.options),
        })
    }

    fn framing(&self, options: &Options) -> Framing {
        Framing::by_start(options)
    }
}

/// In a record of several lines, `.` matches their line breaks too.
fn compile(options: &Options) -> Result<Regex, Error> {
    let example = r#"as in r"(?<level>\w+) (?<message>.*)""#;
    let pattern = PATTERN
        .of(options)
        .ok_or_else(|| Error::in_option("pattern", format!("is needed, {example}")))?;
    match RegexBuilder::new(&pattern)
        .dot_matches_new_line(true)
        .build()
    {
        Ok(regex) if regex.capture_names().flatten().next().is_some() => Ok(regex),
        Ok(_) => Err(Error::in_option(
            "pattern",
            format!("needs a named group for each column, {example}"),
        )),
        Err(error) => Err(Error::in_option(
            "pattern",
            format!("must be a regular expression: {error}"),
        )),
    }
}

struct Groups {
    regex: Regex,
    found: CaptureLocations,
    /// Each group that is asked for, with its slot.
    slots: Vec<(usize, usize)>,
    framing: Framing,
}

impl Parser for Groups {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            let (record, next) = self.framing.record_at(rows.text, rows.at, rows.arena);
            let record = record.trim_end_matches('\n');
            if record.trim_ascii_start().is_empty() {
                rows.at = next;
            } else if self.regex.captures_read(&mut self.found, record).is_none() {
                rows.close(next, Err("the pattern does not match".into()));
            } else {
                for &(group, slot) in &self.slots {
                    rows.set(
                        slot,
                        self.found
                            .get(group)
                            .map_or(Value::NULL, |(start, end)| Value::text(&record[start..end])),
                    );
                }
                rows.close(next, Ok(()));
            }
        }
    }
}
