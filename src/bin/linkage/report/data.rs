//! All that a report shows, as its queries have found it.

use datafusion_linkage::internal::ModelOutline;

use super::summary::LinkSummary;

pub struct ReportData {
    /// The statements with which a reader can repeat the run.
    pub sql: String,
    pub model: ModelOutline,
    /// The weight below which pairs were not asked for.
    pub min_weight: f64,
    /// The left and the right input.
    pub inputs: [InputProfile; 2],
    pub levels: Vec<ModelLevel>,
    pub summary: LinkSummary,
    /// This is present if a file of true pairs was given.
    pub quality: Option<Quality>,
    pub warnings: Vec<String>,
}

pub struct InputProfile {
    pub rows: usize,
    /// Each column's name, with the share of its values that are missing.
    pub missing: Vec<(String, f64)>,
}

/// One row of `PRL_MODEL`.
pub struct ModelLevel {
    pub field: String,
    pub name: String,
    pub m: Option<f64>,
    pub u: Option<f64>,
    pub weight: Option<f64>,
}

pub struct Quality {
    /// The thresholds ascend.
    pub by_weight: Vec<ThresholdQuality>,
    /// The quality of the links, and that of the links and possible links, if there are any.
    pub by_status: [Option<ThresholdQuality>; 2],
}

/// One row of `MATCH_QUALITY`.
#[derive(Clone, Copy)]
pub struct ThresholdQuality {
    pub threshold: f64,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
}
