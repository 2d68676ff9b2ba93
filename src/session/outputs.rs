//! Where the results of a session go, and the sinks that take them there.

use super::{Runner, Session};
use crate::page::{About, Origin};
use crate::sink;
use mrql_cluster::PartFiles;
use mrql_compiler::{Target, is_page};
use mrql_engine::Error;
use mrql_engine::{Query, Sink};
use mrql_formats::{WriteMode, as_url, is_s3, without_secrets};
use mrql_output::Target as Place;
use mrql_output::{OutputFormat, OutputOptions};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How results are written.
#[derive(Default)]
pub struct Output {
    /// Where the results with no `into` go. With no place, the caller gets the rows.
    place: Option<Place>,
    /// The format of those results, and of any whose name says none.
    format: Option<OutputFormat>,
    /// Whether a page shows the query, its parameters and its paths.
    pub with_query: bool,
    /// The time between runs, if the query runs again and again.
    pub refresh: Option<Duration>,
    /// The files that the caller writes beside the results.
    pub side_files: Vec<Place>,
}

impl Session {
    /// Sends the results with no `into` to `path`, or else to standard output.
    pub fn write_to(
        &mut self,
        path: Option<&PathBuf>,
        format: Option<OutputFormat>,
    ) -> Result<(), Error> {
        let place = sink::place(path);
        self.request.script.output_is_page =
            format.is_none() && path.is_some_and(|path| is_page(path));
        if !self.request.script.output_is_page {
            place.check_name(format)?;
        }
        self.output.place = Some(place);
        self.output.format = format;
        Ok(())
    }

    pub(super) fn is_returned(&self, result: &Target) -> bool {
        result.path.is_none() && self.output.place.is_none()
    }

    /// Where `result` goes, unless it is returned.
    pub(crate) fn place(&self, result: &Target) -> Place {
        match (&result.path, &self.output.place) {
            (None, Some(place)) => place.clone(),
            (path, _) => sink::place(path.as_ref()),
        }
    }

    /// The page that `result` goes on, if it goes on one.
    pub(crate) fn page_of<'a>(&'a self, result: &'a Target) -> Option<&'a Path> {
        match (&result.path, &self.output.place) {
            (Some(path), _) if is_page(path) && result.partition_by.is_none() => Some(path),
            (None, Some(Place::Path(path))) if self.request.script.output_is_page => Some(path),
            _ => None,
        }
    }

    /// How rows are written to `place`, in the format that its name says.
    pub(crate) fn options_at(&self, place: &Place) -> OutputOptions {
        OutputOptions {
            // A query with an unknown zone has been refused before it gets an output.
            zone: self.zone().unwrap_or(jiff::tz::TimeZone::UTC),
            threads: self.request.tuning.threads,
            temp_dir: self.request.tuning.temp_dir.clone(),
            ..self
                .guard_notes
                .options(place, self.request.reading.formula_guard)
        }
    }

    pub(crate) fn output_options(&self, result: &Target) -> OutputOptions {
        let place = self.place(result);
        let mut options = self.options_at(&place);
        if result.path.is_none() || result.partition_by.is_some() || place.needs_format() {
            options.format = self.output.format;
        }
        options
    }

    /// All that a run of `query` writes.
    pub(crate) fn places(&self, query: &Query) -> Vec<Place> {
        let mut pages = BTreeSet::new();
        query
            .results()
            .filter(|result| !self.is_returned(result))
            .filter(|result| self.page_of(result).is_none_or(|page| pages.insert(page)))
            .map(|result| self.place(result))
            .chain(self.output.side_files.iter().cloned())
            .collect()
    }

    /// Refuses outputs that make no sense for `query`, or that would destroy a file.
    pub(crate) fn check_outputs(&self, query: &Query) -> Result<(), Error> {
        let refuse = |message: &str| Err(Error::Usage(message.to_owned()));
        let unsent = query.results().filter(|it| it.path.is_none()).count();
        if unsent == 0 && matches!(self.output.place, Some(Place::Path(_))) {
            return refuse(
                "every result of the query has an `into`, so nothing would go to --output",
            );
        }
        if unsent > 1 && !self.request.script.output_is_page {
            return refuse("the query has several results, which need a page; add `-o page.html`");
        }
        let mut modes = query
            .results()
            .filter_map(|result| Some(result.partition_by?.mode));
        if self.output.refresh.is_some() && modes.any(|mode| mode != WriteMode::Replace) {
            return refuse(
                "--follow writes all rows at each refresh; add `replace` after `partition by …`",
            );
        }
        for result in query.results() {
            if result.partition_by.is_none() && self.page_of(result).is_none() {
                self.place(result)
                    .check_name(self.output_options(result).format)?;
            }
        }
        self.refuse_clashes(query, self.places(query))
    }

    /// Fails if one of `places` is the same file as another, or as one that a run of `query` reads.
    pub(crate) fn refuse_clashes(&self, query: &Query, places: Vec<Place>) -> Result<(), Error> {
        let inputs = query
            .files()
            .chain(&self.file)
            .chain(&self.request.environment.geoip);
        sink::refuse_clashes(query, places.into_iter(), inputs)
    }

    /// What makes the sinks of `query` as `open` does, except that no closed pipe keeps another output unwritten.
    pub(crate) fn opener<'a, F>(
        &'a self,
        query: &Query,
        open: F,
    ) -> impl Fn(&Target) -> Result<Box<dyn Sink>, Error> + use<'a, F>
    where
        F: Fn(&Target) -> Result<Box<dyn Sink>, Error>,
    {
        // The plan has a result for each `assert` too.
        let outputs = query.plan().results.len() + self.output.side_files.len();
        move |result| {
            let sink = open(result)?;
            if self.is_returned(result) {
                return Ok(sink);
            }
            Ok(self
                .pipes
                .outlasting_reader(sink, &self.place(result), outputs))
        }
    }

    /// Whether the reader of a pipe has gone, while other outputs go on.
    pub(crate) fn has_lost_reader(&self) -> bool {
        self.pipes.has_lost_reader()
    }

    /// A note for each file in which text has been guarded so far.
    pub(crate) fn guard_notes(&self) -> Vec<String> {
        self.guard_notes.notes()
    }

    /// A sink that writes `result` to its place. A cluster writes to a URL as a folder of part files.
    pub(crate) fn sink(
        &self,
        result: &Target,
        options: &OutputOptions,
    ) -> Result<Box<dyn Sink>, Error> {
        if let Some(page) = self.page_of(result) {
            return self.pages.sink(page, result, self.about()?);
        }
        let place = self.place(result);
        let url = match &place {
            Place::Path(path) => as_url(path),
            Place::Stdout => None,
        };
        match (url, &self.runner) {
            (Some(url), Runner::Cluster(cluster)) => Ok(Box::new(PartFiles {
                cluster: cluster.clone(),
                url: url.to_owned(),
                options: OutputOptions {
                    terminal_width: None,
                    ..options.clone()
                },
            })),
            (Some(url), _) if !is_s3(url) => Err(Error::Usage(format!(
                "only a cluster writes to {}; use s3://, or say `--engine hadoop` or `--engine spark`",
                without_secrets(url)
            ))),
            _ => sink::partitioned(result, options, &self.request.tuning)
                .unwrap_or_else(|| sink::formatted(place, &result.columns, options)),
        }
    }

    /// Says that the query will not run again, so that its pages need not wait for that.
    pub(crate) fn stop_reloading_pages(&self) -> Result<(), Error> {
        self.pages.stop_reloading()
    }

    fn about(&self) -> Result<About, Error> {
        let origin = || Origin::of(self.file.as_ref(), &self.request);
        Ok(About {
            origin: self.output.with_query.then(origin),
            made: self.request.environment.now,
            zone: self.zone()?,
            since: self.request.script.since.clone(),
            until: self.request.script.until.clone(),
            refresh: self.output.refresh,
        })
    }
}
