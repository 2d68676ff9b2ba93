//! Refuses new files that could not be read together with the old ones that stay.

use super::PartFormat;
use crate::OutputFormat;
use mrql_columnar::{Arrow, Parquet};
use mrql_input::options::Options;
use mrql_input::{InputFormat, Setup};
use mrql_schema::Error;
use mrql_storage::{InputFile, Location, Portion, StoredFile, fetching_ahead, join};
use mrql_values::Type;
use std::io;
use std::path::Path;

/// `staying` are the old files, by their paths in `folder`.
pub(super) fn check(
    location: &Location,
    folder: &str,
    format: &PartFormat,
    staying: Vec<(String, StoredFile)>,
) -> io::Result<()> {
    for (path, _) in &staying {
        let theirs = OutputFormat::of_path(Path::new(path))
            .or(path.ends_with(".txt").then_some(OutputFormat::Table));
        if let Some(theirs) = theirs.filter(|theirs| *theirs != format.format) {
            let advice =
                format!("write that format too, with `-f {theirs}`, or name another folder");
            return Err(io::Error::other(format!(
                "it holds {path}, which is {theirs}; {advice}"
            )));
        }
    }
    // The types of text are guessed from all files together, and widen as far as is needed.
    let typed: &dyn InputFormat = match format.format {
        OutputFormat::Parquet => &Parquet,
        OutputFormat::Arrow => &Arrow,
        _ => return Ok(()),
    };
    check_types(location, folder, format, typed, staying).map_err(|error| match error {
        Error::Write { cause, .. } => cause,
        unreadable => io::Error::other(format!("the files that stay cannot be read: {unreadable}")),
    })
}

fn check_types(
    location: &Location,
    folder: &str,
    format: &PartFormat,
    typed: &dyn InputFormat,
    staying: Vec<(String, StoredFile)>,
) -> Result<(), Error> {
    if staying.is_empty() {
        return Ok(());
    }
    let new_columns = columns_as_read(format, typed)?;
    let open = |(path, stored): &(String, StoredFile)| location.open(&join(folder, path), stored);
    let mut old_files = staying.iter().map(open).collect::<Result<Vec<_>, _>>()?;
    let portion = if format.format == OutputFormat::Parquet {
        Portion::End
    } else {
        Portion::Start
    };
    for (file, (path, _)) in fetching_ahead(&mut old_files, portion).zip(&staying) {
        for (name, old) in columns(file.clone(), typed)? {
            let namesake = new_columns.iter().find(|(other, _)| *other == name);
            let namesake = namesake.or_else(|| {
                new_columns
                    .iter()
                    .find(|(other, _)| other.eq_ignore_ascii_case(&name))
            });
            let clash = namesake.filter(|(_, new)| new.common(&old).is_none());
            // Where the old files hold a key as a column, as Polars' do, a new folder's name is read in that type.
            let misfit_key = format.keys.iter().find(|(key, new)| {
                let fits = matches!(old, Type::Text | Type::Null)
                    || new.common(&old).as_ref() == Some(&old);
                key.eq_ignore_ascii_case(&name) && !fits
            });
            let refused = |message: String| Error::Write {
                file: format.folder.clone(),
                cause: io::Error::other(message),
            };
            if let Some((_, new)) = clash.or(misfit_key) {
                let advice = "convert the column, or name another folder";
                return Err(refused(format!(
                    "column `{name}` is {} in the result, but {} in {path}; {advice}",
                    in_full(new),
                    in_full(&old)
                )));
            }
            // DuckDB would round the values of some files to the places of another, and not say so.
            if let (Some((_, Type::Decimal(new))), Type::Decimal(old)) = (namesake, &old)
                && new.places != old.places
            {
                return Err(refused(format!(
                    "column `{name}` is {new} in the result, but {old} in {path}; \
                     declare it as `{old}` in `types:`, or load all rows again with a `decimal(p,s)` that holds them"
                )));
            }
            // Once one file counts nanoseconds, all are read in them.
            let gets_nanos = namesake.is_some_and(|(_, new)| *new.innermost() == Type::NanoTime)
                && matches!(old.innermost(), Type::Date | Type::Time);
            if gets_nanos && !fits_nanos(file, &name, format.format)? {
                return Err(refused(format!(
                    "column `{name}` has nanoseconds in the result, which reach from 1677 to 2262, \
                     but may have other years in {path}; name another folder"
                )));
            }
        }
    }
    Ok(())
}

/// The name of `ty`, with what tells it from others of that name.
fn in_full(ty: &Type) -> String {
    match ty {
        Type::Decimal(decimal) => decimal.to_string(),
        _ if ty.kind().has_nanos() => format!("{ty} in nanoseconds"),
        _ => ty.to_string(),
    }
}

fn fits_nanos(file: &InputFile, column: &str, format: OutputFormat) -> Result<bool, Error> {
    match format {
        OutputFormat::Parquet => Parquet::fits_nanos(file, column),
        _ => Arrow::fits_nanos(file, column),
    }
}

/// The columns that a reader finds in a new file. A format may lack a type of the result, as Parquet lacks durations.
fn columns_as_read(
    format: &PartFormat,
    typed: &dyn InputFormat,
) -> Result<Vec<(String, Type)>, Error> {
    let failed = |cause| Error::Write {
        file: format.folder.clone(),
        cause,
    };
    let empty = tempfile::Builder::new()
        .suffix(&format.extension)
        .tempfile()
        .map_err(failed)?;
    format.write_to(empty.reopen().map_err(failed)?)?.finish()?;
    columns(InputFile::find(empty.path())?, typed)
}

fn columns(file: InputFile, format: &dyn InputFormat) -> Result<Vec<(String, Type)>, Error> {
    let known = format.columns(&mut Setup {
        options: Options {
            temp_dir: std::env::temp_dir(),
            ..Options::default()
        },
        files: vec![file],
        warnings: Vec::new(),
    })?;
    Ok(known
        .into_iter()
        .map(|known| (known.name, known.typing.ty()))
        .collect())
}
