//! A quantity is multiplied by a random factor, and a random offset is added.

use crate::engine::Summary;

#[derive(Clone, Copy)]
pub struct Change {
    /// The means of the two, their variances, and their covariance.
    means: [f64; 2],
    variances: [f64; 2],
    covariance: f64,
}

impl Change {
    /// One with a certain factor.
    #[inline]
    pub fn new(factor: f64, [offset, variance]: [f64; 2]) -> Change {
        Change { means: [factor, offset], variances: [0.0, variance], covariance: 0.0 }
    }

    /// Takes and gives a mean and a variance.
    #[inline]
    pub fn apply(&self, [mean, variance]: [f64; 2]) -> [f64; 2] {
        let Change { means: [factor, offset], variances, covariance } = *self;
        let own = mean * (variances[0] * mean + 2.0 * covariance) + variances[1];
        [factor * mean + offset, (factor * factor + variances[0]) * variance + own]
    }
}

impl Default for Change {
    fn default() -> Change {
        Change::new(1.0, [0.0; 2])
    }
}

impl Summary for Change {
    fn blend(&mut self, [first, later]: [&Change; 2], share: f64) {
        let scaling =
            Change { means: [later.means[0], 0.0], variances: [later.variances[0], 0.0], covariance: 0.0 };
        let factor = scaling.apply([first.means[0], first.variances[0]]);
        let offset = later.apply([first.means[1], first.variances[1]]);
        let covariance = (later.means[0].powi(2) + later.variances[0]) * first.covariance
            + first.means[0] * (later.variances[0] * first.means[1] + later.covariance);
        let apart = [factor[0] - self.means[0], offset[0] - self.means[1]];
        let pooled = |own: f64, new: f64, apart: f64| (1.0 - share) * (own + share * apart) + share * new;
        self.covariance = pooled(self.covariance, covariance, apart[0] * apart[1]);
        for (part, new) in [factor, offset].into_iter().enumerate() {
            self.variances[part] = pooled(self.variances[part], new[1], apart[part] * apart[part]);
            self.means[part] += share * apart[part];
        }
    }
}
