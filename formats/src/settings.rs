//! What the command line says about a source.

use crate::registry::{Registered, option_named};
use crate::{
    BadRows, Cancellation, Declaration, Error, Format, FormulaGuard, Frame, RangeCache,
    RemoteFileSystem, Watch,
};
use jiff::tz::TimeZone;
use mrql_input::options::Options;
use mrql_schema::typing::{Spelling, formatted};
use mrql_storage::{Decoding, Unpacking};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// What the command line says of a source. The source's own declaration goes first.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// `--input-format`.
    pub format: Option<Format>,
    /// `--types`. Names that the source lacks are ignored only if it has an open schema.
    pub types: Option<String>,
    /// `--encoding`.
    pub encoding: Option<String>,
    /// Which CSV and TSV input has the guard taken off its formulas.
    pub formula_guard: FormulaGuard,
    /// By default logs skip, and tables fail.
    pub bad_rows: Option<BadRows>,
    /// A longer record is an error, so that one stray quote cannot swallow a file. At most 1 GiB.
    pub max_record_bytes: usize,
    /// Tables in memory, by the paths that stand for them.
    pub frames: HashMap<PathBuf, Frame>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            format: None,
            types: None,
            encoding: None,
            formula_guard: FormulaGuard::default(),
            bad_rows: None,
            max_record_bytes: 64 << 20,
            frames: HashMap::new(),
        }
    }
}

impl ReadOptions {
    /// Takes in `frame`, and gives a path that stands for it. Messages call it `<name>`, with a number if that is taken.
    pub fn add_frame(&mut self, name: &str, frame: Frame) -> PathBuf {
        let mut path = PathBuf::from(format!("<{name}>"));
        if self.frames.contains_key(&path) {
            path = format!("<{name} {}>", self.frames.len() + 1).into();
        }
        self.frames.insert(path.clone(), frame);
        path
    }
}

/// All that opening a source takes besides its declaration.
#[derive(Clone, Debug)]
pub struct Settings {
    /// For times with no offset.
    pub timezone: TimeZone,
    /// What the user has said.
    pub reading: ReadOptions,
    /// Where archives and workbooks are unpacked, and skipped lines are kept.
    pub temp_dir: PathBuf,
    /// The most threads that read a Delta log, or decode files side by side.
    pub threads: usize,
    /// How much of an archive is unpacked at once.
    pub unpacking: Unpacking,
    /// On a cluster, what reads the paths that are URLs.
    pub remote: Option<Arc<dyn RemoteFileSystem>>,
    /// Under `--incremental`, where the bytes that opening a source takes of its objects are kept.
    pub range_cache: Option<Arc<dyn RangeCache>>,
    /// Under `--follow`, what finds the files.
    pub watch: Option<Arc<Watch>>,
    /// Whether a last line with no end is left for later.
    pub awaits_line_end: bool,
    /// Whether the rows of a pipe are read as soon as it pauses, even if its format and types are then guessed from few.
    pub heeds_pauses: bool,
    /// What stops the run from another thread.
    pub cancellation: Cancellation,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timezone: TimeZone::UTC,
            reading: ReadOptions::default(),
            temp_dir: std::env::temp_dir(),
            threads: 1,
            unpacking: Unpacking::Whole,
            remote: None,
            range_cache: None,
            watch: None,
            awaits_line_end: false,
            heeds_pauses: false,
            cancellation: Cancellation::default(),
        }
    }
}

impl Settings {
    /// Checks each option's value. It does not check that the format takes the option.
    pub(crate) fn options(&self, declaration: &Declaration) -> Result<Options, Error> {
        let mut options = Options {
            decoding: Decoding {
                encoding: self.reading.encoding.clone(),
                drops_nuls: false,
                // Offsets in a chunk are 32 bits.
                max_record_bytes: self.reading.max_record_bytes.clamp(1, 1 << 30),
            },
            formula_guard: self.reading.formula_guard,
            temp_dir: self.temp_dir.clone(),
            cancellation: self.cancellation.clone(),
            threads: self.threads,
            ..Options::default()
        };
        options.spelling.zone = self.timezone.clone();
        for (index, (name, value)) in declaration.options.iter().enumerate() {
            if declaration.options[..index]
                .iter()
                .any(|(other, _)| other == name)
            {
                return Err(Error::in_option(name, "is given twice"));
            }
            option_named(name)
                .map_or(Ok(()), |option| option.check(value))
                .map_err(|expected| Error::in_option(name, format!("must be {expected}")))?;
        }
        options.declare(&declaration.options);
        if let Some(label) = options
            .decoding
            .encoding
            .as_ref()
            .filter(|_| options.decoding.decoder().is_none())
        {
            let message = format!(
                "`{label}` is not known; try utf-8, utf-16, latin1, windows-1251 or shift_jis"
            );
            return Err(Error::in_option("encoding", message));
        }
        if let Some(format) = declaration.format.or(self.reading.format) {
            format.definition().prepare(&mut options);
        }
        settle(&mut options.spelling)?;
        Ok(options)
    }
}

/// Checks the options of `spelling` against each other, and draws what follows from them.
fn settle(spelling: &mut Spelling) -> Result<(), Error> {
    match (spelling.thousands, spelling.points.as_slice()) {
        (Some('.'), []) => spelling.points = vec![b','],
        (Some(','), []) => spelling.points = vec![b'.'],
        (Some(mark), points)
            if mark.is_alphanumeric() || points.iter().any(|&point| char::from(point) == mark) =>
        {
            return Err(Error::in_option(
                "thousands",
                "cannot be a letter, a digit or the decimal point",
            ));
        }
        _ => {}
    }
    let Some(format) = &spelling.date_format else {
        return Ok(());
    };
    let example = jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
    match jiff::fmt::strtime::format(format, &example)
        .ok()
        .and_then(|text| formatted(format, &text))
    {
        Some(_) => Ok(()),
        None => Err(Error::in_option(
            "date_format",
            "must give a whole date in strftime's terms, like \"%d/%m/%Y\"",
        )),
    }
}
