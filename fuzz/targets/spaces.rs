//! The readers of `spaces` and `vpc_flow`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for format in ["spaces", "vpc_flow"] {
        mrql_fuzz::readers_agree(format, &[], input);
    }
});
