//! A distribution over markings and ages, apart from any engine.

use crate::engine::proxels::{Comb, Mark};
use crate::law::Random;
use crate::net::{PlaceId, TransitionId};

/// A product with more members than this is thinned.
const MOST_MEMBERS: usize = 200_000;

#[derive(Clone, Debug, Default)]
pub struct Population {
    pub members: Vec<Member>,
    /// The variance that thinning has added, if there was any.
    pub variance: Option<f64>,
    pub work: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Member {
    pub tokens: Vec<(PlaceId, u32)>,
    /// A running clock's start is counted back from time 0.
    pub clocks: Vec<(TransitionId, Mark)>,
    pub weight: f64,
}

impl Population {
    /// Of a net with no places and no clocks.
    pub fn unit() -> Population {
        Population { members: vec![Member { weight: 1.0, ..Member::default() }], ..Population::default() }
    }

    /// The weight that it gives each member of another.
    pub fn weights_of(&self, other: &Population) -> Vec<f64> {
        let identity = |Member { tokens, clocks, .. }: &Member| {
            let clock = |&(id, mark): &(TransitionId, Mark)| (id, mark.at.to_bits(), mark.spread.to_bits());
            (tokens.clone(), clocks.iter().map(clock).collect::<Vec<_>>())
        };
        let mut weights = foldhash::HashMap::default();
        self.members
            .iter()
            .for_each(|member| *weights.entry(identity(member)).or_insert(0.0) += member.weight);
        other.members.iter().map(|member| weights.get(&identity(member)).copied().unwrap_or(0.0)).collect()
    }

    /// The joint distribution of two independent parts.
    pub fn times(&self, other: &Population) -> Population {
        let is_thinned = self.members.len() * other.members.len() > MOST_MEMBERS;
        let spacing = if is_thinned { 1.0 / MOST_MEMBERS as f64 } else { 0.0 };
        let mut random = Random::new(0, self.members.len() as u64);
        let mut members = Vec::new();
        for left in &self.members {
            // A comb for each, so that one part's members do not fall in step with the other's.
            let mut comb = Comb::new(spacing, &mut random);
            members.extend(other.members.iter().filter_map(|right| {
                let weight = left.weight * right.weight * comb.take(left.weight * right.weight)?;
                let (tokens, clocks) =
                    ([&left.tokens[..], &right.tokens].concat(), [&left.clocks[..], &right.clocks].concat());
                Some(Member { tokens, clocks, weight })
            }));
        }
        let total: f64 = members.iter().map(|member| member.weight).sum();
        members.iter_mut().for_each(|member| member.weight /= total);
        let variances = [self.variance, other.variance, is_thinned.then_some(spacing)];
        Population {
            members,
            variance: variances.into_iter().flatten().reduce(|a, b| a + b),
            work: self.work + other.work,
        }
    }
}
