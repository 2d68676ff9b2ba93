//! What tasks put out, and how it is put back in order.

use crate::{Error, Store, Stored};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

const LARGEST_COPIED_BYTES: usize = 256 << 10;

/// One task's output for one stretch of a result. Each chunk ends where its writer allowed a cut.
#[derive(Debug, Default)]
pub struct Segment {
    /// The bytes, in order.
    pub chunks: Vec<Stored>,
}

/// Builds a [`Segment`].
pub struct SegmentWriter {
    store: Arc<Store>,
    chunk_bytes: usize,
    pending: Vec<u8>,
    segment: Segment,
}

impl SegmentWriter {
    /// An empty segment whose chunks go to `store`.
    pub fn new(store: &Arc<Store>) -> Self {
        let chunk_bytes = (store.worker_share() / 64).clamp(1 << 10, 128 << 10);
        Self {
            store: store.clone(),
            chunk_bytes,
            pending: Vec::new(),
            segment: Segment::default(),
        }
    }

    /// Lets `write` append bytes that must stay together in one chunk.
    #[inline]
    pub fn append(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<(), Error> {
        write(&mut self.pending);
        if self.pending.len() >= self.chunk_bytes {
            self.cut()?;
        }
        Ok(())
    }

    /// Ends a chunk. It is copied, so that it has no spare room, and the next is written where the cache has this one.
    fn cut(&mut self) -> Result<(), Error> {
        let chunk = if self.pending.len() > LARGEST_COPIED_BYTES {
            std::mem::take(&mut self.pending)
        } else {
            self.pending.to_vec()
        };
        self.pending.clear();
        self.segment.chunks.push(self.store.put(chunk)?);
        Ok(())
    }

    /// Takes what has been written, and starts an empty segment.
    pub fn finish(&mut self) -> Result<Segment, Error> {
        if !self.pending.is_empty() {
            self.cut()?;
        }
        Ok(std::mem::take(&mut self.segment))
    }
}

/// Takes segments numbered from 0 in any order, from any thread, and hands them on in order.
///
/// The thread that adds the next segment in order passes it on, while the others keep working.
pub struct InOrder<F> {
    queue: Mutex<Queue<F>>,
}

struct Queue<F> {
    next: u64,
    waiting: BTreeMap<u64, Segment>,
    /// Absent while a thread is using it, and after it has failed.
    consumer: Option<F>,
}

impl<E, F: FnMut(Segment) -> Result<(), E>> InOrder<F> {
    /// Hands segments to `consumer`.
    pub fn new(consumer: F) -> Self {
        Self {
            queue: Mutex::new(Queue {
                next: 0,
                waiting: BTreeMap::new(),
                consumer: Some(consumer),
            }),
        }
    }

    /// Adds the segment numbered `index`.
    pub fn add(&self, index: u64, segment: Segment) -> Result<(), E> {
        let lock = || self.queue.lock().expect("no code panics under this lock");
        let mut queue = lock();
        queue.waiting.insert(index, segment);
        let Some(mut consumer) = queue.consumer.take() else {
            return Ok(());
        };
        loop {
            let next = queue.next;
            let Some(segment) = queue.waiting.remove(&next) else {
                break;
            };
            queue.next += 1;
            drop(queue);
            consumer(segment)?;
            queue = lock();
        }
        queue.consumer = Some(consumer);
        Ok(())
    }

    /// Hands on the segments that wait behind a gap in the numbers. No other thread may still be adding.
    pub fn pass_on_the_rest(&self) -> Result<(), E> {
        let Queue {
            waiting, consumer, ..
        } = &mut *self.queue.lock().expect("no other thread has this lock");
        consumer.as_mut().map_or(Ok(()), |consumer| {
            std::mem::take(waiting).into_values().try_for_each(consumer)
        })
    }
}
