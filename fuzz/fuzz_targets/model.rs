#![no_main]

libfuzzer_sys::fuzz_target!(|model: &str| datafusion_linkage_fuzz::link_with(model));
