//! Normal laws over several coordinates, in square-root form.

use smallvec::SmallVec;

/// How a quantity changes along each of a blob's columns.
pub type Slopes = SmallVec<[f64; 8]>;

/// The law of `mean + Σ tᵢ · columnᵢ` for independent standard normal `tᵢ`. In this form a covariance
/// can be singular, as it mostly is here, and rounding can never make it negative.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Blob {
    rows: usize,
    /// The mean, then the columns.
    cells: Vec<f64>,
}

/// A quantity that is linear in a blob's coordinates.
#[derive(Clone, Debug, Default)]
pub struct Linear {
    pub mean: f64,
    pub slopes: Slopes,
}

/// A direction with less than this share of a coordinate's variance is rounding noise.
const FLAT: f64 = 1e-11;

impl Blob {
    pub fn point(mean: Vec<f64>) -> Blob {
        Blob { rows: mean.len(), cells: mean }
    }

    /// Takes the lower triangle of the covariance of the `live` rows, and gives triangular columns.
    fn from_moments(mean: &[f64], live: &[usize], covariance: &mut [f64]) -> Blob {
        let size = live.len();
        let mut blob = Blob { rows: mean.len(), cells: Vec::with_capacity(mean.len() * (size + 2)) };
        blob.cells.extend_from_slice(mean);
        let variances: Slopes = (0..size).map(|i| covariance[i * size + i]).collect();
        for pivot in 0..size {
            let left = covariance[pivot * size + pivot];
            if left <= FLAT * variances[pivot] + (1e-14 * mean[live[pivot]]).powi(2) {
                continue;
            }
            let (column, scale) = (blob.add_column(), left.sqrt().recip());
            for i in pivot..size {
                column[live[i]] = covariance[i * size + pivot] * scale;
                (pivot + 1..=i).for_each(|j| covariance[i * size + j] -= column[live[i]] * column[live[j]]);
            }
        }
        blob
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn rank(&self) -> usize {
        self.columns().len()
    }

    #[inline]
    pub fn mean(&self) -> &[f64] {
        &self.cells[..self.rows]
    }

    #[inline]
    pub fn columns(&self) -> std::slice::ChunksExact<'_, f64> {
        self.cells[self.rows..].chunks_exact(self.rows.max(1))
    }

    #[inline]
    pub fn column(&self, column: usize) -> &[f64] {
        &self.cells[(column + 1) * self.rows..][..self.rows]
    }

    pub fn add_column(&mut self) -> &mut [f64] {
        let start = self.cells.len();
        self.cells.resize(start + self.rows, 0.0);
        &mut self.cells[start..]
    }

    /// Inserts a column of zeros.
    pub fn insert_column(&mut self, column: usize) {
        self.add_column();
        self.cells[(column + 1) * self.rows..].rotate_right(self.rows);
    }

    /// Removes those of the first `count` columns that are all zeros.
    pub fn drop_empty_columns(&mut self, count: usize) {
        for column in (0..count).rev() {
            if self.column(column).iter().all(|&cell| cell == 0.0) {
                self.cells.drain((column + 1) * self.rows..(column + 2) * self.rows);
            }
        }
    }

    #[inline]
    pub fn variance(&self, row: usize) -> f64 {
        self.columns().map(|column| column[row] * column[row]).sum()
    }

    #[inline]
    pub fn row(&self, row: usize) -> Linear {
        Linear { mean: self.cells[row], slopes: self.columns().map(|column| column[row]).collect() }
    }

    /// One coordinate less another, without the rounding noise that is left if they move together.
    #[inline]
    pub fn difference(&self, row: usize, other: usize) -> Linear {
        self.row(row).minus(&self.row(other))
    }

    /// Columns beyond the value's slopes get zero.
    #[inline]
    pub fn set_row(&mut self, row: usize, value: &Linear) {
        let values =
            [value.mean].into_iter().chain(value.slopes.iter().copied()).chain(std::iter::repeat(0.0));
        self.cells[row..].iter_mut().step_by(self.rows).zip(values).for_each(|(cell, value)| *cell = value);
    }

    /// Turns the columns from `first` on so that, of those, the quantity changes along `first` alone.
    /// Returns its slope there, which is not negative. The law stays the same.
    pub fn align(&mut self, slopes: &[f64], first: usize) -> f64 {
        let Some(mut length) = slopes.get(first).copied() else { return 0.0 };
        let (target, others) = self.cells[(first + 1) * self.rows..].split_at_mut(self.rows);
        for (column, &slope) in others.chunks_exact_mut(self.rows).zip(&slopes[first + 1..]) {
            if slope != 0.0 {
                let joint = (length * length + slope * slope).sqrt().max(slope.abs());
                let (cos, sin) = (length / joint, slope / joint);
                for (a, b) in target.iter_mut().zip(column) {
                    (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
                }
                length = joint;
            }
        }
        if length < 0.0 {
            target.iter_mut().for_each(|cell| *cell = -*cell);
        }
        length.abs()
    }

    /// Gives one column's `t` a new mean and standard deviation.
    #[inline]
    pub fn narrow(&mut self, column: usize, mean: f64, sd: f64) {
        let (centre, columns) = self.cells.split_at_mut(self.rows);
        for (centre, cell) in centre.iter_mut().zip(&mut columns[column * self.rows..]) {
            *centre += mean * *cell;
            *cell *= sd;
        }
    }

    /// Adds a multiple of one column to another.
    pub fn shear(&mut self, column: usize, other: usize, factor: f64) {
        for row in 0..self.rows {
            self.cells[(column + 1) * self.rows + row] += factor * self.cells[(other + 1) * self.rows + row];
        }
    }

    /// Multiplies the law by `exp(-precision · quantity² / 2)` and returns the logarithm of its new mass.
    /// A negative precision widens it, though by no more than a factor of two.
    pub fn absorb(&mut self, quantity: &Linear, precision: f64) -> f64 {
        let slope = self.align(&quantity.slopes, 0);
        let sharpening = (1.0 + precision * slope * slope).max(0.25);
        if slope > 0.0 {
            self.narrow(0, -precision * slope * quantity.mean / sharpening, sharpening.sqrt().recip());
        }
        -0.5 * (precision * quantity.mean * quantity.mean / sharpening + sharpening.ln())
    }

    /// The same law with a row more for each column, which holds that column's `t`. Whatever is done to
    /// the result, those rows tell what it implies about where in this blob it began.
    pub fn tracked(&self) -> Blob {
        let (rank, rows) = (self.rank(), self.rows + self.rank());
        let mut cells = Vec::with_capacity(rows * (rank + 2));
        for (index, part) in self.cells.chunks_exact(self.rows).enumerate() {
            cells.extend_from_slice(part);
            cells.extend((1..=rank).map(|column| f64::from(column == index)));
        }
        Blob { rows, cells }
    }

    /// The law of a linear map's values. The map is told whether it is given the mean or a column.
    pub fn mapped(&self, rows: usize, mut map: impl FnMut(&[f64], bool, &mut Vec<f64>)) -> Blob {
        let mut cells = Vec::with_capacity(rows * (self.rank() + 1));
        map(self.mean(), true, &mut cells);
        self.columns().for_each(|column| map(column, false, &mut cells));
        Blob { rows, cells }
    }

    /// One blob with the mean and covariance of a mixture, over its first `rows` rows.
    pub fn blend<'a>(parts: impl Iterator<Item = (f64, &'a Blob)> + Clone, rows: usize) -> Blob {
        let total: f64 = parts.clone().map(|part| part.0).sum();
        let Some((_, first)) = parts.clone().next() else { return Blob::default() };
        // Working from the first mean keeps exact whatever all parts agree on.
        let mut mean: SmallVec<[f64; 16]> = first.mean()[..rows].into();
        let varies = |&row: &usize| {
            parts.clone().any(|(_, blob)| blob.cells[row] != mean[row] || blob.variance(row) > 0.0)
        };
        let live: SmallVec<[usize; 16]> = (0..rows).filter(varies).collect();
        for &row in &live {
            mean[row] +=
                parts.clone().map(|(weight, blob)| weight * (blob.cells[row] - mean[row])).sum::<f64>()
                    / total;
        }
        let mut covariance: SmallVec<[f64; 64]> = smallvec::smallvec![0.0; live.len() * live.len()];
        let mut offset: SmallVec<[f64; 16]> = smallvec::smallvec![0.0; live.len()];
        let (covariance, offset, live) = (&mut covariance[..], &mut offset[..], &live[..]);
        for (weight, blob) in parts {
            for (index, cells) in blob.cells.chunks_exact(blob.rows.max(1)).enumerate() {
                for (offset, &row) in offset.iter_mut().zip(live) {
                    *offset = if index == 0 { cells[row] - mean[row] } else { cells[row] };
                }
                for (i, sums) in covariance.chunks_exact_mut(live.len().max(1)).enumerate() {
                    let factor = weight / total * offset[i];
                    sums.iter_mut().zip(&offset[..=i]).for_each(|(sum, other)| *sum += factor * other);
                }
            }
        }
        Blob::from_moments(&mean, live, covariance)
    }

    /// The `t` of each column that gives this offset from the mean. The columns must be triangular.
    pub fn solve(&self, offset: impl Fn(usize) -> f64) -> Slopes {
        let mut solution = Slopes::new();
        for (column, pivot) in self.columns().zip(self.pivots()) {
            let known: f64 = self.columns().zip(&solution).map(|(earlier, t)| earlier[pivot] * t).sum();
            solution.push((offset(pivot) - known) / column[pivot]);
        }
        solution
    }

    /// The row in which each column begins.
    pub fn pivots(&self) -> impl Iterator<Item = usize> {
        self.columns().map(|column| column.iter().position(|&cell| cell != 0.0).unwrap_or(0))
    }

    /// A coordinate, given each column's `t`.
    pub fn at(&self, row: usize, place: &[f64]) -> f64 {
        self.cells[row] + self.columns().zip(place).map(|(column, t)| column[row] * t).sum::<f64>()
    }

    /// The law of some of its rows.
    pub fn part(&self, rows: std::ops::Range<usize>) -> Blob {
        self.mapped(rows.len(), |cells, _, out| out.extend_from_slice(&cells[rows.clone()]))
    }

    /// The same law with triangular columns, and no more of them than it needs.
    pub fn triangular(&self) -> Blob {
        Blob::blend([(1.0, self)].into_iter(), self.rows)
    }

    /// With this variance, and this share of its own, added to each coordinate; in triangular form.
    pub fn widened(&self, variance: f64) -> Blob {
        let mut wider = self.clone();
        (0..self.rows)
            .for_each(|row| wider.add_column()[row] = (variance * (1.0 + self.variance(row))).sqrt());
        wider.triangular()
    }

    pub fn bytes(&self) -> usize {
        size_of::<Blob>() + size_of_val(&self.cells[..])
    }
}

impl Linear {
    pub fn certain(mean: f64) -> Linear {
        Linear { mean, slopes: Slopes::new() }
    }

    #[inline]
    pub fn sd(&self) -> f64 {
        self.slopes.iter().map(|slope| slope * slope).sum::<f64>().sqrt()
    }

    #[inline]
    pub fn slope(&self, column: usize) -> f64 {
        self.slopes.get(column).copied().unwrap_or(0.0)
    }

    /// `offset + factor · self`
    #[inline]
    pub fn scaled(mut self, factor: f64, offset: f64) -> Linear {
        self.mean = offset + factor * self.mean;
        self.slopes.iter_mut().for_each(|slope| *slope *= factor);
        self
    }

    #[inline]
    pub fn minus(&self, other: &Linear) -> Linear {
        let rank = self.slopes.len().max(other.slopes.len());
        let slopes = (0..rank).map(|column| self.slope(column) - other.slope(column)).collect();
        let mut difference = Linear { mean: self.mean - other.mean, slopes };
        if difference.sd() <= 1e-7 * self.sd() {
            difference.slopes.fill(0.0);
        }
        difference
    }
}
