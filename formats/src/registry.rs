//! The list of formats.

use crate::{Declaration, Error, Format, Scan};
use mrql_columnar::{Arrow, Delta, Parquet};
use mrql_input::options::AnyOption;
use mrql_input::{ColumnarFormat, Framing, InputFormat, Nature, TextFormat};
use mrql_schema::suggest;

use mrql_storage::{InputFile, extension_of};
use mrql_text::logs::common::Common;
use mrql_text::logs::envelope::framing_within;
use mrql_text::logs::{
    applog, auditd, cef, cloudtrail, csvlog, journal, lines, logfmt, mysql_slow, regex, spaces,
    syslog, weblog, zeek,
};
use mrql_text::{Csv, Tsv, WrappingNote, Xlsx, objects};

/// Every format, in the order in which help lists them and detection tries those of one kind.
const FORMATS: &[Entry] = &[
    Entry::Columnar(&Parquet),
    Entry::Text(&objects::Jsonl),
    Entry::Text(&objects::Json),
    Entry::Text(&weblog::Weblog),
    Entry::Text(&syslog::Syslog),
    Entry::Text(&logfmt::Logfmt),
    Entry::Text(&Csv),
    Entry::Text(&Tsv),
    Entry::Text(&Xlsx),
    Entry::Text(&regex::RegexLog),
    Entry::Text(&lines::Lines),
    Entry::Text(&applog::Applog),
    Entry::Text(&weblog::W3c),
    Entry::Text(&weblog::Alb),
    Entry::Text(&weblog::S3Log),
    Entry::Text(&weblog::Haproxy),
    Entry::Text(&weblog::Envoy),
    Entry::Text(&weblog::Traefik),
    Entry::Text(&weblog::TraefikJson),
    Entry::Text(&zeek::Zeek),
    Entry::Text(&spaces::VpcFlow),
    Entry::Text(&spaces::Spaces),
    Entry::Text(&auditd::Auditd),
    Entry::Text(&cef::Cef),
    Entry::Text(&journal::Journald),
    Entry::Text(&journal::JournalExport),
    Entry::Text(&mysql_slow::MysqlSlow),
    Entry::Text(&csvlog::Csvlog),
    Entry::Text(&cloudtrail::CloudTrail),
    Entry::Columnar(&Arrow),
    Entry::Columnar(&Delta),
];

#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Text(&'static dyn TextFormat),
    Columnar(&'static dyn ColumnarFormat),
}

/// Gives a format's name its meaning.
pub(crate) trait Registered: Copy {
    fn entry(self) -> Entry;

    fn definition(self) -> &'static dyn InputFormat {
        match self.entry() {
            Entry::Text(format) => format,
            Entry::Columnar(format) => format,
        }
    }

    fn as_text(self) -> Option<&'static dyn TextFormat> {
        match self.entry() {
            Entry::Text(format) => Some(format),
            Entry::Columnar(_) => None,
        }
    }
}

impl Registered for Entry {
    fn entry(self) -> Entry {
        self
    }
}

impl Registered for Format {
    fn entry(self) -> Entry {
        let has_name = |entry: &&Entry| entry.definition().name() == self;
        *FORMATS.iter().find(has_name).expect("it is in the list")
    }
}

pub(crate) fn definitions() -> impl Iterator<Item = &'static dyn InputFormat> + Clone {
    FORMATS.iter().map(|entry| entry.definition())
}

/// Every format's name.
pub fn format_names() -> Vec<&'static str> {
    definitions().map(|format| format.name().0).collect()
}

/// The format of this name.
pub fn format_named(name: &str) -> Option<Format> {
    definitions()
        .map(InputFormat::name)
        .find(|format| format.0 == name)
}

/// The format that the extension of a file's name stands for.
pub(crate) fn format_of_name(name: &str) -> Option<Format> {
    let extension = extension_of(name)?;
    let format = definitions().find(|format| format.extensions().contains(&extension.as_str()))?;
    Some(format.name())
}

fn options_of(
    format: &dyn InputFormat,
) -> impl Iterator<Item = &'static dyn AnyOption> + Clone + use<> {
    format
        .options()
        .iter()
        .flat_map(|group| group.iter().copied())
}

/// The option of this name, if some format has one.
pub fn option_named(name: &str) -> Option<&'static dyn AnyOption> {
    definitions()
        .flat_map(options_of)
        .find(|option| option.name() == name)
}

/// Refuses an option that none of `formats` takes.
pub(crate) fn check_names(declaration: &Declaration, formats: &[Format]) -> Result<(), Error> {
    let options = formats
        .iter()
        .flat_map(|format| options_of(format.definition()));
    let names = options.map(AnyOption::name);
    for (name, _) in &declaration.options {
        if !names.clone().any(|other| other == name) {
            let message = format!(
                "is not an option of {}; {}",
                formats[0],
                suggest(name, names)
            );
            return Err(Error::in_option(name, message));
        }
    }
    Ok(())
}

/// How many rows the files of `scan` have, if that is known without reading them.
pub fn stored_rows(scan: &Scan) -> Option<u64> {
    let format = scan.format.definition();
    scan.files.iter().try_fold(0, |sum: u64, file| {
        sum.checked_add(format.stored_rows(file)?)
    })
}

/// The formats of the files of `scan`.
pub(crate) fn formats_of(scan: &Scan) -> impl Iterator<Item = &'static dyn InputFormat> {
    let others = scan.formats.iter().skip(1).map(|(format, _)| *format);
    std::iter::once(scan.format)
        .chain(others)
        .map(Format::definition)
}

pub(crate) fn is_text(scan: &Scan) -> bool {
    scan.format.as_text().is_some()
}

/// Where the records of the stored text of `file` start, envelope and all, unless it has no text.
pub(crate) fn framing(scan: &Scan, file: &InputFile) -> Option<Framing> {
    let format = scan.format_of(file).as_text()?;
    let Some(envelope) = file.notes.envelope() else {
        return Some(format.framing(&scan.options));
    };
    let mut options = scan.options.clone();
    options.notes.set_wrapping(Some(envelope));
    Some(framing_within(envelope, format.framing(&options)))
}

/// Whether `scan` gives `column` as a hidden one, because it is of a log that has none of that name.
pub(crate) fn derives(scan: &Scan, column: Common) -> bool {
    let format = scan.format.definition();
    let has_logged_times = format.has_usual_keys()
        && scan
            .options
            .notes
            .envelope()
            .is_some_and(|it| it.has_time());
    scan.nature == Nature::Log
        && scan.typing(column.name()).is_none()
        && !scan.is_partition_key(column.name())
        && (column.can_be_derived(format, &scan.known)
            || column == Common::Time && has_logged_times)
}
