//! Addresses as numbers and networks as ranges of them, so that a join on `in_cidr` can use an index.

use crate::{Function, address};
use mrql_values::Type::{Int, Text};
use mrql_values::Value;
use std::net::IpAddr;

pub fn functions() -> Vec<Function> {
    vec![
        Function::new("address_point(ip)", [Text], Int)
            .strict(|[ip], _| Ok(address::parse(ip.as_str()).map_or(Value::NULL, point)))
            .about("The place of an address among all. Neighbouring IPv6 addresses share one."),
        Function::new("network_start(network)", [Text], Int)
            .strict(|[network], _| Ok(point(address::network(network.as_str())?.network())))
            .fails_if(|_| true)
            .about("The `address_point` of a network's first address."),
        Function::new("network_end(network)", [Text], Int)
            .strict(|[network], _| Ok(point(address::network(network.as_str())?.broadcast())))
            .fails_if(|_| true)
            .about("The `address_point` of its last."),
    ]
}

/// IPv4 addresses take the lowest numbers, and IPv6 addresses their top 63 bits.
fn point(address: IpAddr) -> Value<'static> {
    Value::int(match address {
        IpAddr::V4(address) => i64::MIN + i64::from(address.to_bits()),
        IpAddr::V6(address) => (address.to_bits() >> 65) as i64,
    })
}
