//! Cuts a file between records.

use super::ScanFile;
use crate::Error;
use crate::registry::{Registered, framing};
use mrql_input::{Framing, Lookback, Nature};
use mrql_storage::{Access, DirectText, Ends, RecordRange};
use mrql_text::logs::year::YEAR;

impl ScanFile<'_> {
    /// The one stretch of a file that cannot be cut.
    pub fn whole(&self) -> RecordRange {
        RecordRange::new(0..self.size(), Ends::WholeFile)
    }

    /// The stretches from the record at `start` to the end of the file.
    ///
    /// They end just before the multiples of `step`. `lines` is how many lines of rows stand before `start`.
    pub fn cut(&self, start: u64, step: u64, mut lines: u64) -> Result<Vec<RecordRange>, Error> {
        let Some((text, framing)) = self.direct_text()? else {
            return Ok(vec![self.whole()]);
        };
        let failed = Error::reading(self.name());
        let length = text.length();
        let mut ends = Vec::new();
        let mut from = start;
        let targets = (start / step + 1..)
            .map(|count| count * step)
            .take_while(|target| *target < length);
        for target in targets.chain([length]) {
            // The reader refuses a record that is so long.
            if target.saturating_sub(from)
                > step + self.scan.options.decoding.max_record_bytes as u64
            {
                break;
            }
            if let Some(found) = framing
                .last_boundary(&text, from..target, self.file())
                .map_err(&failed)?
            {
                from = ends.push_mut((found, Ends::Closed)).0;
            }
        }
        if from < length {
            ends.push((length, Ends::Open));
        }
        let mut from = start;
        let stretch = |(end, ending)| {
            let bytes = std::mem::replace(&mut from, end)..end;
            let mut lines_before = 0;
            if self.needs_lines() {
                lines_before = lines;
                lines += text.count_lines(bytes.clone()).map_err(&failed)?;
            }
            Ok(RecordRange {
                lines_before,
                ..RecordRange::new(bytes, ending)
            })
        };
        ends.into_iter().map(stretch).collect()
    }

    /// Whether rows may depend on their line, as a time does whose lap is open.
    fn needs_lines(&self) -> bool {
        let (scan, options) = (self.scan, &self.scan.options);
        let format = scan.format_of(self.file()).definition();
        scan.reads("_line")
            || (scan.nature == Nature::Log && options.spelling.zone.to_fixed_offset().is_err())
            || format.assumed_date(self.file(), options).is_some()
            || YEAR.of(options).is_some()
    }

    /// Its text and how that is framed, unless it can only be read as a whole.
    pub(super) fn direct_text(&self) -> Result<Option<(DirectText, Framing)>, Error> {
        let Some(framing) = framing(self.scan, self.file()) else {
            return Ok(None);
        };
        if matches!(framing, Framing::Elements)
            || framing.lookback() == Lookback::WholeFile
            || self.file().is_unpacked()
            || self.file().object().is_some()
        {
            return Ok(None);
        }
        Ok(match self.file().access(&self.scan.options.decoding)? {
            Access::Direct(handle, range) => Some((DirectText { handle, range }, framing)),
            Access::Decoded(..) => None,
        })
    }
}
