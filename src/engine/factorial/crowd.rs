//! The proxels, and the first of them.

use super::drift::Offset;
use crate::law::Random;

const LARGEST_GAIN: f64 = 1e20;

/// Each list has the same number of items for each proxel.
#[derive(Clone, Default)]
pub struct Crowd {
    pub parts: usize,
    pub standings: Vec<u32>,
    pub offsets: Vec<Offset>,
    /// They sum to 1 but for the noise of sampling.
    pub weights: Vec<f64>,
    /// By how much each weight has been raised, beyond what the history shows.
    pub gains: Vec<f32>,
}

impl Crowd {
    /// Every combination of the parts' standings, or a sample of `room` if there are more.
    pub fn born(births: &[Vec<(u32, f64)>], offsets: usize, room: usize, random: &mut Random) -> Crowd {
        let first = Newborn { standings: Vec::new(), weight: 1.0, chance: 1.0 };
        let born =
            births.iter().fold(vec![first], |born, options| match born.len() * options.len() <= room {
                true => born
                    .iter()
                    .flat_map(|own| options.iter().map(|option| own.with(*option, option.1)))
                    .collect(),
                false => draw(&born, options, room, random),
            });
        Crowd {
            parts: births.len(),
            standings: born.iter().flat_map(|own| &own.standings).copied().collect(),
            offsets: vec![Offset::default(); offsets * born.len()],
            weights: born.iter().map(|own| own.weight).collect(),
            gains: born.iter().map(|own| (own.weight / own.chance).min(LARGEST_GAIN) as f32).collect(),
        }
    }

    pub fn with_room(parts: usize, room: usize) -> Crowd {
        Crowd {
            parts,
            standings: Vec::with_capacity(parts * room),
            weights: Vec::with_capacity(room),
            ..Crowd::default()
        }
    }

    /// Favours each proxel by the exponential of its `pull`, and notes that as a gain.
    pub fn favour(&mut self, pull: impl Fn(&[u32]) -> f64) {
        let pulls: Vec<f64> = (0..self.len())
            .map(|proxel| pull(&self.standings[proxel * self.parts..][..self.parts]))
            .collect();
        let strongest = pulls.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for ((weight, gain), pull) in self.weights.iter_mut().zip(&mut self.gains).zip(pulls) {
            let factor = (pull - strongest).exp().max(1.0 / LARGEST_GAIN);
            (*weight, *gain) = (*weight * factor, *gain * factor as f32);
        }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn offsets_of(&self, proxel: usize) -> &[Offset] {
        let slots = self.offsets.len() / self.len();
        &self.offsets[proxel * slots..][..slots]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.standings[..]) + size_of_val(&self.offsets[..]) + size_of_val(&self.weights[..])
    }
}

/// Where the first few parts stand.
struct Newborn {
    standings: Vec<u32>,
    weight: f64,
    chance: f64,
}

impl Newborn {
    fn with(&self, (standing, chance): (u32, f64), share: f64) -> Newborn {
        let standings = [&self.standings[..], &[standing]].concat();
        Newborn { standings, weight: self.weight * share, chance: self.chance * chance }
    }
}

/// Gives each a stratified sample of the next part's options, in proportion to its weight.
fn draw(born: &[Newborn], options: &[(u32, f64)], room: usize, random: &mut Random) -> Vec<Newborn> {
    let mut sums: Vec<f64> = options.iter().map(|option| option.1).collect();
    (1..sums.len()).for_each(|index| sums[index] += sums[index - 1]);
    let at_level = |level: f64| options[sums.partition_point(|&sum| sum < level * sums[sums.len() - 1])];
    let mut drawn = Vec::new();
    for own in born {
        let (copies, shift) = ((own.weight * room as f64).round().max(1.0), random.uniform());
        let levels = (0..copies as u32).map(|copy| (f64::from(copy) + shift) / copies);
        drawn.extend(levels.map(|level| own.with(at_level(level), 1.0 / copies)));
    }
    drawn
}
