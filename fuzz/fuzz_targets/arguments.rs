#![no_main]

libfuzzer_sys::fuzz_target!(|call: &str| datafusion_linkage_fuzz::select_from(call));
