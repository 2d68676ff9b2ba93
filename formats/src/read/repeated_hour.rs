//! Tells apart the two hours that a log's local times spell alike, when the clocks go back.
//!
//! A parser reads both as the earlier one. The later one starts where the log's times go back, which they must do
//! exactly once: in the file itself, or in those that it has been rotated with.

use super::recount::Recount;
use crate::{Error, Field, Place, Scan};
use jiff::tz::TimeZone;
use mrql_input::laps::{FileLaps, LapPolicy, Laps, Period};
use mrql_input::{Coverage, Nature};
use mrql_storage::{InputFile, rotated_with};
use mrql_values::text::calendar::SECOND;
use mrql_values::text::zone::nearest_timestamp;
use mrql_values::{Arena, Array, Kind, Type, Value};
use std::collections::BTreeMap;

/// Whether `scan` reads times from logs, in a zone whose clocks may go back.
pub(crate) fn may_repeat_hours(scan: &Scan) -> bool {
    scan.nature == Nature::Log
        && scan.options.spelling.zone.to_fixed_offset().is_err()
        && scan.fields.iter().any(|field| field.ty == Type::Time)
}

/// A change that puts the clocks back.
#[derive(Clone, Copy, PartialEq)]
struct Change {
    at: i64,
    length: i64,
}

/// `times`, with those of the later hour put right.
pub(super) fn settle<'a>(
    times: Array<'a>,
    (pass, file, field): (&Scan, &InputFile, &Field),
    mut line_of: impl FnMut(usize) -> u64,
    arena: &'a Arena,
) -> Result<Array<'a>, Error> {
    let zone = &pass.options.spelling.zone;
    let mut known: Option<(Change, i64, FileLaps)> = None;
    Array::try_from_fn(Kind::Time, times.len(), arena, |row| {
        let time = times.get(row);
        let change = (!time.is_null()).then(|| change_after(time.as_int(), zone));
        let Some(change) = change.flatten() else {
            return Ok(time);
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
                None => return Err(unsettled(file, line, time.as_int(), zone)),
            },
        };
        let lap = *first_lap + laps.get(&change.at).map_or(0, |laps| laps.lap_of(line));
        Ok(Value::time(time.as_int() + lap * change.length))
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
    let laps_in = |file| Ok::<_, Error>(laps_of(pass, file, field)?.get(&change.at).cloned());
    let Some(own) = laps_in(file)? else {
        return Ok(None);
    };
    let was_written_before = file.modified.saturating_mul(SECOND) < change.at;
    if own.count != 0 || was_written_before {
        return Ok((own.count <= 1).then_some(0));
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
    let lap = joined.count;
    for laps in &laps_in_all(newer)? {
        joined.append(laps);
    }
    Ok((joined.count == 1).then_some(lap))
}

fn laps_of(pass: &Scan, file: &InputFile, field: &Field) -> Result<FileLaps, Error> {
    let recount = Recount {
        pass,
        file,
        field,
        policy: LapPolicy::SettleDates,
    };
    recount.once(|| {
        let mut all = BTreeMap::new();
        recount.read(Coverage::Whole, |time, line| {
            if let Some(Change { at, length }) = change_after(time, &pass.options.spelling.zone) {
                let first = || Laps::new(Period::Change(length), time);
                all.entry(at).or_insert_with(first).observe(time, line);
            }
        })?;
        Ok(all.into())
    })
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
    let place = Place {
        file: file.name.clone(),
        line,
    };
    Error::Row { place, message }
}
