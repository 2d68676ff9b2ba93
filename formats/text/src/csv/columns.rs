//! The columns of a set of tables: each file's header, and all their names together.

use super::dialect::{Dialect, Quoting};
use super::head::Head;
use super::options::{COLUMNS, DELIMITER, HEADER, SKIP};
use super::record::Record;
use super::sniff::{self, Outline};
use super::tail::SECOND_TABLE;
use super::top::{self, FirstRecord, FirstRows};
use mrql_input::options::Options;
use mrql_input::{ColumnNames, Setup, line_at, unguarded};
use mrql_schema::typing::{self, Known, Typing};
use mrql_schema::{Error, LeftOutLines, Place, excerpt};
use mrql_storage::{Header, InputFile, Portion, fetching_ahead, not_text, side_by_side};
use mrql_values::{Constant, Value};
use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

/// The headers of so many files are read side by side, and are in memory together.
const FILES_AT_ONCE: usize = 256;

/// The `columns:` option.
struct Listed {
    columns: Vec<(String, Option<Typing>)>,
    ignores_rest: bool,
}

impl Listed {
    fn parse(list: &str) -> Result<Self, Error> {
        let mut items: Vec<_> = typing::split_list(list).collect();
        let ignores_rest = items.pop_if(|last| *last == "...").is_some();
        if items.is_empty() || items.contains(&"...") {
            return Err(Error::in_option(
                "columns",
                r#"must be names with optional types, like "name, t float, ...""#,
            ));
        }
        let (names, types): (Vec<_>, Vec<_>) = items.into_iter().map(typing::split_typing).unzip();
        Ok(Self {
            columns: distinct(&names).into_iter().zip(types).collect(),
            ignores_rest,
        })
    }
}

/// Notes each file's header, and gives the columns of all, in the order of their first appearance.
pub(super) fn read(setup: &mut Setup, quoting: Quoting) -> Result<Vec<Known>, Error> {
    let Setup {
        options,
        files,
        warnings,
    } = setup;
    let dialect = Dialect::new(options, quoting);
    if DELIMITER.of(options).is_some()
        && [dialect.quote, dialect.escape].contains(&DELIMITER.of(options))
    {
        return Err(Error::in_option(
            "delimiter",
            "must differ from the quote and the escape",
        ));
    }
    let listed = COLUMNS
        .of(options)
        .as_deref()
        .map(Listed::parse)
        .transpose()?;
    let mut known = Vec::new();
    let mut names = HashSet::new();
    let mut previous = None;
    let mut spellings = ColumnNames::default();
    let mut notes = Vec::new();
    let mut late_values = Vec::new();
    let mut has_semicolons = false;
    let mut unread = fetching_ahead(files, Portion::Start);
    while unread.len() > 0 {
        let heads = side_by_side(
            unread.by_ref().take(FILES_AT_ONCE),
            options.threads,
            |file| {
                let head = Start::read(file, dialect, options)?.header(options, listed.as_ref())?;
                Ok::<_, Error>((file, head))
            },
        )?;
        for (file, (mut header, left_out)) in heads {
            spellings.unify(&mut Arc::make_mut(&mut header.shared).names);
            notes.push((file.name.clone(), left_out));
            let is_late =
                !known.is_empty() && header.shared.names.iter().any(|it| !names.contains(it));
            let start = is_late
                .then(|| Start::read(file, dialect, options))
                .transpose()?;
            for (place, name) in header.shared.names.iter().enumerate() {
                if names.insert(name.clone()) {
                    late_values.extend(
                        start
                            .iter()
                            .map(|it| (known.len(), it.first_values(&header, place))),
                    );
                    known.push(Known::guessed(name));
                }
            }
            has_semicolons |= header.delimiter == b';';
            previous = previous
                .filter(|previous: &Arc<Head>| **previous == header)
                .or_else(|| Some(Arc::new(header)));
            file.header = previous.as_ref().map(|head| head.shared.clone());
            file.notes.set::<Head>(previous.clone());
        }
    }
    if has_semicolons && options.spelling.points.is_empty() {
        options.spelling.points = vec![b'.', b','];
    }
    // Types are guessed from the first files, so each column that only a later one has would cost a restart.
    for (column, values) in late_values {
        for value in values {
            known[column]
                .typing
                .observe(Value::text(&value), &[], &options.spelling);
        }
    }
    let notes = notes.iter().map(|(name, lines)| (name.as_str(), lines));
    warnings.extend(LeftOutLines::notes(notes));
    for (column, (_, declared)) in known
        .iter_mut()
        .zip(listed.iter().flat_map(|listed| &listed.columns))
    {
        if let Some(typing) = declared {
            column.typing = typing.clone();
        }
    }
    Ok(known)
}

/// The names in the header of `file`, if it has one that can be read.
pub(super) fn names_in(
    file: &InputFile,
    options: &Options,
    quoting: Quoting,
) -> Option<Vec<String>> {
    let listed = COLUMNS
        .of(options)
        .as_deref()
        .map(Listed::parse)
        .transpose()
        .ok()?;
    let start = Start::read(file, Dialect::new(options, quoting), options).ok()?;
    let names = match start.header(options, listed.as_ref()) {
        Ok((header, _)) => header.shared.names.clone(),
        Err(_) => start.outline.records.first()?.fields.clone(),
    };
    Some(names).filter(|names| !names.is_empty())
}

/// The first lines of a file.
struct Start<'f> {
    file: &'f InputFile,
    /// With line feeds for line ends.
    bytes: Vec<u8>,
    ends_lines_with_cr: bool,
    /// Where the lines end that `skip:` passes over, or the one that names the delimiter.
    skipped: usize,
    outline: Outline,
}

impl<'f> Start<'f> {
    fn read(file: &'f InputFile, mut dialect: Dialect, options: &Options) -> Result<Self, Error> {
        let mut bytes = file.head(
            &options.decoding,
            SKIP.of(options).unwrap_or(0) + sniff::RECORDS,
        )?;
        if bytes.len() > options.decoding.max_record_bytes
            && memchr::memchr2(b'\n', b'\r', &bytes).is_none()
        {
            return Err(Error::TooLong {
                place: Place {
                    file: file.name.clone(),
                    line: 1,
                },
                limit: options.decoding.max_record_bytes,
            });
        }
        let ends_lines_with_cr = sniff::ends_lines_with_cr(&bytes);
        if ends_lines_with_cr {
            for byte in bytes.iter_mut().filter(|byte| **byte == b'\r') {
                *byte = b'\n';
            }
        }
        // One byte for each invalid one keeps offsets true.
        let mended = || {
            bytes
                .utf8_chunks()
                .flat_map(|part| [part.valid(), &"???"[..part.invalid().len()]])
        };
        let text: Cow<'_, str> =
            str::from_utf8(&bytes).map_or_else(|_| mended().collect(), Cow::from);
        let mut skipped = (0..SKIP.of(options).unwrap_or(0)).fold(0, |at, _| line_at(&text, at).1);
        let (first_line, after) = line_at(&text, skipped);
        let mut options = options.clone();
        if let Some(delimiter) = sniff::named_delimiter(first_line) {
            dialect.delimiter = DELIMITER.of(&options).unwrap_or(delimiter);
            DELIMITER.set(
                &mut options,
                Constant::Text(char::from(dialect.delimiter).into()),
            );
            skipped = after;
        }
        Ok(Self {
            file,
            outline: Outline::best(&text, skipped, dialect, &options),
            bytes,
            ends_lines_with_cr,
            skipped,
        })
    }

    /// The header, and the lines around it that are left out.
    fn header(
        &self,
        options: &Options,
        listed: Option<&Listed>,
    ) -> Result<(Head, LeftOutLines), Error> {
        let Outline {
            dialect,
            title,
            records,
        } = &self.outline;
        let is_pipe = self.file.size().is_none();
        let is_guarded = options
            .formula_guard
            .covers((!is_pipe).then_some(&self.file.name));
        let width = self.outline.width();
        let fields = records
            .first()
            .map_or(&[][..], |first| &first.fields[..width]);
        let mut names: Vec<&str> = fields.iter().map(|field| field.trim()).collect();
        if is_guarded {
            names = names.into_iter().map(unguarded).collect();
        }
        let has_header = self.has_header(&names, options, listed)?;
        let header_rows = if has_header {
            1 + top::unit_rows(records, width)
        } else {
            0
        };
        let (above, below) = records.split_at(header_rows);
        let names = match listed {
            Some(listed) => listed
                .columns
                .iter()
                .map(|(name, _)| name.clone())
                .collect(),
            None if has_header => distinct(&names),
            None => distinct(&vec![""; width]),
        };
        let open_width = listed
            .filter(|listed| listed.ignores_rest)
            .map(|_| width.max(names.len()));
        let rows = FirstRows::new(below, above, open_width.unwrap_or(names.len()));
        if let Some(other) = above.first().and_then(|header| rows.other_header(header)) {
            return Err(self.error(other, SECOND_TABLE));
        }

        if let Some(other) = rows.later_table(below).filter(|_| has_header) {
            return Err(self.error(other, SECOND_TABLE));
        }
        if let Some(first) = records.first().filter(|_| top::has_table(title)) {
            let skip = self.lines_before(first.start);
            let message = format!("{SECOND_TABLE}, or read only this one with `skip: {skip}`");
            return Err(self.error(first, &message));
        }

        let mut left_out = LeftOutLines::default();
        for record in title {
            left_out.add("a title", || self.place(record.start).line);
        }
        for record in above.iter().skip(1) {
            left_out.add("units or further names", || self.place(record.start).line);
        }
        let bytes = match (above.last(), below.first()) {
            (Some(last), _) => last.next,
            (None, Some(first)) => first.start,
            (None, None) => self.skipped,
        };
        let shared = Header {
            bytes,
            lines: self.lines_before(bytes),
            ends_lines_with_cr: self.ends_lines_with_cr,
            names,
        };
        let header = Head {
            shared: Arc::new(shared),
            delimiter: dialect.delimiter,
            is_spaced: dialect.is_spaced,
            has_backslash_escapes: dialect.is_escape_detected,
            is_guarded,
            written: above.iter().map(|record| record.fields.clone()).collect(),
            open_width,
            kinds: rows.kinds(),
            label: rows.label(),
        };
        Ok((header, left_out))
    }

    /// Whether the first record, which has these `fields`, is a header. It fails if that is unclear, or it is flawed.
    fn has_header(
        &self,
        fields: &[&str],
        options: &Options,
        listed: Option<&Listed>,
    ) -> Result<bool, Error> {
        let records = &self.outline.records;
        let Some(first) = records.first() else {
            return Ok(false);
        };
        let stored = &self.bytes[first.start..first.next];
        if stored.contains(&0) {
            return Err(not_text(&self.file.name));
        }
        let verdict = match (HEADER.of(options), listed) {
            (Some(true), _) => FirstRecord::Header,
            (Some(false), _) => FirstRecord::Data,
            (None, Some(listed)) => {
                let names = Vec::from_iter(listed.columns.iter().map(|(name, _)| name.as_str()));
                if fields.starts_with(&names) {
                    FirstRecord::Header
                } else {
                    FirstRecord::Data
                }
            }
            (None, None) if fields.len() < first.width() => FirstRecord::Header,
            (None, None) => FirstRows::new(&records[1..], &records[..1], fields.len()).judge(first),
        };
        match verdict {
            FirstRecord::Header => {}
            FirstRecord::Data => return Ok(false),
            FirstRecord::Unclear => {
                let line = excerpt(String::from_utf8_lossy(stored).trim());
                let advice = "say which with `header: true` or `header: false` on its source";
                return Err(self.error(
                    first,
                    &format!("`{line}` could be the header or a row; {advice}"),
                ));
            }
        }
        if let Err(invalid) = str::from_utf8(stored) {
            return Err(Error::Encoding {
                place: self.place(first.start + invalid.valid_up_to()),
                encoding: options
                    .decoding
                    .decoder()
                    .map_or("UTF-8", |encoding| encoding.name()),
            });
        }
        match first.flaw {
            Some(flaw) => Err(self.error(first, &format!("in the header, {flaw}"))),
            None => Ok(true),
        }
    }

    /// What the first rows under `header` have at `place`.
    fn first_values(&self, header: &Head, place: usize) -> Vec<String> {
        let (above, below) = self.outline.records.split_at(header.written.len());
        let width = header.open_width.unwrap_or(header.shared.names.len());
        FirstRows::new(below, above, width).values(place)
    }

    fn lines_before(&self, offset: usize) -> usize {
        memchr::memchr_iter(b'\n', &self.bytes[..offset]).count()
    }

    fn place(&self, offset: usize) -> Place {
        Place {
            file: self.file.name.clone(),
            line: self.lines_before(offset) as u64 + 1,
        }
    }

    fn error(&self, record: &Record, message: &str) -> Error {
        Error::in_file(&self.place(record.start).to_string(), message)
    }
}

/// An empty name becomes `c3` by its place, and a repeat `v_2`.
fn distinct(names: &[&str]) -> Vec<String> {
    mrql_values::text::distinct_names(names, |place| format!("c{}", place + 1))
}
