//! `collect`: the values of each group, in order.

use super::accumulator::{Accumulator, Pieces};
use crate::Error;
use mrql_runtime::Store;
use mrql_values::{Arena, Array, Batch, Kind, Value, row};
use std::sync::Arc;

pub struct Collect {
    text: String,
    groups: Vec<Vec<u8>>,
    bytes: usize,
}

impl Collect {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            groups: Vec::new(),
            bytes: 0,
        }
    }

    fn take(&mut self) -> Vec<Vec<u8>> {
        self.bytes = 0;
        std::mem::take(&mut self.groups)
    }
}

impl Accumulator for Collect {
    fn grow(&mut self, groups: usize) {
        self.groups.resize_with(groups, Vec::new);
    }

    fn add<'a>(&mut self, groups: &[u32], arguments: Batch<'a>, _: &'a Arena) {
        for (group, value) in groups
            .iter()
            .zip(arguments.columns()[0].iter())
            .filter(|(_, value)| !value.is_null())
        {
            let (list, before) = (*group as usize, self.groups[*group as usize].len());
            row::write(value, &mut self.groups[list]);
            self.bytes += self.groups[list].len() - before;
        }
    }

    fn merge(&mut self, group: u32, piece: &[u8]) {
        self.groups[group as usize].extend_from_slice(piece);
        self.bytes += piece.len();
    }

    fn drain(&mut self, pieces: &mut Pieces<'_>) -> Result<(), Error> {
        (0..)
            .zip(self.take())
            .try_for_each(|(group, list)| pieces(group, &list, None))
    }

    fn results<'a>(&mut self, arena: &'a Arena) -> Result<Vec<Array<'a>>, Error> {
        let list = |bytes: Vec<u8>| {
            let mut bytes = &*arena.alloc_slice_copy(&bytes);
            let items: Vec<_> =
                std::iter::from_fn(|| (!bytes.is_empty()).then(|| row::read(&mut bytes, arena)))
                    .collect();
            if items.is_empty() {
                Value::NULL
            } else {
                Value::list(arena.alloc_slice_copy(&items))
            }
        };
        Ok(vec![Array::from_values(
            Kind::List,
            &Vec::from_iter(self.take().into_iter().map(list)),
            arena,
        )])
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    /// A list is one value, and has to fit.
    fn spill(&mut self, store: &Arc<Store>, _: usize) -> Result<(), Error> {
        if self.bytes > store.budget() / 8 {
            Err(Error::TooLarge(format!("a list of `{}`", self.text)))
        } else {
            Ok(())
        }
    }
}
