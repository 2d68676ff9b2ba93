//! How far each file of a source has been read, so that every row is read once however the files are rotated.

use super::direct::measure;
use super::order::is_rotation_of;
use super::{Access, Change, Decoding, DirectText, Ends, Handle, InputFile, RecordRange};
use mrql_schema::Error;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A file is known by so many bytes at the start and at the end of what has been read of it.
const EDGE_BYTES: u64 = 1 << 10;
/// A program may write to its log for a while after that has been renamed.
const LINGERING: Duration = Duration::from_secs(60);
/// So many files are kept open for that, and so many marks of files that are gone are kept for their copies.
const MOST_REMEMBERED: usize = 64;

/// Says where the last whole record of some bytes of a file ends.
pub type LastRecordEnd<'f> = dyn Fn(&InputFile, &DirectText, Range<u64>) -> io::Result<u64> + 'f;

/// The marks of the files that were there last time, and then of those that are gone, the latest first.
#[derive(Clone, Debug, Default)]
pub struct Marks(Vec<Mark>);

#[derive(Clone, Debug)]
struct Mark {
    file: InputFile,
    /// How much of its text has been read, and how many lines that had.
    end: u64,
    lines: u64,
    head: Vec<u8>,
    tail: Vec<u8>,
    /// The open file, and when it was last found under a path or had grown.
    handle: Option<(Arc<Handle>, Instant)>,
}

fn read(file: &InputFile, bytes: Range<u64>, decoding: &Decoding) -> Result<Vec<u8>, Error> {
    let mut read = Vec::new();
    file.text(bytes, decoding)?
        .read_to_end(&mut read)
        .map_err(Error::reading(&file.name))?;
    Ok(read)
}

impl Mark {
    fn at_start(file: &InputFile) -> Self {
        Self {
            file: file.clone(),
            end: 0,
            lines: 0,
            head: Vec::new(),
            tail: Vec::new(),
            handle: None,
        }
    }

    fn is_of(&self, file: &InputFile) -> bool {
        self.file.version.id == file.version.id
            && (!file.is_unpacked() || self.file.name == file.name)
    }

    fn is_current(&self, file: &InputFile) -> bool {
        let change = file.version.compare(&self.file.version);
        self.is_of(file)
            && matches!(change, Change::None | Change::Touched)
            && (file.size(), file.has_ended) == (self.file.size(), self.file.has_ended)
    }

    /// Whether `file` has all that has been read.
    fn is_continued_by(&self, file: &InputFile, decoding: &Decoding) -> Result<bool, Error> {
        Ok(
            read(file, 0..self.head.len() as u64, decoding)? == self.head
                && read(file, self.end - self.tail.len() as u64..self.end, decoding)? == self.tail,
        )
    }

    /// Whether `file` is a copy of its file, though perhaps not yet a whole one.
    fn is_copied_by(&self, file: &InputFile, decoding: &Decoding) -> Result<bool, Error> {
        Ok(self.end > 0
            && is_rotation_of(file.path(), self.file.path())
            && self
                .head
                .starts_with(&read(file, 0..self.head.len() as u64, decoding)?)
            && self.tail.starts_with(&read(
                file,
                self.end - self.tail.len() as u64..self.end,
                decoding,
            )?))
    }

    /// Moves to the end of `file`, and gives the records up to there.
    fn advance(
        &mut self,
        file: &InputFile,
        decoding: &Decoding,
        record_end: &LastRecordEnd<'_>,
    ) -> Result<RecordRange, Error> {
        let start = self.end;
        let lines_before = self.lines;
        let failed = Error::reading(&file.name);
        let mut end = u64::MAX / 2;
        if let Access::Direct(handle, range) = file.access(decoding)? {
            let text = DirectText { handle, range };
            end = record_end(file, &text, start..text.length()).map_err(&failed)?;
            self.handle = Some((text.handle, Instant::now()));
        }
        let (bytes, lines) = measure(file.text(start..end, decoding)?).map_err(&failed)?;
        self.end = start + bytes;
        self.lines = lines_before + lines;
        self.head = read(file, 0..self.end.min(EDGE_BYTES), decoding)?;
        self.tail = read(
            file,
            self.end.saturating_sub(EDGE_BYTES)..self.end,
            decoding,
        )?;
        Ok(RecordRange {
            lines_before,
            ..RecordRange::new(start..self.end, Ends::Closed)
        })
    }
}

impl Marks {
    /// Moves the marks to the ends of `files`, and gives those that have new rows, each with the range of those.
    ///
    /// A file that `is_read_whole` has no ranges, and is all new once it has changed.
    pub fn advance(
        &mut self,
        files: &[InputFile],
        decoding: &Decoding,
        is_read_whole: impl Fn(&InputFile) -> bool,
        record_end: &LastRecordEnd<'_>,
    ) -> Result<Vec<InputFile>, Error> {
        let mut gone = std::mem::take(&mut self.0);
        let lingering = lingering(&gone, files, decoding)?;
        let mut found = Vec::new();
        for file in lingering.iter().chain(files) {
            let mut own = gone.iter().position(|mark| mark.is_of(file));
            if let Some(mark) = own
                .map(|at| &gone[at])
                .filter(|mark| !mark.is_current(file))
                && (is_read_whole(file) || !mark.is_continued_by(file, decoding)?)
            {
                own = None;
            }
            found.push((file, own.map(|at| gone.remove(at))));
        }

        let mut continued = Vec::from_iter(found.iter().filter_map(|(_, mark)| mark.clone()));
        let mut unread = Vec::new();
        for (number, (file, own)) in found.into_iter().enumerate() {
            let is_current = own.as_ref().is_some_and(|mark| mark.is_current(file));
            let mut mark = match own {
                Some(mark) => mark,
                None if is_read_whole(file) => Mark::at_start(file),
                // Its rows are read from the original for as long as that lasts.
                None if copied(&continued, file, decoding)?.is_some() => continue,
                None => match copied(&gone, file, decoding)? {
                    // It may itself have a copy by now, as while it is being compressed.
                    Some(at) if gone[at].is_continued_by(file, decoding)? => continued
                        .push_mut(Mark {
                            handle: None,
                            ..gone.remove(at)
                        })
                        .clone(),
                    Some(_) => continue,
                    None => Mark::at_start(file),
                },
            };
            if !is_current {
                let mut new = file.clone();
                new.range = (!is_read_whole(file))
                    .then(|| mark.advance(file, decoding, record_end))
                    .transpose()?;
                unread.extend(
                    new.range
                        .as_ref()
                        .is_none_or(|it| !it.bytes.is_empty())
                        .then_some(new),
                );
            }
            if number >= lingering.len() {
                mark.handle
                    .iter_mut()
                    .for_each(|(_, seen)| *seen = Instant::now());
            }
            self.0.push(Mark {
                file: file.clone(),
                ..mark
            });
        }

        let mut by_age: Vec<_> = self.0.iter_mut().collect();
        by_age.sort_by_key(|mark| std::cmp::Reverse(mark.file.modified));
        by_age
            .into_iter()
            .skip(MOST_REMEMBERED)
            .for_each(|mark| mark.handle = None);
        self.0
            .extend(gone.into_iter().take(MOST_REMEMBERED).map(|mark| Mark {
                handle: None,
                file: mark.file.closed(),
                ..mark
            }));
        Ok(unread)
    }
}

/// The files that no path names any longer, and that may still be written to.
fn lingering(
    marks: &[Mark],
    files: &[InputFile],
    decoding: &Decoding,
) -> Result<Vec<InputFile>, Error> {
    let reopened = |mark: &Mark| {
        let (handle, _) = mark
            .handle
            .as_ref()
            .filter(|(_, seen)| seen.elapsed() < LINGERING)?;
        files
            .iter()
            .all(|file| !mark.is_of(file))
            .then(|| mark.file.reopened(handle))?
    };
    marks
        .iter()
        .filter_map(reopened)
        .map(|file| file.without_unfinished_line(decoding))
        .collect()
}

/// Which of `marks` is of a file that `file` is a copy of.
fn copied(marks: &[Mark], file: &InputFile, decoding: &Decoding) -> Result<Option<usize>, Error> {
    for (at, mark) in marks.iter().enumerate() {
        if mark.is_copied_by(file, decoding)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}
