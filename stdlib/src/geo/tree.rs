//! Walks the search tree of a MaxMind DB for many IPv4 addresses at once.
//!
//! Each step of one walk waits for memory. Walks that advance level by level wait together.

use maxminddb::Metadata;
use std::hint::select_unpredictable;

/// Where a walk has got to: a node's number or, from the count of nodes on, what it has found.
pub type Pointer = u32;

/// How many bits of an address are looked up in one step. That table takes 256 KiB.
const PREFIX_BITS: usize = 16;

/// The nodes at the start of a database.
pub struct Tree<'d> {
    bytes: &'d [u8],
    nodes: Pointer,
    record_bits: u16,
    /// The levels above the IPv4 addresses, which are those of `::/96` in an IPv6 tree.
    upper_levels: usize,
}

impl<'d> Tree<'d> {
    /// `metadata` is that of the database in `bytes`, which the library has found to have room for its nodes.
    pub fn new(bytes: &'d [u8], metadata: &Metadata) -> Self {
        let upper_levels = if metadata.ip_version == 6 { 96 } else { 0 };
        Self {
            bytes,
            nodes: metadata.node_count,
            record_bits: metadata.record_size,
            upper_levels,
        }
    }

    /// Where the walk has got to after each prefix of an IPv4 address.
    pub fn after_prefixes(&self) -> Vec<Pointer> {
        let below = |record: Pointer| match record < self.nodes {
            true => self.children(record),
            false => [record; 2],
        };
        let root = (0..self.upper_levels).fold(0, |record, _| below(record)[0]);
        (0..PREFIX_BITS).fold(vec![root], |records, _| {
            records.into_iter().flat_map(below).collect()
        })
    }

    /// The record of each address, from the table [`after_prefixes`](Self::after_prefixes). Addresses that end at one
    /// record have the same data.
    pub fn walk(&self, addresses: &[u32], after_prefixes: &[Pointer]) -> Vec<Pointer> {
        let levels = 32 - PREFIX_BITS;
        let start = |address: &u32| after_prefixes[(address >> levels) as usize];
        let mut records = Vec::from_iter(addresses.iter().map(start));
        let mut unfinished = Vec::from_iter(0..addresses.len());
        for level in (0..levels).rev() {
            // As `retain` does, but with no branch to mispredict.
            let mut kept = 0;
            for at in 0..unfinished.len() {
                let walk = unfinished[at];
                unfinished[kept] = walk;
                kept += usize::from(records[walk] < self.nodes);
            }
            unfinished.truncate(kept);
            for &walk in &unfinished {
                let [left, right] = self.children(records[walk]);
                records[walk] =
                    select_unpredictable(addresses[walk] >> level & 1 == 0, left, right);
            }
        }
        records
    }

    /// A node is its two records, big-endian. Those of 28 bits keep their top four in the node's middle byte.
    #[inline(always)]
    fn children(&self, node: Pointer) -> [Pointer; 2] {
        let start = node as usize * usize::from(self.record_bits / 4);
        let bytes = self.bytes[start..].first_chunk();
        let bits = u64::from_be_bytes(*bytes.expect("16 bytes follow the last node"));
        let records = match self.record_bits {
            24 => [bits >> 40, bits >> 16 & 0xFF_FFFF],
            28 => [(bits >> 36 & 15) << 24 | bits >> 40, bits >> 8 & 0xFFF_FFFF],
            _ => [bits >> 32, bits & 0xFFFF_FFFF],
        };
        records.map(|record| record as Pointer)
    }
}
