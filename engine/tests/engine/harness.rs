//! Runs queries on files in a temporary folder.

use mrql_compiler::{Target, Tuning};
use mrql_engine::{Encode, Engine, Local, Outcome, Progress, Query, Sink};
use mrql_engine::{Error, Request};
use mrql_values::{Arena, Constant, columnar, json};
use std::sync::{Arc, Mutex};
use tempfile::TempDir;

pub type Row = Vec<Constant>;

pub struct Folder(pub TempDir);

/// The rows of each result, in the plan's order.
pub struct Ran {
    pub results: Vec<Vec<Row>>,
    pub names: Vec<String>,
    pub outcome: Outcome,
}

struct Gather {
    rows: Vec<Row>,
    finished: Arc<Mutex<Vec<Vec<Row>>>>,
}

impl Sink for Gather {
    fn encoder(&self) -> Encode {
        Arc::new(columnar::write)
    }

    fn is_stream(&self) -> bool {
        false
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let arena = Arena::new();
        for batch in columnar::batches(bytes).map(|batch| batch.decode(&arena)) {
            self.rows
                .extend((0..batch.rows()).map(|at| batch.row(at).map(Constant::from).collect()));
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        self.finished.lock().unwrap().push(self.rows);
        Ok(())
    }
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    pub fn request(&self, text: &str) -> Request {
        let tuning = Tuning {
            threads: 2,
            ..Tuning::default()
        };
        Request {
            script: mrql_compiler::Script {
                folder: self.0.path().to_owned(),
                ..mrql_compiler::Script::new(text)
            },
            tuning,
            ..Request::default()
        }
    }

    /// The last result of `text`, as JSON arrays with spaces between them.
    pub fn rows(&self, text: &str) -> String {
        run(self.request(text))
            .unwrap_or_else(|error| panic!("{text}: {error}"))
            .text()
    }
}

pub fn run(request: Request) -> Result<Ran, Error> {
    run_on(&Local, request)
}

pub fn run_on(engine: &dyn Engine, request: Request) -> Result<Ran, Error> {
    let (mut query, finished) = (Query::new(request)?, Arc::default());
    let open = |_: &Target| -> Result<Box<dyn Sink>, Error> {
        Ok(Box::new(Gather {
            rows: Vec::new(),
            finished: Arc::clone(&finished),
        }))
    };
    let outcome = query.run(engine, &open, &Progress::default())?;
    let names = query
        .plan()
        .results
        .last()
        .unwrap()
        .columns
        .iter()
        .map(|(name, _)| name.clone())
        .collect();
    let results = std::mem::take(&mut *finished.lock().unwrap());
    Ok(Ran {
        results,
        names,
        outcome,
    })
}

pub fn to_json(values: Row) -> String {
    let mut text = Vec::new();
    json::write(Constant::List(values).value(&Arena::new()), &mut text);
    String::from_utf8(text).unwrap()
}

impl Ran {
    pub fn rows(&self) -> &[Row] {
        self.results.last().unwrap()
    }

    pub fn text(&self) -> String {
        self.rows()
            .iter()
            .cloned()
            .map(to_json)
            .collect::<Vec<_>>()
            .join(" ")
    }
}
