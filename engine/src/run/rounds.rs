//! The one loop that tries again.
//!
//! Much of what a query needs shows only on the way: the sources that it names, a key or a wider type in a late row, the
//! columns of a `pivot`, a join table that outgrows its budget, a computed value that outgrows its type. Each ends a round. The next one starts from the syntax
//! tree again, and knows more. Nothing that has been learnt is taken back, so the rounds come to an end.
//!
//! ```text
//!   ┌─▶ check ─▶ plan ─▶ look ahead ─▶ attempt ─▶ Done
//!   │     │ Need             │            │ Restart
//!   └─ answer ◀──────────────┴────────────┘
//! ```

use super::planning::{Compiled, compile};
use crate::{Catalog, Config, Error, Restart};
use mrql_compiler::check::{Need, Pruner};
use mrql_compiler::logical::Scan;
use mrql_compiler::plan::Job;
use mrql_compiler::rules::Misprediction;
use mrql_compiler::{Diagnostic, Library, Plan, syntax};
use mrql_formats::{Field, Schema, Widening};
use mrql_values::{Constant, Type};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Instant;

/// No query has a use for so many, so more would be a fault of mrql's.
const MOST_ROUNDS: usize = 100_000;
/// So much of a source is read for its types where the query could do without: for `explain`, or before a `limit`.
pub const GLANCE_BYTES: u64 = 16 << 20;
/// So much of a source is read before a query is refused for the types of the first rows.
const BYTES_BEFORE_REFUSAL: u64 = 256 << 20;
/// Their read buffers are outside the memory budget.
const MOST_LOOKING_THREADS: usize = 8;
const ALL_PARTS: RangeInclusive<u64> = 0..=u64::MAX;

/// How an attempt ends, unless it fails.
pub enum Ending<T> {
    Done(T),
    Restart(Restart),
    /// It has run the plan that finds the columns of a `pivot`, and these are its rows.
    PivotValues(Vec<Constant>),
}

/// A query, and all that its rounds have learnt.
pub struct Rounds {
    pub config: Config,
    pub library: Library,
    pub catalog: Catalog,
    /// The latest plan.
    pub compiled: Compiled,
    pub compile_seconds: f64,
    tree: syntax::Program,
    /// Whether nothing has been learnt since that plan was made.
    is_current: bool,
    /// See [`RuleContext::mispredicted`](mrql_compiler::rules::RuleContext::mispredicted).
    mispredicted: Vec<Misprediction>,
    /// The value that has ended the last attempt, until the chunks after it have been looked at.
    misfit: Option<(usize, Widening)>,
    /// Whether the sources have been read as far as the plan calls for before its first attempt.
    has_looked_ahead: bool,
    /// How many sources have had their text sampled.
    sampled_sources: usize,
}

impl Rounds {
    pub fn new(config: Config, library: Library, tree: syntax::Program) -> Self {
        Self {
            config,
            library,
            catalog: Catalog::default(),
            compiled: Compiled::default(),
            compile_seconds: 0.0,
            tree,
            is_current: false,
            mispredicted: Vec::new(),
            misfit: None,
            has_looked_ahead: false,
            sampled_sources: 0,
        }
    }

    /// Makes a new plan, for a change from outside.
    pub fn plan(&mut self) -> Result<(), Error> {
        self.is_current = false;
        self.until_done(|_| Ok(Ending::Done(())))
    }

    /// Plans the query and makes an `attempt` with that plan, until one is done.
    pub fn until_done<T>(
        &mut self,
        mut attempt: impl FnMut(&Self) -> Result<Ending<T>, Error>,
    ) -> Result<T, Error> {
        for _ in 0..MOST_ROUNDS {
            if !self.is_current {
                let started = Instant::now();
                self.is_current = self.try_to_plan()? && !self.look_ahead();
                self.compile_seconds += started.elapsed().as_secs_f64();
                continue;
            }
            match attempt(self)? {
                Ending::Done(result) => return Ok(result),
                Ending::Restart(Restart::Replan(cause)) => self.mispredicted.push(cause),
                Ending::Restart(Restart::Widen(source, widening)) => {
                    self.catalog
                        .update(source, |source| source.widen(&widening))?;
                    self.misfit = Some((source, widening));
                }
                Ending::Restart(Restart::Shortfall(shortfall, message)) => {
                    if !self.catalog.schemas_mut().precision.raise(shortfall)
                        || !self.catalog.rewind()
                    {
                        return Err(Error::Evaluation(message));
                    }
                }
                Ending::PivotValues(values) => {
                    let survey = self.compiled.survey.as_ref().expect("its plan has run");
                    survey.conclude(values, self.catalog.schemas_mut())?;
                }
            }
            self.is_current = false;
        }
        let message = format!(
            "the query has been started {MOST_ROUNDS} times; declare its types with `types:`"
        );
        Err(Error::Engine(message))
    }

    /// Makes a plan, or else gives the checker one thing that it needs. Says whether there is a plan.
    fn try_to_plan(&mut self) -> Result<bool, Error> {
        let Self {
            tree,
            config,
            library,
            catalog,
            ..
        } = self;
        for index in catalog.numbers() {
            if catalog.source(index).has_pruned_by_own_column() {
                let mut pruner = Pruner::new(tree, &config.script, library, catalog.request(index));
                catalog.update(index, |source| {
                    source.correct_pruning(&mut |values| pruner.keeps(values))
                })?;
                return Ok(false);
            }
        }
        let mistake = match compile(tree, config, library, catalog, &self.mispredicted) {
            Ok(compiled) => {
                self.compiled = compiled;
                return Ok(true);
            }
            Err(Need::Source(request)) => {
                let pruner = Pruner::new(tree, &config.script, library, &request);
                catalog.open(*request, config, pruner)?;
                return Ok(false);
            }
            Err(Need::Keys(keys)) => {
                catalog.schemas_mut().assumptions.extend(keys);
                return Ok(false);
            }
            Err(Need::WiderTypes(_)) if self.look_for_wider_types() => return Ok(false),
            Err(
                Need::WiderTypes(mistake) | Need::Correction(mrql_compiler::Error::Query(mistake)),
            ) => *mistake,
            Err(Need::Column {
                name,
                sources,
                mistake,
            }) => self.catalog.advise(*mistake, &sources, &name),
            Err(Need::Correction(error)) => return Err(error.into()),
        };
        Err(match &self.misfit {
            Some((_, widening)) => Error::Unsuited(Box::new(Diagnostic {
                message: format!("{widening}: {}", mistake.message),
                ..mistake
            })),
            None => mistake.into(),
        })
    }

    /// Reads on until a column that the query mentions changes, and says whether one did. So a query that suits the
    /// input is not refused for the types of its first rows.
    fn look_for_wider_types(&mut self) -> bool {
        if self.sample_text() {
            return true;
        }
        let query = self.config.script.text.to_lowercase();
        let is_mentioned = |column: &str| mentions(&query, column);
        self.catalog.numbers().any(|index| {
            let source = self.catalog.source(index);
            let mut mentioned = source.probe(|column| is_mentioned(column.name));
            let late_keys = dotted_keys(&self.config.script.text, source.schema());
            mentioned
                .fields
                .extend(late_keys.into_iter().map(|key| Field::new(key, Type::Null)));
            let undecided = source.probe(|column| {
                (column.is_undecided() || column.has_undecided_meaning())
                    && is_mentioned(column.name)
            });
            let start = source.first_parts(BYTES_BEFORE_REFUSAL);
            self.look(index, mentioned, start)
                || self.config.goal.runs() && self.look(index, undecided, ALL_PARTS)
        })
    }

    /// The first rows of a column may be words, and most others numbers. Samples once, and says whether it has now.
    fn sample_text(&mut self) -> bool {
        let query = self.config.script.text.to_lowercase();
        let unsampled = self.sampled_sources..self.catalog.numbers().end;
        self.sampled_sources = unsampled.end;
        for index in unsampled.clone() {
            self.catalog.update(index, |source| {
                source.sample_text(|column| mentions(&query, column))
            });
        }
        !unsampled.is_empty()
    }

    /// Reads ahead where an attempt would learn a type too late or not at all, and says whether one has changed.
    fn look_ahead(&mut self) -> bool {
        // Looking as far ahead as the attempt had got costs no more than it did, and at least doubles the next one.
        if let Some((source, widening)) = &mut self.misfit
            && let (source, Some(part)) = (*source, widening.part.take())
            && let Some(scan) = self.scan_of(source, |_| true)
            && self.look(source, scan, part..=part.saturating_mul(2))
        {
            return true;
        }
        self.misfit = None;
        if self.compiled.orders_text && self.sample_text() {
            return true;
        }
        let has_changed = !self.has_looked_ahead
            && self
                .catalog
                .numbers()
                .any(|source| self.look_for_decision(source) || self.look_past_limits(source));
        self.has_looked_ahead = !has_changed;
        has_changed
    }

    /// Dates or amounts that read in two ways are text until some value decides. By then rows may have been written.
    fn look_for_decision(&mut self, index: usize) -> bool {
        let Some(read) = self.scan_of(index, |_| true) else {
            return false;
        };
        let source = self.catalog.source(index);
        let undecided =
            source.probe(|column| column.is_undecided() && read.slot(column.name).is_some());
        let parts = if self.config.goal.runs() {
            ALL_PARTS
        } else {
            source.first_parts(GLANCE_BYTES)
        };
        self.look(index, undecided, parts)
    }

    /// A `limit` stops the reading, so a later value could not widen a type. A small source is read through first. Of a
    /// large one, only the columns in which a value that is shown could change are.
    fn look_past_limits(&mut self, index: usize) -> bool {
        let limited = self.scan_of(index, |job| job.limit.is_some());
        let Some(limited) = limited.filter(|_| self.config.goal.runs()) else {
            return false;
        };
        let source = self.catalog.source(index);
        let scan = if source.bytes().is_some_and(|bytes| bytes <= GLANCE_BYTES) {
            limited
        } else {
            source.probe(|column| column.may_lose_spelling() && limited.slot(column.name).is_some())
        };
        self.look(index, scan, ALL_PARTS)
    }

    /// The scan of all that the `chosen` jobs read of a source, if they do.
    fn scan_of(&self, source: usize, chosen: impl Fn(&Job) -> bool) -> Option<mrql_formats::Scan> {
        let scans =
            Vec::from_iter(scans(&self.compiled.plan, chosen).filter(|scan| scan.source == source));
        (!scans.is_empty()).then(|| self.catalog.scan(&scans))
    }

    /// Whether these chunks of a source change a type that `scan` reads.
    fn look(
        &mut self,
        source: usize,
        scan: mrql_formats::Scan,
        parts: RangeInclusive<u64>,
    ) -> bool {
        let threads = self.config.tuning.threads.min(MOST_LOOKING_THREADS);
        self.catalog
            .update(source, |source| source.look_ahead(scan, parts, threads))
    }
}

/// Whether `query`, which is in lower case, has the name `column` as a word.
fn mentions(query: &str, column: &str) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    query
        .match_indices(&column.to_lowercase())
        .any(|(at, name)| {
            !query[..at].ends_with(is_letter) && !query[at + name.len()..].starts_with(is_letter)
        })
}

/// The keys such as `a.b` that `query` may mean where `schema` has the column `a`, and that a later row may bring.
fn dotted_keys<'q>(query: &'q str, schema: &Schema) -> BTreeSet<&'q str> {
    let mut keys = BTreeSet::new();
    if !schema.open {
        return keys;
    }
    for word in query.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)) {
        // It may begin with the name of its input.
        let unqualified = word.split_once('.').map(|(_, rest)| rest);
        for name in [word].into_iter().chain(unqualified) {
            let ends = name
                .match_indices('.')
                .map(|(at, _)| at)
                .chain([name.len()]);
            let is_unknown = |key: &&str| schema.column(key).is_none();
            let starts = ends.map(|end| &name[..end]);
            keys.extend(starts.skip_while(is_unknown).filter(is_unknown));
        }
    }
    keys
}

/// The readings of sources that feed the `chosen` jobs.
fn scans(plan: &Plan, chosen: impl Fn(&Job) -> bool) -> impl Iterator<Item = &Scan> {
    let jobs = plan.jobs.iter().filter(move |job| chosen(job));
    jobs.flat_map(|job| &job.branches)
        .filter_map(|branch| Some(&branch.feed.source()?.scan))
}
