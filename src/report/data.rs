//! What a report is asked for, and all that it shows.

use super::audit::AuditResult;
use super::call::Call;
use super::categories::CategoryRates;
use super::clusters::ClusterSummary;
use super::outline::ModelOutline;
use super::summary::LinkSummary;
use linkage_engine::runtime::Message;

/// What to write a page about.
pub struct ReportRequest {
    /// These run first.
    pub scripts: Vec<String>,
    /// The linkage itself.
    pub subject: ReportSubject,
    /// The path of a file of true pairs.
    pub truth: Option<String>,
    /// The path of an answered audit.
    pub audit: Option<String>,
    /// Whether the page may hold values of rows.
    pub has_examples: bool,
}

/// The linkage that a page describes.
pub enum ReportSubject {
    /// A link between two files.
    Files {
        /// The left and the right path.
        paths: [String; 2],
        /// Without this, a model is learned.
        model: Option<String>,
    },
    /// The call of a linkage function, as it would stand after `FROM`.
    Call(String),
}

pub struct ReportData {
    /// The statements with which a reader can repeat the run.
    pub sql: String,
    /// The call that was run.
    pub call: Call,
    /// The left and the right input, or the only one.
    pub inputs: Vec<InputProfile>,
    pub files: Vec<FileRecord>,
    pub result: LinkageResult,
    pub rates: CategoryRates,
    pub warnings: Vec<Message>,
}

pub enum LinkageResult {
    Pairs(Box<PairResult>),
    /// A clustering of given pairs has no model.
    Clusters(ClusterSummary, Option<Box<ModelOutline>>),
}

pub struct PairResult {
    pub model: ModelOutline,
    pub summary: LinkSummary,
    /// This is present if a file of true pairs was given.
    pub quality: Option<Quality>,
    /// This is present if an audit was given.
    pub audit: Option<AuditResult>,
}

pub struct InputProfile {
    /// The input as the call names it.
    pub name: String,
    pub rows: usize,
    /// Each column's name, with the share of its values that are missing.
    pub missing: Vec<(String, f64)>,
}

pub struct FileRecord {
    pub path: String,
    pub bytes: u64,
    pub sha256: String,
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
