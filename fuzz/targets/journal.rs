//! The readers of `journald` and `journal_export`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for format in ["journald", "journal_export"] {
        mrql_fuzz::readers_agree(format, &[], input);
    }
});
