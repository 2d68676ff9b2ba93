//! A query, and what is bound to it.

use super::{Batches, Error, Rows, Type, Value};
use crate::session::Session;
use mrql_compiler::{Script, syntax};
use mrql_engine::Request;
use mrql_formats::FormulaGuard;
use mrql_stdlib::Function;
use mrql_values::Constant;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

/// A query that has been parsed. Its names and types are checked against its inputs whenever it is run.
///
/// Unless told otherwise it uses all cores and 1 GiB of memory, keeps no history, and reads times as UTC.
#[derive(Clone, Debug)]
#[must_use]
pub struct Query {
    request: Request,
}

impl Query {
    /// Parses `text`. Paths in it are relative to the current folder.
    pub fn new(text: &str) -> Result<Self, Error> {
        syntax::parse(text).map_err(Error::new)?;
        Ok(Self {
            request: Request {
                script: Script::new(text),
                ..Request::default()
            },
        })
    }

    /// Adds a file, folder or glob for the first source to read in place of its own path.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.script.files.push(path.into());
        self
    }

    /// Does the same for the source called `name`.
    pub fn input(mut self, name: &str, path: impl Into<PathBuf>) -> Self {
        self.request
            .script
            .inputs
            .push((name.to_owned(), path.into()));
        self
    }

    /// Adds a table in memory for the first source to read in place of its own path.
    pub fn batches(mut self, batches: &Batches) -> Self {
        let path = self
            .request
            .reading
            .add_frame("frame", batches.frame.clone());
        self.file(path)
    }

    /// Does the same for the source called `name`.
    pub fn input_batches(mut self, name: &str, batches: &Batches) -> Self {
        let path = self.request.reading.add_frame(name, batches.frame.clone());
        self.input(name, path)
    }

    /// Sets a `param`. The value is read as the type of the default, never as query text.
    pub fn parameter(mut self, name: &str, value: impl Display) -> Self {
        self.request
            .script
            .parameters
            .retain(|(other, _)| other != name);
        self.request
            .script
            .parameters
            .push((name.to_owned(), value.to_string()));
        self
    }

    /// Lets the query call `body` as the function `name`.
    ///
    /// `body` sees nulls, runs on any thread, and must give equal results for equal arguments. Its error, or a
    /// result that is neither null nor of the type `returns`, fails the run.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("words.txt");
    /// # std::fs::write(&path, "stressed\n")?;
    /// use mrql::{Query, Type, Value};
    ///
    /// let reverse = |arguments: &[Value]| match arguments {
    ///     [Value::Text(text)] => Ok(Value::Text(text.chars().rev().collect())),
    ///     _ => Ok(Value::Null),
    /// };
    /// let query = Query::new("select reverse(line)")?.function("reverse", &[Type::Text], Type::Text, reverse);
    /// let first = query.file(path).run()?.next().unwrap()?;
    /// assert_eq!(first[0].to_string(), "desserts");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn function(
        mut self,
        name: &str,
        parameters: &[Type],
        returns: Type,
        body: impl Fn(&[Value]) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        let body = move |arguments: &[Constant]| {
            body(
                &arguments
                    .iter()
                    .cloned()
                    .map(Value::of_argument)
                    .collect::<Vec<_>>(),
            )
            .map(Value::into_constant)
        };
        let parameters = parameters.iter().map(Type::inner).collect();
        self.request.functions.push(Function::custom(
            name,
            parameters,
            returns.inner(),
            Arc::new(body),
        ));
        self
    }

    /// Sets the zone of times with no offset: a name such as `Europe/Berlin`, or an offset such as `+02:00`.
    pub fn timezone(mut self, zone: &str) -> Self {
        self.request.environment.timezone = Some(zone.to_owned());
        self
    }

    /// Reads and writes `.csv` and `.tsv` files as they are, with no `'` before text that a spreadsheet would run.
    pub fn verbatim(mut self) -> Self {
        self.request.reading.formula_guard = FormulaGuard::Nowhere;
        self
    }

    /// Sets how many threads work; 0 counts as 1.
    pub fn threads(mut self, threads: usize) -> Self {
        self.request.tuning.threads = threads.clamp(1, crate::session::MOST_THREADS as usize);
        self
    }

    /// Sets the budget, in bytes, past which the job spills to the temporary folder.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.request.tuning.memory = bytes;
        self
    }

    /// Keeps statistics of each run in `folder`, to balance the next. They include the heaviest keys.
    pub fn history(mut self, folder: impl Into<PathBuf>) -> Self {
        self.request.tuning.history = Some(folder.into());
        self
    }

    /// Checks the query against its inputs, and gives its plan as `mrql explain` shows it.
    pub fn explain(&self) -> Result<String, Error> {
        let mut session = self.session();
        session.request.goal = mrql_engine::Goal::Check;
        let query = session.compile().map_err(Error::new)?;
        Ok(query.plan().to_string())
    }

    /// Runs the query to its end. Results with an `into` go to their files or pages; the one without is returned.
    pub fn run(&self) -> Result<Rows, Error> {
        let (columns, spool, outcome) = self.session().run_to_rows().map_err(Error::new)?;
        Ok(Rows::new(columns, spool, outcome))
    }

    /// The same, but the result is kept in memory as Arrow's arrays, whatever its size.
    pub fn run_to_batches(&self) -> Result<Batches, Error> {
        let (frame, outcome) = self.session().run_to_frame().map_err(Error::new)?;
        Ok(Batches::of_run(frame, &outcome))
    }

    fn session(&self) -> Session {
        Session::new(self.request.clone())
    }
}
