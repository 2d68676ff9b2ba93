//! Tells whether a column's values are within a limit. Arrow has no statistics, so it looks at them all.

use super::ipc::{Messages, Patience};
use super::{frame_of, guarded, schema};
use crate::arrays::{Integers, Limit};
use arrow_array::cast::AsArray;
use arrow_array::types::Decimal256Type;
use arrow_array::{Array, make_array};
use mrql_storage::InputFile;

/// Those of the columns at `places` whose values are all known to be within `limit`. Of a pipe, nothing is known.
pub(super) fn columns_within(file: &InputFile, mut places: Vec<usize>, limit: Limit) -> Vec<usize> {
    if let Some(frame) = frame_of(file) {
        for batch in frame.batches.iter() {
            places.retain(|place| is_within(batch.column(*place), limit));
        }
        return places;
    }
    if places.is_empty() || file.size().is_none() {
        return Vec::new();
    }
    let Ok(mut messages) = Messages::open(file) else {
        return Vec::new();
    };
    let scan = || {
        while !places.is_empty()
            && let Some(message) = messages.next(Patience::ENDLESS)?
        {
            let batch = message.decode(&places)?;
            let mut columns = batch.columns().iter();
            places.retain(|_| columns.next().is_some_and(|it| is_within(it, limit)));
        }
        Ok(places)
    };
    // Damage is for the reading of the rows to report.
    guarded(file, scan).unwrap_or_default()
}

fn is_within(array: &dyn Array, limit: Limit) -> bool {
    let data = array.to_data();
    if !data.child_data().is_empty() {
        let mut children = data.child_data().iter();
        return children.all(|child| is_within(&make_array(child.clone()), limit));
    }
    let shape = schema::of_type(array.data_type(), 0);
    let Some(range) = shape.ok().and_then(|shape| limit.range(shape.meaning()?)) else {
        return true;
    };
    let mut rows = 0..array.len();
    match Integers::of(array) {
        Some(integers) => rows.all(|row| range.contains(&integers.get(row)) || array.is_null(row)),
        None => {
            let mut numbers = array.as_primitive::<Decimal256Type>().iter().flatten();
            numbers.all(|number| number.to_i128().is_some_and(|it| range.contains(&it)))
        }
    }
}
