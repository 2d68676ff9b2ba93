//! A map task: from a share of the input to blocks or, in a job with no shuffle, to rows.

use super::{Exchange, OutputFile, StageContext, exchange, lock};
use crate::message::{Input, Report, Share};

use crate::{failed, files};
use mrql_compiler::Error;

use mrql_engine::{Encode, JoinTables, MapInput, MapOutput, Progress};
use mrql_formats::Remote;
use mrql_runtime::partition::SegmentId;
use mrql_runtime::{Block, Segment, Stored};
use mrql_values::columnar;
use std::sync::{Arc, Mutex};

impl StageContext<'_> {
    pub(super) fn map(
        &self,
        share: &Share,
        exchange: &dyn Exchange,
        file: &OutputFile<'_>,
        report: &mut Report,
    ) -> Result<(), Error> {
        if let Input::Split(_, split) = &share.input
            && let Some(path) = split.local_files().find(|path| !path.exists())
        {
            let advice =
                "a path with no scheme must be the same file on every machine; or use a URL, as in hdfs:///logs";
            return Err(failed(format!("this worker has no {}; {advice}", path.display())));
        }
        let (job, lookups, chunks) = (&self.stage.job, self.hash_joins()?, self.chunks(share));
        let (input, context) = (self.input(share, &chunks, None, self.link.clone()), self.context(&lookups));
        let (encode, limit): (Encode, _) = (Arc::new(columnar::write), job.limit.unwrap_or(u64::MAX));

        // The output so far, how many more rows the limit allows, and the part in which it was reached.
        let written = Mutex::new((file.start(), limit, None));
        let deliver = |part: u64, segment: Segment| {
            let (extent, wanted, last_part) = &mut *lock(&written);
            for chunk in segment.chunks {
                match (chunk.load()?, job.limit) {
                    (chunk, Some(_)) => file.extend(extent, &columnar::first_rows(&chunk, wanted))?,
                    (chunk, None) => file.extend(extent, &chunk)?,
                }
            }
            if *wanted == 0 {
                last_part.get_or_insert(part - share.parts.start);
                input.stop();
            }
            Ok(())
        };
        let output = self.stage.table.as_ref().map_or(MapOutput::Rows(&encode, &deliver), MapOutput::Shuffle);
        let tasks = || vec![self.code.map_task(share.branch, output, context).starting_at(share.parts.start)];
        let mapped = input.map(1, tasks, &Progress::default());

        let (extent, wanted, last_part) = lock(&written).clone();
        (report.segments, report.rows) = (vec![(SegmentId(0), extent)], limit - wanted);
        if let MapInput::Source(_, pass) = &input {
            let account = report.account.insert(pass.split_stats(last_part)?);
            if account.parts() > share.parts.end - share.parts.start {
                let message = "an archive unpacks to more rows than its task can number; raise --split-size";
                return Err(Error::Evaluation(message.to_owned()));
            }
        }
        match (mapped, &self.stage.table) {
            (Err((_, error)), _) if last_part.is_none() => Err(error),
            (Ok(blocks), Some(table)) => exchange::send_all(blocks.into_iter().flatten().collect(), table, exchange),
            _ => Ok(()),
        }
    }

    /// The blocks that a [`Sample`](mrql_runtime::balance::Sample) takes, of about `bytes` of a share.
    pub fn sample(&self, share: &Share, bytes: u64, lookups: &JoinTables, remote: Arc<dyn Remote>) -> Vec<Block> {
        let (chunks, context) = (self.chunks(share), self.context(lookups));
        let tasks =
            || vec![self.code.map_task(share.branch, MapOutput::Sample, context).starting_at(share.parts.start)];
        // A row that fails is for the real pass to report, in its turn.
        let mapped = self.input(share, &chunks, Some(bytes), remote).map(1, tasks, &Progress::default());
        mapped.into_iter().flatten().flatten().collect()
    }

    fn chunks(&self, share: &Share) -> Vec<Stored> {
        if let Input::Rows(rows) = &share.input { files::chunks(rows, self.link, &self.store) } else { Vec::new() }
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
