//! Our own decoder of Parquet's pages, beside the Arrow reader.

#![no_main]

libfuzzer_sys::fuzz_target!(
    init: mrql_formats::silence_caught_panics(),
    |input: &[u8]| mrql_fuzz::decoders_agree("parquet", input)
);
