//! The centre and the spread of each quantity in each area.

use super::recipe::Recipe;
use crate::analysis::Timeline;
use crate::trace::Trace;

/// Each has a row for each area, with a number for each quantity.
pub struct Map {
    pub centres: Vec<Vec<f64>>,
    pub spreads: Vec<Vec<f64>>,
}

/// What the pieces of one stroke's examples add up to in each area.
pub struct Tally {
    examples: usize,
    areas: Vec<Vec<Sums>>,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    weight: f64,
    values: f64,
    squares: f64,
}

impl Map {
    pub fn blank(recipe: &Recipe) -> Map {
        let ones = vec![vec![1.0; recipe.quantities.len()]];
        Map { centres: ones.clone(), spreads: ones }
    }

    /// A map for each tally. Spreads are drawn towards those over all their areas.
    pub fn estimate(recipe: &Recipe, tallies: &[Tally]) -> Vec<Map> {
        let common = common_variances(recipe, tallies);
        let spreads = |area: &Vec<Sums>| {
            let all = area.iter().zip(&common).zip(&recipe.quantities);
            all.map(|((sums, common), quantity)| {
                let variance =
                    (sums.scatter() + recipe.borrowed * common) / (sums.freedom() + recipe.borrowed);
                quantity.widening * variance.sqrt()
            })
            .collect()
        };
        let centres = |area: &Vec<Sums>| area.iter().map(|sums| sums.values / sums.weight).collect();
        let map = |tally: &Tally| Map {
            centres: tally.areas.iter().map(centres).collect(),
            spreads: tally.areas.iter().map(spreads).collect(),
        };
        tallies.iter().map(map).collect()
    }
}

/// For each quantity. With few repetitions it is near the usual one, and it is never far below that, as examples
/// that were drawn by a program would have it.
fn common_variances(recipe: &Recipe, tallies: &[Tally]) -> Vec<f64> {
    const LEAST_SHARE: f64 = 1.0 / 16.0;
    let repetitions: usize = tallies.iter().map(|tally| tally.examples - 1).sum();
    let doubt = 1.0 / (1.0 + (repetitions as f64).powi(2));
    let variance = |index: usize, usual: f64| {
        let all = || tallies.iter().flat_map(|tally| &tally.areas).map(|area| area[index]);
        let seen = all().map(Sums::scatter).sum::<f64>() / all().map(Sums::freedom).sum::<f64>().max(1.0);
        (doubt * usual + (1.0 - doubt) * seen).max(LEAST_SHARE * usual)
    };
    recipe.quantities.iter().enumerate().map(|(index, it)| variance(index, it.usual_sd.powi(2))).collect()
}

impl Tally {
    /// Habits drift, so each example weighs in proportion to its position in the log.
    pub fn favouring_the_latest(recipe: &Recipe, examples: &[&Trace]) -> Tally {
        let mut tally = Tally::empty(recipe, examples);
        for (index, example) in examples.iter().enumerate() {
            tally.add_in_step(&[example], 2.0 * (index + 1) as f64 / (examples.len() + 1) as f64);
        }
        tally
    }

    /// As if the examples passed the areas at an even rate.
    pub fn in_step(recipe: &Recipe, examples: &[&Trace]) -> Tally {
        let mut tally = Tally::empty(recipe, examples);
        tally.add_in_step(examples, 1.0);
        tally
    }

    /// Each timeline says, for each row of its example, in which area the next piece ends.
    pub fn aligned(recipe: &Recipe, examples: &[&Trace], timelines: &[Timeline]) -> Tally {
        /// Gives a centre to an area that all examples skip.
        const TRACE: f64 = 1e-6;
        let mut tally = Tally::empty(recipe, examples);
        tally.add_in_step(examples, TRACE);
        for (example, timeline) in examples.iter().zip(timelines) {
            for piece in 0..example.rows.len() - 1 {
                let chances = timeline.places(piece).iter().enumerate().filter(|(_, chance)| **chance > 0.0);
                chances.for_each(|(area, &chance)| tally.add(area, example, piece, chance));
            }
        }
        tally
    }

    fn empty(recipe: &Recipe, examples: &[&Trace]) -> Tally {
        Tally {
            examples: examples.len(),
            areas: vec![vec![Sums::default(); recipe.quantities.len()]; recipe.areas],
        }
    }

    fn add_in_step(&mut self, examples: &[&Trace], weight: f64) {
        for example in examples {
            let pieces = example.rows.len() - 1;
            (0..pieces).for_each(|piece| self.add(piece * self.areas.len() / pieces, example, piece, weight));
        }
    }

    fn add(&mut self, area: usize, example: &Trace, piece: usize, weight: f64) {
        let end = example.rows.get(piece + 1);
        let ln_duration = (end.time - example.rows.times()[piece]).ln();
        let values = self.areas[area].iter_mut().zip([&ln_duration].into_iter().chain(end.measurements));
        for (sums, value) in values.filter(|(_, value)| !value.is_nan()) {
            sums.weight += weight;
            sums.values += weight * value;
            sums.squares += weight * value * value;
        }
    }
}

impl Sums {
    /// The sum of squares about the mean.
    fn scatter(self) -> f64 {
        if self.weight > 0.0 {
            (self.squares - self.values * self.values / self.weight).max(0.0)
        } else {
            0.0
        }
    }

    fn freedom(self) -> f64 {
        (self.weight - 1.0).max(0.0)
    }
}
