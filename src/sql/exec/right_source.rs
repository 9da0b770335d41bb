//! What shows that two queries have the same right rows: how those are computed, and from which version of the data.

use std::sync::{Arc, Weak};

use arrow::array::Array;
use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::listing::ListingTable;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::{MemTable, source_as_provider};
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::streaming::StreamingTableExec;
use linkage_io::files::FileTable;

/// It holds the tables only weakly, so that it does not keep a dropped one in memory.
#[derive(Default)]
pub struct RightSource {
    /// Each node of the plan as text, with its columns.
    nodes: Vec<String>,
    /// Text does not tell two functions of one name apart.
    expressions: Vec<Expr>,
    /// The registered tables, whose options the text does not show. A quoted path has none.
    tables: Vec<Weak<dyn TableProvider>>,
    /// Each file with its version.
    files: Vec<String>,
    /// Arrays never change, so a table in memory is the same as long as it has the same ones.
    arrays: Vec<Weak<dyn Array>>,
}

impl RightSource {
    /// Returns `None` unless the rows follow from files and tables whose changes can be seen. The versions come from
    /// the execution plan, because it is the one that will be read.
    pub fn of(logical: &LogicalPlan, physical: &Arc<dyn ExecutionPlan>) -> Option<Self> {
        let mut source = Self::default();
        let go_on = |known: Option<()>| Ok(known.map_or(TreeNodeRecursion::Stop, |()| TreeNodeRecursion::Continue));
        let is_known = logical.apply(|node| go_on(source.add_node(node))).ok()? != TreeNodeRecursion::Stop
            && physical.apply(|node| go_on(source.add_versions(node))).ok()? != TreeNodeRecursion::Stop;
        is_known.then_some(source)
    }

    fn add_node(&mut self, node: &LogicalPlan) -> Option<()> {
        match node {
            LogicalPlan::TableScan(scan) if scan.fetch.is_none() => {
                let table = source_as_provider(&scan.source).ok()?;
                if table.is::<MemTable>() || table.is::<ListingTable>() {
                    self.tables.push(Arc::downgrade(&table));
                } else if !table.is::<FileTable>() {
                    return None;
                }
            }
            LogicalPlan::Projection(_)
            | LogicalPlan::Filter(_)
            | LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Union(_)
            | LogicalPlan::Join(_) => {}
            _ => return None,
        }
        let may_change = |expr: &Expr| match expr {
            Expr::ScalarFunction(call) => call.func.signature().volatility != Volatility::Immutable,
            Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_) | Expr::ScalarVariable(..) => true,
            other => other.is_volatile_node(),
        };
        let expressions = node.expressions();
        if expressions.iter().any(|expr| expr.exists(|part| Ok(may_change(part))).unwrap_or(true)) {
            return None;
        }
        self.expressions.extend(expressions);
        self.nodes.push(format!("{} {:?} {}", node.display(), node.schema().fields(), node.inputs().len()));
        Some(())
    }

    fn add_versions(&mut self, node: &Arc<dyn ExecutionPlan>) -> Option<()> {
        if let Some(text_files) = node.downcast_ref::<StreamingTableExec>() {
            // Only our own text files get here, and their partitions print their files for this.
            self.files.push(format!("{:?}", text_files.partitions()));
        } else if let Some(scan) = node.downcast_ref::<DataSourceExec>() {
            if let Some(memory) = scan.data_source().downcast_ref::<MemorySourceConfig>() {
                self.arrays
                    .extend(memory.partitions().iter().flatten().flat_map(|batch| batch.columns()).map(Arc::downgrade));
            } else {
                let FileScanConfig { object_store_url, file_groups, .. } = scan.data_source().downcast_ref()?;
                let files = file_groups.iter().flat_map(|group| group.iter());
                self.files.extend(files.map(|file| format!("{object_store_url} {:?}", file.object_meta)));
            }
        }
        Some(())
    }

    pub fn plan(&self) -> String {
        self.nodes.concat()
    }

    /// Whether both compute their rows in the same way, from data of whatever version.
    pub fn has_plan_of(&self, other: &Self) -> bool {
        self.nodes == other.nodes && self.expressions == other.expressions
    }

    pub fn has_data_of(&self, other: &Self) -> bool {
        fn are_same<T: ?Sized>(a: &[Weak<T>], b: &[Weak<T>]) -> bool {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.ptr_eq(b))
        }
        self.files == other.files && are_same(&self.tables, &other.tables) && are_same(&self.arrays, &other.arrays)
    }

    /// Whether it reads a table that ends with its session, and not only quoted paths.
    pub fn needs_session(&self) -> bool {
        !self.tables.is_empty()
    }

    /// Whether one of its tables was dropped or changed, so that no query can have these rows again.
    pub fn is_gone(&self) -> bool {
        self.tables.iter().any(|table| table.strong_count() == 0)
            || self.arrays.iter().any(|array| array.strong_count() == 0)
    }
}
