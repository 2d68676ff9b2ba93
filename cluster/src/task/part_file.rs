//! A task that writes a stretch of a result as one file, or as one file for each of its partitions.

use super::StageContext;
use crate::failed;
use crate::files::{self, NewFile, unique};
use crate::message::{PartFile, Report};
use crate::rows::respell;
use mrql_engine::Error;
use mrql_output::PartitionFiles;
use std::fs::File;
use std::io::{self, Seek};

impl StageContext<'_> {
    pub(super) fn write(&self, part: &PartFile, report: &mut Report) -> Result<(), Error> {
        report.partitions = self.write_files(part)?;
        report.has_guarded_formula = part.format.options().guarded.is_raised();
        Ok(())
    }

    /// Gives the partition of each file.
    fn write_files(&self, part: &PartFile) -> Result<Vec<String>, Error> {
        // Its files would otherwise stay on this machine, and the result would lack them.
        if !self.link.exists(&part.staging).map_err(failed)? {
            let advice = "the output must be in a folder that all workers share";
            return Err(Error::Evaluation(format!(
                "a worker has no {}; {advice}",
                part.staging
            )));
        }
        let tuning = &self.stage.tuning;
        let chunks = files::chunks(&part.rows, self.link, &self.store);
        let Some(by) = part.format.partition_by() else {
            self.upload(&part.staged(0), |file| {
                let mut output = part.format.write_to(file)?;
                let encoder = output.encoder();
                for chunk in chunks {
                    output.write(&respell(&chunk.load()?, |rows, out| {
                        encoder.encode(rows, out)
                    }))?;
                }
                Ok(output.finish()?)
            })?;
            return Ok(vec![String::new()]);
        };
        let mut files = PartitionFiles::new(
            part.format.clone(),
            by,
            (tuning.memory / 2, &tuning.temp_dir),
        )?;
        let encoder = files.encoder();
        for chunk in chunks {
            files.write(&respell(&chunk.load()?, |rows, out| {
                encoder.encode(rows, out)
            }))?;
        }
        let partitions = Vec::from_iter(files.partitions().into_iter().map(str::to_owned));
        for (at, partition) in partitions.iter().enumerate() {
            self.upload(
                &part.staged(at),
                |file| Ok(files.write_to(partition, file)?),
            )?;
        }
        Ok(partitions)
    }

    /// Has `fill` write a file on the worker's own disk, and copies that to `url`, where it appears whole.
    fn upload(&self, url: &str, fill: impl FnOnce(File) -> Result<(), Error>) -> Result<(), Error> {
        let mut file = tempfile::tempfile_in(&self.stage.tuning.temp_dir).map_err(failed)?;
        fill(file.try_clone().map_err(failed)?)?;
        let mut attempt = NewFile::new(self.link, format!("{url}-{}", unique()));
        file.rewind()
            .and_then(|()| io::copy(&mut file, &mut attempt))
            .map_err(failed)?;
        attempt
            .close()
            .and_then(|attempt| self.link.publish(&attempt, url))
            .map_err(failed)
    }
}
