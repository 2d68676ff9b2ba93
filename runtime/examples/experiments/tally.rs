//! The one reducer of the experiments: it counts, and adds up the counts of a split key.

use mrql_runtime::{Emitter, Error, Groups, Piece, Reducer, Rows, Segment, SegmentWriter, Shape};
use mrql_values::{Arena, Batch, Type};
use std::marker::PhantomData;
use std::time::Duration;

/// A job whose result is two counts for each key. A value of it is the state of one group.
pub trait Tally: Default {
    const NAME: &str;

    fn map(text: &str, out: &mut Emitter<'_>) -> Result<(), Error>;

    fn shape() -> Shape {
        Shape {
            keys: vec![Type::Text],
            ..Shape::default()
        }
    }

    /// Takes the group's next rows, and says how many add to the second count. All add to the first.
    fn marks<'a>(&mut self, _: Rows<'a>, _: &'a Arena) -> usize {
        0
    }
}

pub struct Adding<T> {
    /// How long each value holds the reducer up.
    delay: Duration,
    tally: PhantomData<T>,
}

impl<T: Tally> Adding<T> {
    pub fn new(delay: Duration) -> Self {
        Self {
            delay,
            tally: PhantomData,
        }
    }

    fn count(
        &self,
        groups: &mut Groups,
        mut each: impl FnMut(&[u8], [u64; 2]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut key, mut group, mut counts, mut values) = (Vec::new(), T::default(), [0, 0], 0);
        groups.each_batch::<Error>(Batch::ROWS, &mut |rows, arena| {
            for rows in rows.groups() {
                if rows.starts[0] {
                    if values > 0 {
                        each(&key, counts)?;
                    }
                    rows.write_key(0, &mut key);
                    (group, counts) = Default::default();
                }
                counts[0] += rows.count() as u64;
                counts[1] += group.marks(rows, arena) as u64;
                values += rows.count() as u32;
            }
            Ok(())
        })?;
        std::thread::sleep(self.delay * values);
        each(&key, counts)
    }
}

fn write(key: &[u8], [all, marked]: [u64; 2], out: &mut SegmentWriter) -> Result<(), Error> {
    out.append(|out| out.extend(format!("{} {all} {marked}\n", key.escape_ascii()).as_bytes()))
}

impl<T: Tally> Reducer for Adding<T> {
    type Error = Error;

    fn reduce(&mut self, groups: &mut Groups, out: &mut SegmentWriter) -> Result<(), Error> {
        self.count(groups, |key, counts| write(key, counts, out))
    }

    fn survey(&mut self, piece: &mut Groups) -> Result<Vec<u8>, Error> {
        let mut summary = Vec::new();
        self.count(piece, |_, counts| {
            summary.extend(counts.map(u64::to_le_bytes).as_flattened());
            Ok(())
        })?;
        Ok(summary)
    }

    fn stitch(
        &mut self,
        key: &[u8],
        pieces: &[Piece],
        index: usize,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let total = |at: usize| {
            pieces
                .iter()
                .map(|piece| u64::from_le_bytes(piece.summary.as_chunks().0[at]))
                .sum()
        };
        if index == 0 {
            write(key, [total(0), total(1)], out)
        } else {
            Ok(())
        }
    }
}

/// The lines of a result, sorted.
pub fn lines(segments: &[Segment]) -> Result<Vec<Vec<u8>>, Error> {
    let mut lines = Vec::new();
    for chunk in segments.iter().flat_map(|segment| &segment.chunks) {
        lines.extend(
            chunk
                .load()?
                .split_inclusive(|byte| *byte == b'\n')
                .map(<[u8]>::to_vec),
        );
    }
    lines.sort();
    Ok(lines)
}
