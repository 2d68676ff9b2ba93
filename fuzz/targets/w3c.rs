//! The reader of `w3c`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mrql_fuzz::readers_agree("w3c", &[], input));
