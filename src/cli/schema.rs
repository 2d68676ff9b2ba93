//! `mrql schema`.

use super::options::InputOptions;
use super::{Failure, console, listing};
use crate::figures;
use mrql_formats::{
    Caveat, Column, Declaration, Error, Extent, Field, Settings, Source, Unpacking,
};
use mrql_stdlib::Environment;
use mrql_values::{Arena, Type, json, text};
use std::collections::HashMap;
use std::path::PathBuf;

const SHOWN_VALUES: usize = 3;
const LONGEST_FORMULA: usize = 14;
const LONGEST_VALUE: usize = 30;

/// Show the format of some files, their columns, the types, and a few values
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mrql schema access.log\n  mrql schema 'exports/*.csv' --types 'zip text'"
)]
pub struct Schema {
    /// Files, folders or globs, read as one source ("-" is standard input)
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    input: InputOptions,
}

impl Schema {
    pub fn execute(self) -> Result<(), Failure> {
        describe(&open(self.files, &self.input)?)
    }
}

/// The source that a query with no declaration would read from `paths`.
pub fn open(paths: Vec<PathBuf>, input: &InputOptions) -> Result<Source, Failure> {
    let timezone = Environment::new(&input.environment())?.timezone().clone();
    let settings = Settings {
        timezone,
        unpacking: Unpacking::Starts,
        reading: input.reading(),
        ..Settings::default()
    };
    let declaration = Declaration {
        paths,
        ..Declaration::default()
    };
    let mut source = Source::open(&declaration, &settings)?;
    let undecided = source.probe(|column| column.is_undecided() || column.has_undecided_meaning());
    source.look_ahead(undecided, source.first_parts(mrql_engine::GLANCE_BYTES), 1);
    Ok(source)
}

/// As in `csv, 2 files, 1.2 MiB`.
pub fn heading(source: &Source) -> String {
    let size = source
        .bytes()
        .map(|bytes| format!(", {}", figures::bytes(bytes)))
        .unwrap_or_default();
    format!(
        "{}, {}{size}",
        source.description(),
        figures::counted(source.files().len() as u64, "file")
    )
}

/// Shows the columns of `source`.
pub fn describe(source: &Source) -> Result<(), Failure> {
    let title = format!("{}; types as of the first rows", heading(source));
    let mut values = HashMap::new();
    match first_values(source, &mut values) {
        // A run would widen the type and go on; here the values before that row are enough.
        Ok(()) | Err(Error::Widen(_)) => {}
        Err(error) => console::warning(&error.to_string()),
    }
    let layouts: String = source
        .layouts()
        .iter()
        .map(|layout| format!("layout: {layout}\n"))
        .collect();
    console::print(format!("{title}\n{layouts}"))?;
    let mut rows = Vec::new();
    let mut add = |name: String, ty: &Type, note: String| {
        let values = values.get(&name).map(|values| values.join(", "));
        rows.push([name, short_type(ty), note, values.unwrap_or_default()]);
    };
    for column in &source.schema().columns {
        add(column.name.clone(), &column.ty, note(column));
        for (keys, ty) in fields(column) {
            let caveat = column.caveat.as_ref().and_then(|it| caveat_at(it, &keys));
            add(
                field_name(column, &keys),
                ty,
                caveat.map(caveat_note).unwrap_or_default(),
            );
        }
    }
    listing::print(["column", "type", "note", "values"], rows)
}

/// The name of a type, without the keys of an object, which get rows of their own.
pub fn short_type(ty: &Type) -> String {
    ty.fields()
        .map_or_else(|| ty.to_string(), |_| "object".to_owned())
}

/// The keys and the type of each field inside `column`.
fn fields(column: &Column) -> Vec<(Vec<String>, &Type)> {
    column
        .ty
        .fields()
        .map(|_| column.ty.leaves())
        .unwrap_or_default()
}

fn field_name(column: &Column, keys: &[String]) -> String {
    format!("{}.{}", column.name, keys.join("."))
}

fn caveat_at<'c>(caveat: &'c Caveat, keys: &[String]) -> Option<&'c Caveat> {
    keys.iter().try_fold(caveat, |caveat, key| match caveat {
        Caveat::Keys(inner) => inner.get(key),
        _ => None,
    })
}

/// Adds a few different values of each column, from the first batch of rows.
fn first_values(source: &Source, values: &mut HashMap<String, Vec<String>>) -> Result<(), Error> {
    let columns: Vec<_> = source
        .schema()
        .columns
        .iter()
        .filter(|column| column.computed.is_none())
        .collect();
    let read = columns
        .iter()
        .map(|column| Field::new(&column.name, column.ty.clone()))
        .collect();
    let (mut reader, arena) = (
        source.start(&source.scan(read, Extent::Named))?.reader(),
        Arena::new(),
    );
    while reader.next_chunk()?.is_some() {
        let Some(batch) = reader.next_batch(&arena)? else {
            continue;
        };
        for (column, cells) in columns.iter().zip(batch.columns()) {
            let names = fields(column)
                .into_iter()
                .map(|(keys, _)| field_name(column, &keys));
            let names = Vec::from_iter([column.name.clone()].into_iter().chain(names));
            for cell in cells.iter() {
                let mut parts = vec![cell];
                json::push_leaves(cell, &column.ty, &arena, &mut parts);
                for (name, part) in names.iter().zip(parts).filter(|(_, it)| !it.is_null()) {
                    let shown = values.entry(name.clone()).or_default();
                    let value = text::shortened(&text::to_string(part), LONGEST_VALUE);
                    if shown.len() < SHOWN_VALUES && !shown.contains(&value) {
                        shown.push(value);
                    }
                }
            }
        }
        break;
    }
    Ok(())
}

fn caveat_note(caveat: &Caveat) -> String {
    let short = |example: &str| text::shortened(example, LONGEST_VALUE);
    match caveat {
        Caveat::AmbiguousDate { example } => {
            format!("day or month first? {example} needs `date_format:`")
        }
        Caveat::Meaning(meaning) => {
            let exception = meaning
                .exception
                .as_ref()
                .map(|it| format!(", except for {}", short(it)));
            format!(
                "{} when computed with or ordered by{}",
                meaning.ty(),
                exception.unwrap_or_default()
            )
        }
        Caveat::Level => "in lower case, from trace to fatal".to_owned(),
        Caveat::SpelledLevel => "compared by severity".to_owned(),
        Caveat::NoValue => "may be in no record".to_owned(),
        Caveat::Placeholders => "only NA or the like; null when computed with".to_owned(),
        Caveat::AmbiguousAmounts { reason } | Caveat::MixedAmounts { reason } => reason.clone(),
        Caveat::Unlike { kind, example } => {
            format!("mostly {kind}, but {} is unlike the others", short(example))
        }
        Caveat::Codes { example } => format!("codes, such as {}", short(example)),
        Caveat::Elements(inner) => caveat_note(inner),
        Caveat::Keys(keys) => {
            let notes = keys.iter().map(|(key, caveat)| match caveat.innermost() {
                Caveat::Keys(_) => format!("{key}: ({})", caveat_note(caveat)),
                _ => format!("{key}: {}", caveat_note(caveat)),
            });
            Vec::from_iter(notes).join("; ")
        }
    }
}

pub fn note(column: &Column) -> String {
    let own = column
        .caveat
        .as_ref()
        .filter(|it| !matches!(it, Caveat::Keys(_)));
    let caveat = own.map(caveat_note);
    let notes = [
        column.hidden.then(|| "hidden".to_owned()),
        column
            .computed
            .as_deref()
            .map(|it| text::shortened(it, LONGEST_FORMULA)),
        caveat,
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join(": ")
}
