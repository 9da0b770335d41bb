//! The candidates of left rows as a record batch, in which they travel between machines. Rows go by their ranks, which
//! follow from their keys, and so are the same everywhere.

use std::sync::Arc;

use arrow::array::{AsArray, ListArray, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, Int64Type, Schema, SchemaRef, UInt32Type};
use datafusion::error::Result;
use linkage_engine::column::{Rank, Rows};
use linkage_engine::select::Candidates;
use linkage_engine::topk::Hit;
use linkage_io::error::{from_engine, invalid};

pub fn schema() -> SchemaRef {
    let list = |name, data_type| Field::new_list(name, Field::new_list_field(data_type, true), false);
    let left = Field::new("left", DataType::UInt32, false);
    Arc::new(Schema::new(vec![left, list("right", DataType::UInt32), list("scores", DataType::Int64)]))
}

/// `ranks` has one for each left row of the candidates.
pub fn write(candidates: &Candidates, ranks: &[Rank]) -> Result<RecordBatch> {
    let lists = || (0..ranks.len() as u32).map(|row| candidates.get(row));
    let left = UInt32Array::from_iter_values(ranks.iter().map(|rank| rank.row()));
    let right = lists().map(|hits| Some(hits?.iter().map(|hit| Some(hit.row))));
    let scores = lists().map(|hits| Some(hits?.iter().map(|hit| Some(hit.score))));
    let right = ListArray::from_iter_primitive::<UInt32Type, _, _>(right);
    let scores = ListArray::from_iter_primitive::<Int64Type, _, _>(scores);
    Ok(RecordBatch::try_new(schema(), vec![Arc::new(left), Arc::new(right), Arc::new(scores)])?)
}

pub fn read(batch: &RecordBatch, left: &Rows, right_len: usize, candidates: &mut Candidates) -> Result<()> {
    let [right, scores] = [1, 2].map(|column| batch.column(column).as_list::<i32>());
    for (index, &rank) in batch.column(0).as_primitive::<UInt32Type>().values().iter().enumerate() {
        let (right, scores) = (right.value(index), scores.value(index));
        let hits = right.as_primitive::<UInt32Type>().values().iter().zip(scores.as_primitive::<Int64Type>().values());
        let hits: Vec<Hit> = hits.map(|(&row, &score)| Hit { score, row }).collect();
        if rank as usize >= left.len || hits.iter().any(|hit| hit.row as usize >= right_len) {
            invalid!("the executors saw different rows. Store the inputs in files first");
        }
        candidates.set(left.position(Rank::new(rank)) as u32, hits).map_err(from_engine)?;
    }
    Ok(())
}
