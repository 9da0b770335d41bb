//! Encodes and decodes [`SharesExec`], and leaves all other execution plans to Ballista's codec.

use std::sync::Arc;

use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use prost::Message;

use super::job::{Job, external};
use super::shares_exec::{ShareRunner, SharesExec};

/// This first byte marks our plan, because none of Ballista's messages starts with a zero.
const SHARES_EXEC_TAG: u8 = 0;

pub struct PhysicalCodec {
    pub ballista: BallistaPhysicalExtensionCodec,
    /// Only an executor has a runner, which it gives to each plan that it decodes.
    pub runner: Option<Arc<dyn ShareRunner>>,
}

impl std::fmt::Debug for PhysicalCodec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("PhysicalCodec")
    }
}

impl PhysicalExtensionCodec for PhysicalCodec {
    fn try_encode(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        out: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(own) = plan.downcast_ref::<SharesExec>() else {
            return self.ballista.try_encode(plan, out, converter);
        };
        out.push(SHARES_EXEC_TAG);
        own.job.encode(out).map_err(external)
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Some((&SHARES_EXEC_TAG, job)) = bytes.split_first() else {
            return self.ballista.try_decode(bytes, inputs, context, converter);
        };
        let share_numbers =
            inputs.first().cloned().ok_or_else(|| internal_datafusion_err!("a job came without its shares"))?;
        let job = Job::decode(job).map_err(external)?;
        let schema = job.result_schema()?;
        Ok(Arc::new(SharesExec::new(Arc::new(job), schema, share_numbers, self.runner.clone())))
    }
}
