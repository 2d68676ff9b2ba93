//! Many networks, searched in logarithmic time.
//!
//! A network is a range of addresses. Once ranges that overlap are merged, the only one that can hold an address is the
//! last that starts at or before it.

use ipnet::IpNet;
use std::net::IpAddr;
use std::ops::RangeInclusive;

pub struct NetworkSet {
    v4: Ranges<u32>,
    v6: Ranges<u128>,
}

impl NetworkSet {
    pub fn new(networks: &[IpNet]) -> Self {
        let mut v4 = Vec::new();
        let mut v6 = Vec::new();
        for network in networks {
            match network {
                IpNet::V4(it) => v4.push(it.network().to_bits()..=it.broadcast().to_bits()),
                IpNet::V6(it) => v6.push(it.network().to_bits()..=it.broadcast().to_bits()),
            }
        }
        Self {
            v4: Ranges::merged(v4),
            v6: Ranges::merged(v6),
        }
    }

    /// Whether any of the networks holds `address`.
    #[inline]
    pub fn contains(&self, address: IpAddr) -> bool {
        match address {
            IpAddr::V4(address) => self.v4.contains(address.to_bits()),
            IpAddr::V6(address) => self.v6.contains(address.to_bits()),
        }
    }
}

/// They ascend, and do not overlap.
struct Ranges<T>(Vec<RangeInclusive<T>>);

impl<T: Copy + Ord> Ranges<T> {
    fn merged(mut ranges: Vec<RangeInclusive<T>>) -> Self {
        ranges.sort_unstable_by_key(|range| *range.start());
        let mut merged: Vec<RangeInclusive<T>> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last) if range.start() <= last.end() => {
                    *last = *last.start()..=*last.end().max(range.end());
                }
                _ => merged.push(range),
            }
        }
        Self(merged)
    }

    #[inline]
    fn contains(&self, point: T) -> bool {
        let started = self.0.partition_point(|range| *range.start() <= point);
        self.0[..started]
            .last()
            .is_some_and(|range| point <= *range.end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// Only the first and the last bits vary, so that networks often nest and touch.
    fn address() -> impl Strategy<Value = IpAddr> {
        prop_oneof![
            (0..64_u32).prop_map(|bits| IpAddr::V4(bits.rotate_right(3).into())),
            (0..64_u128).prop_map(|bits| IpAddr::V6(bits.rotate_right(3).into())),
        ]
    }

    fn network() -> impl Strategy<Value = IpNet> {
        (address(), 0..5_u8, any::<bool>()).prop_map(|(address, bits, is_small)| {
            let length = IpNet::from(address).prefix_len();
            IpNet::new(address, if is_small { length - bits } else { bits }).unwrap()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_set_holds_what_any_of_its_networks_does(networks in vec(network(), 0..10), address in address()) {
            let plain = networks.iter().any(|network| network.contains(&address));
            prop_assert_eq!(NetworkSet::new(&networks).contains(address), plain);
        }
    }
}
