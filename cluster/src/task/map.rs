//! A map task: from a share of the input to blocks or, in a job with no shuffle, to rows.

use super::{Exchange, OutputFile, StageContext, exchange, lock};
use crate::failed;
use crate::files::{self, Extent};
use crate::message::{Input, Mapped, Report, Share};
use mrql_engine::Error;
use mrql_engine::{Encode, JoinTables, MapInput, MapOutput, Progress};
use mrql_formats::Remote;
use mrql_runtime::{Block, Segment, Stored};
use mrql_values::columnar;
use std::sync::{Arc, Mutex};

/// The rows that a map task has written for a job with no shuffle.
struct Written {
    extent: Extent,
    /// How many more rows the job's limit allows, if it has one.
    wanted: Option<u64>,
    /// The part in which the limit was reached.
    last_part: Option<u64>,
}

impl Written {
    fn add(&mut self, segment: Segment, file: &OutputFile<'_>) -> Result<(), Error> {
        segment
            .chunks
            .into_iter()
            .try_for_each(|chunk| match &mut self.wanted {
                Some(wanted) => file.extend(
                    &mut self.extent,
                    &columnar::first_rows(&chunk.load()?, wanted),
                ),
                None => file.extend(&mut self.extent, &chunk.load()?),
            })
    }
}

fn refuse_missing_files(share: &Share) -> Result<(), Error> {
    let Input::Split(_, split) = &share.input else {
        return Ok(());
    };
    let Some(path) = split.local_files().find(|path| !path.exists()) else {
        return Ok(());
    };
    let advice = "a path with no scheme must be the same file on every machine; or use a URL, as in hdfs:///logs";
    Err(failed(format!(
        "this worker has no {}; {advice}",
        path.display()
    )))
}

impl StageContext<'_> {
    /// Maps a share for all jobs of the stage. A job with a limit has the stage to itself.
    pub(super) fn map(
        &self,
        share: &Share,
        exchange: &dyn Exchange,
        files: &[OutputFile<'_>],
        report: &mut Report,
    ) -> Result<(), Error> {
        refuse_missing_files(share)?;
        let (jobs, chunks, encode): (_, _, Encode) = (
            &self.stage.jobs,
            self.chunks(share),
            Arc::new(columnar::write),
        );
        let branches: Vec<_> = jobs
            .iter()
            .map(|staged| &staged.job.branches[share.branch])
            .collect();
        let tables = branches
            .iter()
            .enumerate()
            .map(|(job, branch)| self.join_tables(job, [&branch.flow]));
        let tables = tables.collect::<Result<Vec<_>, _>>()?;
        let input = self.input(share, &chunks, None, self.link.clone());

        let start = |job: usize| Written {
            extent: files[job].start(),
            wanted: jobs[job].job.limit,
            last_part: None,
        };
        let written: Vec<_> = (0..jobs.len()).map(|job| Mutex::new(start(job))).collect();
        let deliver = |job: usize, part: u64, segment: Segment| {
            let mut written = lock(&written[job]);
            written.add(segment, &files[job])?;
            if written.wanted == Some(0) {
                written.last_part.get_or_insert(part - share.parts.start);
                input.stop();
            }
            Ok(())
        };
        let deliveries: Vec<_> = (0..jobs.len())
            .map(|job| move |part, segment| deliver(job, part, segment))
            .collect();
        let task = |job: usize| {
            let output = jobs[job].table.as_ref().map_or(
                MapOutput::Rows(&encode, &deliveries[job]),
                MapOutput::Shuffle,
            );
            let task = self.code[job].map_task(
                share.branch,
                output,
                self.context(&tables[job], jobs.len()),
            );
            task.after(&branches[..job]).starting_at(share.parts.start)
        };
        let blocks = input.map(
            1,
            || (0..jobs.len()).map(task).collect(),
            &Progress::default(),
        );

        for (written, code) in written.iter().zip(&self.code) {
            let Written { extent, wanted, .. } = &*lock(written);
            let rows = code
                .job
                .limit
                .zip(*wanted)
                .map_or(0, |(limit, wanted)| limit - wanted);
            report.mapped.push(Mapped {
                extent: extent.clone(),
                rows,
                warnings: code.warnings.take(None),
            });
        }
        let last_part = lock(&written[0]).last_part;
        if let MapInput::Source(_, pass) = &input {
            let account = report.account.insert(pass.split_stats(last_part)?);
            if account.parts() > share.parts.end - share.parts.start {
                let message =
                    "an archive unpacks to more rows than its task can number; raise --split-size";
                return Err(Error::Evaluation(message.to_owned()));
            }
        }
        let blocks = match blocks {
            Err(_) if last_part.is_some() => Vec::new(),
            blocks => blocks.map_err(|(_, error)| error)?,
        };
        for ((staged, reducers), blocks) in jobs.iter().zip(self.stage.reducers()).zip(blocks) {
            if let Some(table) = &staged.table {
                exchange::send_all(blocks, table, reducers.start, exchange)?;
            }
        }
        Ok(())
    }

    /// The blocks that a [`Sample`](mrql_runtime::balance::Sample) takes, of about `bytes` of a share that only `job`
    /// reads.
    pub fn sample(
        &self,
        job: usize,
        share: &Share,
        bytes: u64,
        tables: &JoinTables,
        remote: Arc<dyn Remote>,
    ) -> Vec<Block> {
        let (chunks, context) = (self.chunks(share), self.context(tables, 1));
        let tasks = || {
            vec![
                self.code[job]
                    .map_task(share.branch, MapOutput::Unrouted, context)
                    .starting_at(share.parts.start),
            ]
        };
        // A row that fails is for the real pass to report, in its turn.
        let mapped =
            self.input(share, &chunks, Some(bytes), remote)
                .map(1, tasks, &Progress::default());
        mapped.into_iter().flatten().flatten().collect()
    }

    fn chunks(&self, share: &Share) -> Vec<Stored> {
        if let Input::Rows(rows) = &share.input {
            files::chunks(rows, self.link, &self.store)
        } else {
            Vec::new()
        }
    }

    /// All of a share, or a sample of about so many bytes.
    fn input<'s>(
        &self,
        share: &Share,
        chunks: &'s [Stored],
        sample: Option<u64>,
        remote: Arc<dyn Remote>,
    ) -> MapInput<'s> {
        match (&share.input, sample) {
            (Input::Rows(_), None) => MapInput::rows(chunks),
            (Input::Rows(_), Some(bytes)) => MapInput::sample_of_rows(chunks, bytes),
            (Input::Split(source, split), Some(bytes)) if bytes < split.bytes() => {
                MapInput::Source(*source, split.sample(&remote, bytes))
            }
            (Input::Split(source, split), _) => {
                let pass = split.start(&remote);
                if self.stage.keeps_rejects {
                    pass.keep_rejects();
                }
                MapInput::Source(*source, pass)
            }
        }
    }
}
