//! Keyword arguments, as the settings of a session.

use crate::error::{exception, mistake};
use mrql::session::{MOST_THREADS, Session, history, memory};
use mrql_formats::{BadRows, Format, FormulaGuard};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyTuple};
use std::path::PathBuf;

/// A session with these `options`, and the defaults of the command for all others.
pub fn session(options: &Bound<'_, PyDict>) -> PyResult<Session> {
    let options = Options(options);
    let mut session = Session::default();

    let reading = &mut session.request.reading;
    reading.format = options.parsed("input_format", format)?;
    reading.types = options.text("types")?;
    reading.encoding = options.text("encoding")?;
    reading.bad_rows = options.parsed("bad_rows", bad_rows)?;
    if options.is_set("verbatim")? {
        reading.formula_guard = FormulaGuard::Nowhere;
    }
    if let Some(bytes) = options.parsed("max_record_size", memory::record_size)? {
        reading.max_record_bytes = bytes;
    }

    session.request.environment.timezone = options.text("timezone")?;
    session.request.environment.geoip = options.paths("geoip")?;
    if session.request.environment.geoip.is_empty() {
        session
            .request
            .environment
            .geoip
            .extend(variable("MRQL_GEOIP"));
    }
    session.request.script.since = options.text("since")?.as_deref().map(Into::into);
    session.request.script.until = options.text("until")?.as_deref().map(Into::into);
    session.request.is_strict = options.is_set("strict")?;

    let tuning = &mut session.request.tuning;
    if let Some(threads) = options.parsed("threads", threads)? {
        tuning.threads = threads;
    }
    let budget = options.parsed("memory", memory::budget)?;
    tuning.memory = budget.unwrap_or_else(memory::default_budget);
    if let Some(folder) = options.path("temp_dir")? {
        if !folder.is_dir() {
            return Err(options.wrong("temp_dir", "expected a folder"));
        }
        tuning.temp_dir = folder;
    }
    let folder = options
        .path("stats_dir")?
        .or_else(|| variable("MRQL_STATS_DIR"))
        .or_else(history::default_folder);
    if !options.is_set("no_history")? {
        tuning.history = folder.clone();
    }

    let cache_size = options.parsed("incremental_size", memory::size)?;
    if options.is_set("incremental")? {
        let Some(folder) = folder else {
            let reason = "this user has no cache folder; give `stats_dir`";
            return Err(options.wrong("incremental", reason));
        };
        let usual_size = || memory::size(history::CACHE_SIZE).expect("it is a size");
        session.use_cache(history::cache(
            &folder,
            cache_size.unwrap_or_else(usual_size),
        ));
    }

    session.output.with_query = options.is_set("with_query")?;
    if let Some(path) = options.path("output")? {
        let checked = session.write_to(Some(&path), None);
        checked.map_err(|error| exception(&error, &session))?;
    }
    Ok(session)
}

fn variable(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name)?;
    (!value.is_empty()).then(|| value.into())
}

fn format(name: &str) -> Result<Format, String> {
    mrql_formats::format_named(name).ok_or_else(|| {
        format!(
            "expected one of {}",
            mrql_formats::format_names().join(", ")
        )
    })
}

fn bad_rows(action: &str) -> Result<BadRows, &'static str> {
    match action {
        "skip" => Ok(BadRows::Skip),
        "fail" => Ok(BadRows::Fail),
        _ => Err("expected 'skip' or 'fail'"),
    }
}

fn threads(count: &str) -> Result<usize, String> {
    match count.parse() {
        Ok(count @ 1..=MOST_THREADS) => Ok(count as usize),
        _ => Err(format!("expected a number from 1 to {MOST_THREADS}")),
    }
}

struct Options<'a, 'py>(&'a Bound<'py, PyDict>);

impl<'py> Options<'_, 'py> {
    /// `None` and `False` leave an option at its default.
    fn given(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let no = PyBool::new(self.0.py(), false);
        let value = self.0.get_item(name)?;
        Ok(value.filter(|value| !value.is_none() && !value.is(no)))
    }

    fn wrong(&self, name: &str, reason: impl std::fmt::Display) -> PyErr {
        let value = self.0.as_any().get_item(name);
        match value.and_then(|value| value.repr()) {
            Ok(value) => mistake(&format!("{name}={value}: {reason}")),
            Err(error) => error,
        }
    }

    fn is_set(&self, name: &str) -> PyResult<bool> {
        let Some(value) = self.given(name)? else {
            return Ok(false);
        };
        let is_set = value.extract::<bool>();
        is_set.map_err(|_| self.wrong(name, "expected True or False"))
    }

    fn text(&self, name: &str) -> PyResult<Option<String>> {
        let text = self.given(name)?.map(|value| value.extract::<String>());
        text.transpose()
            .map_err(|_| self.wrong(name, "expected a str"))
    }

    /// What `parse` makes of the option's `str`, so that a size can be a number or have a unit.
    fn parsed<T, E: std::fmt::Display>(
        &self,
        name: &str,
        parse: fn(&str) -> Result<T, E>,
    ) -> PyResult<Option<T>> {
        let Some(value) = self.given(name)? else {
            return Ok(None);
        };
        let parsed = parse(&value.str()?.to_string());
        parsed.map(Some).map_err(|reason| self.wrong(name, reason))
    }

    fn path(&self, name: &str) -> PyResult<Option<PathBuf>> {
        match self.given(name)?.map(|value| value.extract::<PathBuf>()) {
            None => Ok(None),
            Some(Ok(path)) if !path.as_os_str().is_empty() => Ok(Some(path)),
            Some(_) => Err(self.wrong(name, "expected a path")),
        }
    }

    fn paths(&self, name: &str) -> PyResult<Vec<PathBuf>> {
        match self.given(name)? {
            Some(value)
                if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() =>
            {
                let paths = value.extract::<Vec<PathBuf>>();
                paths.map_err(|_| self.wrong(name, "expected paths"))
            }
            _ => Ok(Vec::from_iter(self.path(name)?)),
        }
    }
}
