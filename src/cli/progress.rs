//! Runs a query under a progress bar.

use super::options::ExecutionOptions;
use super::{Failure, console};
use crate::session::Session;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use mrql_engine::Error;
use mrql_engine::{Encode, Phase, Progress, Sink};
use mrql_formats::Cancellation;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// A shorter run needs no bar, and one that flashed by would only distract.
const PATIENCE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(100);
const OF_KNOWN_SIZE: &str = "{msg} {wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left";
const OF_UNKNOWN_SIZE: &str = "{msg} {spinner} {bytes}, {bytes_per_sec}";

/// How far a run has got, and the bar that shows it.
pub struct Bar {
    pub progress: Progress,
    bar: Option<ProgressBar>,
}

impl Bar {
    /// `sink`, which takes the bar away before it writes to the same screen.
    pub fn yielding_to(&self, sink: Box<dyn Sink>) -> Box<dyn Sink> {
        match self.bar.clone() {
            Some(bar) if sink.is_stream() && console::terminal_width().is_some() => {
                Box::new(Onscreen { sink, bar })
            }
            _ => sink,
        }
    }
}

/// Does `run`, a run of `session`, and shows its progress on a terminal.
pub fn show<T>(
    session: &Session,
    options: &ExecutionOptions,
    run: impl FnOnce(&Bar) -> Result<T, Error>,
) -> Result<T, Failure> {
    let is_shown = !options.quiet && io::stderr().is_terminal();
    let shown = Bar {
        progress: Progress::default(),
        bar: is_shown.then(ProgressBar::hidden),
    };
    let outcome = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel();
        if let Some(bar) = &shown.bar {
            scope.spawn(|| follow(&shown.progress, bar, ended));
        }
        run(&shown)
    });
    outcome.map_err(|error| Failure::in_session(session, &error))
}

fn follow(progress: &Progress, bar: &ProgressBar, ended: Receiver<()>) {
    let goes_on_after =
        |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) && !bar.is_finished();
    let mut shown = None;
    while goes_on_after(if shown.is_some() { REFRESH } else { PATIENCE }) {
        let (phase, done) = progress.now();
        bar.set_position(done);
        if shown.as_ref() != Some(&phase) {
            begin(bar, &phase);
        }
        if shown.replace(phase).is_none() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.tick();
    }
    clear(bar);
}

fn begin(bar: &ProgressBar, phase: &Phase) {
    let template = if phase.bytes.is_some() {
        OF_KNOWN_SIZE
    } else {
        OF_UNKNOWN_SIZE
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
    bar.set_length(phase.bytes.unwrap_or(0));
    bar.set_message(phase.name.clone());
    bar.reset_eta();
}

fn clear(bar: &ProgressBar) {
    if !bar.is_finished() {
        bar.finish_and_clear();
    }
}

/// A sink that writes where the bar is drawn, and so takes the bar away first.
struct Onscreen {
    sink: Box<dyn Sink>,
    bar: ProgressBar,
}

impl Sink for Onscreen {
    fn encoder(&self) -> Encode {
        self.sink.encoder()
    }

    fn is_stream(&self) -> bool {
        true
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        clear(&self.bar);
        self.sink.write(bytes)
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.sink.flush()
    }

    fn prepare(&mut self, cancellation: &Cancellation) -> Result<(), Error> {
        clear(&self.bar);
        self.sink.prepare(cancellation)
    }

    fn finish(self: Box<Self>) -> Result<(), Error> {
        self.sink.finish()
    }
}
