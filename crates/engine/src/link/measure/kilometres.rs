//! The distance between two places on a sphere.

use super::contract::{IndexMethod, Measure, Operand};
use super::difference::grid_cells;
use super::overlap::SEPARATOR;

const EARTH_RADIUS_KM: f64 = 6371.0;

pub struct Kilometres;

impl Measure for Kilometres {
    /// The place as a point in space, in kilometres from the earth's centre. It is `None` for any other text.
    type Prepared = Option<[f64; 3]>;
    type Threshold = f64;
    type Score = Option<f64>;

    fn prepare(text: &str) -> Option<[f64; 3]> {
        let (latitude, longitude) = text.split_once(SEPARATOR)?;
        let (latitude, longitude) =
            (latitude.parse::<f64>().ok()?.to_radians(), longitude.parse::<f64>().ok()?.to_radians());
        let point = [latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()]
            .map(|axis| axis * EARTH_RADIUS_KM);
        point.iter().all(|axis| axis.is_finite()).then_some(point)
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[f64]) -> Option<f64> {
        let (x, y) = (left.prepared.as_ref()?, right.prepared.as_ref()?);
        let chord = (0..3).map(|axis| (x[axis] - y[axis]).powi(2)).sum::<f64>().sqrt();
        Some(2.0 * EARTH_RADIUS_KM * (chord / 2.0 / EARTH_RADIUS_KM).min(1.0).asin())
    }

    fn passes(distance: Option<f64>, max_distance: f64) -> bool {
        distance.is_some_and(|distance| distance <= max_distance)
    }

    /// A chord is never longer than its arc, so places within the distance are in neighbouring cubes of space.
    fn index(max_distance: f64) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::<Self>::signatures(move |place, side, take| {
            let Some(point) = place.prepared else { return };
            let [xs, ys, zs] = point.map(|axis| grid_cells(axis, max_distance, side));
            for x in xs {
                for y in ys.clone() {
                    for z in zs.clone() {
                        take(x.wrapping_mul(1 << 42).wrapping_add(y.wrapping_mul(1 << 21)).wrapping_add(z) as u64);
                    }
                }
            }
        }))
    }

    fn covers(looser: f64, stricter: f64) -> bool {
        looser >= stricter
    }
}
