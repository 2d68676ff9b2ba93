//! Shares out the input of a job among map tasks, and takes in what they have read.

use super::Driver;
use crate::failed;
use crate::files::{self, Extent, NewFile, unique};
use crate::message::{Input, Report, Share};
use mrql_compiler::Error;
use mrql_compiler::plan::{BranchInput, Job};
use mrql_formats::Cuts;
use mrql_runtime::Store;
use mrql_values::columnar;
use std::io::Write;
use std::slice;

/// A row's position is its part times 2³² plus its place there, and must stay a positive `i64`.
const PARTS: u64 = 1 << 31;

impl Share {
    pub fn bytes(&self) -> u64 {
        match &self.input {
            Input::Split(_, split) => split.bytes(),
            Input::Rows(rows) => files::size(rows),
        }
    }
}

impl Driver<'_> {
    /// In input order, and at least one for each branch.
    pub(super) fn shares(&self, job: &Job, cuts: Cuts) -> Result<Vec<Share>, Error> {
        let (mut shares, bytes) = (Vec::new(), self.options.split_bytes);
        for (number, branch) in job.branches.iter().enumerate() {
            let inputs: Vec<_> = match &branch.feed {
                BranchInput::Job(job) => {
                    files::shares(&self.outputs[job], bytes).into_iter().map(Input::Rows).collect()
                }
                BranchInput::Source(reading) => {
                    let splits = self.attempt.scan(&[reading]).splits(bytes, cuts)?;
                    splits.into_iter().map(|split| Input::Split(reading.scan.source, Box::new(split))).collect()
                }
            };
            let each = PARTS / inputs.len() as u64;
            let share = |(at, input)| Share { branch: number, parts: at * each..(at + 1) * each, input };
            shares.extend((0..).zip(inputs).map(share));
        }
        Ok(shares)
    }

    /// The rows that the map tasks wrote, up to the job's limit; or the first error in input order.
    pub(super) fn gather(&self, job: &Job, shares: &[Share], reports: Vec<Report>) -> Result<Vec<Extent>, Error> {
        let (mut reports, mut wanted, mut rows) = (reports.into_iter(), job.limit.unwrap_or(u64::MAX), Vec::new());
        let (mut summaries, mut warnings) = (Vec::new(), Vec::new());
        for shares in shares.chunk_by(|left, right| left.branch == right.branch) {
            let branch = &job.branches[shares[0].branch];
            let mut pass = None;
            if let BranchInput::Source(reading) = &branch.feed {
                let source = reading.scan.source;
                pass = Some((source, self.attempt.catalog.source(source).start(&self.attempt.scan(&[reading]))?));
            }
            let mut lines = 0;
            for (share, report) in shares.iter().zip(reports.by_ref()) {
                if wanted == 0 {
                    break;
                }
                let mut lines_before = 0;
                if let (Input::Split(_, split), Some((_, pass)), Some(account)) = (&share.input, &pass, report.account)
                {
                    lines_before = if split.continues() { lines } else { 0 };
                    lines = lines_before + account.lines;
                    pass.absorb(split, account, lines_before);
                }
                for (_, extent) in report.segments {
                    rows.push(if report.rows > wanted { self.cut(&extent, wanted)? } else { extent });
                }
                warnings.push(report.warnings);
                wanted = wanted.saturating_sub(report.rows);
                if let Some(failure) = report.failure.filter(|_| wanted > 0) {
                    return Err(failure.after(lines_before));
                }
            }
            summaries
                .extend(pass.map(|(source, pass)| pass.finish(None).map(|summary| (source, summary))).transpose()?);
        }
        summaries.into_iter().for_each(|(source, summary)| self.attempt.outcome().add_pass(source, summary));
        warnings.into_iter().for_each(|of_task| self.attempt.outcome().add_value_warnings(of_task));
        Ok(rows)
    }

    /// A copy of the first `wanted` rows of `extent`, in a file beside it.
    fn cut(&self, extent: &Extent, mut wanted: u64) -> Result<Extent, Error> {
        let mut file = NewFile::new(&self.shim.link, format!("{}-{}", extent.url, unique()));
        let mut cut = file.end();
        for chunk in files::chunks(slice::from_ref(extent), &self.shim.link, &Store::unlimited()) {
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
