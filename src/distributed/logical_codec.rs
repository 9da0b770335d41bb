//! Encodes and decodes our logical node, and the tables that a job may scan.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::common::{TableReference, internal_err};
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::execution::{SessionState, TaskContext};
use datafusion::logical_expr::{Extension, LogicalPlan};
use datafusion_proto::logical_plan::{LogicalExtensionCodec, from_proto, to_proto};
use datafusion_proto::protobuf::LogicalExprNode;
use linkage_io::block_on::block_on;
use linkage_io::error::Error;
use linkage_io::files::{FileTable, Root};
use prost::Message;

use super::job::{Job, external, read_batches, write_batches};
use super::shares_table::SharesTable;
use crate::sql::logical::{MatchNode, MatchSpec};

// The first byte of an encoded table tells its kind.
const SHARES_TAG: u8 = 0;
const FILES_TAG: u8 = 1;
const ROWS_TAG: u8 = 2;

#[derive(Clone, PartialEq, Message)]
struct MatchNodeProto {
    /// The operator, as JSON.
    #[prost(string, tag = "1")]
    operator: String,
    #[prost(uint64, tag = "2")]
    top_k: u64,
    #[prost(bool, tag = "3")]
    one_to_one: bool,
    #[prost(bool, tag = "4")]
    keeps_unmatched: bool,
    #[prost(message, optional, tag = "5")]
    only_if: Option<LogicalExprNode>,
    #[prost(message, repeated, tag = "6")]
    output_filters: Vec<LogicalExprNode>,
}

/// Decoding a table of files opens them, which needs a session. Only an executor does that, so only its
/// codec has one.
#[derive(Debug, Default)]
pub struct LogicalCodec(pub Option<SessionState>);

impl LogicalExtensionCodec for LogicalCodec {
    fn try_encode(&self, extension: &Extension, out: &mut Vec<u8>) -> Result<()> {
        let Some(node) = extension.node.as_any().downcast_ref::<MatchNode>() else {
            return Err(Error::Invalid(format!("{} cannot be sent to a cluster", extension.node.name())).into());
        };
        let MatchSpec { operator, top_k, one_to_one, keeps_unmatched } = &*node.spec;
        let encoded = MatchNodeProto {
            operator: serde_json::to_string(operator).map_err(external)?,
            top_k: *top_k as u64,
            one_to_one: *one_to_one,
            keeps_unmatched: *keeps_unmatched,
            only_if: node.only_if.as_ref().map(|condition| to_proto::serialize_expr(condition, self)).transpose()?,
            output_filters: to_proto::serialize_exprs(&node.output_filters, self)?,
        };
        encoded.encode(out).map_err(external)
    }

    fn try_decode(&self, bytes: &[u8], inputs: &[LogicalPlan], context: &TaskContext) -> Result<Extension> {
        let MatchNodeProto { operator, top_k, one_to_one, keeps_unmatched, only_if, output_filters } =
            MatchNodeProto::decode(bytes).map_err(external)?;
        let operator = serde_json::from_str(&operator).map_err(external)?;
        let mut node = MatchNode::from_projected(
            MatchSpec { operator, top_k: top_k as usize, one_to_one, keeps_unmatched },
            inputs.to_vec(),
        )?;
        node.only_if = only_if.map(|condition| from_proto::parse_expr(&condition, context, self)).transpose()?;
        node.output_filters = from_proto::parse_exprs(&output_filters, context, self)?;
        Ok(Extension { node: Arc::new(node) })
    }

    fn try_encode_table_provider(
        &self,
        name: &TableReference,
        table: Arc<dyn TableProvider>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let (kind, content) = if let Some(shares) = table.downcast_ref::<SharesTable>() {
            (SHARES_TAG, shares.job.encode_to_vec())
        } else if let Some(files) = table.downcast_ref::<FileTable>() {
            (FILES_TAG, serde_json::to_vec(&(&files.path, &files.only_columns, files.sizes())).map_err(external)?)
        } else if let Some(rows) = table.downcast_ref::<MemTable>() {
            let parts =
                rows.batches.iter().map(|part| part.try_read().map(|batches| batches.clone()).map_err(external));
            (ROWS_TAG, write_batches(&rows.schema(), &parts.collect::<Result<Vec<_>>>()?.concat())?)
        } else {
            return internal_err!("the table {name} cannot be sent");
        };
        out.extend([kind].into_iter().chain(content));
        Ok(())
    }

    fn try_decode_table_provider(
        &self,
        bytes: &[u8],
        name: &TableReference,
        schema: SchemaRef,
        _: &TaskContext,
    ) -> Result<Arc<dyn TableProvider>> {
        Ok(match (bytes.split_first(), &self.0) {
            (Some((&SHARES_TAG, job)), _) => Arc::new(SharesTable::new(Job::decode(job).map_err(external)?)?),
            (Some((&FILES_TAG, files)), Some(session)) => {
                let (path, only_columns, sizes): (String, _, Vec<u64>) =
                    serde_json::from_slice(files).map_err(external)?;
                let table = block_on(FileTable::open_columns(&path, only_columns, Root::default(), session))??;
                if table.sizes() != sizes || table.schema().fields().len() != schema.fields().len() {
                    return Err(Error::Invalid(format!("'{path}' is not the same there as on the client")).into());
                }
                Arc::new(table)
            }
            (Some((&ROWS_TAG, rows)), _) => {
                let (schema, batches) = read_batches(rows)?;
                Arc::new(MemTable::try_new(schema, vec![batches])?)
            }
            _ => return internal_err!("the table {name} cannot be received here"),
        })
    }
}
