//! Sorts the rows of a batch into partitions, on any thread.
//!
//! A piece is the path of a partition and then some of its rows, each after its length.

use super::PartitionBy;
use crate::Encoder;
use mrql_storage::write_name;
use mrql_values::{Arena, Batch, Kind, Type, Value, row, text};
use std::collections::HashMap;
use std::sync::Arc;

/// Turns rows into what [`PartitionFiles::write`](super::PartitionFiles::write) takes.
#[derive(Clone)]
pub struct PartitionEncoder {
    keys: Arc<[String]>,
    by: PartitionBy,
    inner: Encoder,
}

impl PartitionEncoder {
    pub(super) fn new(keys: &[(String, Type)], by: PartitionBy, inner: Encoder) -> Self {
        Self {
            keys: keys.iter().map(|(name, _)| name.clone()).collect(),
            by,
            inner,
        }
    }

    /// Appends the rows of `batch`.
    pub fn encode(&self, batch: &Batch<'_>, out: &mut Vec<u8>) {
        let arena = Arena::new();
        let keys = self.keys.len();
        let mut partitions = Vec::<(String, Vec<u32>)>::new();
        let mut values = Vec::new();
        let (mut by_values, mut by_path) = (HashMap::<Vec<u8>, usize>::new(), HashMap::new());
        for at in 0..batch.rows() {
            values.clear();
            row::write_all(batch.row(at).take(keys), &mut values);
            let place = by_values.get(&values).copied().unwrap_or_else(|| {
                // Values with different bytes may have one spelling.
                let place =
                    *by_path
                        .entry(self.path(batch.row(at)))
                        .or_insert_with_key(|path: &String| {
                            partitions.push((path.clone(), Vec::new()));
                            partitions.len() - 1
                        });
                by_values.insert(values.clone(), place);
                place
            });
            partitions[place].1.push(at as u32);
        }
        let others = batch.column_range(keys..batch.columns().len());
        let mut encoded = Vec::new();
        for (path, rows) in &partitions {
            encoded.clear();
            self.inner.encode(
                &others.select(arena.alloc_slice_copy(rows), &arena),
                &mut encoded,
            );
            for field in [path.as_bytes(), &encoded] {
                out.extend_from_slice(&(field.len() as u64).to_le_bytes());
                out.extend_from_slice(field);
            }
        }
    }

    /// The folders for a row that starts with these values.
    fn path<'a>(&self, values: impl Iterator<Item = Value<'a>>) -> String {
        let mut path = String::new();
        for (key, value) in self.keys.iter().zip(values) {
            let spelled = match value.kind() {
                Kind::Null => None,
                // Only so does Spark take it for a time.
                Kind::Time | Kind::NanoTime if self.by.marks_utc => {
                    Some(text::to_string(value).replace('T', " "))
                }
                Kind::Time | Kind::NanoTime => {
                    Some(text::to_string(value).replace('T', " ").replace('Z', ""))
                }
                _ => Some(text::to_string(value)),
            };
            path.push_str(if path.is_empty() { "" } else { "/" });
            write_name(key, spelled.as_deref(), &mut path);
        }
        path
    }
}

/// The path and the rows of each piece in `bytes`.
pub(super) fn pieces(mut bytes: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    let mut field = move || {
        let (length, rest) = bytes.split_first_chunk()?;
        bytes = rest;
        bytes.split_off(..u64::from_le_bytes(*length) as usize)
    };
    std::iter::from_fn(move || Some((str::from_utf8(field()?).expect("a path is text"), field()?)))
}
