//! Internet addresses in text.

use crate::Fault;
use ipnet::IpNet;
use mrql_values::simd;
use std::net::{IpAddr, Ipv4Addr};

/// An address, with an IPv4-mapped one as IPv4.
#[inline]
pub fn parse(text: &str) -> Option<IpAddr> {
    dotted(text.as_bytes()).map(IpAddr::V4).or_else(|| {
        text.parse()
            .ok()
            .map(|address: IpAddr| address.to_canonical())
    })
}

/// A network in CIDR notation, or one address.
pub fn network(text: &str) -> Result<IpNet, Fault> {
    let network = text.parse().ok().or_else(|| parse(text).map(IpNet::from));
    network.ok_or_else(|| {
        Fault::new(format!(
            "invalid network {text:?}; write one as \"10.0.0.0/8\" or \"2001:db8::/32\""
        ))
    })
}

/// What the standard library reads as IPv4, with no branch that depends on where the dots are. It leaves a text of under
/// 8 bytes to that library.
#[inline]
fn dotted(text: &[u8]) -> Option<Ipv4Addr> {
    /// By its count of digits, the least part that has no leading zero.
    const LEAST: [u32; 4] = [u32::MAX, 0, 10, 100];
    let (first, last) = (text.first_chunk()?, text.last_chunk()?);
    let mut dots = simd::places_in_block(text, 0, b'.');
    if text.len() > 15 || dots.count_ones() != 3 {
        return None;
    }
    let word = |bytes: &[u8; 8]| u128::from(u64::from_le_bytes(*bytes));
    let all = word(first) | word(last) << (8 * (text.len() - 8));
    let (mut address, mut start, mut is_bad) = (0, 0, false);
    for _ in 0..4 {
        let end = dots.trailing_zeros().min(text.len() as u32);
        let length = (end - start).min(4);
        // The units come to lie in the highest byte.
        let digits = ((all >> (8 * start)) as u32 ^ 0x3030_3030).unbounded_shl(32 - 8 * length);
        let [_, hundreds, tens, units] = digits.to_le_bytes().map(u32::from);
        let part = 100 * hundreds + 10 * tens + units;
        is_bad |= (digits.wrapping_add(0x7676_7676) | digits) & 0x8080_8080 != 0;
        is_bad |= (part < LEAST[length as usize % 4]) | (part > 255);
        address = address << 8 | part;
        start = end + 1;
        dots &= dots.wrapping_sub(1);
    }
    (!is_bad).then(|| Ipv4Addr::from(address))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn dotted_addresses_are_those_of_the_standard_library(
            text in r"([0-2]?[0-9]{1,2}\.){3}[0-9]{0,3}|([0-9x/:é]{0,4}\.){2,4}25[0-9]"
        ) {
            prop_assert_eq!(super::dotted(text.as_bytes()), text.parse().ok().filter(|_| text.len() >= 8));
            prop_assert_eq!(super::parse(&text), text.parse().ok());
        }
    }
}
