//! Remembers what was worked out from a text, for arguments that repeat.

use crate::kernel::CallResult;
use foldhash::{HashMap, HashMapExt};
use mrql_values::{Arena, Constant, Kind};

/// A bounded cache. It starts afresh when full, which costs less than tracking use.
pub struct Memo<T> {
    positions: HashMap<Box<str>, usize>,
    values: Vec<T>,
    /// The last text and its position: most often the next text is the same.
    last: (String, Option<usize>),
    capacity: usize,
}

impl<T> Memo<T> {
    pub fn new(capacity: usize) -> Self {
        Self {
            positions: HashMap::new(),
            values: Vec::new(),
            last: (String::new(), None),
            capacity,
        }
    }

    /// What `make` gives for `text`. Failures are not remembered.
    #[inline]
    pub fn get<E>(
        &mut self,
        text: &str,
        make: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<&mut T, E> {
        let position = match &self.last {
            (last, Some(position)) if last == text => *position,
            _ => self.find(text, make)?,
        };
        Ok(&mut self.values[position])
    }

    fn find<E>(&mut self, text: &str, make: impl FnOnce(&str) -> Result<T, E>) -> Result<usize, E> {
        let position = match self.positions.get(text) {
            Some(position) => *position,
            None => {
                let value = make(text)?;
                if self.values.len() == self.capacity {
                    self.positions.clear();
                    self.values.clear();
                }
                self.positions.insert(text.into(), self.values.len());
                self.values.push(value);
                self.values.len() - 1
            }
        };
        text.clone_into(&mut self.last.0);
        self.last.1 = Some(position);
        Ok(position)
    }
}

/// The results of a function of one text, which are remembered for as long as enough of the texts repeat.
pub struct Repeats {
    results: Memo<Constant>,
    calls: usize,
    misses: usize,
    /// For how many more calls nothing is remembered.
    resting: usize,
}

impl Repeats {
    const TEXTS: usize = 16 << 10;
    const LONGEST_TEXT: usize = 256;
    /// If over half of so many calls miss, it rests for [`REST_CALLS`](Self::REST_CALLS).
    const TRIAL_CALLS: usize = 16 << 10;
    const REST_CALLS: usize = 512 << 10;

    pub fn new() -> Self {
        Self {
            results: Memo::new(Self::TEXTS),
            calls: 0,
            misses: 0,
            resting: 0,
        }
    }

    /// What `call` gives, which depends on nothing but `text`.
    #[inline]
    pub fn get<'a>(
        &mut self,
        text: &str,
        arena: &'a Arena,
        call: impl FnOnce() -> CallResult<'a>,
    ) -> CallResult<'a> {
        if self.calls == Self::TRIAL_CALLS {
            self.resting = if 2 * self.misses > self.calls {
                Self::REST_CALLS
            } else {
                0
            };
            (self.calls, self.misses) = (0, 0);
        }
        if self.resting > 0 || text.len() > Self::LONGEST_TEXT {
            self.resting = self.resting.saturating_sub(1);
            return call();
        }
        self.calls += 1;
        let known = self.results.get(text, |_| {
            self.misses += 1;
            match call() {
                // A list holds only parts of the text.
                Ok(value)
                    if value.kind() == Kind::List || value.as_str().len() <= Self::LONGEST_TEXT =>
                {
                    Ok(Constant::from(value))
                }
                unkept => Err(unkept),
            }
        });
        known.map_or_else(|unkept| unkept, |known| Ok(known.value(arena)))
    }
}
