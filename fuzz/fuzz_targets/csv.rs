#![no_main]

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    datafusion_linkage::internal::fuzzing::file("a.csv", content);
    datafusion_linkage::internal::fuzzing::file("a.json", content);
});
