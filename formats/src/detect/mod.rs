//! Finds the format of each file of a source. The file alone decides, and never the query.

mod alternative;
mod declared;
mod text;

pub(crate) use alternative::alternative;

use crate::registry::{Registered, format_of_name};
use crate::{Error, Format};
use mrql_columnar::ARROW;
use mrql_input::Nature;
use mrql_input::options::Options;
use mrql_schema::typing::Keys;
use mrql_storage::{
    Header, InputFile, Portion, Wrapped, drop_leading_nuls, fetching_ahead, is_workbook, not_text,
    side_by_side,
};
use mrql_text::logs::applog::{self, APPLOG};
use mrql_text::logs::cloudtrail::{self, CLOUDTRAIL};
use mrql_text::logs::common::UsualKeys;
use mrql_text::logs::csvlog::CSVLOG;
use mrql_text::logs::envelope;
use mrql_text::logs::lines::LINES;
use mrql_text::objects::{JSON, JSONL};
use mrql_text::{CSV, Envelope, Wrapping, WrappingNote, XLSX};
use std::sync::Arc;

/// Formats are detected from no more than this, however long the first lines are.
const DETECTION_BYTES: usize = 16 << 20;
/// The first lines that are asked for. The 16 KiB around them come too.
const FIRST_LINES: usize = 3;
/// So many lines show under which keys a log has its time, level and message.
const KEYED_LINES: usize = 9;

/// How one file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Detected {
    format: Format,
    wrapping: Option<Wrapping>,
    /// Whether a carriage return alone ends its lines.
    has_bare_returns: bool,
}

impl Detected {
    fn bare(format: Format) -> Self {
        Self {
            format,
            wrapping: None,
            has_bare_returns: false,
        }
    }

    fn inside(envelope: Envelope, format: Format) -> Self {
        Self {
            wrapping: Some(envelope.into()),
            ..Self::bare(format)
        }
    }

    /// For contents that have no times, and so take those of their envelope.
    fn dated(envelope: Envelope) -> Self {
        let wrapping = Wrapping {
            envelope,
            dates_lines: true,
        };
        Self {
            wrapping: Some(wrapping),
            ..Self::bare(APPLOG)
        }
    }

    fn contents(self, head: &str) -> String {
        envelope::contents(head.to_owned(), self.wrapping)
    }

    fn note_in(self, file: &mut InputFile) {
        file.format = Some(self.format);
        file.notes.set_wrapping(self.wrapping);
        if self.has_bare_returns {
            file.header = Some(Arc::new(Header {
                ends_lines_with_cr: true,
                ..Header::default()
            }));
        }
    }
}

/// What the files of a source are.
pub(crate) enum Formats {
    One(Format),
    /// Logs of these formats, in the order of their files. It is a single one if their usual keys differ.
    Several(Vec<Format>),
}

impl Formats {
    pub fn all(&self) -> &[Format] {
        match self {
            Self::One(format) => std::slice::from_ref(format),
            Self::Several(formats) => formats,
        }
    }
}

/// Notes in each log of `files` its format and its envelope.
pub(crate) fn formats(
    files: &mut [InputFile],
    options: &Options,
    declared: Option<Format>,
) -> Result<Formats, Error> {
    if let Some(format) = declared {
        declared::note_envelopes(files, format, options);
        return Ok(Formats::One(format));
    }
    let Some((first, table)) = first_table(files, options)? else {
        return of_logs(files, options);
    };
    for file in files.iter().filter(|file| is_named_as_log(file)) {
        let log = of_file(file, options)?.map(|(detected, _)| detected.format);
        if let Some(log) = log.filter(|log| !is_table(*log) && *log != LINES) {
            return Err(mismatch((file, log), (first, table)));
        }
    }
    Ok(Formats::One(table))
}

/// Takes each README out of `files`, unless there is other prose or nothing else, and gives a note for it.
pub(crate) fn leave_out_readmes(files: &mut Vec<InputFile>) -> Vec<String> {
    let name_of = |file: &InputFile| {
        file.name
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .to_lowercase()
    };
    let ends = [".md", ".txt", ".rst", ".adoc", ".markdown", ".org"];
    let is_readme = |file: &InputFile| {
        let name = name_of(file);
        name.strip_prefix("readme")
            .is_some_and(|end| end.is_empty() || ends.contains(&end))
    };
    let is_prose = |file: &InputFile| ends.iter().any(|end| name_of(file).ends_with(end));
    let others = || files.iter().filter(|file| !is_readme(file));
    if others().count() == files.len() || others().next().is_none() || others().any(is_prose) {
        return Vec::new();
    }
    let note = |file: InputFile| format!("{} is left out: it is about the other files", file.name);
    files
        .extract_if(.., |file| is_readme(file))
        .map(note)
        .collect()
}

/// The file that shows the source to be a table, and its format.
fn first_table<'f>(
    files: &'f [InputFile],
    options: &Options,
) -> Result<Option<(&'f InputFile, Format)>, Error> {
    // PostgreSQL names its log as a table. One file speaks for all, so that a folder of tables is not read twice.
    let is_csv =
        |file: &&InputFile| format_of_name(&file.name) == Some(CSV) && file.size() != Some(0);
    let first_head = files
        .iter()
        .find(is_csv)
        .and_then(|file| head_of(file, options, FIRST_LINES).ok());
    let has_csvlog = first_head.is_some_and(|head| text::recognises(CSVLOG, &head));
    let named = || {
        files
            .iter()
            .filter_map(|file| Some((file, format_of_name(&file.name)?)))
            .filter(|(_, format)| !(has_csvlog && *format == CSV))
    };
    // The two kinds of JSON often have each other's extension.
    if let Some(table) = named().find(|(_, format)| is_table(*format) && *format != JSON) {
        return match named().find(|(_, other)| *other != table.1) {
            Some(other) => Err(mismatch(other, table)),
            None => Ok(Some(table)),
        };
    }
    if let Some((file, size)) = files
        .iter()
        .find_map(|file| Some((file, file.size().filter(|size| *size > 0)?)))
        && is_workbook(&file.open()?, size)
    {
        return Ok(Some((file, XLSX)));
    }
    for file in files {
        if let Some((Detected { format, .. }, _)) = of_file(file, options)? {
            return Ok(
                (is_table(format) && !is_named_as_prose_or_log(file)).then_some((file, format))
            );
        }
    }
    Ok(None)
}

fn of_logs(files: &mut [InputFile], options: &Options) -> Result<Formats, Error> {
    let detect = |file: &mut InputFile| {
        let Some((detected, head)) = of_file(file, options)? else {
            return Ok::<_, Error>((None, UsualKeys::default()));
        };
        if !detected.format.definition().has_usual_keys() {
            return Ok((Some(detected), UsualKeys::default()));
        }
        let start = detected.contents(first_lines(&head, KEYED_LINES));
        Ok((
            Some(detected),
            UsualKeys::of(detected.format.definition().keys(), &start),
        ))
    };
    let fetched = fetching_ahead(files, Portion::Start);
    let (found, usual_keys): (Vec<_>, Vec<_>) = side_by_side(fetched, options.threads, detect)?
        .into_iter()
        .unzip();
    let mut distinct = Vec::new();
    for detected in found.iter().flatten() {
        distinct.extend(Some(*detected).filter(|it| !distinct.contains(it)));
    }
    let Some(log) = distinct.iter().copied().find(|it| !is_table(it.format)) else {
        // With nothing but blanks the schema is open, so any query runs, on no rows.
        let by_name = files.iter().find_map(|file| format_of_name(&file.name));
        let blank = by_name.filter(|it| *it == LINES).unwrap_or(JSONL);
        return Ok(Formats::One(distinct.first().map_or(blank, |it| it.format)));
    };
    let is_json =
        |it: &Detected| it.format.definition().keys() == Keys::Json && it.wrapping.is_none();
    if distinct.contains(&Detected::bare(JSON)) && distinct.iter().all(is_json) {
        return Ok(Formats::One(JSON));
    }
    let first_log = found
        .iter()
        .position(|it| *it == Some(log))
        .expect("it is one of them");
    let mut formats = Vec::new();
    for (at, own) in found.into_iter().enumerate() {
        let file = &files[at];
        let own = match own {
            Some(own) if is_table(own.format) && !is_named_as_prose_or_log(file) => {
                return Err(mismatch(
                    (file, own.format),
                    (&files[first_log], log.format),
                ));
            }
            Some(own) if is_table(own.format) || own == Detected::bare(LINES) => {
                like_another(file, &distinct, options)?.unwrap_or(Detected {
                    format: LINES,
                    ..own
                })
            }
            Some(own) => own,
            None => continue,
        };
        own.note_in(&mut files[at]);
        formats.extend(Some(own.format).filter(|it| !formats.contains(it)));
    }
    Ok(match formats[..] {
        [only] if UsualKeys::agree(&usual_keys) => Formats::One(only),
        _ => Formats::Several(formats),
    })
}

/// A rotated log may begin with a run of bad rows. If it has a record of one of the `others`, it is of their format.
fn like_another(
    file: &InputFile,
    others: &[Detected],
    options: &Options,
) -> Result<Option<Detected>, Error> {
    let is_strict = |it: &&Detected| !is_table(it.format) && !matches!(it.format, LINES | APPLOG);
    let mut others = others.iter().filter(is_strict).peekable();
    if others.peek().is_none() || format_of_name(&file.name).is_some() {
        return Ok(None);
    }
    let head = head_of(file, options, FIRST_LINES)?;
    Ok(others
        .find(|it| text::has_line_of(it.format, &it.contents(&head)))
        .copied())
}

/// How `file` is read, and its first lines, unless it is blank.
fn of_file(file: &InputFile, options: &Options) -> Result<Option<(Detected, String)>, Error> {
    let by_name = format_of_name(&file.name);
    if by_name == Some(LINES) {
        return Ok(Some((Detected::bare(LINES), String::new())));
    }
    let head = head_of(file, options, FIRST_LINES)?;
    if head.trim_ascii().is_empty() {
        return Ok(None);
    }
    if let Some(format) = wrapped_array(file, &head) {
        return Ok(Some((Detected::bare(format), head)));
    }
    let mut detected = text::detect(&head);
    let is_wrapped_json = detected
        .wrapping
        .is_some_and(|it| it.envelope == Envelope::Docker);
    match (detected.format, by_name) {
        (ARROW | JSON | JSONL | CSVLOG, _) => {}
        (format, _) if format.definition().refines() == Some(JSONL) => {}
        (_, Some(named)) if !is_wrapped_json => detected = declared::detect(named, &head, options),
        // A crash may leave a NUL in a log. Only a file that is not text has them in its first line.
        (LINES | CSV, _) if head.contains('\0') && !has_stray_nul(&head) => {
            return Err(not_text(&file.name));
        }
        // A banner or a stack trace may fill the first lines.
        (LINES, _) if file.size().is_some() && detected.wrapping.is_none() => {
            let longer = head_of(file, options, applog::SAMPLE_LINES[1]);
            detected = longer
                .ok()
                .and_then(|head| text::as_log(&head))
                .unwrap_or(detected);
        }
        _ => {}
    }
    Ok(Some((detected, head)))
}

/// The format of `file`, if its `head` is an object whose only key holds the rows. In a log of lines, that is one row.
fn wrapped_array(file: &InputFile, head: &str) -> Option<Format> {
    let (Wrapped::SoFar(wrapper) | Wrapped::Repeatedly(wrapper)) = Wrapped::of(head.as_bytes())
    else {
        return None;
    };
    let is_of_lines = match format_of_name(&file.name) {
        Some(format) => format != JSON,
        None => is_named_as_log(file) && text::recognises(JSONL, head),
    };
    let format = if cloudtrail::has_events(&wrapper, head) {
        CLOUDTRAIL
    } else {
        JSON
    };
    (!is_of_lines).then_some(format)
}

fn has_stray_nul(head: &str) -> bool {
    let is_clean = |line: &&str| !line.contains(['\0', char::REPLACEMENT_CHARACTER]);
    head.lines().next().iter().all(is_clean)
        && 2 * head.lines().filter(is_clean).count() > head.lines().count()
}

fn is_table(format: Format) -> bool {
    format.definition().nature() == Nature::Table
}

/// As in `app.log` and `app.log.2.gz`.
fn is_named_as_log(file: &InputFile) -> bool {
    let name = file.name.rsplit('/').next().unwrap_or_default();
    name.split(['.', '-'])
        .skip(1)
        .any(|part| part.eq_ignore_ascii_case("log"))
        && format_of_name(name).is_none()
}

/// Its lines may have as many commas each as a table's, and it is still no table among logs.
fn is_named_as_prose_or_log(file: &InputFile) -> bool {
    let name = file
        .name
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    is_named_as_log(file) || name.ends_with(".md") || name == "readme"
}

fn mismatch((file, format): (&InputFile, Format), (first, other): (&InputFile, Format)) -> Error {
    let advice = "name one format, or leave one of them out";
    Error::in_file(
        &file.name,
        format!("this is {format}, but {} is {other}; {advice}", first.name),
    )
}

fn head_of(file: &InputFile, options: &Options, lines: usize) -> Result<String, Error> {
    let mut head = file.head(&options.decoding, lines)?;
    head.truncate(DETECTION_BYTES);
    drop_leading_nuls(&mut head);
    Ok(String::from_utf8(head)
        .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned()))
}

fn first_lines(head: &str, count: usize) -> &str {
    let mut ends = head.match_indices('\n').map(|(at, _)| at + 1);
    &head[..ends.nth(count - 1).unwrap_or(head.len())]
}
