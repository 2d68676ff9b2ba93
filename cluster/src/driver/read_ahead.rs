//! Serves the many small reads of a sample with few requests, each of which may cost a trip to another machine.
//!
//! A sample takes pieces at nearly even steps through a file. Once a step has been seen, the windows
//! around the next pieces are fetched together, twice as many each time that the guess holds.

use crate::files::Scattered;
use mrql_formats::Remote;
use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

/// A piece of a sample, the search for both its ends, and the slack on either side.
const WINDOW_BYTES: usize = 32 << 10;
/// Pieces start at line ends, so they stray a little from even steps.
const SLACK_BYTES: u64 = 3 << 10;
const MOST_WINDOWS: u64 = 32;

#[derive(Debug)]
pub(super) struct ReadAhead<F> {
    files: Arc<F>,
    fetched: Mutex<Fetched>,
}

#[derive(Debug, Default)]
struct Fetched {
    url: String,
    /// Each with its offset, oldest first.
    windows: VecDeque<(u64, Vec<u8>)>,
    last: Option<Stride>,
}

/// That `count` pieces lie `step` apart, the first at `offset`.
#[derive(Clone, Copy, Debug)]
struct Stride {
    offset: u64,
    step: u64,
    count: u64,
}

impl Stride {
    /// The guess after `last` has failed to cover `offset`.
    fn after(last: Option<Self>, offset: u64) -> Self {
        let Some(last) = last.filter(|last| last.offset < offset) else {
            return Self {
                offset,
                step: 0,
                count: 1,
            };
        };
        let distance = offset - last.offset;
        let steps = (distance + last.step / 2)
            .checked_div(last.step)
            .filter(|steps| (1..=last.count).contains(steps));
        let steps = steps.unwrap_or(1);
        Self {
            offset,
            step: distance / steps,
            count: (2 * steps).min(MOST_WINDOWS),
        }
    }
}

impl Fetched {
    fn find(&self, offset: u64, length: usize) -> Option<Vec<u8>> {
        self.windows.iter().find_map(|(start, bytes)| {
            // A window that is short has reached the end of the file.
            let from = offset
                .checked_sub(*start)
                .filter(|from| from + length as u64 <= WINDOW_BYTES as u64)?
                as usize;
            Some(bytes[from.min(bytes.len())..(from + length).min(bytes.len())].to_vec())
        })
    }
}

impl<F> ReadAhead<F> {
    pub fn new(files: Arc<F>) -> Self {
        Self {
            files,
            fetched: Mutex::default(),
        }
    }
}

impl<F: Scattered> Remote for ReadAhead<F> {
    fn read(&self, url: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        if length + SLACK_BYTES as usize > WINDOW_BYTES {
            return self.files.read(url, offset, length);
        }
        let mut fetched = self.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        if fetched.url != url {
            *fetched = Fetched {
                url: url.to_owned(),
                ..Fetched::default()
            };
        }
        if let Some(bytes) = fetched.find(offset, length) {
            return Ok(bytes);
        }
        let guess = Stride::after(fetched.last, offset);
        let starts: Vec<_> = (0..guess.count)
            .map(|at| (offset + at * guess.step).saturating_sub(SLACK_BYTES))
            .collect();
        let windows = self.files.read_each(url, &starts, WINDOW_BYTES)?;
        // A piece is read only after the next has been found, so the latest windows stay.
        let stale = fetched.windows.len().saturating_sub(MOST_WINDOWS as usize);
        fetched.windows.drain(..stale);
        fetched.windows.extend(starts.into_iter().zip(windows));
        fetched.last = Some(guess);
        fetched
            .find(offset, length)
            .ok_or_else(|| io::Error::other("the shim sent no bytes"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mrql_formats::{
        Cuts, Declaration, Extent, Field, FileSystem, Listing, RemoteFileSystem, Settings, Source,
        StoredFile,
    };
    use mrql_values::{Arena, Type};
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    /// One file, which counts requests and the stretches that they ask for.
    #[derive(Debug, Default)]
    struct Counting {
        bytes: Vec<u8>,
        requests: AtomicUsize,
        stretches: AtomicUsize,
    }

    impl Remote for Counting {
        fn read(&self, url: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
            Ok(self.read_each(url, &[offset], length)?.concat())
        }
    }

    impl RemoteFileSystem for Counting {}

    impl FileSystem for Counting {
        fn list(&self, prefixes: &[String]) -> io::Result<Vec<Listing>> {
            Ok(vec![Listing::default(); prefixes.len()])
        }

        fn are_folders(&self, names: &[String]) -> io::Result<Vec<bool>> {
            Ok(vec![false; names.len()])
        }

        fn file(&self, _: &str) -> io::Result<StoredFile> {
            Ok(StoredFile::new(self.bytes.len() as u64, 0))
        }

        fn read_all(&self, _: &str) -> io::Result<Vec<u8>> {
            Ok(self.bytes.clone())
        }
    }

    impl Scattered for Counting {
        fn read_each(&self, _: &str, offsets: &[u64], length: usize) -> io::Result<Vec<Vec<u8>>> {
            self.requests.fetch_add(1, Relaxed);
            self.stretches.fetch_add(offsets.len(), Relaxed);
            let rest = |offset: &u64| self.bytes.get(*offset as usize..).unwrap_or_default();
            Ok(offsets
                .iter()
                .map(rest)
                .map(|rest| rest[..length.min(rest.len())].to_vec())
                .collect())
        }
    }

    #[test]
    fn a_sample_is_the_same_and_takes_few_requests() {
        const PIECES: usize = 300;
        let rows: String = (0..100_000)
            .map(|n| format!("{n},{}\n", "x".repeat(n * 7919 % 499)))
            .collect();
        let file = Arc::new(Counting {
            bytes: format!("n,pad\n{rows}").into(),
            ..Counting::default()
        });
        let declaration = Declaration {
            paths: vec!["far://host/t.csv".into()],
            format: None,
            options: Vec::new(),
        };
        let source = Source::open(
            &declaration,
            &Settings {
                remote: Some(file.clone()),
                ..Settings::default()
            },
        );
        let scan = source
            .unwrap()
            .scan(vec![Field::new("n", Type::Int)], Extent::Named);
        let splits = mrql_formats::splits(&scan, u64::MAX, Cuts::WithinFiles).unwrap();
        let sample = |remote: Arc<dyn Remote>| {
            let (mut reader, arena) = (
                splits[0].sample(&remote, PIECES as u64 * 8192).reader(),
                Arena::new(),
            );
            let mut values = Vec::new();
            while reader.next_chunk().unwrap().is_some() {
                while let Some(batch) = reader.next_batch(&arena).unwrap() {
                    values.extend(batch.columns()[0].iter().map(|value| value.as_int()));
                }
            }
            (
                values,
                file.requests.swap(0, Relaxed),
                file.stretches.swap(0, Relaxed),
            )
        };
        let (plain, plain_requests, _) = sample(file.clone());
        let (values, requests, stretches) = sample(Arc::new(ReadAhead::new(file.clone())));
        assert!(values == plain && values.len() > 30 * PIECES && plain_requests >= PIECES);
        assert!(
            requests < PIECES / 10 && stretches < PIECES * 5 / 4,
            "{requests} requests for {stretches} stretches"
        );
    }
}
