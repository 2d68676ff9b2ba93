//! Gives the matches of a pattern in each group.
//!
//! Matches do not overlap, so where the search enters a piece of a split key depends on all rows before it. Each thread
//! therefore searches the key from its start, once for all the pieces that it writes.

use super::{BATCH_ROWS, ReduceOutput};
use crate::Error;
use crate::context::TaskContext;
use crate::pattern::{Layout, Search};
use crate::record::places_in;
use mrql_compiler::expr::Column;
use mrql_compiler::logical::Pattern;
use mrql_compiler::plan::ShuffleWork;
use mrql_runtime::{Groups, Piece, Reducer, Rows, SegmentWriter, Shape};
use mrql_values::Arena;
use mrql_values::text::{shortened, to_string, visible};

const SHOWN_CHARACTERS: usize = 60;

pub struct PatternReducer<'c> {
    pattern: &'c Pattern,
    carried: &'c [Column],
    keys: &'c [Column],
    shape: &'c Shape,
    /// Where the columns of its layout are in the shuffle.
    read: Vec<usize>,
    /// The split key and the piece that it has written last, and the search that has got so far.
    stitched: Option<(Vec<u8>, usize, Search<'c>)>,
    output: ReduceOutput<'c>,
    context: TaskContext<'c>,
}

/// Why the reading of a piece ends early.
enum Stop {
    Done,
    Failed(Error),
}

impl From<mrql_runtime::Error> for Stop {
    fn from(error: mrql_runtime::Error) -> Self {
        Self::Failed(error.into())
    }
}

/// The summary of a piece is its count of rows.
fn row_count(piece: &Piece) -> u64 {
    let count = piece.summary.first_chunk();
    count.copied().map_or(0, u64::from_le_bytes)
}

impl<'c> PatternReducer<'c> {
    pub fn new(
        (work, shape): (&'c ShuffleWork, &'c Shape),
        pattern: &'c Pattern,
        carried: &'c [Column],
        output: ReduceOutput<'c>,
        context: TaskContext<'c>,
    ) -> Self {
        Self {
            read: places_in(shape, work, &Layout::new(pattern, carried).columns),
            keys: work.keys(),
            stitched: None,
            pattern,
            carried,
            shape,
            output,
            context,
        }
    }

    fn start(&self) -> Search<'c> {
        let layout = Layout::new(self.pattern, self.carried);
        Search::new(
            layout,
            self.context.library,
            self.context.store.budget() / 4,
        )
    }

    fn push<'a>(
        &mut self,
        search: &mut Search<'_>,
        (rows, arena): (Rows<'a>, &'a Arena),
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let columns = rows.columns(&self.read, arena);
        search.push(rows.starts, columns, arena, &mut |matches, arena| {
            self.output.write(matches, arena, out)
        })?;
        match search.is_too_large() && !search.is_done() {
            true => Err(self.too_many_attempts(rows, arena)),
            false => Ok(()),
        }
    }

    fn end_group(&mut self, search: &mut Search<'_>, out: &mut SegmentWriter) -> Result<(), Error> {
        search.end_group(&mut |matches, arena| self.output.write(matches, arena, out))
    }

    /// The error for the group of the last of `rows`.
    fn too_many_attempts<'a>(&self, rows: Rows<'a>, arena: &'a Arena) -> Error {
        let key = |(at, column): (usize, &Column)| {
            let value = to_string(rows.column(at, arena).get(rows.count() - 1));
            format!(
                " {column} = {}",
                visible(&shortened(&value, SHOWN_CHARACTERS))
            )
        };
        let keys = Vec::from_iter(self.keys.iter().enumerate().map(key)).join(",");
        Error::TooManyAttempts {
            group: if keys.is_empty() {
                keys
            } else {
                format!(" for{keys}")
            },
            remedy: match self.pattern.within {
                Some(_) => "shorten `within`",
                None => "limit them with `within`",
            },
        }
    }
}

impl Reducer for PatternReducer<'_> {
    type Error = Error;

    fn reduce(&mut self, groups: &mut Groups, out: &mut SegmentWriter) -> Result<(), Error> {
        groups.for_the_last_time();
        let mut search = self.start();
        groups.each_batch(BATCH_ROWS, &mut |rows, arena| {
            self.push(&mut search, (rows, arena), out)
        })?;
        self.end_group(&mut search, out)
    }

    fn survey(&mut self, piece: &mut Groups) -> Result<Vec<u8>, Error> {
        let mut count = 0;
        piece.each_batch(BATCH_ROWS, &mut |rows, _| {
            count += rows.count() as u64;
            Ok::<_, Error>(())
        })?;
        Ok(count.to_le_bytes().to_vec())
    }

    fn stitch(
        &mut self,
        key: &[u8],
        pieces: &[Piece],
        index: usize,
        out: &mut SegmentWriter,
    ) -> Result<(), Error> {
        let mut search = match self.stitched.take() {
            Some((last_key, last, search)) if last_key == key && last < index => search,
            _ => self.start(),
        };
        let first: u64 = pieces[..index].iter().map(row_count).sum();
        search.want(first..first + row_count(&pieces[index]));
        let (shape, mut passed) = (self.shape, 0);
        let read = pieces.iter().try_for_each(|piece| {
            if passed + row_count(piece) <= search.given {
                passed += row_count(piece);
                return Ok(());
            }
            piece.each_batch(shape, BATCH_ROWS, &mut |mut rows, arena| {
                passed += rows.count() as u64;
                if search.is_done() {
                    return Err(Stop::Done);
                } else if passed > search.given {
                    rows.starts = arena.alloc_slice_fill_copy(rows.count(), false);
                    (self.push(&mut search, (rows, arena), out)).map_err(Stop::Failed)?;
                }
                Ok(())
            })
        });
        match read {
            Ok(()) => self.end_group(&mut search, out)?,
            Err(Stop::Done) => {}
            Err(Stop::Failed(error)) => return Err(error),
        }
        self.stitched = Some((key.to_vec(), index, search));
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.output.finish()
    }
}
