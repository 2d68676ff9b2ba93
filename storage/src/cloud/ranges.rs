//! The ranges of objects that have been asked for. Those used longest ago make room for new ones.

use super::failure::Failure;
use super::network::{MOST_REQUESTS, Network};
use super::origin::Origin;
use super::version::ObjectId;
use crate::sync::lock;
use bytes::Bytes;
use futures_util::FutureExt;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, OnceLock};
use tokio::sync::Semaphore;
use xxhash_rust::xxh3::xxh3_128;

/// The most that one request fetches.
pub const RANGE_BYTES: u64 = 2 << 20;
/// How far fetching runs ahead in the objects that are open, and again in those that come next.
pub(super) const AHEAD_BYTES: u64 = 24 << 20;
/// Room for both, besides what each reader reserves.
const HELD_BYTES: u64 = 64 << 20;
/// A larger range is no header or footer, and does not go to the [`RangeCache`].
const MOST_KEPT_BYTES: u64 = 1 << 20;

/// Keeps from run to run what opening a source reads of its objects, so that a later run fetches only new ones.
pub trait RangeCache: fmt::Debug + Send + Sync {
    /// The bytes that were saved under `key`, if they are still there.
    fn load(&self, key: u128) -> Option<Vec<u8>>;

    /// Keeps `bytes`, if there is room.
    fn save(&self, key: u128, bytes: &[u8]);
}

/// Whether an earlier run with this [`RangeCache`] has met a version of an object.
#[derive(PartialEq, Eq)]
pub(super) enum Acquaintance {
    New,
    Known,
}

/// The outcome of a request, once it has one. A failure stays, since the request has been tried often enough.
pub(super) type Pending = Arc<OnceLock<Result<Bytes, Failure>>>;

/// An object, and where in it a range starts.
type Place = (ObjectId, u64);

struct FetchedRange {
    end: u64,
    used: u64,
    bytes: Pending,
}

#[derive(Default)]
struct State {
    ranges: BTreeMap<Place, FetchedRange>,
    by_use: BTreeMap<u64, Place>,
    clock: u64,
    held: u64,
    readers: u64,
    reserved: u64,
    cache: Option<Arc<dyn RangeCache>>,
}

pub(super) struct FetchedRanges {
    pub network: Network,
    requests: Arc<Semaphore>,
    state: Mutex<State>,
}

impl FetchedRanges {
    pub fn new(network: Network, cache: Option<Arc<dyn RangeCache>>) -> Self {
        let state = Mutex::new(State {
            cache,
            ..State::default()
        });
        Self {
            network,
            requests: Arc::new(Semaphore::new(MOST_REQUESTS)),
            state,
        }
    }

    pub fn stop_keeping(&self) {
        lock(&self.state).cache = None;
    }

    /// Notes for later runs that this one has met `id`.
    pub fn note_version(&self, id: ObjectId) -> Acquaintance {
        let Some(cache) = lock(&self.state).cache.clone() else {
            return Acquaintance::New;
        };
        let key = xxh3_128(format!("{id:?}").as_bytes());
        if cache.load(key).is_some() {
            return Acquaintance::Known;
        }
        cache.save(key, &[1]);
        Acquaintance::New
    }

    /// Makes room for one more reader, so that however many there are, none loses the range that it is in.
    pub fn add_reader(&self, bytes: u64) {
        let mut state = lock(&self.state);
        state.readers += 1;
        state.reserved += bytes;
    }

    pub fn remove_reader(&self, bytes: u64) {
        let mut state = lock(&self.state);
        state.readers -= 1;
        state.reserved -= bytes;
    }

    /// How far ahead each reader may fetch.
    pub fn reader_share(&self) -> u64 {
        AHEAD_BYTES / lock(&self.state).readers.max(1)
    }

    /// The ranges that cover `range`, each with its start. One that has to be fetched may go on up to `reach`.
    pub fn request(
        &self,
        origin: &Arc<Origin>,
        range: Range<u64>,
        reach: u64,
    ) -> Vec<(u64, Pending)> {
        let mut state = lock(&self.state);
        let id = origin.id;
        let mut covering = Vec::new();
        let mut at = range.start;
        while at < range.end {
            let before = state.ranges.range((id, 0)..=(id, at)).next_back();
            let start = match before.filter(|(_, fetched)| fetched.end > at) {
                Some(((_, start), _)) => *start,
                None => {
                    let next = state
                        .ranges
                        .range((id, at)..(id, u64::MAX))
                        .next()
                        .map(|((_, start), _)| *start);
                    let end = reach
                        .max(range.end)
                        .min(at + RANGE_BYTES)
                        .min(next.unwrap_or(u64::MAX));
                    let bytes = self.start(origin, at..end, state.cache.clone());
                    state.insert((id, at), end, bytes);
                    at
                }
            };
            let fetched = state.touch((id, start));
            covering.push((start, fetched.bytes.clone()));
            at = fetched.end;
        }
        state.make_room();
        covering
    }

    /// Takes in the start of an object, which has come with the answer that made it known.
    pub fn add_start(&self, id: ObjectId, bytes: Bytes) {
        let mut state = lock(&self.state);
        if state.ranges.range((id, 0)..(id, u64::MAX)).next().is_none() {
            state.insert((id, 0), bytes.len() as u64, Arc::new(Ok(bytes).into()));
            state.touch((id, 0));
        }
    }

    fn start(
        &self,
        origin: &Arc<Origin>,
        range: Range<u64>,
        cache: Option<Arc<dyn RangeCache>>,
    ) -> Pending {
        let key = xxh3_128(format!("{:?} {range:?}", origin.id).as_bytes());
        let cache = cache.filter(|_| range.end - range.start <= MOST_KEPT_BYTES);
        if let Some(kept) = cache.as_ref().and_then(|cache| cache.load(key)) {
            return Arc::new(Ok(kept.into()).into());
        }
        let pending = Pending::default();
        let origin = origin.clone();
        let requests = self.requests.clone();
        let outcome = pending.clone();
        self.network.spawn(async move {
            let _turn = requests.acquire().await;
            // A reader must not wait for ever.
            let fetched = AssertUnwindSafe(origin.get(range)).catch_unwind().await;
            let fetched =
                fetched.unwrap_or_else(|_| Err(Failure::new("its request stopped unexpectedly")));
            if let (Some(cache), Ok(bytes)) = (cache, &fetched) {
                cache.save(key, bytes);
            }
            outcome.get_or_init(|| fetched);
        });
        pending
    }
}

impl State {
    fn insert(&mut self, place: Place, end: u64, bytes: Pending) {
        self.held += end - place.1;
        self.ranges.insert(
            place,
            FetchedRange {
                end,
                used: 0,
                bytes,
            },
        );
    }

    fn touch(&mut self, place: Place) -> &FetchedRange {
        let fetched = self
            .ranges
            .get_mut(&place)
            .expect("it has been found or inserted");
        self.clock += 1;
        self.by_use
            .remove(&std::mem::replace(&mut fetched.used, self.clock));
        self.by_use.insert(self.clock, place);
        fetched
    }

    fn make_room(&mut self) {
        while self.held > HELD_BYTES + self.reserved
            && let Some((_, place)) = self.by_use.pop_first()
        {
            self.held -= self
                .ranges
                .remove(&place)
                .map_or(0, |fetched| fetched.end - place.1);
        }
    }
}
