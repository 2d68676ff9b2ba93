//! Tells apart the two hours that a log's local times spell alike, when the clocks go back.
//!
//! A parser reads both as the earlier one. The later one starts at the line where the log's times jump back. A thread
//! sees only its own chunk, so the first to meet such a time reads the file through to find that line.

use super::Pass;
use crate::{BadRows, Error, Extent, Field, Scan};
use jiff::tz::TimeZone;
use mrql_input::{Coverage, Nature};
use mrql_storage::{ClockJumps, InputFile, lock};
use mrql_values::text::calendar::SECOND;
use mrql_values::text::zone::nearest_timestamp;
use mrql_values::{Arena, Array, Kind, Type, Value, warnings};
use std::collections::BTreeMap;

/// The threads of a program may write their records so far out of order.
const MOST_DISORDER: i64 = 60 * SECOND;

/// Whether `scan` reads times from logs, in a zone whose clocks may go back.
pub(crate) fn may_repeat_hours(scan: &Scan) -> bool {
    scan.orders_hours
        && scan.nature == Nature::Log
        && scan.options.spelling.zone.to_fixed_offset().is_err()
        && scan.fields.iter().any(|field| field.ty == Type::Time)
}

/// `times` with those of the later hour put right, and whether the order of the records has settled them all.
pub(super) fn put_right<'a>(
    times: Array<'a>,
    (pass, file, field): (&Scan, &InputFile, &Field),
    mut line_of: impl FnMut(usize) -> u64,
    arena: &'a Arena,
) -> Result<(Array<'a>, bool), Error> {
    let zone = &pass.options.spelling.zone;
    let change = |row: usize| change_after(times.get(row), zone);
    if !(0..times.len()).any(|row| change(row).is_some()) {
        return Ok((times, true));
    }
    // A pipe cannot be read twice.
    if file.size().is_none() {
        return Ok((times, false));
    }
    if file.continues() {
        let message = "its local times repeat an hour, which a cluster cannot tell apart; run this one locally";
        return Err(Error::in_file(&file.name, message));
    }
    let jumps = jumps(pass, file, field)?;
    let mut are_settled = true;
    let right = Array::from_fn(Kind::Time, times.len(), arena, |row| {
        let Some((at, length)) = change(row) else {
            return times.get(row);
        };
        are_settled &= jumps.contains_key(&at);
        let is_later = jumps.get(&at).is_some_and(|first| line_of(row) >= *first);
        Value::time(times.get(row).as_int() + if is_later { length } else { 0 })
    });
    Ok((right, are_settled))
}

/// If the clocks show `time` again: when they go back, and by how much.
fn change_after(time: Value<'_>, zone: &TimeZone) -> Option<(i64, i64)> {
    let instant = nearest_timestamp((!time.is_null()).then(|| time.as_int())?);
    let next = zone.following(instant).next()?;
    let length = i64::from(zone.to_offset(instant).seconds() - next.offset().seconds()) * SECOND;
    let at = next.timestamp().as_microsecond();
    (time.as_int() >= at - length).then_some((at, length))
}

fn jumps(pass: &Scan, file: &InputFile, field: &Field) -> Result<ClockJumps, Error> {
    let mut by_column = lock(&file.clock_jumps);
    let column = [std::slice::from_ref(&field.column), &field.path].concat();
    if let Some(jumps) = by_column.get(&column) {
        return Ok(jumps.clone());
    }
    let mut whole = file.clone();
    whole.range = None;
    let scan = Scan {
        files: [whole].into(),
        fields: vec![field.clone(), Field::new("_line", Type::Int)],
        extent: Extent::Named,
        timed: Vec::new(),
        bad_rows: BadRows::Skip,
        orders_hours: false,
        ..pass.clone()
    };
    let (jumps, _) = warnings::collect(|| find_jumps(scan));
    Ok(by_column.entry(column).or_insert(jumps?).clone())
}

fn find_jumps(scan: Scan) -> Result<ClockJumps, Error> {
    let zone = scan.options.spelling.zone.clone();
    let mut reader = Pass::new(scan, Coverage::Whole, Vec::new()).reader();
    let (mut jumps, mut latest, mut arena) = (ClockJumps::new(), BTreeMap::new(), Arena::new());
    while reader.next_chunk()?.is_some() {
        while let Some(batch) = reader.next_batch(&arena)? {
            for row in 0..batch.rows() {
                let (time, line) = (batch.columns()[0].get(row), batch.columns()[1].get(row));
                let Some((at, _)) = change_after(time, &zone) else {
                    continue;
                };
                let latest: &mut i64 = latest.entry(at).or_insert(i64::MIN);
                *latest = time.as_int().max(*latest);
                if time.as_int() < *latest - MOST_DISORDER {
                    jumps.entry(at).or_insert(line.as_int() as u64);
                }
            }
            arena.reset();
        }
    }
    Ok(jumps)
}
