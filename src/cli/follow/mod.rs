//! `--follow`: runs the query again whenever its result may have changed.
//!
//! Each refresh opens the sources afresh. A query that works row by row then skips to its bookmarks, and its rows are
//! appended. Any other is an incremental run, whose result replaces the last.

mod appended;
mod messages;
mod replaced;
mod screen;
mod stop;

use super::Failure;
use super::incremental::scratch_file;
use super::invocation::Invocation;
use appended::AppendedResults;
use messages::Messages;
use mrql_compiler::syntax;
use mrql_engine::Error;
use mrql_engine::{Bookmarks, Cache, Local, Outcome, Progress, Query};
use mrql_formats::Watch;
use replaced::ReplacedResults;
use std::sync::Arc;
use std::time::{Duration, Instant};
use stop::Stop;

/// How soon a signal or a resized window is noticed.
const TICK: Duration = Duration::from_millis(50);
/// Looking for changes takes at most one part in so many of the time, as long as it is done once for each `--every`.
const LOOKING_SHARE: u32 = 300;

#[derive(clap::Args)]
#[command(next_help_heading = "Recurring runs")]
pub struct FollowOptions {
    /// Keep the result current as files grow, rotate and appear, until Ctrl-C
    #[arg(long)]
    pub follow: bool,
    /// The least time between two refreshes of --follow: 200ms, 5s, 1m
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = interval, requires = "follow")]
    pub every: Duration,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let parsed = text
        .parse::<jiff::SignedDuration>()
        .ok()
        .and_then(|it| Duration::try_from(it).ok());
    let allowed = Duration::from_millis(1)..=Duration::from_secs(24 * 3600);
    parsed
        .filter(|it| allowed.contains(it))
        .ok_or("expected a duration from 1ms to 24h, such as 200ms or 5s")
}

struct Follower {
    invocation: Invocation,
    watch: Arc<Watch>,
    stop: Arc<Stop>,
    /// The first refresh that gets as far as a plan decides.
    mode: Option<Refreshing>,
    replaced: ReplacedResults,
    messages: Messages,
    has_succeeded: bool,
    depends_on_clock: bool,
}

enum Refreshing {
    RowByRow(Bookmarks, AppendedResults),
    Whole,
}

/// Why a refresh gave no result.
enum Setback {
    /// The files may yet change so that it does.
    Passing(String),
    Final(Failure),
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Final(failure)
    }
}

/// Follows until a signal comes or the pipes end. Without a `cache`, up to `size` bytes are kept in a nameless file.
pub fn follow(
    mut invocation: Invocation,
    every: Duration,
    cache: Option<Cache>,
    size: u64,
) -> Result<(), Failure> {
    let request = &invocation.session.request;
    let temp_dir = request.tuning.temp_dir.clone();
    let watch = Arc::new(Watch::new(temp_dir.clone()));
    syntax::parse(&request.script.text)
        .map_err(|mistake| Failure::in_session(&invocation.session, &mistake.into()))?;
    let cache = match cache {
        Some(cache) => cache,
        None => Cache::in_scratch_file(
            scratch_file(&temp_dir).map_err(Failure::Run)?,
            temp_dir,
            size,
        )
        .for_one_query(),
    };
    invocation.session.follow(cache, watch.clone());
    invocation.session.output.refresh = Some(every);
    let stop =
        Stop::install().map_err(|cause| Failure::Run(format!("cannot handle signals: {cause}")))?;
    let replaced = ReplacedResults::default();
    let messages = Messages::new(replaced.screen(), invocation.execution.quiet);
    let mut follower = Follower {
        invocation,
        watch,
        stop,
        mode: None,
        replaced,
        messages,
        has_succeeded: false,
        depends_on_clock: false,
    };
    let followed = follower.run(every);
    follower.replaced.leave_screen();
    follower.messages.release();
    let stopped = follower.invocation.session.stop_reloading_pages();
    followed.and(stopped.map_err(Failure::from))
}

impl Follower {
    fn run(&mut self, every: Duration) -> Result<(), Failure> {
        loop {
            let started = Instant::now();
            let is_current = self.refresh_or_report()?;
            // Files have no end to wait for, so the other outputs are complete with this refresh.
            let is_unread =
                self.invocation.session.has_lost_reader() && !self.watch.has_open_pipes();
            if (self.watch.has_ended() || is_unread) && is_current {
                return self
                    .end(false)
                    .and_then(|()| self.messages.check_assertions());
            }
            if !self.await_change(started + every, every) {
                return self.end(self.watch.has_changed() || self.depends_on_clock);
            }
        }
    }

    /// Waits until a refresh is due, not before `earliest`, and says whether one is. Otherwise a signal has come.
    fn await_change(&mut self, earliest: Instant, every: Duration) -> bool {
        let mut next_look = earliest;
        while !self.stop.is_requested() {
            let now = Instant::now();
            if self.replaced.needs_redraw() {
                return true;
            }
            if now >= next_look {
                if self.depends_on_clock || self.watch.has_changed() {
                    return true;
                }
                next_look = now + (now.elapsed() * LOOKING_SHARE).max(TICK).min(every);
            }
            std::thread::sleep(
                next_look
                    .saturating_duration_since(Instant::now())
                    .min(TICK),
            );
        }
        false
    }

    fn end(&mut self, is_outdated: bool) -> Result<(), Failure> {
        // What was on the screen is gone with it, so it is printed once more.
        if self.replaced.leave_screen() || is_outdated {
            self.refresh_or_report()?;
        }
        match self.mode.take() {
            Some(Refreshing::RowByRow(_, results)) => Ok(results.finish()?),
            _ => Ok(()),
        }
    }

    /// Refreshes the results, and says whether that has worked.
    fn refresh_or_report(&mut self) -> Result<bool, Failure> {
        let refreshed = self.refresh();
        self.watch.check()?;
        self.watch
            .take_warnings()
            .into_iter()
            .for_each(|warning| self.messages.warn(warning));
        let is_current = refreshed.is_ok();
        match refreshed {
            Ok(outcome) => {
                self.watch.release();
                // One run is enough for the history, which later ones would push everything else out of.
                (
                    self.has_succeeded,
                    self.invocation.session.request.tuning.records,
                ) = (true, false);
                self.messages.report(
                    &outcome,
                    &self.invocation.session,
                    matches!(self.mode, Some(Refreshing::RowByRow(..))),
                );
                for note in self.invocation.session.guard_notes() {
                    self.messages.note_once(note);
                }
            }
            Err(Setback::Passing(message)) if message.is_empty() => {}
            Err(Setback::Passing(message)) => self.messages.warn_once(format!(
                "cannot refresh the result until the input changes: {message}"
            )),
            Err(Setback::Final(failure)) => return Err(failure),
        }
        self.replaced.draw()?;
        Ok(is_current)
    }

    fn refresh(&mut self) -> Result<Outcome, Setback> {
        let started = Instant::now();
        let query = self.invocation.session.compile();
        let mut query = query.map_err(|error| self.setback(&error))?;
        self.invocation
            .session
            .check_outputs(&query)
            .map_err(Failure::from)?;
        self.stop.watch(self.invocation.session.places(&query));
        if self.mode.is_none() {
            self.mode = Some(self.choose_mode(&query)?);
        }
        let (invocation, progress) = (&self.invocation, Progress::default());
        let records = invocation.records.open().map_err(Failure::from)?;
        let (run, moved) = match &self.mode {
            Some(Refreshing::RowByRow(bookmarks, results)) => {
                let moved = query
                    .skip_to(bookmarks.clone())
                    .map_err(|error| self.setback(&error))?;
                let open = invocation
                    .session
                    .opener(&query, |result| results.sink(result, invocation));
                (query.run_uncommitted(&Local, &open, &progress), moved)
            }
            _ => {
                let open = invocation
                    .session
                    .opener(&query, |result| self.replaced.sink(result, invocation));
                let run = query.run_uncommitted(invocation.session.engine(), &open, &progress);
                self.depends_on_clock = query.calls_now();
                (run, Bookmarks::new())
            }
        };
        let outcome = invocation.commit(
            run.map_err(|error| self.setback(&error))?,
            &query,
            records,
            started,
        )?;
        if let Some(Refreshing::RowByRow(bookmarks, _)) = &mut self.mode {
            *bookmarks = moved;
            query.note_types(bookmarks);
        }
        Ok(outcome)
    }

    fn choose_mode(&self, query: &Query) -> Result<Refreshing, Failure> {
        let can_append = query
            .results()
            .all(|result| appended::can_append(result, &self.invocation));
        match query.first_bookmarks().filter(|_| can_append) {
            Some(_) if self.invocation.records.keeps_rejects() => Err(Failure::usage(
                "--rejects does not work with --follow on a row-by-row query; remove one of the two options",
            )),
            Some(bookmarks) => Ok(Refreshing::RowByRow(bookmarks, AppendedResults::default())),
            None => Ok(Refreshing::Whole),
        }
    }

    fn setback(&self, error: &Error) -> Setback {
        use mrql_formats::Error::{Changed, File, NoFiles, Read};
        let may_pass = self.has_succeeded && !self.watch.has_ended();
        let is_of_schema = matches!(error, Error::Query(_) | Error::Usage(_));
        match (error, Failure::in_session(&self.invocation.session, error)) {
            // The watch has said so, or the next refresh follows at once.
            (Error::Format(error), _) if matches!(**error, NoFiles(_) | Changed(_)) => {
                Setback::Passing(String::new())
            }
            (Error::Format(error), Failure::Run(message))
                if may_pass && matches!(**error, Read { .. } | File { .. }) =>
            {
                Setback::Passing(message)
            }
            _ if is_of_schema && self.watch.awaits_lines() => Setback::Passing(String::new()),
            // A file that has just been rotated may have too few lines to show its format. A pipe has shown it by now.
            (_, Failure::Usage(message)) if is_of_schema && may_pass && !self.watch.has_pipes() => {
                Setback::Passing(message)
            }
            (_, failure) => Setback::Final(failure),
        }
    }
}
