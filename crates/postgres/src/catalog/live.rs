//! The rows of the catalog that are made anew for each query.

use std::sync::atomic::Ordering;

use arrow::array::RecordBatch;
use chrono::{Offset, TimeZone, Utc};
use chrono_tz::OffsetComponents;
use datafusion::common::ScalarValue;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;

use super::batch::batch_of;
use crate::backend::Backend;
use crate::identity::{DATABASE, DATABASE_OID, USER, USER_OID};

/// Returns `None` if the table's rows are fixed.
pub fn rows(table: &str, backend: &Backend, options: &ConfigOptions) -> Option<Result<RecordBatch>> {
    Some(match table {
        "pg_settings" | "pg_show_all_settings()" => {
            let names = ["name", "setting", "context", "vartype"];
            batch_of(names, backend.settings.lock().all(), |(name, value)| {
                [name, value, "user", "string"].map(Into::into)
            })
        }
        "df_settings" => batch_of(["name", "value", "description"], options.entries(), |entry| {
            [entry.key.into(), ScalarValue::Utf8(entry.value), entry.description.into()]
        }),
        "pg_stat_activity" => activity(backend),
        "pg_timezone_names" => batch_of(["name", "abbrev", "utc_offset", "is_dst"], chrono_tz::TZ_VARIANTS, |zone| {
            let offset = zone.offset_from_utc_datetime(&Utc::now().naive_utc());
            let interval =
                ScalarValue::new_interval_mdn(0, 0, i64::from(offset.fix().local_minus_utc()) * 1_000_000_000);
            [zone.name().into(), offset.to_string().into(), interval, (!offset.dst_offset().is_zero()).into()]
        }),
        _ => return None,
    })
}

/// The column `query` stays NULL, because a query can hold a person's name.
fn activity(backend: &Backend) -> Result<RecordBatch> {
    let names = [
        "datid",
        "datname",
        "pid",
        "usesysid",
        "usename",
        "application_name",
        "backend_start",
        "state",
        "backend_type",
    ];
    batch_of(names, backend.all.list(), |backend| {
        [
            DATABASE_OID.into(),
            DATABASE.into(),
            backend.pid.into(),
            USER_OID.into(),
            USER.into(),
            backend.settings.lock().value("application_name").into(),
            ScalarValue::TimestampMicrosecond(Some(backend.started.timestamp_micros()), None),
            if backend.is_active.load(Ordering::Relaxed) { "active" } else { "idle" }.into(),
            "client backend".into(),
        ]
    })
}
