//! `lines`: each line, or each group of lines, as it is.

use mrql_input::options::{self, OptionGroups, Options};
use mrql_input::{Framing, InputFormat, Parser, Rows, Scan, Setup, TextFormat};
use mrql_schema::typing::Known;
use mrql_schema::{Error, Format};
use mrql_values::simd::{Vector, VectorLoop};
use mrql_values::{Batch, Level, Type, Value};

pub const LINES: Format = Format("lines");

pub struct Lines;

impl InputFormat for Lines {
    fn name(&self) -> Format {
        LINES
    }

    fn extensions(&self) -> &[&str] {
        &["txt"]
    }

    fn options(&self) -> OptionGroups {
        &[options::TEXT, &[&options::START]]
    }

    fn columns(&self, _: &mut Setup) -> Result<Vec<Known>, Error> {
        Ok(vec![Known::fixed("line", Type::Text)])
    }
}

impl TextFormat for Lines {
    fn parser(&self, scan: &Scan) -> Box<dyn Parser> {
        let framing = Framing::by_start(&scan.options);
        let level = scan.level.filter(|_| matches!(framing, Framing::Lines));
        Box::new(LineParser {
            slot: scan.slot("line"),
            framing,
            level,
        })
    }

    fn framing(&self, options: &Options) -> Framing {
        Framing::by_start(options)
    }
}

struct LineParser {
    slot: Option<usize>,
    framing: Framing,
    level: Option<Level>,
}

impl Parser for LineParser {
    fn parse(&mut self, rows: &mut Rows<'_>) {
        if let Some(level) = self.level {
            return level.run(FindLines {
                rows,
                slot: self.slot,
            });
        }
        while rows.wants_more() {
            let (record, next) = self.framing.record_at(rows.text, rows.at, rows.arena);
            rows.offer(self.slot, || Value::text(record));
            rows.close(next, Ok(()));
        }
    }
}

struct FindLines<'r, 'a> {
    rows: &'r mut Rows<'a>,
    slot: Option<usize>,
}

impl VectorLoop for FindLines<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Vector>(self) {
        let rows = self.rows;
        let mut starts = [0; Batch::ROWS + 65];
        let text = rows.text;
        let bytes = rows.text.as_bytes();
        let room = rows.room();
        let mut at = rows.at;
        let mut count = 0;
        let mut returns = 0;
        starts[0] = at as u32;
        while at < bytes.len() && count < room {
            let block = B::at(bytes, at);
            returns |= block.equal(b'\r');
            count += B::flatten::<4>(block.equal(b'\n'), at + 1, &mut starts[count + 1..]);
            at += 64;
        }
        rows.count = count.min(room);
        rows.at = starts[rows.count] as usize;
        rows.starts.copy_from_slice(&starts[..room]);
        let Some(slot) = self.slot else { return };
        let column = rows.column_mut(slot);
        for (value, (&start, &next)) in column.iter_mut().zip(starts.iter().zip(&starts[1..])) {
            // SAFETY: the range lies between two line ends of the chunk, which are ASCII.
            *value = Value::text(unsafe { text.get_unchecked(start as usize..next as usize - 1) });
        }
        if returns != 0 {
            mrql_input::drop_returns(column);
        }
    }
}
