//! The reader of `cloudtrail`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mrql_fuzz::readers_agree("cloudtrail", &[], input));
