//! Packs the table of `mrql.StatisticalPartitioner`, which balances a Hadoop job that is written in Java.
//!
//! In the job's folder, each map task leaves `counts/RUN/TASK`: the number of map tasks, then the
//! records in each bucket. `table` is the number of reducers, then the reducer of each bucket.
//! All are decimal, one to a line.

use crate::link::number;
use crate::{Cluster, failed};
use mrql_engine::Error;
use mrql_formats::FileSystem;
use mrql_runtime::partition::{BUCKETS, pack};

/// So much of a run's records is expected in buckets at random, which spreads the buckets that had none.
const SURPRISE: f64 = 0.02;

/// What a table would have done for the run that it was packed from.
#[derive(Debug)]
pub struct Packed {
    /// The records of that run.
    pub records: u64,
    /// Its busiest reducer over the mean.
    pub imbalance: f64,
}

/// Writes the table for `reducers` from the latest run in `folder` whose map tasks have all been counted.
pub fn pack_table(cluster: &Cluster, folder: &str, reducers: usize) -> Result<Packed, Error> {
    let (link, folder) = (&cluster.shim()?.link, folder.trim_end_matches('/'));
    let list = |folder: &str| {
        Ok::<_, Error>(
            cluster
                .list(&[format!("{folder}/")])
                .map_err(failed)?
                .remove(0),
        )
    };
    let is_hidden = |name: &str| name.starts_with(['.', '_']);
    let mut runs = Vec::new();
    for run in list(&format!("{folder}/counts"))?
        .folders
        .into_iter()
        .filter(|name| !is_hidden(name))
    {
        let run = format!("{folder}/counts/{run}");
        let mut files = list(&run)?.files;
        files.retain(|(name, _)| !is_hidden(name));
        if let Some(modified) = files.iter().map(|(_, file)| file.modified).max() {
            runs.push((
                modified,
                Vec::from_iter(files.iter().map(|(name, _)| format!("{run}/{name}"))),
            ));
        }
    }
    runs.sort();
    let read = |url: &str| -> Result<(usize, Vec<u64>), Error> {
        let bytes = link.read_all(url).map_err(failed)?;
        match bytes
            .trim_ascii()
            .split(|byte| *byte == b'\n')
            .map(number)
            .collect::<Result<Vec<u64>, _>>()
        {
            Ok(mut numbers) if numbers.len() == 1 + BUCKETS => {
                Ok((numbers.remove(0) as usize, numbers))
            }
            _ => Err(failed(format!("{url} is damaged; remove its folder"))),
        }
    };
    for (_, files) in runs.iter().rev() {
        if read(&files[0])?.0 != files.len() {
            continue;
        }
        let mut counts = vec![0; BUCKETS];
        for file in files {
            counts
                .iter_mut()
                .zip(read(file)?.1)
                .for_each(|(sum, count)| *sum += count);
        }
        let (table, packed) = table(&counts, reducers);
        link.delete(&format!("{folder}/table")).map_err(failed)?;
        return link
            .write_all(&format!("{folder}/table"), table.as_bytes())
            .map(|()| packed)
            .map_err(failed);
    }
    Err(failed(format!(
        "{folder} holds no whole run; run the job with mrql.BucketCounter first"
    )))
}

fn table(counts: &[u64], reducers: usize) -> (String, Packed) {
    let records: u64 = counts.iter().sum();
    let floor = SURPRISE * records.max(1) as f64 / counts.len() as f64;
    let owners = pack(
        &counts
            .iter()
            .map(|count| *count as f64 + floor)
            .collect::<Vec<_>>(),
        reducers,
    );
    let mut loads = vec![0; reducers];
    owners
        .iter()
        .zip(counts)
        .for_each(|(owner, count)| loads[owner.index()] += count);
    let imbalance =
        loads.into_iter().max().unwrap_or(0) as f64 * reducers as f64 / records.max(1) as f64;
    let lines = [reducers]
        .into_iter()
        .chain(owners.iter().map(|owner| owner.index()));
    (
        lines.map(|line| format!("{line}\n")).collect(),
        Packed { records, imbalance },
    )
}
