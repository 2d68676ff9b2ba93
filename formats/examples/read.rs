//! Reads a file on one thread, and prints the time for each row: `read FILE [COLUMN...] [--below N] [--to OUTPUT]`.
//!
//! `--below` keeps the rows whose first column, an int or a date, is less than `N`.

use mrql_formats::{Declaration, Error, Extent, Field, RowFilter, Settings, Source};
use mrql_output::{Output, OutputOptions, Target};
use mrql_values::{Arena, Batch, Type};
use std::time::Instant;

/// The same as the command's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

struct Below(i64);

impl RowFilter for Below {
    fn fields(&self) -> &[usize] {
        &[0]
    }

    fn select<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> &'a [u32] {
        let (passing, mut count) = (arena.alloc_slice_fill_default(batch.rows()), 0);
        for (row, value) in (0..).zip(batch.columns()[0].iter()) {
            passing[count] = row;
            count += usize::from(!value.is_null() & (value.as_int() < self.0));
        }
        &passing[..count]
    }
}

fn main() -> Result<(), Error> {
    let mut names: Vec<String> = std::env::args().skip(1).collect();
    let mut option = |flag| {
        names
            .iter()
            .position(|word| word == flag)
            .and_then(|at| names.split_off(at).pop())
    };
    let (target, mut filter) = (
        option("--to"),
        option("--below")
            .and_then(|limit| limit.parse().ok())
            .map(Below),
    );
    let declaration = Declaration {
        paths: names.drain(..1).map(Into::into).collect(),
        ..Declaration::default()
    };
    let start = Instant::now();
    let source = Source::open(&declaration, &Settings::default())?;
    if names.is_empty() {
        names = source
            .schema()
            .columns
            .iter()
            .filter(|column| !column.hidden)
            .map(|column| column.name.clone())
            .collect();
    }
    let fields: Vec<_> = names.iter().map(|name| field(&source, name)).collect();
    let columns: Vec<_> = names
        .into_iter()
        .zip(fields.iter().map(|field| field.ty.clone()))
        .collect();
    let create = |path: String| {
        Output::create(
            Target::Path(path.into()),
            &columns,
            &OutputOptions::default(),
        )
    };
    let mut output = target.map(create).transpose()?;
    let opening = start.elapsed();

    let pass = source.start(&source.scan(fields, Extent::Named))?;
    let (mut reader, mut arena, mut piece) = (pass.reader(), Arena::new(), Vec::new());
    while reader.next_chunk()?.is_some() {
        while let Some(batch) =
            reader.next_filtered(&arena, filter.as_mut().map(|filter| filter as _))?
        {
            output
                .iter()
                .for_each(|output| output.encoder().encode(&batch, &mut piece));
            arena.reset();
        }
        output
            .iter_mut()
            .try_for_each(|output| output.write(&piece))?;
        piece.clear();
    }
    output.map(Output::finish).transpose()?;
    let (summary, seconds) = (pass.finish(None)?, start.elapsed().as_secs_f64());
    let (rows, bad, each) = (
        summary.rows_read,
        summary.bad_rows,
        seconds * 1e9 / summary.rows_read as f64,
    );
    eprintln!(
        "{}: {rows} rows, {bad} bad, {seconds:.3} s, {each:.1} ns each, opened in {opening:.1?}",
        source.format()
    );
    Ok(())
}

/// The field that `column.key.key` names.
fn field(source: &Source, name: &str) -> Field {
    let mut keys = name.split('.').map(str::to_owned);
    let (column, path): (_, Vec<_>) = (keys.next().unwrap_or_default(), keys.collect());
    let inside = |ty, key: &String| match ty {
        Type::Object(fields) => fields
            .into_iter()
            .find(|(other, _)| other == key)
            .map_or(Type::Null, |(_, ty)| ty),
        _ => Type::Json,
    };
    let ty = path.iter().fold(
        source
            .schema()
            .column(&column)
            .map_or(Type::Null, |column| column.ty.clone()),
        inside,
    );
    Field {
        path,
        ..Field::new(&column, ty)
    }
}
