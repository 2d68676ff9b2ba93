//! What each input format declares about itself.

use crate::options::{self, OptionGroups, Options};
use crate::parse::{Framing, Parser};
use crate::{BadRows, ChunkDecoder, Nature, Scan};
use mrql_schema::typing::{Keys, Known};
use mrql_schema::{Error, Format};
use mrql_storage::InputFile;
use std::sync::Arc;

/// All that shared code knows of a format. The defaults are those of a log with one record on each line.
pub trait InputFormat: Sync {
    fn name(&self) -> Format;

    fn extensions(&self) -> &[&str] {
        &[]
    }

    /// The options that it takes.
    fn options(&self) -> OptionGroups {
        &[options::TEXT]
    }

    /// Adjusts the `options` of a source that declares this format, before any file is opened.
    fn prepare(&self, _options: &mut Options) {}

    fn nature(&self) -> Nature {
        Nature::Log
    }

    fn keys(&self) -> Keys {
        Keys::Closed
    }

    /// Whether the first lines of a file look like it. If none do, it is read only where it is named.
    fn recognises(&self, _head: &str) -> bool {
        false
    }

    /// Whether more specific logs may pass for it, so that those are tried first.
    fn is_general(&self) -> bool {
        false
    }

    /// The format that it is a dialect of. It is then tried only on what has been recognised as that.
    fn refines(&self) -> Option<Format> {
        None
    }

    /// Its columns, before any row is read. It may leave notes in the files and the options, for its readers.
    fn columns(&self, setup: &mut Setup) -> Result<Vec<Known>, Error>;

    /// A scan of no fields of `files`.
    fn scan(&self, options: Options, bad_rows: BadRows, files: Arc<[InputFile]>) -> Scan {
        Scan {
            keys: self.keys(),
            nature: self.nature(),
            ..Scan::new(self.name(), options, bad_rows, files)
        }
    }

    /// Fails if the notes show that the fields of `scan` cannot be read right.
    fn check(&self, _scan: &Scan) -> Result<(), Error> {
        Ok(())
    }

    /// What it has learnt of how the records of `files` begin, as lines for `mrql schema`.
    fn layouts<'f>(&self, _files: &'f [InputFile]) -> Vec<&'f str> {
        Vec::new()
    }

    /// How many rows `file` has, if that is known without reading them.
    fn stored_rows(&self, _file: &InputFile) -> Option<u64> {
        None
    }

    /// What its values take from the time at which `file` was last written, such as a missing year.
    fn assumed_date(&self, _file: &InputFile, _options: &Options) -> Option<i64> {
        None
    }

    /// Whether it has a local time at the start of each line, whatever the file.
    fn has_local_times(&self) -> bool {
        false
    }

    /// Whether it is the access log of a web server or a proxy.
    fn has_requests(&self) -> bool {
        false
    }

    /// Whether its time, level and message are under the keys that logging libraries use.
    fn has_usual_keys(&self) -> bool {
        false
    }
}

/// A format whose records are found in chunks of text.
pub trait TextFormat: InputFormat {
    /// A parser for one thread.
    fn parser(&self, scan: &Scan) -> Box<dyn Parser>;

    fn framing(&self, _options: &Options) -> Framing {
        Framing::Lines
    }

    /// Whether a file is made of lines, so that one that is being written can be read up to its last line end.
    fn has_lines(&self) -> bool {
        true
    }

    /// If its records may hold any bytes: what makes text of whole records, with as many line feeds as they had.
    /// Records without a NUL byte are text already.
    fn binary_decoder(&self) -> Option<fn(&mut Vec<u8>)> {
        None
    }

    /// Whether a bad `record` may be what the same program has printed to standard error.
    fn may_be_standard_error(&self, _record: &str) -> bool {
        self.has_requests()
    }
}

/// A format that stores columns.
pub trait ColumnarFormat: InputFormat {
    /// Starts a pass, whose decoders share the work.
    fn start(&self) -> Decoders;
}

/// Makes a decoder for one thread.
pub type Decoders = Box<dyn Fn() -> Box<dyn ChunkDecoder> + Send + Sync>;

/// A source that is being opened.
pub struct Setup {
    pub options: Options,
    pub files: Vec<InputFile>,
    pub warnings: Vec<String>,
}

/// Whether at least half of the first lines that are not blank pass `test`.
pub fn most_lines(head: &str, test: impl Fn(&str) -> bool) -> bool {
    let lines: Vec<&str> = head
        .lines()
        .filter(|line| !line.trim_ascii().is_empty())
        .take(100)
        .collect();
    2 * lines.iter().filter(|line| test(line)).count() >= lines.len()
}
