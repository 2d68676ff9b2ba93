//! Tells apart the two hours that a log's local times spell alike, when the clocks go back.
//!
//! A parser reads both as the earlier one. The later one starts where the log's times go back, which they must do
//! exactly once: in the file itself, or in those that it has been rotated with.

use super::recount::Recount;
use crate::{Error, Field, Place, Scan};
use jiff::tz::TimeZone;
use mrql_input::laps::{FileLaps, LapPolicy, Laps, Period};
use mrql_input::{Coverage, Nature, Rows};
use mrql_schema::typing::Typing;
use mrql_storage::{InputFile, rotated_with};
use mrql_text::logs::common::Common;
use mrql_values::text::calendar::SECOND;
use mrql_values::text::zone::nearest_timestamp;
use mrql_values::warnings::Subject;
use mrql_values::{Array, Value};

/// Whether `scan` reads times from logs, in a zone whose clocks may go back.
pub(crate) fn may_repeat_hours(scan: &Scan) -> bool {
    scan.nature == Nature::Log
        && scan.options.spelling.zone.to_fixed_offset().is_err()
        && scan.fields.iter().any(|field| field.ty.is_time())
}

/// Whether `field` says when a record of a log was written. The order of the records speaks for no other time.
pub(super) fn is_record_time(scan: &Scan, field: &Field) -> bool {
    let is_fixed = |name: &str| Some(matches!(scan.typing(name)?, Typing::Fixed(_)));
    let mut keys = Common::Time.usual_keys().iter().copied();
    let name = field.column.as_str();
    scan.nature == Nature::Log
        && field.path.is_empty()
        && (name == "time"
            || is_fixed(name) == Some(true)
            || keys.find(|key| is_fixed(key) == Some(false)) == Some(name))
}

/// A change that puts the clocks back.
#[derive(Clone, Copy, PartialEq)]
struct Change {
    at: i64,
    length: i64,
}

impl Change {
    /// Whether `file` was last written in the earlier hour, so that it has nothing of the later.
    fn comes_after(self, file: &InputFile) -> bool {
        let written = file.size().map(|_| file.modified.saturating_mul(SECOND));
        written.is_some_and(|written| (self.at - self.length..self.at).contains(&written))
    }
}

/// The `times` of the records `rows`, with those of the later hour put right.
pub(super) fn settle<'a>(
    times: Array<'a>,
    (pass, file, field): (&Scan, &InputFile, &Field),
    mut line_of: impl FnMut(usize) -> u64,
    rows: &Rows<'a>,
) -> Result<Array<'a>, Error> {
    let zone = &pass.options.spelling.zone;
    let Some(warnings) = rows.clock_changes.as_ref().map(|it| it.borrow()) else {
        return Ok(times);
    };
    let exposes = pass.lap_policy == LapPolicy::ExposeRepeated;
    if warnings.is_empty() && !exposes {
        return Ok(times);
    }
    let mut known: Option<(Change, i64, FileLaps)> = None;
    Array::try_from_fn(times.kind(), times.len(), rows.arena, |row| {
        let time = times.get(row);
        let warning = warnings.get(&row).filter(|_| !time.is_null());
        let change = warning
            .filter(|warning| warning.subject() == Subject::RepeatedHour)
            .and_then(|_| change_after(time.micros(), zone));
        let change = match (change, warning) {
            _ if exposes => return Ok(change.map_or(Value::NULL, |_| time)),
            (Some(change), _) if !change.comes_after(file) => change,
            (None, Some(warning)) => return Err(in_row(file, line_of(row), warning.to_string())),
            _ => return Ok(time),
        };
        if file.continues() {
            let message = "its local times repeat an hour, which a cluster cannot tell apart; run this one locally";
            return Err(Error::in_file(&file.name, message));
        }
        let line = line_of(row);
        let (_, first_lap, laps) = match known.take_if(|(other, ..)| *other == change) {
            Some(same) => known.insert(same),
            None => match first_lap(pass, file, field, change)? {
                Some(first) => known.insert((change, first, laps_of(pass, file, field)?)),
                None => return Err(unsettled(file, line, time.micros(), zone)),
            },
        };
        let lap = *first_lap + laps.get(&change.at).map_or(0, |laps| laps.lap_of(line));
        Ok(time
            .with_micros(time.micros() + lap * change.length)
            .unwrap_or(time))
    })
}

/// The change after which the clocks show `time` again, if they do.
fn change_after(time: i64, zone: &TimeZone) -> Option<Change> {
    let instant = nearest_timestamp(time);
    let next = zone.following(instant).next()?;
    let length = i64::from(zone.to_offset(instant).seconds() - next.offset().seconds()) * SECOND;
    let at = next.timestamp().as_microsecond();
    (time >= at - length).then_some(Change { at, length })
}

/// 0 if the first of the repeated times of `file` is in the earlier hour, and 1 if it is in the later, if anything shows.
fn first_lap(
    pass: &Scan,
    file: &InputFile,
    field: &Field,
    change: Change,
) -> Result<Option<i64>, Error> {
    // A pipe cannot be read twice.
    if file.size().is_none() {
        return Ok(None);
    }
    let laps_in = |file| {
        let mut laps = laps_of(pass, file, field)?.get(&change.at).cloned();
        if change.comes_after(file) {
            laps = laps.map(|laps| Laps::new(laps.period, laps.last));
        }
        Ok::<_, Error>(laps)
    };
    let Some(own) = laps_in(file)? else {
        return Ok(None);
    };
    if own.count() != 0 {
        return Ok((own.count() <= 1).then_some(0));
    }
    let all = match &*pass.lap_counts.files {
        [] => &*pass.files,
        all => all,
    };
    let [older, newer] = rotated_with(file, all, |file| &file.name);
    // The laps of some neighbours, from the nearest to the last that has a part of the hour.
    let laps_in_all = |neighbours: Vec<_>| {
        let filled = neighbours
            .into_iter()
            .filter(|it: &&InputFile| it.size().is_some_and(|size| size > 0));
        filled
            .map_while(|it| laps_in(it).transpose())
            .collect::<Result<Vec<_>, _>>()
    };
    let mut earlier = laps_in_all(older)?;
    earlier.reverse();
    earlier.push(own);
    let mut joined = Laps::new(Period::Change(change.length), earlier[0].first);
    for laps in &earlier {
        joined.append(laps);
    }
    let lap = joined.count();
    for laps in &laps_in_all(newer)? {
        joined.append(laps);
    }
    Ok((joined.count() == 1).then_some(lap))
}

fn laps_of(pass: &Scan, file: &InputFile, field: &Field) -> Result<FileLaps, Error> {
    let recount = Recount {
        pass,
        file,
        field,
        policy: LapPolicy::ExposeRepeated,
    };
    let place = |time| {
        let change = change_after(time, &pass.options.spelling.zone)?;
        Some((change.at, Period::Change(change.length)))
    };
    recount.once(|| recount.count(Coverage::Whole, place))
}

fn unsettled(file: &InputFile, line: u64, time: i64, zone: &TimeZone) -> Error {
    let local = nearest_timestamp(time).to_zoned_datetime(zone.clone());
    let reason = match file.size() {
        Some(_) => {
            "the order of the records does not show which is meant; read it with the files that it was rotated with"
        }
        None => "only a file shows which is meant; save the pipe to one",
    };
    let message = format!(
        "the local time \"{}\" happens twice, because the clocks go back, and {reason}, \
         or give one offset for all times, as in `--timezone={}`",
        local.strftime("%F %T"),
        local.strftime("%:z"),
    );
    in_row(file, line, message)
}

fn in_row(file: &InputFile, line: u64, message: String) -> Error {
    let place = Place {
        file: file.name.clone(),
        line,
    };
    Error::Row { place, message }
}
