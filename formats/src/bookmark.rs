//! Where the reading of a source has got to, for a query that gives each row as it arrives.

use crate::registry::framing;
use crate::{Error, Format, Scan};
use mrql_input::options::Options;
use mrql_input::{Framing, Lookback};
use mrql_schema::typing::Known;
use mrql_storage::{DirectText, InputFile, Marks};
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

/// The ends of quoted records, and directives, are looked for in steps of this size.
const STEP_BYTES: u64 = 8 << 20;

/// How far each file of a source has been read, and the types that were found there. The default is the start.
#[derive(Clone, Debug, Default)]
pub struct Bookmark {
    pub(crate) marks: Marks,
    pub(crate) types: Option<(Format, Vec<Known>)>,
}

/// Narrows `scan` to the rows after `marks`, and moves those to its end.
pub(crate) fn skip_to(scan: &mut Scan, marks: &mut Marks) -> Result<(), Error> {
    let is_read_whole =
        |file: &InputFile| matches!(framing(scan, file), None | Some(Framing::Elements));
    // Only an open quote shows that a record is unfinished. Waiting for the next record would hold a row back.
    let record_end = |file: &InputFile, text: &DirectText, bytes: Range<u64>| {
        let Some(framing @ Framing::Quoted(_)) = framing(scan, file).filter(|_| !file.has_ended)
        else {
            return Ok(bytes.end);
        };
        let mut end = bytes.start;
        let mut target = bytes.start;
        while target < bytes.end {
            target = bytes.end.min(target + STEP_BYTES);
            end = framing
                .last_boundary(text, end..target, file)?
                .unwrap_or(end);
            if target - end > scan.options.decoding.max_record_bytes as u64 {
                return Ok(bytes.end);
            }
        }
        Ok(end)
    };
    let mut files = marks.advance(
        &scan.files,
        &scan.options.decoding,
        is_read_whole,
        &record_end,
    )?;
    for file in &mut files {
        if let Some(framing) = framing(scan, file).filter(|it| it.lookback() == Lookback::WholeFile)
        {
            find_directive(file, &framing, &scan.options)?;
        }
    }
    scan.files = files.into();
    Ok(())
}

/// Gives the range of `file` the last directive before it.
fn find_directive(file: &mut InputFile, framing: &Framing, options: &Options) -> Result<(), Error> {
    let Some(mut range) = file.range.take() else {
        return Ok(());
    };
    let mut text = BufReader::new(file.text(0..range.bytes.start, &options.decoding)?);
    let mut lines = Vec::new();
    while text
        .by_ref()
        .take(STEP_BYTES)
        .read_to_end(&mut lines)
        .map_err(Error::reading(&file.name))?
        > 0
    {
        text.read_until(b'\n', &mut lines)
            .map_err(Error::reading(&file.name))?;
        range.directive = framing
            .directive(&lines)
            .map_or(range.directive, <[u8]>::to_vec);
        lines.clear();
    }
    file.range = Some(range);
    Ok(())
}
