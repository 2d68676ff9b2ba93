//! `syslog`: RFC 3164 lines, the same with an RFC 3339 time as rsyslog writes them or with a level as
//! BusyBox does, and RFC 5424 lines.

use super::envelope;
use super::syslog_line::{
    TimeReader, after_priority, entry, id_and_data, is_surely_syslog, priority, time_of_year,
};
use super::year::YEAR;
use super::year::assumed_day;
use super::year::note_first_time;
use mrql_input::options::{self, OptionGroups, Options};
use mrql_input::{InputFormat, Parser, Rows, Scan, Setup, TextFormat, most_lines};
use mrql_schema::typing::Known;
use mrql_schema::{Caveat, Error, Format};
use mrql_storage::{InputFile, Portion, fetching_ahead};
use mrql_values::{Type, Value};

const COLUMNS: [(&str, Type); 5] = [
    ("time", Type::Time),
    ("host", Type::Text),
    ("program", Type::Text),
    ("pid", Type::Int),
    ("message", Type::Text),
];

/// Those of RFC 5424 alone. They are visible if the first lines have them.
const STRUCTURED_COLUMNS: [&str; 2] = ["message_id", "data"];
const PRIORITY_COLUMNS: [&str; 2] = ["level", "facility"];

pub const SYSLOG: Format = Format("syslog");

pub struct Syslog;

impl InputFormat for Syslog {
    fn name(&self) -> Format {
        SYSLOG
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, &[&YEAR]]
    }

    fn recognises(&self, head: &str) -> bool {
        most_lines(head, is_surely_syslog)
    }

    fn is_general(&self) -> bool {
        true
    }

    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error> {
        note_first_times(setup)?;
        let head = setup
            .files
            .first()
            .map(|file| envelope::head(file, &setup.options, 1))
            .transpose()?
            .unwrap_or_default();
        let hidden = match (
            PRIORITY_COLUMNS.map(|name| Known::fixed(name, Type::Text).hide()),
            head.trim().is_empty(),
        ) {
            ([level, facility], false) if head.lines().all(|line| priority(line).is_none()) => {
                [level.with_caveat(Caveat::NoValue), facility]
            }
            ([level, facility], _) => [level.with_caveat(Caveat::Level), facility],
        };
        Ok(COLUMNS
            .into_iter()
            .map(|(name, ty)| Known::fixed(name, ty))
            .chain(
                STRUCTURED_COLUMNS
                    .into_iter()
                    .enumerate()
                    .map(|(at, name)| Known {
                        hidden: head
                            .lines()
                            .filter_map(id_and_data)
                            .all(|values| values[at].is_null()),
                        ..Known::fixed(name, Type::Text)
                    }),
            )
            .chain(hidden)
            .collect())
    }

    fn assumed_date(&self, file: &InputFile, options: &Options) -> Option<i64> {
        assumed_day(file, options)
    }

    fn has_local_times(&self) -> bool {
        true
    }
}

impl TextFormat for Syslog {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        let times = TimeReader::new(YEAR.of(&scan.options), scan.options.spelling.zone.clone());
        let [level, facility] = PRIORITY_COLUMNS.map(|name| scan.slot(name));
        Box::new(SyslogParser {
            slots: COLUMNS.map(|(name, _)| scan.slot(name)),
            structured: STRUCTURED_COLUMNS.map(|name| scan.slot(name)),
            level,
            facility,
            times,
        })
    }
}

/// `year:` is the year of each file's first record, which every reader of a later chunk has to know.
pub(super) fn note_first_times(setup: &mut Setup) -> Result<(), Error> {
    let dated = if YEAR.of(&setup.options).is_some() {
        &mut setup.files[..]
    } else {
        &mut []
    };
    for file in fetching_ahead(dated, Portion::Start) {
        let head = file.head(&setup.options.decoding, 1)?;
        let first = String::from_utf8_lossy(&head).lines().find_map(|line| {
            let line = line.trim_start_matches('\0');
            time_of_year(after_priority(line).unwrap_or(line))
        });
        note_first_time(file, first);
    }
    Ok(())
}

/// Whether most lines of `head` say what their level is.
pub fn has_priorities(head: &str) -> bool {
    most_lines(head, |line| priority(line).is_some())
}

struct SyslogParser {
    slots: [Option<usize>; 5],
    structured: [Option<usize>; 2],
    level: Option<usize>,
    facility: Option<usize>,
    times: TimeReader,
}

impl Parser for SyslogParser {
    fn enter(&mut self, file: &InputFile) {
        self.times.years.enter(file);
    }

    fn starts_record(&self, text: &str) -> bool {
        is_surely_syslog(text)
    }

    fn parse(&mut self, rows: &mut Rows<'_>) {
        while rows.wants_more() {
            rows.take_line(|rows, line| {
                self.times.has_supplied_year.set(false);
                let values = entry(line, &self.times).ok_or("expected a syslog time and a host")?;
                self.times.note_supplied_year(rows);
                self.slots
                    .iter()
                    .zip(values)
                    .for_each(|(slot, value)| rows.offer(*slot, || value));
                if self.structured != [None; 2]
                    && let Some(values) = id_and_data(line)
                {
                    self.structured
                        .iter()
                        .zip(values)
                        .for_each(|(slot, value)| rows.offer(*slot, || value));
                }
                if let Some((level, facility)) =
                    self.level.or(self.facility).and_then(|_| priority(line))
                {
                    rows.offer(self.level, || {
                        level.map_or(Value::NULL, |level| Value::text(level.name()))
                    });
                    rows.offer(self.facility, || facility.map_or(Value::NULL, Value::text));
                }
                Ok(())
            });
        }
    }
}
