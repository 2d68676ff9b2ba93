//! Reads a file on one thread, and prints the time for each row: `read FILE [COLUMN...] [--to OUTPUT]`.

use mrql_formats::{Declaration, Error, Extent, Field, Output, OutputOptions, Settings, Source, Target};
use mrql_values::{Arena, Type};
use std::time::Instant;

fn main() -> Result<(), Error> {
    let mut names: Vec<String> = std::env::args().skip(1).collect();
    let target = names.iter().position(|word| word == "--to").and_then(|at| names.split_off(at).pop());
    let declaration = Declaration { paths: names.drain(..1).map(Into::into).collect(), ..Declaration::default() };
    let start = Instant::now();
    let source = Source::open(&declaration, &Settings::default())?;
    if names.is_empty() {
        names =
            source.schema().columns.iter().filter(|column| !column.hidden).map(|column| column.name.clone()).collect();
    }
    let fields: Vec<_> = names.iter().map(|name| field(&source, name)).collect();
    let columns: Vec<_> = names.into_iter().zip(fields.iter().map(|field| field.ty.clone())).collect();
    let create = |path: String| Output::create(Target::Path(path.into()), &columns, &OutputOptions::default());
    let mut output = target.map(create).transpose()?;
    let opening = start.elapsed();

    let pass = source.start(&source.scan(fields, Extent::Named))?;
    let (mut reader, mut arena, mut piece) = (pass.reader(), Arena::new(), Vec::new());
    while reader.next_chunk()?.is_some() {
        while let Some(batch) = reader.next_batch(&arena)? {
            output.iter().for_each(|output| output.encoder().encode(&batch, &mut piece));
            arena.reset();
        }
        output.iter_mut().try_for_each(|output| output.write(&piece))?;
        piece.clear();
    }
    output.map(Output::finish).transpose()?;
    let (summary, seconds) = (pass.finish(None)?, start.elapsed().as_secs_f64());
    let (rows, bad, each) = (summary.rows_read, summary.bad_rows, seconds * 1e9 / summary.rows_read as f64);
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
        Type::Object(fields) => fields.into_iter().find(|(other, _)| other == key).map_or(Type::Null, |(_, ty)| ty),
        _ => Type::Json,
    };
    let ty = path.iter().fold(source.schema().column(&column).map_or(Type::Null, |column| column.ty.clone()), inside);
    Field { column, path, ty }
}
