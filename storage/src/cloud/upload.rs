//! An object that is being written. It appears whole or not at all.

use super::failure::Failure;
use super::ranges::FetchedRanges;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{ObjectStoreExt, PutPayload, WriteMultipart};
use std::io::{self, Write};
use std::sync::Arc;

/// All parts have this size, as some stores demand. A smaller object is sent in one request.
const PART_BYTES: usize = 16 << 20;
const MOST_PARTS: usize = 10_000;
const PARTS_UNDER_WAY: usize = 3;

/// Dropped before it is [complete](Self::complete), it removes the parts that it has sent.
pub struct Upload {
    store: Arc<AmazonS3>,
    ranges: Arc<FetchedRanges>,
    path: Path,
    unsent: Vec<u8>,
    parts: usize,
    multipart: Option<WriteMultipart>,
}

impl Upload {
    pub(super) fn new(store: Arc<AmazonS3>, ranges: Arc<FetchedRanges>, path: Path) -> Self {
        Self {
            store,
            ranges,
            path,
            unsent: Vec::new(),
            parts: 0,
            multipart: None,
        }
    }

    fn send_part(&mut self) -> Result<(), Failure> {
        let Self {
            store,
            ranges,
            path,
            unsent,
            parts,
            multipart,
        } = self;
        *parts += 1;
        if *parts > MOST_PARTS {
            let most = (MOST_PARTS * PART_BYTES) >> 30;
            return Err(Failure::new(format!(
                "an object can have at most {most} GiB; use `partition by`"
            )));
        }
        ranges.network.wait(async {
            let multipart = match multipart {
                Some(multipart) => multipart,
                None => {
                    let upload = store.put_multipart(path).await?;
                    multipart.insert(WriteMultipart::new_with_chunk_size(upload, PART_BYTES))
                }
            };
            multipart.wait_for_capacity(PARTS_UNDER_WAY).await?;
            multipart.put(std::mem::take(unsent).into());
            Ok(())
        })
    }

    pub fn complete(mut self) -> io::Result<()> {
        if self.multipart.is_none() {
            let payload = PutPayload::from(std::mem::take(&mut self.unsent));
            let put = self.store.put(&self.path, payload);
            self.ranges.network.wait(put).map_err(Failure::from)?;
            return Ok(());
        }
        self.send_part()?;
        let multipart = self.multipart.take().expect("a part has been sent");
        // If this fails, it removes the parts itself.
        self.ranges
            .network
            .wait(multipart.finish())
            .map_err(Failure::from)?;
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsent.len() == PART_BYTES {
            self.send_part()?;
        }
        let taken = bytes.len().min(PART_BYTES - self.unsent.len());
        self.unsent.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(multipart) = self.multipart.take() {
            // Parts that stay are in no listing, and the run has a failure of its own to report.
            _ = self.ranges.network.wait(multipart.abort());
        }
    }
}
