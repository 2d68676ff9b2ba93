//! What an `https://` URL names. Only GET is used, since a signed URL allows nothing else.
//!
//! A file is fetched as a plain download would fetch it, so that every server will do. Only Parquet, of which a query
//! needs a small part, is asked for in ranges, and it too is downloaded if the server gives none.

use super::download::{Download, Downloads, Transfer};
use super::failure::Failure;
use super::http::{self, Resource, Trust, header};
use super::network::{READ_SILENCE, retrying};
use super::origin::{Origin, Supply, range_header, start_of};
use super::ranges::{Acquaintance, FetchedRanges, RANGE_BYTES};
use super::version::{Version, modified};
use super::{Object, ObjectId, without_secrets};
use crate::sync::lock;
use reqwest::header::ACCEPT_RANGES;
use reqwest::{Client, Method, StatusCode, Url};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// The first range is all of a small file.
const FIRST_BYTES: u64 = 64 << 10;
const PARQUET_SIGNATURE: &[u8] = b"PAR1";

pub enum Found {
    Object(Arc<Object>),
    Download(Download),
}

/// What the URLs of one source share.
#[derive(Default)]
pub(super) struct Web {
    /// By scheme.
    clients: Mutex<HashMap<String, Client>>,
    downloads: Mutex<Option<Arc<Downloads>>>,
}

impl Web {
    pub fn find(
        &self,
        url: &str,
        ranges: Arc<FetchedRanges>,
        temp_dir: &Path,
    ) -> io::Result<Found> {
        let parsed = Url::parse(url).map_err(|_| io::Error::other("this is not a valid URL"))?;
        let resource = Resource::new(self.client(parsed.scheme())?, parsed.clone());
        let search = Search {
            name: without_secrets(url),
            url: parsed,
            resource,
            ranges,
        };
        let network = &search.ranges.network;
        if search.is_named_parquet()
            && let Some(found) = network.wait(search.in_ranges())
        {
            return Ok(found);
        }
        let downloads = self.downloads(temp_dir)?;
        Ok(network.wait(retrying(|| search.whole(&downloads)))?)
    }

    fn client(&self, scheme: &str) -> io::Result<Client> {
        let build =
            |trust| http::build(http::client(READ_SILENCE, trust).https_only(scheme == "https"));
        Ok(match lock(&self.clients).entry(scheme.to_owned()) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let client = match build(Trust::System) {
                    // The system has no certificates, which only a redirect to https would need.
                    Err(_) if scheme == "http" => build(Trust::Only(Vec::new()))?,
                    client => client?,
                };
                entry.insert(client).clone()
            }
        })
    }

    fn downloads(&self, temp_dir: &Path) -> Result<Arc<Downloads>, Failure> {
        let mut downloads = lock(&self.downloads);
        Ok(match &*downloads {
            Some(downloads) => downloads.clone(),
            None => downloads
                .insert(Arc::new(Downloads::new(temp_dir)?))
                .clone(),
        })
    }
}

/// The first requests for one URL.
struct Search {
    name: String,
    url: Url,
    resource: Resource,
    ranges: Arc<FetchedRanges>,
}

impl Search {
    fn is_named_parquet(&self) -> bool {
        self.url.path().to_ascii_lowercase().ends_with(".parquet")
    }

    /// The file as an object, if the server gives ranges, and an ETag to tell that they are of one version. Whatever
    /// goes wrong here is left for the plain GET to meet again.
    async fn in_ranges(&self) -> Option<Found> {
        let answer = self
            .resource
            .send(Method::GET, range_header(&(0..FIRST_BYTES)))
            .await
            .ok()?;
        if answer.status() != StatusCode::PARTIAL_CONTENT {
            return None;
        }
        let version = Version::of(&answer).filter(|version| version.etag.is_some())?;
        let start = start_of(answer, 0..FIRST_BYTES.min(version.size).max(1))
            .await
            .ok()?;
        let object = self.object(version, Supply::Ranges(self.resource.clone()));
        self.ranges.add_start(object.id, start.into());
        Some(Found::Object(object))
    }

    async fn whole(&self, downloads: &Arc<Downloads>) -> Result<Found, Failure> {
        let begun = downloads.begin(&self.resource).await?;
        let Some(version) = Version::of(&begun.answer).filter(|version| version.etag.is_some())
        else {
            let modified = modified(&begun.answer).map(|time| time.as_second());
            let (file, size, hash) = downloads.finish(begun).await?;
            let id = ObjectId::new(self.url.as_str(), hash);
            return Ok(Found::Download(Download {
                name: self.name.clone(),
                id,
                file,
                size,
                modified,
            }));
        };
        let is_worth_ranges = begun.start.starts_with(PARQUET_SIGNATURE)
            && !self.is_named_parquet()
            && version.size > RANGE_BYTES
            && header(&begun.answer, ACCEPT_RANGES) == Some("bytes");
        let mut begun = Some(begun);
        if is_worth_ranges {
            // The answer is closed first, since a server may take one request at a time.
            begun = None;
            if let Some(found) = self.in_ranges().await {
                return Ok(found);
            }
        }
        let transfer = Transfer::new(self.resource.clone(), version.clone(), downloads.clone());
        let object = self.object(version, Supply::Transfer(transfer.clone()));
        // What an earlier run has made of this version may be all that is needed.
        if self.ranges.note_version(object.id) == Acquaintance::New {
            transfer.start(begun);
        }
        Ok(Found::Object(object))
    }

    fn object(&self, version: Version, supply: Supply) -> Arc<Object> {
        let origin = Origin::new(self.url.as_str(), version, supply);
        Arc::new(Object::new(self.name.clone(), origin, self.ranges.clone()))
    }
}
