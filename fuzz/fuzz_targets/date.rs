#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| datafusion_linkage::internal::fuzzing::date(text));
