//! How execution divides a memory limit, and how it recognises that the limit was reached.

use datafusion::error::DataFusionError;

/// Under a memory limit, the limit divided by this is kept for the left rows that are being searched.
pub const PROBE_MEMORY_DIVISOR: usize = 4;

pub fn is_out_of_memory(error: &DataFusionError) -> bool {
    matches!(error.find_root(), DataFusionError::ResourcesExhausted(_))
}
