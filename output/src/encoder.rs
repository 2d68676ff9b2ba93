//! The part of writing that any thread can do: rows to bytes.

use super::delimited::Delimited;
use super::plain::{self, Reader, RecordLayout};
use super::{OutputFormat, markdown};
use mrql_input::GuardFlag;
use mrql_values::{Arena, Batch, Type, Value, json, row};
use std::sync::Arc;

/// Turns rows into the pieces that [`Output::write`](super::Output::write) takes. Pieces may be concatenated.
#[derive(Clone)]
pub struct Encoder {
    form: Form,
    columns: Arc<[(String, Type)]>,
}

#[derive(Clone)]
enum Form {
    Delimited(Delimited),
    /// Objects with these keys, each spelled with its colon, and with this text before and after each.
    Objects {
        keys: Arc<[Vec<u8>]>,
        before: &'static [u8],
        after: &'static [u8],
    },
    Markdown,
    Raw(Reader),
    Record(Arc<RecordLayout>),
    /// Encoded values, for the formats that lay out many rows together.
    Values,
    Columns,
}

impl Encoder {
    /// With `guarded`, CSV and TSV guard their formulas, and raise that flag when they do.
    pub(super) fn new(
        format: OutputFormat,
        columns: &[(String, Type)],
        guarded: Option<GuardFlag>,
        reader: Reader,
    ) -> Self {
        let delimited = |delimiter| Form::Delimited(Delimited { delimiter, guarded });
        let key = |(place, (name, _)): (usize, &(String, Type))| {
            let mut key = if place == 0 { Vec::new() } else { vec![b','] };
            json::write_string(name, &mut key);
            key.push(b':');
            key
        };
        let objects = |before, after| Form::Objects {
            keys: columns.iter().enumerate().map(key).collect(),
            before,
            after,
        };
        let form = match format {
            OutputFormat::Csv => delimited(b','),
            OutputFormat::Tsv => delimited(b'\t'),
            OutputFormat::Jsonl => objects(b"{", b"}\n"),
            // The output drops the first row's comma.
            OutputFormat::Json => objects(b",\n{", b"}"),
            OutputFormat::Markdown => Form::Markdown,
            OutputFormat::Raw => Form::Raw(reader),
            OutputFormat::Record => Form::Record(RecordLayout::new(columns).into()),
            OutputFormat::Table => Form::Values,
            OutputFormat::Parquet | OutputFormat::Arrow | OutputFormat::Xlsx => Form::Columns,
        };
        Self {
            form,
            columns: columns.into(),
        }
    }

    /// Appends the rows of `batch`.
    pub fn encode(&self, batch: &Batch<'_>, out: &mut Vec<u8>) {
        let rows = (0..batch.rows()).map(|row| batch.row(row));
        match &self.form {
            Form::Delimited(delimited) => delimited.write_rows(*batch, &Arena::new(), out),
            Form::Objects {
                keys,
                before,
                after,
            } => rows.for_each(|values| {
                out.extend_from_slice(before);
                for (key, value) in keys.iter().zip(values) {
                    out.extend_from_slice(key);
                    json::write(value, out);
                }
                out.extend_from_slice(after);
            }),
            Form::Columns => mrql_values::columnar::write(batch, out),
            Form::Markdown => rows.for_each(|values| markdown::write_row(values, out)),
            Form::Raw(reader) => rows.for_each(|values| plain::write_raw(values, *reader, out)),
            Form::Record(layout) => rows.for_each(|values| layout.write(values, out)),
            Form::Values => rows.flatten().for_each(|value| row::write(value, out)),
        }
    }

    /// The lines above the rows, in the formats that have such.
    pub(super) fn header(&self) -> Vec<u8> {
        let mut out = Vec::new();
        let names = self.columns.iter().map(|(name, _)| Value::text(name));
        match &self.form {
            _ if self.columns.is_empty() => {}
            Form::Delimited(delimited) => {
                let arena = Arena::new();
                let row = Batch::from_rows(&arena, 1, names.len(), &Vec::from_iter(names));
                delimited.write_rows(row, &arena, &mut out)
            }
            Form::Markdown => {
                markdown::write_row(names, &mut out);
                markdown::write_rule(self.columns.iter().map(|(_, ty)| ty), &mut out);
            }
            Form::Objects { .. }
            | Form::Raw(_)
            | Form::Record(_)
            | Form::Values
            | Form::Columns => {}
        }
        out
    }
}
