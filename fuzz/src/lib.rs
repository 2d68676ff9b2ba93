//! What the targets for input formats share.

use mrql_formats::{BadRows, Declaration, Error, Extent, ReadOptions, Settings, Source};
use mrql_values::{Arena, Constant, Level};
use std::sync::LazyLock;
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> =
    LazyLock::new(|| NamedTempFile::new().expect("a temporary file"));

/// Asserts that the plain parser, on one chunk, and a quick one, on many, make the same of `input`.
pub fn readers_agree(format: &str, options: &[(&str, Constant)], input: &[u8]) {
    let options = options
        .iter()
        .map(|(name, value)| (name.to_string(), value.clone()))
        .collect();
    agree(
        &Declaration {
            paths: vec![FILE.path().to_owned()],
            format: mrql_formats::format_named(format),
            options,
        },
        input,
    );
}

/// The same when no format is given.
pub fn readers_agree_on_detected(input: &[u8]) {
    let declaration = Declaration {
        paths: vec![FILE.path().to_owned()],
        ..Declaration::default()
    };
    agree(&declaration, input);
}

/// Asserts that both decoders of a format of columns give the same rows, where both give any. They notice other damage.
pub fn decoders_agree(format: &str, input: &[u8]) {
    let declaration = Declaration {
        paths: vec![FILE.path().to_owned()],
        format: mrql_formats::format_named(format),
        options: Vec::new(),
    };
    std::fs::write(FILE.path(), input).expect("a temporary file");
    let results = [None, Some(Level::Best)].map(|level| read(&declaration, level, 1 << 16));
    if let [Ok(plain), Ok(quick)] = results {
        assert_eq!(plain, quick);
    }
}

fn agree(declaration: &Declaration, input: &[u8]) {
    std::fs::write(FILE.path(), input).expect("a temporary file");
    let level = [Level::Best, Level::Middle, Level::Baseline, Level::Portable][input.len() % 4];
    let [plain, quick] = [(None, 1 << 16), (Some(level), 16 << (input.len() / 4 % 8))].map(
        |(level, chunk_bytes)| {
            read(declaration, level, chunk_bytes).map_err(|error| error.to_string())
        },
    );
    assert_eq!(plain, quick, "{level:?}");
}

/// The count of bad rows, and all rows, with the meaning of every column of amounts or dates.
fn read(
    declaration: &Declaration,
    level: Option<Level>,
    chunk_bytes: usize,
) -> Result<(u64, Vec<String>), Error> {
    let mut source = Source::open(
        declaration,
        &Settings {
            reading: ReadOptions {
                bad_rows: Some(BadRows::Skip),
                ..ReadOptions::default()
            },
            ..Settings::default()
        },
    )?;
    loop {
        match read_once(&source, level, chunk_bytes) {
            Err(Error::Widen(widening)) => source
                .widen(&widening)
                .expect("a value that does not fit widens a type"),
            read => return read,
        }
    }
}

fn read_once(
    source: &Source,
    level: Option<Level>,
    chunk_bytes: usize,
) -> Result<(u64, Vec<String>), Error> {
    let fields = source.probe(|_| true).fields().to_vec();
    let pass = source.start(
        &source
            .scan(fields, Extent::WholeRow)
            .with_level(level)
            .with_chunk_bytes(chunk_bytes),
    )?;
    let (mut reader, arena, mut rows) = (pass.reader(), Arena::new(), Vec::new());
    while reader.next_chunk()?.is_some() {
        while let Some(batch) = reader.next_batch(&arena)? {
            rows.extend((0..batch.rows()).map(|at| format!("{:?}", Vec::from_iter(batch.row(at)))));
        }
    }
    drop(reader);
    Ok((pass.finish(None)?.bad_rows, rows))
}
