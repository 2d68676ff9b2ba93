//! `mrql schema`.

use super::options::InputOptions;
use super::{Failure, console, listing};
use crate::figures;
use mrql_formats::{
    Caveat, Column, Declaration, Error, Extent, Field, Settings, Source, Unpacking,
};
use mrql_stdlib::Environment;
use mrql_values::{Arena, text};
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
    let row = |column: &Column| {
        let values = values
            .get(column.name.as_str())
            .map(|values| values.join(", "));
        [
            column.name.clone(),
            column.ty.to_string(),
            note(column),
            values.unwrap_or_default(),
        ]
    };
    listing::print(
        ["column", "type", "note", "values"],
        source.schema().columns.iter().map(row),
    )
}

/// Adds a few different values of each column, from the first batch of rows.
fn first_values<'a>(
    source: &'a Source,
    values: &mut HashMap<&'a str, Vec<String>>,
) -> Result<(), Error> {
    let columns: Vec<_> = source
        .schema()
        .columns
        .iter()
        .filter(|column| column.computed.is_none())
        .collect();
    let fields = columns
        .iter()
        .map(|column| Field::new(&column.name, column.ty.clone()))
        .collect();
    let (mut reader, arena) = (
        source.start(&source.scan(fields, Extent::Named))?.reader(),
        Arena::new(),
    );
    while reader.next_chunk()?.is_some() {
        let Some(batch) = reader.next_batch(&arena)? else {
            continue;
        };
        for (column, cells) in columns.iter().zip(batch.columns()) {
            let shown = values.entry(&column.name).or_default();
            for value in cells
                .iter()
                .filter(|cell| !cell.is_null())
                .map(|cell| text::shortened(&text::to_string(cell), LONGEST_VALUE))
            {
                if shown.len() < SHOWN_VALUES && !shown.contains(&value) {
                    shown.push(value);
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
    let caveat = column.caveat.as_ref().map(caveat_note);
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
