//! The readers of `traefik` and `traefik_json`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for format in ["traefik", "traefik_json"] {
        mrql_fuzz::readers_agree(format, &[], input);
    }
});
