//! The reader of `mysql_slow`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mrql_fuzz::readers_agree("mysql_slow", &[], input));
