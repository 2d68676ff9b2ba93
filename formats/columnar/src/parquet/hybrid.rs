//! Parquet's hybrid of run-length encoding and bit-packing, in which levels and dictionary keys are stored.
//!
//! A run starts with a varint. If that is even, half of it is how often the next value repeats. If it is odd, half of it
//! is how many groups of eight values follow, packed from the lowest bit up.

use bytes::{Buf, Bytes};
use mrql_values::simd::bit_packing::{MOST_WIDTH, OVERREAD, unpack};

#[derive(Clone, Default)]
pub(super) struct HybridDecoder {
    bytes: Bytes,
    /// The bits of each value.
    width: usize,
    /// What is left of the current run: repeats of `value`, or packed groups.
    value: u32,
    repeats: usize,
    groups: usize,
    /// A group that was taken only in part. Its last `spare` values are left.
    group: [u32; 8],
    spare: usize,
}

impl HybridDecoder {
    pub fn new(bytes: Bytes, width: usize) -> Option<Self> {
        (width <= MOST_WIDTH).then(|| Self {
            bytes,
            width,
            ..Self::default()
        })
    }

    /// Takes the next `count` values if they are one run of `value`, and tells whether they were.
    pub fn take_run(&mut self, value: u32, count: usize) -> Option<bool> {
        if self.repeats + self.groups + self.spare == 0 {
            self.start_run()?;
        }
        let is_run = self.repeats >= count && self.value == value;
        self.repeats -= if is_run { count } else { 0 };
        Some(is_run)
    }

    /// Fills `out` with the next values; `None` if there are too few.
    pub fn fill(&mut self, mut out: &mut [u32]) -> Option<()> {
        while !out.is_empty() {
            if self.spare > 0 {
                let taken = out.split_off_mut(..self.spare.min(out.len()))?;
                taken.copy_from_slice(&self.group[8 - self.spare..][..taken.len()]);
                self.spare -= taken.len();
            } else if self.repeats > 0 {
                let taken = out.split_off_mut(..self.repeats.min(out.len()))?;
                taken.fill(self.value);
                self.repeats -= taken.len();
            } else if self.groups > 0 {
                let readable = self.bytes.len().saturating_sub(OVERREAD) / self.width;
                match self.groups.min(out.len() / 8).min(readable) {
                    0 => self.unpack_one_group()?,
                    groups => {
                        unpack(
                            self.width,
                            &self.bytes,
                            out.split_off_mut(..8 * groups)?.as_chunks_mut().0,
                        );
                        self.bytes.advance(groups * self.width);
                        self.groups -= groups;
                    }
                }
            } else {
                self.start_run()?;
            }
        }
        Some(())
    }

    /// Some writers leave the padding of their last group out, so that may have fewer than eight values.
    fn unpack_one_group(&mut self) -> Option<()> {
        let mut padded = [0; MOST_WIDTH + OVERREAD];
        let length = self.width.min(self.bytes.len());
        self.bytes.copy_to_slice(&mut padded[..length]);
        unpack(self.width, &padded, std::slice::from_mut(&mut self.group));
        self.spare = 8 * length / self.width;
        self.groups -= 1;
        self.group.rotate_right(8 - self.spare);
        (self.spare > 0).then_some(())
    }

    fn start_run(&mut self) -> Option<()> {
        let length = 1 + self
            .bytes
            .iter()
            .take(5)
            .position(|byte| byte & 0x80 == 0)?;
        let header = self.bytes[..length]
            .iter()
            .rev()
            .fold(0, |header, byte| header << 7 | usize::from(byte & 0x7f));
        self.bytes.advance(length);
        match header & 1 {
            0 => {
                (self.value, self.repeats) = (
                    self.bytes.try_get_uint_le(self.width.div_ceil(8)).ok()? as u32,
                    header >> 1,
                )
            }
            _ if self.width == 0 => (self.value, self.repeats) = (0, 8 * (header >> 1)),
            _ => self.groups = header >> 1,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_values_of_every_width_are_read_in_steps_of_any_size_and_no_further() {
        for (width, step) in
            (1..=MOST_WIDTH).flat_map(|width| [1, 5, 8, 61].map(|step| (width, step)))
        {
            let values: Vec<_> = (1..=61_u32)
                .map(|n| n.wrapping_mul(0x9e37_79b9) >> (32 - width))
                .collect();
            let mut bytes = vec![0; 1 + (61 * width).div_ceil(8)];
            bytes[0] = 8 << 1 | 1;
            (0..61 * width).for_each(|bit| {
                bytes[1 + bit / 8] |=
                    ((values[bit / width] >> (bit % width) & 1) as u8) << (bit % 8)
            });
            let mut decoder = HybridDecoder::new(bytes.into(), width).unwrap();
            let mut read = vec![0; 61];
            read.chunks_mut(step)
                .for_each(|part| decoder.fill(part).unwrap());
            assert_eq!((read, decoder.fill(&mut [0; 4])), (values, None));
        }
    }
}
