//! Where the bytes of one version of an object come from.

use super::download::Transfer;
use super::failure::Failure;
use super::http::Resource;
use super::network::retrying;
use super::version::{ObjectId, Version, content_range};
use bytes::Bytes;
use reqwest::header::{HeaderMap, HeaderValue, IF_MATCH, RANGE};
use reqwest::{Method, Response, StatusCode};

use std::ops::Range;
use std::sync::Arc;

pub(super) struct Origin {
    pub id: ObjectId,
    pub version: Version,
    supply: Supply,
}

pub(super) enum Supply {
    /// Each range is a request.
    Ranges(Resource),
    /// One request brings all of it.
    Transfer(Arc<Transfer>),
    /// It is listed, and cannot be requested for this reason.
    Unreachable(&'static str),
}

impl Origin {
    pub fn new(place: &str, version: Version, supply: Supply) -> Self {
        Self {
            id: ObjectId::new(place, version.hash()),
            version,
            supply,
        }
    }

    /// Exactly these bytes of exactly this version.
    pub async fn get(&self, range: Range<u64>) -> Result<Bytes, Failure> {
        let resource = match &self.supply {
            Supply::Transfer(transfer) => return transfer.read(range).await,
            Supply::Unreachable(reason) => return Err(Failure::new(*reason)),
            Supply::Ranges(resource) => resource,
        };
        let mut bytes = retrying(|| self.get_start(resource, range.clone())).await?;
        // A server may give less than it is asked for.
        while range.start + (bytes.len() as u64) < range.end {
            let rest = range.start + bytes.len() as u64..range.end;
            bytes.extend(retrying(|| self.get_start(resource, rest.clone())).await?);
        }
        Ok(bytes.into())
    }

    /// One or more bytes from the start of `range`.
    async fn get_start(&self, resource: &Resource, range: Range<u64>) -> Result<Vec<u8>, Failure> {
        let mut headers = range_header(&range);
        // A weak ETag never matches, so that is only compared with the answer's.
        if let Some(etag) = self
            .version
            .etag
            .as_deref()
            .filter(|etag| !etag.starts_with("W/"))
            && let Ok(etag) = HeaderValue::from_str(etag)
        {
            headers.insert(IF_MATCH, etag);
        }
        let answer = resource.send(Method::GET, headers).await?;
        if !self.version.is_that_of(&answer) {
            return Err(Failure::changed());
        }
        start_of(answer, range).await
    }
}

pub(super) fn range_header(range: &Range<u64>) -> HeaderMap {
    let value = format!("bytes={}-{}", range.start, range.end - 1);
    HeaderMap::from_iter([(RANGE, value.try_into().expect("it is ASCII"))])
}

/// What `answer` has of `wanted`, which must include the first byte of that.
pub(super) async fn start_of(mut answer: Response, wanted: Range<u64>) -> Result<Vec<u8>, Failure> {
    let sent = match answer.status() {
        StatusCode::PARTIAL_CONTENT => content_range(&answer).map_or(0..0, |(range, _)| range),
        _ => 0..u64::MAX,
    };
    if !sent.contains(&wanted.start) {
        return Err(Failure::new(
            "the server sent other bytes than were requested",
        ));
    }
    let length = (wanted.end.min(sent.end) - wanted.start) as usize;
    let mut unwanted = wanted.start - sent.start;
    let mut bytes = Vec::with_capacity(length);
    while let Some(chunk) = answer.chunk().await? {
        let skipped = unwanted.min(chunk.len() as u64);
        unwanted -= skipped;
        bytes.extend_from_slice(&chunk[skipped as usize..]);
        // An answer that is read to its end leaves its connection open for the next request.
        if bytes.len() > length {
            break;
        }
    }
    if bytes.len() < length {
        return Err(Failure::cut_short());
    }
    bytes.truncate(length);
    Ok(bytes)
}
