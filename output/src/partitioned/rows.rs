//! The encoded rows of each partition, until they are written.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// More are nearly always a mistake, such as a time in place of its date.
const MOST_PARTITIONS: usize = 100_000;
/// The most bytes that wait in memory, whatever the budget. More would only make fewer, larger spills.
const MOST_HELD_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Partition {
    /// Its earlier rows, in the spill file.
    spilled: Vec<Range<u64>>,
    held: Vec<u8>,
}

/// All partitions spill to one file that has no name.
pub(super) struct PartitionRows {
    partitions: HashMap<String, Partition>,
    held_bytes: usize,
    most_held_bytes: usize,
    temp_dir: PathBuf,
    spill: Option<File>,
    spilled_bytes: u64,
}

impl PartitionRows {
    pub fn new(memory: usize, temp_dir: &Path) -> Self {
        Self {
            partitions: HashMap::new(),
            held_bytes: 0,
            most_held_bytes: memory.min(MOST_HELD_BYTES),
            temp_dir: temp_dir.to_owned(),
            spill: None,
            spilled_bytes: 0,
        }
    }

    pub fn add(&mut self, partition: &str, rows: &[u8]) -> io::Result<()> {
        if !self.partitions.contains_key(partition) {
            if self.partitions.len() == MOST_PARTITIONS {
                let advice = "partition by fewer values, such as the date of a time";
                return Err(io::Error::other(format!(
                    "it would have over {MOST_PARTITIONS} partitions; {advice}"
                )));
            }
            self.partitions
                .insert(partition.to_owned(), Partition::default());
        }
        let held = &mut self
            .partitions
            .get_mut(partition)
            .expect("it has been inserted")
            .held;
        let before = held.capacity();
        held.extend_from_slice(rows);
        self.held_bytes += held.capacity() - before;
        if self.held_bytes <= self.most_held_bytes {
            return Ok(());
        }
        self.spill().map_err(|cause| {
            let folder = self.temp_dir.display();
            io::Error::other(format!(
                "its rows cannot be buffered in {folder}: {cause}; choose another --temp-dir"
            ))
        })
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.temp_dir)?),
        };
        let mut out = BufWriter::new(file);
        for partition in self
            .partitions
            .values_mut()
            .filter(|partition| !partition.held.is_empty())
        {
            let rows = std::mem::take(&mut partition.held);
            let start = self.spilled_bytes;
            out.write_all(&rows)?;
            self.spilled_bytes += rows.len() as u64;
            partition.spilled.push(start..self.spilled_bytes);
        }
        self.held_bytes = 0;
        out.flush()
    }

    /// The paths of all partitions, sorted.
    pub fn partitions(&self) -> Vec<&str> {
        let mut paths: Vec<_> = self.partitions.keys().map(String::as_str).collect();
        paths.sort_unstable();
        paths
    }

    /// How many bytes the rows of a partition take.
    pub fn size(&self, partition: &str) -> u64 {
        let Partition { spilled, held } = &self.partitions[partition];
        spilled
            .iter()
            .map(|range| range.end - range.start)
            .sum::<u64>()
            + held.len() as u64
    }

    /// The rows of a partition, in order.
    pub fn of(&self, partition: &str) -> impl Iterator<Item = io::Result<Cow<'_, [u8]>>> {
        let Partition { spilled, held } = &self.partitions[partition];
        let load = |range: &Range<u64>| {
            let mut rows = vec![0; (range.end - range.start) as usize];
            self.spill
                .as_ref()
                .expect("rows have spilled")
                .read_exact_at(&mut rows, range.start)?;
            Ok(rows.into())
        };
        spilled.iter().map(load).chain([Ok(held.into())])
    }
}
