//! Functions given by points.

/// Linear between its points and flat outside them.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub name: String,
    /// At least one, in strictly increasing order of the first coordinate.
    pub points: Vec<(f64, f64)>,
}

impl Table {
    #[inline]
    pub fn at(&self, x: f64) -> f64 {
        if x.is_nan() {
            return x;
        }
        let above = self.points.partition_point(|point| point.0 <= x);
        let (x0, y0) = self.points[above.saturating_sub(1)];
        match self.points.get(above) {
            Some((x1, y1)) if above > 0 => y0 + (y1 - y0) * (x - x0) / (x1 - x0),
            _ => y0,
        }
    }
}
