//! Following immediate transitions to the tangible markings that they lead to.

use super::rules::{Marking, Rules};
use super::{Fault, Firing, describe_marking};
use crate::diagnostic::{Code, quoted_list};
use crate::net::{Race, TransitionId};
use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

/// The most vanishing situations that may follow one firing.
const SITUATION_LIMIT: usize = 200_000;

/// A sequence of firings at one instant.
#[derive(Clone, Debug)]
pub struct Chain {
    pub situation: Situation,
    pub firings: SmallVec<[Firing; 2]>,
    /// Of all sequences that end in this situation.
    pub probability: f64,
    /// Of `firings` alone.
    pub likeliest: f64,
}

/// What the future can know of a chain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Situation {
    pub marking: Marking,
    /// The aging clocks that ran before the chain and still have their age.
    pub kept: SmallVec<[TransitionId; 4]>,
    /// The `race age` clocks that lost their age.
    pub cleared: SmallVec<[TransitionId; 2]>,
    /// The firing that emitted, and the marking before it.
    pub emitted: Option<(Firing, Marking)>,
}

impl Chain {
    /// No firings yet, with these aging clocks `running`.
    pub fn empty(marking: &[u32], running: &[TransitionId]) -> Chain {
        let situation = Situation {
            marking: Marking::from_slice(marking),
            kept: SmallVec::from_slice(running),
            cleared: smallvec![],
            emitted: None,
        };
        Chain { situation, firings: smallvec![], probability: 1.0, likeliest: 1.0 }
    }

    pub fn extend(&mut self, rules: &Rules, firing: Firing, chance: f64) -> Result<(), Fault> {
        self.firings.push(firing);
        (self.probability, self.likeliest) = (self.probability * chance, self.likeliest * chance);
        self.situation.fire(rules, firing)
    }

    /// Hands over each continuation that ends in a tangible marking.
    pub fn finish(mut self, rules: &Rules, mut done: impl FnMut(Chain)) -> Result<(), Fault> {
        const LONGEST_WITHOUT_GRAPH: usize = 16;
        loop {
            match rules.immediate_ways(&self.situation.marking)?[..] {
                [] => break done(self),
                [(firing, _)] if self.firings.len() < LONGEST_WITHOUT_GRAPH => {
                    self.extend(rules, firing, 1.0)?
                }
                _ => break self.branch(rules)?.into_iter().for_each(done),
            }
        }
        Ok(())
    }

    /// Counts of firings are kept up to a ceiling, so that a loop has finitely many situations. The ceiling
    /// rises until hardly any probability reaches it.
    fn branch(&self, rules: &Rules) -> Result<Vec<Chain>, Fault> {
        let mut ceiling = 32;
        loop {
            let graph = Graph::explore(rules, self, ceiling)?;
            let reached = graph.absorb(rules)?;
            let ends = || {
                (0..graph.nodes.len())
                    .filter(|&node| graph.nodes[node].next.is_empty() && reached[node] > 0.0)
            };
            let at_ceiling =
                |&node: &usize| graph.nodes[node].tally.counts.values().any(|&count| count == ceiling);
            if ends().filter(at_ceiling).map(|node| reached[node]).sum::<f64>() < 1e-15 {
                return Ok(ends().map(|node| graph.chain_to(node, self, reached[node])).collect());
            }
            ceiling *= 4;
        }
    }
}

impl Situation {
    fn then(&self, rules: &Rules, firing: Firing) -> Result<Situation, Fault> {
        let mut next = self.clone();
        next.fire(rules, firing).map(|()| next)
    }

    fn fire(&mut self, rules: &Rules, firing: Firing) -> Result<(), Fault> {
        let transition = &rules.net.transitions[firing.transition];
        if firing.symbol.is_some() {
            if let Some((first, _)) = &self.emitted {
                let does =
                    format!("emits right after `{}` has", rules.net.transitions[first.transition].name);
                let fault = rules.fault(Code::DoubleEmission, &transition.name, &self.marking, &does);
                return Err(fault.help("a firing and the immediates after it write one row: drop one `emit`, or put a delay between them"));
            }
            self.emitted = Some((firing, Marking::from_slice(&self.marking)));
        }
        for &restarted in transition.resets.iter().chain([&firing.transition]) {
            self.kept.retain(|clock| *clock != restarted);
            if let (Some(Race::Age), Err(at)) =
                (rules.aging[restarted], self.cleared.binary_search(&restarted))
            {
                self.cleared.insert(at, restarted);
            }
        }
        rules.fire(firing, &mut self.marking);
        self.drop_disabled(rules);
        Ok(())
    }

    /// Clocks lose their age if the rules now disable them.
    pub fn drop_disabled(&mut self, rules: &Rules) {
        let Situation { marking, kept, .. } = self;
        kept.retain(|clock| rules.aging[*clock] == Some(Race::Age) || rules.is_enabled(*clock, marking));
    }
}

/// What sensors and decoding can know of a chain's firings.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Tally {
    fired: BTreeSet<Firing>,
    /// How often each firing that can be counted has happened. Outcomes are told apart only if they feed a counter.
    counts: BTreeMap<Firing, u32>,
    /// For each `which` sensor, the transition that fired first.
    winners: BTreeMap<usize, TransitionId>,
}

impl Tally {
    fn then(&self, rules: &Rules, firing: Firing, ceiling: u32) -> Tally {
        let mut next = self.clone();
        next.fired.insert(firing);
        if rules.tallied[firing.transition] {
            let gives = &rules.net.transitions[firing.transition].outcomes[firing.outcome].gives;
            let outcome =
                if gives.iter().any(|give| rules.counters[give.0]) { firing.outcome } else { usize::MAX };
            let count = next.counts.entry(Firing { outcome, ..firing }).or_default();
            *count = (*count + 1).min(ceiling);
        }
        for (contest, _) in
            rules.contests.iter().enumerate().filter(|entry| entry.1.contains(&firing.transition))
        {
            next.winners.entry(contest).or_insert(firing.transition);
        }
        next
    }
}

/// The situations after a firing, in order of their likeliest chain's probability.
struct Graph {
    nodes: Vec<Node>,
}

struct Node {
    situation: Situation,
    tally: Tally,
    likeliest: f64,
    likeliest_from: Option<(usize, Firing)>,
    next: Vec<(usize, Firing, f64)>,
}

impl Graph {
    /// Dijkstra's search, so that each node knows its likeliest chain.
    fn explore(rules: &Rules, root: &Chain, ceiling: u32) -> Result<Graph, Fault> {
        let node =
            |situation, tally| Node { situation, tally, likeliest: 0.0, likeliest_from: None, next: vec![] };
        let mut nodes = vec![Node { likeliest: 1.0, ..node(root.situation.clone(), Tally::default()) }];
        let mut known = HashMap::default();
        // The bits of positive floats are ordered as the floats are.
        let mut open = BinaryHeap::from([(1f64.to_bits(), 0)]);
        while let Some((bits, from)) = open.pop() {
            if bits != nodes[from].likeliest.to_bits() {
                continue;
            }
            for (firing, chance) in rules.immediate_ways(&nodes[from].situation.marking)? {
                if nodes.len() > SITUATION_LIMIT {
                    let (name, marking) =
                        (&rules.net.transitions[firing.transition].name, &root.situation.marking);
                    let does =
                        format!("is among immediates that can go on in more than {SITUATION_LIMIT} ways");
                    let help = "make sure that they come to an end, or fix their order with `priority`";
                    return Err(rules.fault(Code::EndlessImmediates, name, marking, &does).help(help));
                }
                let key = (
                    nodes[from].situation.then(rules, firing)?,
                    nodes[from].tally.then(rules, firing, ceiling),
                );
                let to = *known.entry(key).or_insert_with_key(|(situation, tally)| {
                    nodes.push(node(situation.clone(), tally.clone()));
                    nodes.len() - 1
                });
                nodes[from].next.push((to, firing, chance));
                let likeliest = (nodes[from].likeliest * chance).max(f64::MIN_POSITIVE);
                if likeliest > nodes[to].likeliest {
                    (nodes[to].likeliest, nodes[to].likeliest_from) = (likeliest, Some((from, firing)));
                    open.push((likeliest.to_bits(), to));
                }
            }
        }
        Ok(Graph { nodes })
    }

    /// The probability of ending in each tangible node, by Gaussian elimination without subtraction.
    fn absorb(&self, rules: &Rules) -> Result<Vec<f64>, Fault> {
        let vanishes = |node: usize| !self.nodes[node].next.is_empty();
        let mut onward: Vec<BTreeMap<usize, f64>> = Vec::with_capacity(self.nodes.len());
        for (id, node) in self.nodes.iter().enumerate() {
            let mut row = BTreeMap::new();
            node.next.iter().for_each(|&(to, _, chance)| *row.entry(to).or_default() += chance);
            while let Some((&earlier, &chance)) = row.range(..id).find(|entry| vanishes(*entry.0)) {
                row.remove(&earlier);
                onward[earlier].iter().for_each(|(&to, &then)| *row.entry(to).or_default() += chance * then);
            }
            if row.remove(&id).is_some() && row.is_empty() {
                return Err(self.endless(rules, id));
            }
            let leaving: f64 = row.values().sum();
            row.values_mut().for_each(|chance| *chance /= leaving);
            onward.push(row);
        }
        let mut reached = vec![0.0; self.nodes.len()];
        reached[0] = 1.0;
        for (id, row) in onward.iter().enumerate() {
            row.iter().for_each(|(&to, &chance)| reached[to] += reached[id] * chance);
        }
        Ok(reached)
    }

    fn chain_to(&self, end: usize, root: &Chain, probability: f64) -> Chain {
        let back = std::iter::successors(self.nodes[end].likeliest_from, |&(node, _)| {
            self.nodes[node].likeliest_from
        });
        let tail: Vec<Firing> = back.map(|step| step.1).collect();
        Chain {
            situation: self.nodes[end].situation.clone(),
            firings: root.firings.iter().copied().chain(tail.into_iter().rev()).collect(),
            probability: root.probability * probability,
            likeliest: root.likeliest * self.nodes[end].likeliest,
        }
    }

    fn endless(&self, rules: &Rules, trapped: usize) -> Fault {
        let (mut seen, mut open, mut transitions) =
            (BTreeSet::from([trapped]), vec![trapped], BTreeSet::new());
        while let Some(node) = open.pop() {
            for &(to, firing, _) in &self.nodes[node].next {
                transitions.insert(firing.transition);
                open.extend(seen.insert(to).then_some(to));
            }
        }
        let names: Vec<_> = transitions.iter().map(|&id| &rules.net.transitions[id].name).collect();
        let marking = describe_marking(rules.net, &self.nodes[trapped].situation.marking);
        let message = format!(
            "from the marking {marking}, the loop of immediates {} is never left, so time cannot pass",
            quoted_list(&names, "and")
        );
        let help = "give one of them a delay with `after`, or a `when` that ends the loop";
        Fault::new(Code::EndlessImmediates, message).at(names[0].span).help(help)
    }
}
