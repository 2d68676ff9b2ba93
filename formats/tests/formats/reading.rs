//! Reads inputs as a job does, widening and starting again, and gives rows as JSON arrays.

use mrql_formats::*;
use mrql_values::*;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Files in a folder of their own, and how to read them.
pub struct Input {
    pub folder: TempDir,
    pub declaration: Declaration,
    pub settings: Settings,
    /// The columns to read; without any, whole rows.
    pub columns: Vec<String>,
    pub chunk_bytes: usize,
    pub level: Option<Level>,
    pub threads: usize,
    pub lanes: usize,
}

#[derive(Debug)]
pub struct Read {
    pub schema: Schema,
    pub rows: Vec<String>,
    pub summary: Summary,
}

impl Read {
    /// Such as `a int, b text`.
    pub fn columns(&self) -> String {
        let visible = self.schema.columns.iter().filter(|column| !column.hidden);
        visible
            .map(|column| format!("{} {}", column.name, column.ty))
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn bad_lines(&self) -> Vec<u64> {
        self.summary
            .first_bad
            .iter()
            .map(|bad| bad.place.line)
            .collect()
    }
}

pub fn input(name: &str, content: impl AsRef<[u8]>) -> Input {
    let (declaration, settings, columns) = Default::default();
    let (folder, level) = (TempDir::new().unwrap(), Some(Level::Best));
    Input {
        folder,
        declaration,
        settings,
        columns,
        chunk_bytes: 1 << 16,
        level,
        threads: 1,
        lanes: 1,
    }
    .and(name, content)
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

impl Input {
    pub fn and(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.path(name), content).unwrap();
        self.declaration.paths.push(self.path(name));
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn format(mut self, name: &str) -> Self {
        self.declaration.format = mrql_formats::format_named(name);
        self
    }

    /// Sets an option to a boolean or a number if `value` spells one, and else to text.
    pub fn with(mut self, option: &str, value: &str) -> Self {
        let typed = value
            .parse()
            .map(Constant::Bool)
            .or_else(|_| value.parse().map(Constant::Int));
        self.declaration.options.push((
            option.to_owned(),
            typed.unwrap_or(Constant::Text(value.to_owned())),
        ));
        self
    }

    pub fn select(self, columns: &str) -> Self {
        Self {
            columns: columns.split(' ').map(str::to_owned).collect(),
            ..self
        }
    }

    pub fn skipping(mut self) -> Self {
        self.settings.reading.bad_rows = Some(BadRows::Skip);
        self
    }

    pub fn open(&self) -> Source {
        Source::open(&self.declaration, &self.settings).unwrap()
    }

    pub fn scan(&self, source: &Source) -> Scan {
        let visible = source
            .schema()
            .columns
            .iter()
            .filter(|column| !column.hidden)
            .map(|column| column.name.clone());
        let (names, extent) = match self.columns.is_empty() {
            true => (visible.collect(), Extent::WholeRow),
            false => (self.columns.clone(), Extent::Named),
        };
        let fields = names
            .iter()
            .map(|name| field(source.schema(), name))
            .collect();
        source
            .scan(fields, extent)
            .with_chunk_bytes(self.chunk_bytes)
            .with_level(self.level)
            .with_lanes(self.lanes)
    }

    pub fn try_read(&self) -> Result<Read, Error> {
        let mut source = Source::open(&self.declaration, &self.settings)?;
        loop {
            let pass = source.start(&self.scan(&source))?;
            pass.keep_rejects();
            match rows_of(&pass, self.threads) {
                Err(Error::Widen(widening)) => source.widen(&widening)?,
                rows => {
                    return Ok(Read {
                        schema: source.schema().clone(),
                        rows: rows?,
                        summary: pass.finish(None)?,
                    });
                }
            }
        }
    }

    pub fn read(&self) -> Read {
        self.try_read().unwrap()
    }

    pub fn rows(&self) -> Vec<String> {
        self.read().rows
    }

    #[track_caller]
    pub fn fails_with(&self, parts: &[&str]) {
        let message = self.try_read().unwrap_err().to_string();
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    }
}

/// A column, or the key that `column.key` names inside it.
fn field(schema: &Schema, name: &str) -> Field {
    let ty = |name| {
        schema
            .column(name)
            .map_or(Type::Null, |column| column.ty.clone())
    };
    let Some((column, key)) = name
        .split_once('.')
        .filter(|_| schema.column(name).is_none())
    else {
        return Field::new(name, ty(name));
    };
    let ty = match ty(column) {
        Type::Object(fields) => fields
            .into_iter()
            .find(|(other, _)| other == key)
            .map_or(Type::Null, |(_, ty)| ty),
        Type::Null => Type::Null,
        _ => Type::Json,
    };
    Field {
        path: vec![key.to_owned()],
        ..Field::new(column, ty)
    }
}

/// All rows in input order, or the first error in that order.
pub fn rows_of(pass: &Pass, threads: usize) -> Result<Vec<String>, Error> {
    let work = || {
        let (mut reader, mut parts) = (pass.reader(), Vec::new());
        while let Some(chunk) = reader.next_chunk().unwrap() {
            parts.push((chunk.part, rows_of_chunk(&mut reader)));
        }
        parts
    };
    let mut parts: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    });
    parts.sort_by_key(|(part, _)| *part);
    Ok(parts
        .into_iter()
        .map(|(_, rows)| rows)
        .collect::<Result<Vec<_>, _>>()?
        .concat())
}

fn rows_of_chunk(reader: &mut Reader) -> Result<Vec<String>, Error> {
    let (arena, mut rows) = (Arena::new(), Vec::new());
    while let Some(batch) = reader.next_batch(&arena)? {
        rows.extend(
            (0..batch.rows())
                .map(|row| text::to_string(Value::list(&batch.row(row).collect::<Vec<_>>()))),
        );
    }
    Ok(rows)
}
