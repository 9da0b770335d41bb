#![no_main]

libfuzzer_sys::fuzz_target!(|condition: &str| {
    let levels = serde_json::json!([{"sql_condition": condition}, {"sql_condition": "ELSE"}]);
    for rules in [vec![], vec![condition]] {
        let model = serde_json::json!({"comparisons": [{"comparison_levels": levels}], "blocking_rules_to_generate_predictions": rules});
        datafusion_linkage_fuzz::link_with(&model.to_string());
    }
});
