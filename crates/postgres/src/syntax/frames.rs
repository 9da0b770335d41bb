//! Rewrites the intervals that bound a window's frame. DataFusion takes only a literal there, and no typed call.

use datafusion::sql::sqlparser::ast::{DateTimeField, Expr, Interval, Value, WindowFrameBound, WindowSpec};

use crate::values;

pub fn rewrite_frame(window: &mut WindowSpec) {
    let Some(frame) = &mut window.window_frame else { return };
    for bound in [&mut frame.start_bound].into_iter().chain(&mut frame.end_bound) {
        if let WindowFrameBound::Preceding(Some(offset)) | WindowFrameBound::Following(Some(offset)) = bound
            && let Some(interval) = with_last_unit_apart(offset)
        {
            **offset = Expr::Interval(interval);
        }
    }
}

/// An interval that has a unit after its text is left to DataFusion.
fn with_last_unit_apart(offset: &Expr) -> Option<Interval> {
    let written = match offset {
        Expr::Interval(Interval { value, leading_field: None, .. }) | Expr::Cast { expr: value, .. } => value,
        other => other,
    };
    let Expr::Value(literal) = written else { return None };
    let interval = values::Interval::read(&literal.value.clone().into_string()?)?;
    let text = format!("{} months {} days {}", interval.months, interval.days, interval.nanoseconds);
    Some(Interval {
        value: Box::new(Expr::value(Value::SingleQuotedString(text))),
        leading_field: Some(DateTimeField::Nanosecond),
        leading_precision: None,
        last_field: None,
        fractional_seconds_precision: None,
    })
}
