//! Makes a row of each element of a list.

use super::chain::Receiver;
use super::rows::{gather, project, widen};
use mrql_compiler::Error;
use mrql_values::{Arena, Batch, Value};

/// Its rows have the columns `kept`, the element, and perhaps its index.
pub struct Explode {
    pub list: usize,
    pub kept: Vec<usize>,
    pub has_index: bool,
}

impl Explode {
    pub fn run<'a>(
        &self,
        batch: Batch<'a>,
        arena: &'a Arena,
        own: &mut Arena,
        next: &mut Receiver<'_>,
    ) -> Result<(), Error> {
        let kept = project(batch, &self.kept, arena);
        let (mut elements, mut indexes, mut rows) = (Vec::with_capacity(Batch::ROWS), Vec::new(), Vec::new());
        let mut flush = |elements: &mut Vec<Value<'a>>, indexes: &mut Vec<Value<'a>>, rows: &mut Vec<u32>| {
            let kept = if self.kept.is_empty() { Batch::new(own, elements.len(), []) } else { gather(kept, rows, own) };
            let made = [elements.as_slice(), indexes.as_slice()];
            next(widen(kept, &made[..1 + usize::from(self.has_index)], own), own)?;
            own.reset();
            elements.clear();
            indexes.clear();
            rows.clear();
            Ok(())
        };
        let mut lists = (0..).zip(batch.columns()[self.list].iter().copied()).peekable();
        let needs_only_elements = self.kept.is_empty() && !self.has_index;
        while let Some((row, mut list)) = lists.next() {
            while needs_only_elements
                && let Some((_, next)) = lists.peek()
                // SAFETY: readers, functions and constants build all lists in arenas.
                && let Some(both) = unsafe { list.followed_by(*next) }
            {
                list = both;
                lists.next();
            }
            let (mut rest, mut index) = (list.as_list(), 0);
            while !rest.is_empty() {
                let now;
                (now, rest) = rest.split_at(rest.len().min(Batch::ROWS - elements.len()));
                elements.extend_from_slice(now);
                if !self.kept.is_empty() {
                    rows.resize(elements.len(), row);
                }
                if self.has_index {
                    indexes.extend((index..index + now.len() as i64).map(Value::int));
                    index += now.len() as i64;
                }
                if elements.len() == Batch::ROWS {
                    flush(&mut elements, &mut indexes, &mut rows)?;
                }
            }
        }
        flush(&mut elements, &mut indexes, &mut rows)
    }
}
