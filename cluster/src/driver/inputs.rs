//! Shares out the input of a job among map tasks, and takes in what they have read.

use super::Driver;
use crate::failed;
use crate::files::{self, Extent, NewFile, unique};
use crate::message::{Input, Mapped, Report, Share, StagedJob};
use mrql_compiler::plan::{BranchInput, SourceScan};
use mrql_engine::{Error, Position};
use mrql_formats::Cuts;
use mrql_runtime::Store;
use mrql_values::columnar;
use std::io::Write;
use std::slice;

impl Share {
    pub fn bytes(&self) -> u64 {
        match &self.input {
            Input::Split(_, split) => split.bytes(),
            Input::Rows(rows) => files::size(rows),
        }
    }
}

/// How `jobs` read the source of one branch. There are several jobs only if each has one branch, on the same source.
fn readings(jobs: &[StagedJob], branch: usize) -> Vec<&SourceScan> {
    jobs.iter()
        .filter_map(|staged| staged.job.branches[branch].feed.source())
        .collect()
}

impl Driver<'_> {
    /// In input order, and at least one for each branch.
    pub(super) fn shares(&self, jobs: &[StagedJob], cuts: Cuts) -> Result<Vec<Share>, Error> {
        let (mut shares, bytes) = (Vec::new(), self.options.split_bytes);
        for (number, branch) in jobs[0].job.branches.iter().enumerate() {
            let inputs: Vec<_> = match &branch.feed {
                BranchInput::Job(job) => files::shares(&self.outputs[job], bytes)
                    .into_iter()
                    .map(Input::Rows)
                    .collect(),
                BranchInput::Source(reading) => {
                    let scan = self.attempt.scan(&readings(jobs, number));
                    mrql_formats::splits(&scan, bytes, cuts)?
                        .into_iter()
                        .map(|split| Input::Split(reading.scan.source, Box::new(split)))
                        .collect()
                }
            };
            let each = Position::PARTS / inputs.len() as u64;
            let share = |(at, input)| Share {
                branch: number,
                parts: at * each..(at + 1) * each,
                input,
            };
            shares.extend((0..).zip(inputs).map(share));
        }
        Ok(shares)
    }

    /// The rows that the map tasks wrote for each job, up to its limit; or the first error in input order.
    pub(super) fn gather(
        &self,
        jobs: &[StagedJob],
        shares: &[Share],
        reports: Vec<Report>,
    ) -> Result<Vec<Vec<Extent>>, Error> {
        let (mut reports, mut wanted) =
            (reports.into_iter(), jobs[0].job.limit.unwrap_or(u64::MAX));
        let (mut rows, mut summaries, mut all_warnings) =
            (vec![Vec::new(); jobs.len()], Vec::new(), Vec::new());
        for shares in shares.chunk_by(|left, right| left.branch == right.branch) {
            let (readings, mut pass) = (readings(jobs, shares[0].branch), None);
            if let Some(source) = readings.first().map(|reading| reading.scan.source) {
                pass = Some((
                    source,
                    self.attempt
                        .catalog
                        .source(source)
                        .start(&self.attempt.scan(&readings))?,
                ));
            }
            let mut lines = 0;
            for (share, report) in shares.iter().zip(reports.by_ref()) {
                if wanted == 0 {
                    break;
                }
                let mut lines_before = 0;
                if let (Input::Split(_, split), Some((_, pass)), Some(account)) =
                    (&share.input, &pass, report.account)
                {
                    lines_before = if split.continues() { lines } else { 0 };
                    lines = lines_before + account.lines;
                    pass.absorb(split, account, lines_before);
                }
                for (
                    job,
                    Mapped {
                        extent,
                        rows: count,
                        warnings,
                    },
                ) in report.mapped.into_iter().enumerate()
                {
                    rows[job].push(if count > wanted {
                        self.cut(&extent, wanted)?
                    } else {
                        extent
                    });
                    all_warnings.push((jobs[job].number, warnings));
                    wanted = wanted.saturating_sub(count);
                }
                if let Some(failure) = report.failure.filter(|_| wanted > 0) {
                    return Err(failure.after(lines_before));
                }
            }
            summaries.extend(
                pass.map(|(source, pass)| pass.finish(None).map(|summary| (source, summary)))
                    .transpose()?,
            );
        }
        summaries
            .into_iter()
            .for_each(|(source, summary)| self.attempt.outcome().add_pass(source, summary));
        all_warnings.sort_by_key(|(job, _)| *job);
        all_warnings
            .into_iter()
            .for_each(|(_, of_task)| self.attempt.outcome().add_value_warnings(of_task));
        Ok(rows)
    }

    /// A copy of the first `wanted` rows of `extent`, in a file beside it.
    fn cut(&self, extent: &Extent, mut wanted: u64) -> Result<Extent, Error> {
        let mut file = NewFile::new(&self.shim.link, format!("{}-{}", extent.url, unique()));
        let mut cut = file.end();
        for chunk in files::chunks(
            slice::from_ref(extent),
            &self.shim.link,
            &Store::unlimited(),
        ) {
            if wanted > 0 {
                let rows = columnar::first_rows(&chunk.load()?, &mut wanted);
                file.write_all(&rows).map_err(failed)?;
                cut.lengths.push(rows.len());
            }
        }
        if !file.is_empty() {
            file.close().map_err(failed)?;
        }
        Ok(cut)
    }
}
