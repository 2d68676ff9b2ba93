//! One call of `mrql.query`, `mrql.explain` or `mrql.describe`.

use crate::error::exception;
use crate::frame::{self, Frame};
use crate::wording::{self, printable};
use crate::{interruptible, options};
use mrql::session::Session;
use mrql_engine::Error;
use mrql_engine::Outcome;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use std::path::PathBuf;

/// A session that is being filled in. It runs once.
#[pyclass(module = "mrql._mrql")]
pub struct Call {
    session: Session,
}

/// The result, the profile as JSON, the warnings, and a report for each `assert` that has failed.
type Ran = (Frame, String, Vec<String>, Vec<String>);

#[pymethods]
impl Call {
    #[new]
    fn new(options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let mut session = options::session(options)?;
        session.request.script.needs_paths = true;
        Ok(Self { session })
    }

    /// A mistake in `text` is reported here, before a stream is used up.
    fn set_text(&mut self, text: String) -> PyResult<()> {
        self.session.request.script.text = text;
        self.parse()
    }

    fn read_query(&mut self, file: PathBuf) -> PyResult<()> {
        let read = self.session.read_query(file);
        read.map_err(|error| exception(&error, &self.session))?;
        self.parse()
    }

    /// Adds a path to the source of this name, or to the first.
    fn add_path(&mut self, source: Option<String>, path: PathBuf) {
        match source {
            Some(name) => self.session.request.script.inputs.push((name, path)),
            None => self.session.request.script.files.push(path),
        }
    }

    fn add_stream(
        &mut self,
        source: Option<String>,
        stream: &Bound<'_, PyCapsule>,
    ) -> PyResult<()> {
        let name = source.as_deref().unwrap_or("frame");
        let frame = frame::import(stream, &format!("<{name}>"))?;
        let path = self.session.request.reading.add_frame(name, frame);
        self.add_path(source, path);
        Ok(())
    }

    /// Sets a parameter to null, or to what `spelling` is as a value of its type.
    fn set(&mut self, name: String, spelling: Option<String>) {
        match spelling {
            Some(spelling) => self
                .session
                .request
                .script
                .parameters
                .push((name, spelling)),
            None => self.session.request.script.null_parameters.push(name),
        }
    }

    fn run(&mut self, py: Python<'_>) -> PyResult<Ran> {
        self.execute(py, |session| Ok(ran(session.run_to_frame()?, session)))
    }

    fn describe(&mut self, py: Python<'_>) -> PyResult<Ran> {
        self.execute(py, |session| Ok(ran(session.describe()?, session)))
    }

    fn explain(&mut self, py: Python<'_>) -> PyResult<String> {
        self.session.request.goal = mrql_engine::Goal::Explain;
        self.execute(py, |session| {
            let mut query = session.compile()?;
            Ok(printable(&session.explain(&mut query, None)?))
        })
    }
}

impl Call {
    fn parse(&self) -> PyResult<()> {
        match mrql_compiler::syntax::parse(&self.session.request.script.text) {
            Ok(_) => Ok(()),
            Err(mistake) => Err(exception(&mistake.into(), &self.session)),
        }
    }

    fn execute<T: Send + 'static>(
        &mut self,
        py: Python<'_>,
        work: fn(&mut Session) -> Result<T, Error>,
    ) -> PyResult<T> {
        let mut session = std::mem::take(&mut self.session);
        let cancellation = session.request.cancellation.clone();
        interruptible::run(py, &cancellation, move || {
            work(&mut session).map_err(|error| exception(&error, &session))
        })?
    }
}

fn ran((frame, outcome): (mrql_formats::Frame, Outcome), session: &Session) -> Ran {
    let profile = serde_json::to_string(&outcome).expect("a profile is plain data");
    let notes = outcome
        .notes
        .iter()
        .map(|note| session.show(&wording::of_diagnostic(note)));
    let others = outcome.warnings.iter().map(|warning| wording::of(warning));
    let skipped = outcome.skipped_rows().map(|rows| format!("skipped {rows}"));
    let warnings = notes.chain(others).chain(skipped).map(|it| printable(&it));
    let failed = outcome
        .failed_assertions()
        .map(|it| printable(&it.to_string()));
    (Frame(frame), profile, warnings.collect(), failed.collect())
}
