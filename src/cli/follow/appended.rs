//! Results that are made row by row. Each refresh adds its rows to an output that stays open.

use crate::cli::invocation::Invocation;
use crate::sink;
use mrql_compiler::Target;
use mrql_engine::Error;
use mrql_engine::{Encode, Sink};
use mrql_formats::{Cancellation, FormulaGuard, as_url};
use mrql_output::Target as Place;
use mrql_output::{Output, OutputFormat, OutputOptions};
use mrql_runtime::{Store, Stored};
use mrql_values::Type;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// The rows of a refresh get this fraction of the memory budget, and then spill.
const PART_OF_BUDGET: usize = 8;

/// The open outputs, by their `into`.
#[derive(Default)]
pub struct AppendedResults(Arc<Mutex<BTreeMap<Option<PathBuf>, Open>>>);

struct Open {
    file: Arc<File>,
    /// With the names of its columns. Absent until there is a row, since an empty file says nothing of columns.
    output: Option<(Vec<String>, Output)>,
}

/// Whether what has been written of `result` can be read while more is added.
pub fn can_append(result: &Target, invocation: &Invocation) -> bool {
    let (format, place) = (
        invocation.output_options(result).format,
        invocation.session.place(result),
    );
    let extension = match &place {
        Place::Path(path) => path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase(),
        Place::Stdout => String::new(),
    };
    let is_whole = match format.or(OutputFormat::of_extension(&extension)) {
        Some(OutputFormat::Parquet | OutputFormat::Arrow | OutputFormat::Xlsx) => true,
        Some(OutputFormat::Json) => place != Place::Stdout,
        _ => ["gz", "zst", "bz2"].contains(&extension.as_str()),
    };
    let is_chart = invocation.has_chart(result);
    let is_object = matches!(&place, Place::Path(path) if as_url(path).is_some());
    !is_whole
        && !is_chart
        && !is_object
        && result.partition_by.is_none()
        && invocation.session.page_of(result).is_none()
}

impl AppendedResults {
    pub fn sink(&self, result: &Target, invocation: &Invocation) -> Result<Box<dyn Sink>, Error> {
        let (place, mut options) = (
            invocation.session.place(result),
            invocation.output_options(result),
        );
        options.terminal_width = options.terminal_width.filter(|_| place == Place::Stdout);
        // An output that is given a writer takes it for a file.
        if place.is_stream() && options.formula_guard == FormulaGuard::InNamedFiles {
            options.formula_guard = FormulaGuard::Nowhere;
        }
        // By default a terminal would get only the first rows.
        options.format = options
            .format
            .or(options.terminal_width.map(|_| OutputFormat::Table));
        let name = if let Place::Path(path) = &place {
            path.display().to_string()
        } else {
            "standard output".to_owned()
        };
        let encoder =
            Output::to_writer(Box::new(io::sink()), &name, &result.columns, &options)?.encoder();
        let tuning = &invocation.session.request.tuning;
        Ok(Box::new(NewRows {
            results: self.0.clone(),
            key: result.path.clone(),
            place,
            name,
            options,
            columns: result.columns.clone(),
            encode: Arc::new(move |batch, out| encoder.encode(batch, out)),
            store: Store::new(tuning.memory / PART_OF_BUDGET, 1, tuning.temp_dir.clone()),
            pieces: Vec::new(),
        }))
    }

    pub fn finish(self) -> Result<(), Error> {
        let results = std::mem::take(&mut *self.0.lock().expect("no refresh has panicked"));
        for (_, output) in results.into_values().filter_map(|open| open.output) {
            sink::unless_closed(output.finish())?;
        }
        Ok(())
    }
}

/// The rows of one refresh. They wait until it has succeeded, so that trying it again repeats none.
struct NewRows {
    results: Arc<Mutex<BTreeMap<Option<PathBuf>, Open>>>,
    key: Option<PathBuf>,
    place: Place,
    name: String,
    options: OutputOptions,
    columns: Vec<(String, Type)>,
    encode: Encode,
    store: Arc<Store>,
    pieces: Vec<Stored>,
}

impl NewRows {
    fn create(&self) -> Result<Open, mrql_formats::Error> {
        let file = match &self.place {
            Place::Path(path) => File::create(path),
            Place::Stdout => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        };
        let file = file.map_err(|cause| mrql_formats::Error::Write {
            file: self.name.clone(),
            cause,
        })?;
        Ok(Open {
            file: Arc::new(file),
            output: None,
        })
    }
}

impl Sink for NewRows {
    fn encoder(&self) -> Encode {
        self.encode.clone()
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.pieces.push(self.store.put(bytes.to_vec())?);
        Ok(())
    }

    /// Appending is no single step, and may wait for a reader, so it is not left for `finish`, which signals wait for.
    fn prepare(&mut self, _: &Cancellation) -> Result<(), Error> {
        let mut results = self.results.lock().expect("no refresh has panicked");
        if !results.contains_key(&self.key) {
            results.insert(self.key.clone(), self.create()?);
        }
        let Some(open) = results
            .get_mut(&self.key)
            .filter(|_| !self.pieces.is_empty())
        else {
            return Ok(());
        };
        // Other columns need another header.
        let names: Vec<_> = self.columns.iter().map(|(name, _)| name.clone()).collect();
        open.output
            .take_if(|(earlier, _)| *earlier != names)
            .map_or(Ok(()), |(_, output)| output.finish())?;
        let (_, output) = match &mut open.output {
            Some(output) => output,
            none => none.insert((
                names,
                Output::to_writer(
                    Box::new(open.file.clone()),
                    &self.name,
                    &self.columns,
                    &self.options,
                )?,
            )),
        };
        self.pieces
            .iter()
            .try_for_each(|piece| Ok::<_, Error>(output.write(&piece.load()?)?))?;
        Ok(output.flush()?)
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        Ok(())
    }
}
