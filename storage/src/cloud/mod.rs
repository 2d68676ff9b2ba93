//! Objects under `s3://` and `https://`, behind calls that block.
//!
//! ```text
//! Cloud ──▶ Bucket, or a URL on the web ──▶ Object ──▶ ObjectReader ──▶ FetchedRanges ──▶ Origin
//!             └──▶ Upload
//! ```
//!
//! A reader asks for bytes as it would of a file. Whoever knows what is read next says so with [`Object::fetch`].

mod aws;
mod bucket;
mod download;
mod failure;
mod http;
mod listing;
mod network;
mod object;
mod origin;
mod ranges;
mod read_ahead;
mod upload;
mod version;
mod web;

pub(crate) use bucket::Bucket;
pub(crate) use download::Download;
pub(crate) use failure::is_of_request;
pub(crate) use mrql_schema::{is_web, mask_secrets, without_secrets};
pub(crate) use object::{Object, ObjectReader};
pub use ranges::RANGE_BYTES;
pub use ranges::RangeCache;
pub use read_ahead::ReadAhead;
pub use upload::Upload;
pub(crate) use version::ObjectId;
pub(crate) use web::Found;

use crate::sync::lock;
use network::{Network, READ_SILENCE, WRITE_SILENCE};
use ranges::FetchedRanges;
use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use web::Web;

/// Whether `url` names something in a bucket of S3.
pub fn is_s3(url: &str) -> bool {
    url.starts_with("s3://")
}

/// The connections of one source or one result. No thread is started before the first URL is used.
pub struct Cloud {
    cache: Option<Arc<dyn RangeCache>>,
    ranges: Mutex<Option<Arc<FetchedRanges>>>,
    buckets: Mutex<HashMap<String, Bucket>>,
    web: Web,
    silence: Duration,
    /// How many threads the run may use.
    threads: usize,
}

impl Cloud {
    pub fn for_reading(cache: Option<Arc<dyn RangeCache>>, threads: usize) -> Self {
        Self {
            cache,
            ranges: Mutex::default(),
            buckets: Mutex::default(),
            web: Web::default(),
            threads,
            silence: READ_SILENCE,
        }
    }

    pub fn for_writing(threads: usize) -> Self {
        Self {
            silence: WRITE_SILENCE,
            ..Self::for_reading(None, threads)
        }
    }

    /// The bucket of an `s3://` URL, and the key in it.
    pub fn bucket<'u>(&self, url: &'u str) -> io::Result<(Bucket, &'u str)> {
        let Some(place) = url.strip_prefix("s3://") else {
            return Err(io::Error::other(
                "the local engine writes only to s3:// URLs and local paths",
            ));
        };
        if without_secrets(url) != url {
            let advice = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
            return Err(io::Error::other(format!(
                "an s3:// URL takes no keys and no options; {advice}"
            )));
        }
        let (name, key) = place.split_once('/').unwrap_or((place, ""));
        bucket::check_key(key)?;
        let mut buckets = lock(&self.buckets);
        if !buckets.contains_key(name) {
            buckets.insert(
                name.to_owned(),
                Bucket::connect(name, self.ranges()?, self.silence)?,
            );
        }
        Ok((buckets[name].clone(), key))
    }

    /// What a URL on the web names. Unless it is read in ranges, it is downloaded into `temp_dir`.
    pub fn find_on_web(&self, url: &str, temp_dir: &Path) -> io::Result<Found> {
        self.web.find(url, self.ranges()?, temp_dir)
    }

    /// From now on, nothing that is fetched goes to the [`RangeCache`].
    pub fn stop_keeping_ranges(&self) {
        lock(&self.ranges)
            .iter()
            .for_each(|ranges| ranges.stop_keeping());
    }

    fn ranges(&self) -> io::Result<Arc<FetchedRanges>> {
        let mut ranges = lock(&self.ranges);
        Ok(match &*ranges {
            Some(ranges) => ranges.clone(),
            None => ranges
                .insert(Arc::new(FetchedRanges::new(
                    Network::start(self.threads)?,
                    self.cache.clone(),
                )))
                .clone(),
        })
    }
}
