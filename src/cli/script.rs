//! The session that a command line asks for, and reports against its query's text.

use super::options::{ExecutionOptions, InputOptions, QueryOptions};
use super::{Failure, console};
use crate::session::Session;
use mrql_compiler::{Diagnostic, syntax};
use mrql_engine::{Error, Request};
use mrql_engine::{Outcome, Query};
use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

const ADVICE: &str = "name a query file first, or give the query's text with -e";

/// A session with these options, and as yet no query and no input.
pub fn unbound(input: &InputOptions, execution: &ExecutionOptions) -> Result<Session, Failure> {
    let mut session = Session::new(Request {
        reading: input.reading(),
        environment: input.environment(),
        is_strict: execution.strict,
        tuning: execution.tuning()?,
        ..Request::default()
    });
    if let Some(cluster) = execution.engine.cluster() {
        session.use_cluster(cluster.clone());
    }
    Ok(session)
}

pub fn session(
    query: QueryOptions,
    input: &InputOptions,
    execution: &ExecutionOptions,
) -> Result<Session, Failure> {
    let mut session = unbound(input, execution)?;
    let mut files: Vec<_> = query.first.into_iter().chain(query.files).collect();
    match query.expression {
        Some(text) => session.request.script.text = text,
        None => session
            .read_query(files.remove(0))
            .map_err(|error| Failure::usage(format!("{error}; {ADVICE}")))?,
    }
    session.request.script.files = files;
    session.request.script.inputs = query.input;
    session.request.script.parameters = query.set;
    session.request.script.since = query.since;
    session.request.script.until = query.until;
    session.request.script.unordered = query.unordered;
    Ok(session)
}

/// The query lives until the process ends, which frees it faster than it could itself.
pub fn compile(session: &mut Session) -> Result<ManuallyDrop<Query>, Failure> {
    let may_await_typing = session.request.script.files.is_empty() && io::stdin().is_terminal();
    let _compiling = may_await_typing.then(explain_a_long_wait);
    let query = session.compile().map(ManuallyDrop::new);
    query.map_err(|error| match Failure::in_session(session, &error) {
        Failure::Usage(message) if may_be_data(session) => {
            Failure::Usage(format!("{message}If {} is data: {ADVICE}.", session.name()))
        }
        failure => failure,
    })
}

fn may_be_data(session: &Session) -> bool {
    let file = session.file.as_ref();
    file.is_some_and(|file| file.extension().is_none_or(|extension| extension != "mr"))
        && syntax::parse(&session.request.script.text).is_err()
}

/// Says what looks like a slip in a query that is not run. Under `--strict` that is a failure.
pub fn review(
    session: &Session,
    query: &Query,
    execution: &ExecutionOptions,
) -> Result<(), Failure> {
    let warnings = query.warnings();
    if execution.strict && !warnings.is_empty() {
        return Err(Error::Strict(warnings.iter().map(Diagnostic::in_one_line).collect()).into());
    }
    if !execution.quiet {
        for warning in &warnings {
            console::warning(&session.show(warning));
        }
    }
    Ok(())
}

/// Says what a run found to be odd, in the query, the input or the history, and which rows it skipped.
pub fn report(session: &Session, outcome: &Outcome, execution: &ExecutionOptions) {
    if !execution.quiet {
        for note in &outcome.notes {
            console::warning(&session.show(note));
        }
        for warning in &outcome.warnings {
            console::warning(warning);
        }
        for note in outcome.remarks.iter().chain(&session.guard_notes()) {
            console::note(note);
        }
    }
    console::skipped_rows(outcome);
}

/// A user who forgot to name a file would otherwise face a silent terminal. Dropping the result calls it off.
fn explain_a_long_wait() -> Sender<()> {
    let (waiting, ended) = mpsc::channel();
    std::thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
            console::note(
                "waiting for input; with no FILE, a source with no path reads standard input, up to Ctrl-D",
            );
        }
    });
    waiting
}
