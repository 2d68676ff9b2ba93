//! The reader of `csvlog`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mrql_fuzz::readers_agree("csvlog", &[], input));
