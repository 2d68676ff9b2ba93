//! Finds a format's definition, and the format that a file's name stands for.

use crate::{Declaration, Error, Format, Scan};
use mrql_input::{Definition, Framing, Layout, Nature};
use mrql_schema::suggest;
use mrql_schema::typing::Keys;
use mrql_storage::{InputFile, extension_of};
use mrql_text::WrappingNote;
use mrql_text::logs::common::Common;
use mrql_text::logs::envelope::framing_within;

/// Gives the name of a format its meaning.
pub(crate) trait Registered {
    fn definition(self) -> &'static Definition;
}

impl Registered for Format {
    fn definition(self) -> &'static Definition {
        match self {
            Self::Parquet => &mrql_columnar::PARQUET,
            Self::Jsonl => &mrql_text::objects::JSONL,
            Self::Json => &mrql_text::objects::JSON,
            Self::Weblog => &mrql_text::logs::weblog::WEBLOG,
            Self::Syslog => &mrql_text::logs::syslog::SYSLOG,
            Self::Logfmt => &mrql_text::logs::logfmt::LOGFMT,
            Self::Csv => &mrql_text::CSV,
            Self::Tsv => &mrql_text::TSV,
            Self::Xlsx => &mrql_text::XLSX,
            Self::Regex => &mrql_text::logs::regex::REGEX,
            Self::Lines => &mrql_text::logs::lines::LINES,
            Self::Applog => &mrql_text::logs::applog::APPLOG,
            Self::W3c => &mrql_text::logs::weblog::W3C,
            Self::Alb => &mrql_text::logs::weblog::ALB,
            Self::S3 => &mrql_text::logs::weblog::S3,
            Self::Haproxy => &mrql_text::logs::weblog::HAPROXY,
            Self::Arrow => &mrql_columnar::ARROW,
            Self::Delta => &mrql_columnar::DELTA,
        }
    }
}

/// The names of the options that `format` takes.
pub fn options_of(format: Format) -> impl Iterator<Item = &'static str> + Clone {
    let groups = format.definition().options;
    groups.iter().flat_map(|group| group.iter().copied())
}

/// The format that the extension of a file's name stands for.
pub(crate) fn format_of_name(name: &str) -> Option<Format> {
    let extension = extension_of(name)?;
    let has_it = |format: &Format| format.definition().extensions.contains(&extension.as_str());
    Format::ALL.iter().copied().find(has_it)
}

pub(crate) fn is_text(scan: &Scan) -> bool {
    matches!(scan.format.definition().layout, Layout::Text { .. })
}

/// Where the records of the stored text of `file` start, envelope and all, unless it has no text.
pub(crate) fn framing(scan: &Scan, file: &InputFile) -> Option<Framing> {
    let Layout::Text { framing, .. } = scan.format_of(file).definition().layout else {
        return None;
    };
    let Some(envelope) = file.notes.envelope() else {
        return Some(framing(&scan.options));
    };
    let mut options = scan.options.clone();
    options.notes.set_wrapping(Some(envelope));
    Some(framing_within(envelope, framing(&options)))
}

/// Where the names of the columns of `scan` come from.
pub(crate) fn keys(scan: &Scan) -> Keys {
    let is_open = |(format, _): &(Format, _)| format.definition().keys != Keys::Closed;
    if scan.formats.iter().any(is_open) {
        Keys::Json
    } else {
        scan.format.definition().keys
    }
}

/// Whether `scan` gives `column` as a hidden one, because it is of a log that has none of that name.
pub(crate) fn derives(scan: &Scan, column: Common) -> bool {
    let has_logged_times = scan.format.has_usual_keys()
        && scan
            .options
            .notes
            .envelope()
            .is_some_and(|it| it.has_time());
    scan.format.definition().nature == Nature::Log
        && scan.typing(column.name()).is_none()
        && !scan.is_partition_key(column.name())
        && (column.can_be_derived(scan.format, &scan.known)
            || column == Common::Time && has_logged_times)
}

/// Refuses an option that none of `formats` takes.
pub(crate) fn check_names(declaration: &Declaration, formats: &[Format]) -> Result<(), Error> {
    let (format, options) = (
        formats[0],
        formats.iter().flat_map(|format| options_of(*format)),
    );
    match declaration
        .options
        .iter()
        .find(|(name, _)| !options.clone().any(|other| other == name))
    {
        Some((name, _)) => Err(Error::in_option(
            name,
            format!("is not an option of {format}; {}", suggest(name, options)),
        )),
        None => Ok(()),
    }
}
