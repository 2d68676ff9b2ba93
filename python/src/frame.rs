//! Tables in memory, which cross as the capsules of Arrow's PyCapsule interface.

use crate::error::exception;
use mrql::session::Session;
use mrql_engine::{Error, Request};
use mrql_formats::CStream;
use mrql_values::{Arena, Constant, text};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use std::ffi::CStr;

const STREAM: &CStr = c"arrow_array_stream";

/// Record batches of one schema.
#[pyclass(frozen, module = "mrql._mrql")]
pub struct Frame(pub mrql_formats::Frame);

/// Why a stream was not read to its end.
struct Raised(PyErr);

impl From<mrql_formats::Error> for Raised {
    fn from(error: mrql_formats::Error) -> Self {
        Self(exception(&error.into(), &Session::default()))
    }
}

/// Reads the stream in `capsule` to its end, on this thread, since its maker may be tied to that.
pub fn import(capsule: &Bound<'_, PyCapsule>, name: &str) -> PyResult<mrql_formats::Frame> {
    let place = capsule.pointer_checked(Some(STREAM))?;
    // SAFETY: the interface says that a capsule of this name holds a stream, which its consumer may move.
    let stream = unsafe { CStream::take(place.as_ptr()) };
    let go_on = || Python::attach(|py| py.check_signals()).map_err(Raised);
    capsule
        .py()
        .detach(|| mrql_formats::Frame::import(stream, name, go_on))
        .map_err(|Raised(error)| error)
}

#[pymethods]
impl Frame {
    fn columns(&self) -> Vec<&str> {
        self.0.columns().collect()
    }

    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn batches(&self) -> Vec<Self> {
        self.0.batches().map(Self).collect()
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        PyCapsule::new_with_value(py, self.0.export(), STREAM)
    }

    /// The capsules of its schema, and of its rows as one array.
    fn array<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        let (schema, array) = self
            .0
            .export_array()
            .map_err(|error| Raised::from(error).0)?;
        Ok((
            PyCapsule::new_with_value(py, schema, c"arrow_schema")?,
            PyCapsule::new_with_value(py, array, c"arrow_array")?,
        ))
    }

    /// The names of its columns and then its first rows, spelled as a table on a terminal has them.
    fn head(&self, rows: usize) -> PyResult<Vec<Vec<String>>> {
        let mut lines = vec![
            self.0
                .columns()
                .map(|name| text::visible(name).to_string())
                .collect(),
        ];
        if self.0.rows() > 0 {
            lines.extend(
                spelled_rows(self.0.clone(), rows)
                    .map_err(|error| exception(&error, &Session::default()))?,
            );
        }
        Ok(lines)
    }
}

fn spelled_rows(frame: mrql_formats::Frame, most: usize) -> Result<Vec<Vec<String>>, Error> {
    let mut request = Request {
        script: mrql_compiler::Script::new(&format!("limit {most}")),
        ..Request::default()
    };
    request
        .script
        .files
        .push(request.reading.add_frame("result", frame));
    let (_, rows, _) = Session::new(request).run_to_rows()?;
    let spelled =
        |value: &Constant| text::visible(&text::to_string(value.value(&Arena::new()))).to_string();
    rows.map(|row| Ok(row?.iter().map(spelled).collect()))
        .collect()
}
