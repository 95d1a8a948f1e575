//! The proxel algorithm for conversive models in its plainest form: every marking with every vector of
//! ages, nothing pruned, and nothing shared with the engines but the net and the laws.

use std::collections::BTreeMap;
use vss::expr::Scope;
use vss::law::ln_add;
use vss::net::{Measure, Net, Race, SymbolId, Timing, Tokens, TransitionId};
use vss::trace::{Row, Rows};

pub struct Answer {
    pub log_likelihood: f64,
    pub best_path: f64,
    /// Of sensors that are one `count`, `duration`, `integral` or `final`.
    pub sensor_means: Vec<f64>,
}

#[derive(Clone)]
struct Proxel {
    marking: Vec<u32>,
    ages: Vec<f64>,
    /// What has been emitted at this instant.
    symbol: Option<SymbolId>,
    ln_weight: f64,
    ln_best: f64,
    sensor_means: Vec<f64>,
}

struct Oracle<'a> {
    net: &'a Net,
    params: Vec<f64>,
}

/// `None` if the net cannot have written the rows.
pub fn solve(net: &Net, rows: &Rows) -> Option<Answer> {
    let oracle = Oracle { net, params: net.param_values() };
    let (mut proxels, mut now) = (oracle.start(), 0.0);
    for row in rows.iter() {
        proxels = merge(proxels.into_iter().flat_map(|proxel| oracle.step(proxel, row.time - now, row)));
        now = row.time;
    }
    let all = proxels.into_iter().map(|proxel| oracle.finish(proxel)).reduce(pool)?;
    Some(Answer { log_likelihood: all.ln_weight, best_path: all.ln_best, sensor_means: all.sensor_means })
}

impl Oracle<'_> {
    fn start(&self) -> Vec<Proxel> {
        let mut proxels = vec![Proxel {
            marking: self.net.places.iter().map(|place| place.tokens).collect(),
            ages: vec![0.0; self.net.transitions.len()],
            symbol: None,
            ln_weight: 0.0,
            ln_best: 0.0,
            sensor_means: vec![0.0; self.net.sensors.len()],
        }];
        for outcomes in &self.net.initial.choices {
            let pairs =
                proxels.iter().flat_map(|proxel| outcomes.iter().map(move |outcome| (proxel, outcome)));
            let chosen = pairs.map(|(proxel, outcome)| {
                proxel
                    .clone()
                    .weighed(outcome.probability.eval(&self.scope(proxel)).ln())
                    .given(&outcome.gives)
            });
            proxels = chosen.collect();
        }
        merge(proxels.into_iter().flat_map(|proxel| self.settle(proxel, Row::default())))
    }

    fn step(&self, mut proxel: Proxel, gap: f64, row: Row) -> Vec<Proxel> {
        let before = proxel.clone();
        let scope = self.scope(&before);
        for (mean, measure) in proxel.sensor_means.iter_mut().zip(self.measures()) {
            if let Measure::Integral(expr) = measure {
                *mean += gap * expr.eval(&scope);
            }
        }
        // For each running clock: the chance that it outlasts the gap, and the density of its ending there.
        let mut clocks = Vec::new();
        for (id, transition) in self.net.transitions.iter().enumerate() {
            if let (Timing::Timed { delay, .. }, true) = (&transition.timing, transition.is_enabled(&scope)) {
                let (delay, age) = (delay.delay(&scope).unwrap(), before.ages[id]);
                let so_far = delay.ln_survival(age);
                clocks.push((
                    id,
                    delay.ln_survival(age + gap) - so_far,
                    delay.ln_density(age + gap) - so_far,
                ));
                proxel.ages[id] = if delay.rate().is_some() { 0.0 } else { age + gap };
            }
        }
        if row.symbol.is_none() {
            return vec![proxel.weighed(clocks.iter().map(|clock| clock.1).sum())];
        }
        let firings = clocks.iter().flat_map(|&(winner, _, ends)| {
            let others: f64 = clocks.iter().filter(|clock| clock.0 != winner).map(|clock| clock.1).sum();
            self.fire(&proxel.clone().weighed(ends + others), winner, row)
        });
        firings
            .filter(|proxel| proxel.symbol == row.symbol)
            .map(|proxel| Proxel { symbol: None, ..proxel })
            .collect()
    }

    fn fire(&self, proxel: &Proxel, id: TransitionId, row: Row) -> Vec<Proxel> {
        let (transition, scope, mut results) = (&self.net.transitions[id], self.scope(proxel), Vec::new());
        let cells = transition.measurements.iter().map(|with| (with, row.measurements[with.column]));
        let cells = cells.filter(|(_, value)| !value.is_nan());
        let ln_cells: f64 = cells.map(|(with, value)| with.law.law(&scope).unwrap().ln_density(value)).sum();
        for outcome in &transition.outcomes {
            for emission in &transition.emissions {
                let chance = outcome.probability.eval(&scope) * emission.probability.eval(&scope);
                let mut next =
                    proxel.clone().weighed(chance.ln() + emission.symbol.map_or(0.0, |_| ln_cells));
                transition.takes.iter().for_each(|&(place, count)| next.marking[place] -= count);
                next = next.given(&outcome.gives);
                next.symbol = next.symbol.or(emission.symbol);
                self.count(&mut next, id, emission.symbol);
                self.restart_clocks(&mut next, id);
                results.extend(self.settle(next, row));
            }
        }
        results
    }

    fn settle(&self, proxel: Proxel, row: Row) -> Vec<Proxel> {
        let (scope, mut ready) = (self.scope(&proxel), Vec::new());
        for (id, transition) in self.net.transitions.iter().enumerate() {
            if let (Timing::Immediate { weight, priority }, true) =
                (&transition.timing, transition.is_enabled(&scope))
            {
                ready.extend(Some((id, *priority, weight.eval(&scope))).filter(|rival| rival.2 > 0.0));
            }
        }
        let Some(highest) = ready.iter().map(|rival| rival.1).max() else { return vec![proxel] };
        ready.retain(|rival| rival.1 == highest);
        let total: f64 = ready.iter().map(|rival| rival.2).sum();
        let fire = |&(id, _, weight): &(_, _, f64)| {
            self.fire(&proxel.clone().weighed((weight / total).ln()), id, row)
        };
        ready.iter().flat_map(fire).collect()
    }

    fn restart_clocks(&self, proxel: &mut Proxel, fired: TransitionId) {
        for (id, transition) in self.net.transitions.iter().enumerate() {
            let remembers = matches!(transition.timing, Timing::Timed { race: Race::Age, .. });
            let is_reset = id == fired || self.net.transitions[fired].resets.contains(&id);
            if is_reset || !(remembers || transition.is_enabled(&self.scope(proxel))) {
                proxel.ages[id] = 0.0;
            }
        }
    }

    fn count(&self, proxel: &mut Proxel, fired: TransitionId, symbol: Option<SymbolId>) {
        for (mean, measure) in proxel.sensor_means.iter_mut().zip(self.measures()) {
            if let Measure::Firings(events) = measure {
                let counts = events
                    .iter()
                    .any(|e| e.transition == fired && (e.symbol.is_none() || e.symbol == symbol));
                *mean += f64::from(counts);
            }
        }
    }

    fn finish(&self, mut proxel: Proxel) -> Proxel {
        for (index, measure) in self.measures().enumerate() {
            if let Measure::Final(expr) = measure {
                proxel.sensor_means[index] = expr.eval(&self.scope(&proxel));
            }
        }
        proxel
    }

    fn measures(&self) -> impl Iterator<Item = &Measure> {
        self.net.sensors.iter().map(|sensor| &sensor.measures[0])
    }

    fn scope<'a>(&'a self, proxel: &'a Proxel) -> Scope<'a> {
        Scope { params: &self.params, marking: &proxel.marking, ..Scope::default() }
    }
}

impl Proxel {
    fn weighed(self, ln_factor: f64) -> Proxel {
        Proxel { ln_weight: self.ln_weight + ln_factor, ln_best: self.ln_best + ln_factor, ..self }
    }

    fn given(mut self, tokens: &Tokens) -> Proxel {
        tokens.iter().for_each(|&(place, count)| self.marking[place] += count);
        self
    }
}

fn merge(proxels: impl Iterator<Item = Proxel>) -> Vec<Proxel> {
    let mut alike: BTreeMap<(Vec<u32>, Vec<u64>), Vec<Proxel>> = BTreeMap::new();
    for proxel in proxels.filter(|proxel| proxel.ln_weight > f64::NEG_INFINITY) {
        let key = (proxel.marking.clone(), proxel.ages.iter().map(|age| age.to_bits()).collect());
        alike.entry(key).or_default().push(proxel);
    }
    alike.into_values().filter_map(|group| group.into_iter().reduce(pool)).collect()
}

fn pool(a: Proxel, b: Proxel) -> Proxel {
    let ln_weight = ln_add(a.ln_weight, b.ln_weight);
    let share = (b.ln_weight - ln_weight).exp();
    let sensor_means = a.sensor_means.iter().zip(&b.sensor_means).map(|(x, y)| x + share * (y - x)).collect();
    Proxel { ln_weight, ln_best: a.ln_best.max(b.ln_best), sensor_means, ..a }
}
