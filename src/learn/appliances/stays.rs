//! How long a circuit stays at a level.

use super::levels::Course;
use super::readings::Readings;
use crate::learn::statistics::mean;

const MOST_PARTS: usize = 3;
/// A mixture needs this many stays for each of its parts.
const STAYS_PER_PART: usize = 4;
const ROUNDS: usize = 40;
/// Machines keep time well, but never better than this share of a stay.
const LEAST_SIGMA: f64 = 0.05;
/// Beside what was seen, this share of stays and one more may have almost any length.
const SURPRISES: f64 = 0.02;
const SURPRISE_SIGMA: f64 = 1.5;
/// In nats: what a mean for each hour has to gain to be worth its numbers.
const COST_OF_HOURS: f64 = 8.0;

pub enum Stay {
    Lognormals(Vec<Lognormal>),
    /// Exponential, with a mean for each hour of the day.
    ByHour(Box<[f64; 24]>),
}

#[derive(Clone, Copy)]
pub struct Lognormal {
    pub weight: f64,
    pub mu: f64,
    pub sigma: f64,
}

impl Stay {
    pub fn learn(level: usize, course: &Course, readings: &Readings) -> Stay {
        let lengths = lengths(level, course, readings);
        let (count, usual) = (lengths.len() as f64, mean(lengths.iter().copied()));
        let fits = (1..=MOST_PARTS.min(lengths.len().div_ceil(STAYS_PER_PART))).map(|parts| {
            let (mixture, score) = fit_mixture(&lengths, parts, readings.gap);
            (mixture, score - 0.5 * (3 * parts - 1) as f64 * count.ln().max(2.0))
        });
        let (mut mixture, score) = fits.max_by(|a, b| a.1.total_cmp(&b.1)).expect("a level has a visit");
        if let Some((means, _)) =
            fit_hours(level, course, readings, usual).filter(|fit| fit.1 - COST_OF_HOURS > score)
        {
            return Stay::ByHour(Box::new(means));
        }
        let surprises = (SURPRISES + 1.0 / (count + 1.0)).min(0.5);
        mixture.iter_mut().for_each(|part| part.weight *= 1.0 - surprises);
        mixture.push(Lognormal { weight: surprises, mu: usual.ln(), sigma: SURPRISE_SIGMA });
        Stay::Lognormals(mixture)
    }
}

impl Lognormal {
    pub fn mean(self) -> f64 {
        (self.mu + self.sigma * self.sigma / 2.0).exp()
    }

    pub fn sd(self) -> f64 {
        self.mean() * (self.sigma * self.sigma).exp_m1().sqrt()
    }

    /// Of the logarithm, times the weight.
    fn density(self, ln_length: f64) -> f64 {
        let z = (ln_length - self.mu) / self.sigma;
        (self.weight * (-0.5 * z * z).exp() / self.sigma / std::f64::consts::TAU.sqrt()).max(1e-300)
    }
}

/// In order. A stay that the log cuts short counts only if it was long even so.
fn lengths(level: usize, course: &Course, readings: &Readings) -> Vec<f64> {
    let (mut whole, mut cut) = (Vec::new(), Vec::new());
    for visit in course.visits.iter().filter(|visit| visit.level == level) {
        let is_whole = visit.is_entered && readings.follows.get(visit.rows.end) == Some(&true);

        if is_whole { &mut whole } else { &mut cut }.push(readings.length(&visit.rows));
    }
    let usual = mean(whole.iter().copied());
    whole.extend(cut.into_iter().filter(|&length| length > usual));
    whole.sort_by(f64::total_cmp);
    whole
}

/// By expectation and maximisation from evenly spaced quantiles. Returns the log-likelihood too.
fn fit_mixture(lengths: &[f64], parts: usize, gap: f64) -> (Vec<Lognormal>, f64) {
    let logs: Vec<f64> = lengths.iter().map(|length| length.ln()).collect();
    let start = |part: usize| Lognormal {
        weight: 1.0 / parts as f64,
        mu: logs[(2 * part + 1) * logs.len() / (2 * parts)],
        sigma: 0.5,
    };
    let (mut mixture, mut score): (Vec<Lognormal>, f64) = ((0..parts).map(start).collect(), 0.0);
    for _ in 0..ROUNDS {
        let mut sums = vec![[0.0; 3]; parts];
        score = 0.0;
        for &log in &logs {
            let total: f64 = mixture.iter().map(|part| part.density(log)).sum();
            score += total.ln() - log;
            for (sums, part) in sums.iter_mut().zip(&mixture) {
                let share = part.density(log) / total;
                *sums = [sums[0] + share, sums[1] + share * log, sums[2] + share * log * log];
            }
        }
        for (part, [count, sum, squares]) in mixture.iter_mut().zip(sums) {
            // Half a stay with a wide spread keeps a part of few stays from collapsing onto them.
            let (mu, variance) =
                (sum / count, ((squares - sum * sum / count).max(0.0) + 0.5) / (count + 0.5));
            let rounding = 0.4 * gap / mu.exp();
            let sigma = (variance + LEAST_SIGMA * LEAST_SIGMA + rounding * rounding).sqrt();
            *part = Lognormal { weight: count / logs.len() as f64, mu, sigma };
        }
    }
    (mixture, score)
}

/// The mean stay at each hour, smoothed over its neighbours and towards the `usual`, and the log-likelihood.
fn fit_hours(level: usize, course: &Course, readings: &Readings, usual: f64) -> Option<([f64; 24], f64)> {
    const NEIGHBOUR: f64 = 0.6;
    let (mut exposures, mut exits) = ([0.0; 24], [0.0; 24]);
    for row in course.visits.iter().filter(|visit| visit.level == level).flat_map(|visit| visit.rows.clone())
    {
        exposures[readings.hours.get(row)? % 24] += readings.gap;
    }
    course
        .switches()
        .filter(|pair| pair.0.level == level)
        .for_each(|pair| exits[readings.hours[pair.1.rows.start] % 24] += 1.0);
    let around =
        |all: &[f64; 24], hour: usize| all[hour] + NEIGHBOUR * (all[(hour + 1) % 24] + all[(hour + 23) % 24]);
    let means: [f64; 24] =
        std::array::from_fn(|hour| (around(&exposures, hour) + usual) / (around(&exits, hour) + 1.0));
    Some((means, (0..24).map(|hour| -exits[hour] * means[hour].ln() - exposures[hour] / means[hour]).sum()))
}
