//! Crossing a wait in one step, and knowing when that is faster than ticks.

use super::Chain;
use super::bridge::{Bridge, PATHS};
use super::table::{Table, position};
use crate::engine::proxels::{Key, Pass, Proxel, Weight};
use crate::engine::{Firings, Label, Link, Node};
use crate::law::Random;
use std::sync::Arc;

/// What sampling one firing from each state costs, in ticks.
const TICKS_PER_SAMPLE: f64 = 1000.0;

/// What the rows so far say about leaping. It alone decides, so that results do not depend on what is cached.
#[derive(Clone, Debug, Default)]
pub struct Stride {
    span: f64,
    /// How many waits in a row have had that span and that chain.
    streak: u32,
    chain: Option<Arc<Chain>>,
    leaps: bool,
}

/// What the latest leap leaves to the next.
#[derive(Default)]
pub struct Leaps<const N: usize, W> {
    chain: Option<Arc<Chain>>,
    table: Option<Table<W>>,
    exits: Vec<Proxel<N, W>>,
    links: Vec<(Link, u32)>,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Whether to leap until `end`, rather than take about this many ticks.
    #[inline]
    pub(super) fn should_leap(&mut self, end: f64, ticks: f64) -> bool {
        let (span, stride) = (end - self.present.now, &mut self.present.stride);
        let is_stale = |chain: &mut Arc<Chain>| {
            !chain.holds_under(self.setting.space.inputs(), self.mode.blind)
                || self
                    .buffers
                    .front
                    .proxels
                    .iter()
                    .any(|proxel| chain.position(proxel.key.state()).is_none())
        };
        if stride.chain.take_if(is_stale).is_some() || (span - stride.span).abs() > 4.0 * f64::EPSILON * end {
            (stride.span, stride.streak, stride.leaps) = (span, 0, false);
        }
        stride.streak = stride.streak.saturating_add(1);
        if !stride.leaps && (stride.streak.is_power_of_two() || ticks > 16.0) {
            self.present.stride.leaps = self.pays_to_leap(ticks);
        }
        self.present.stride.leaps
    }

    /// Leaps until `end`, and weighs the proxels by the `cells` of a row that holds nothing but readings. Returns
    /// whether it has done that too, or `None` if no weight gets across.
    #[inline]
    pub(super) fn leap(&mut self, end: f64, cells: Option<&[f64]>) -> Option<bool> {
        let firings = self.firings();
        let Leaps { table, exits, .. } = &mut self.buffers.leaps;
        let table = table_for(&self.present.stride, table);
        let is_whole = table.cross(&self.buffers.front.proxels);
        let read = cells.and_then(|cells| table.read(cells));
        let (total, ln_density) = read.or_else(|| Some((table.skip_readings()?, 0.0)))?;
        let states = &table.leap.chain.states;
        exits.clear();
        table
            .survivors(total, read.is_some())
            .for_each(|(at, mass)| exits.push(Proxel { key: Key::new(states[at]), mass }));

        let ledger = &mut self.ledger;
        ledger.ln_weight += table.ln_scale + ln_density;
        ledger.work += (exits.len() * self.buffers.front.proxels.len() + states.len()) as u64;
        ledger.keeps_every_state = is_whole && read.is_some();
        // Each doubling doubles the rounding error. More care cannot reduce it, so it is not held against the row.
        let rounding = table.leap.chain.ticks(table.leap.span) * f64::EPSILON;
        (ledger.dropped, ledger.tolerance) = (ledger.dropped + rounding, ledger.tolerance + rounding);
        if firings == Firings::Sampled {
            let samples = table.bridge().firings + 1.0;
            ledger.work += (samples * (table.arrivals.len() * PATHS) as f64) as u64;
            ledger.has_sampled_firings = true;
        }
        self.book(total);
        self.present.now = end;
        self.record_leap(firings);
        std::mem::swap(&mut self.buffers.front.proxels, &mut self.buffers.leaps.exits);
        self.show_clocks();
        Some(read.is_some())
    }

    /// The chain that silent firings make from the proxels, if it has no more than `most` states.
    pub fn chain(&mut self, most: usize) -> Option<Arc<Chain>> {
        let (proxels, is_blind) = (&self.buffers.front.proxels, self.mode.blind);
        let seeds =
            (proxels.len() <= most).then(|| proxels.iter().map(|proxel| proxel.key.state()).collect())?;
        let states = Chain::closure(seeds, most, self.setting, is_blind)?;
        let known = &mut self.buffers.leaps.chain;
        known.take_if(|known| {
            known.states != states || !known.holds_under(self.setting.space.inputs(), is_blind)
        });
        Some(known.get_or_insert_with(|| Arc::new(Chain::new(states, self.setting, is_blind))).clone())
    }

    /// A table is made once ticks would have cost about as much. Costs are in nanoseconds.
    #[cold]
    fn pays_to_leap(&mut self, ticks: f64) -> bool {
        const MOST_NUMBERS: usize = 4_000_000;
        let (firings, &Stride { span, streak, .. }) = (self.firings(), &self.present.stride);
        if firings == Firings::Sampled && ticks < 4.0 * TICKS_PER_SAMPLE {
            return false;
        }
        let (width, passes) = match firings {
            Firings::Summed { width } => (width, 3.0),
            Firings::Unneeded | Firings::Sampled => (0, 1.0),
        };
        let tick_cost = |ticks: f64, links: usize| {
            passes * (ticks + 4.0 * ticks.sqrt() + 8.0) * (100.0 + 25.0 * links as f64)
        };
        if self.present.stride.chain.is_none() {
            let budget = f64::from(streak) * tick_cost(ticks, 4 * self.buffers.front.proxels.len());
            self.present.stride.chain = self.chain((budget / 30.0).sqrt() as usize);
        }
        let Some(chain) = &self.present.stride.chain else { return false };
        let (size, ticks) = (chain.states.len(), chain.ticks(span));
        let saving = tick_cost(ticks, size + chain.jumps.len()) - passes * passes * (size * size) as f64;
        let each = if W::UNDERFLOWS { 1.0 } else { 4.0 } + if width > 0 { 10.0 + width as f64 } else { 0.0 };
        let pays = each * chain.exponential_work(span) < f64::from(streak) * saving
            && size * size * width <= MOST_NUMBERS;
        if !pays || firings != Firings::Sampled {
            return pays;
        }
        let table = table_for(&self.present.stride, &mut self.buffers.leaps.table);
        (table.bridge().firings + 1.0) * size as f64 * TICKS_PER_SAMPLE <= ticks
    }

    #[inline]
    fn firings(&self) -> Firings {
        self.setting.launch.firings(self.mode.blind)
    }

    /// Adds the exits to the lattice, and the links to them from the front.
    #[inline]
    fn record_leap(&mut self, firings: Firings) {
        /// No later row can make much of a link with less.
        const LEAST_SHARE: f64 = 1e-16;
        let (node, front) = (self.node_now(), &mut self.buffers.front);
        let (Some(lattice), Leaps { table: Some(table), exits, links, .. }) =
            (&mut self.lattice, &mut self.buffers.leaps)
        else {
            return;
        };
        let bridge = table.bridge.as_ref().filter(|_| firings == Firings::Sampled);
        let mut sampler = bridge.map(|bridge| (bridge, Random::new(1, self.present.rows)));
        links.clear();
        for (exit, proxel) in (0..).zip(&*exits).filter(|_| firings != Firings::Unneeded) {
            let to = position(&table.leap, proxel);
            let scale = table.arrivals[to].tidy().recip();
            for (entry, proxel) in front.iter() {
                let from = position(&table.leap, proxel);
                let share = (proxel.mass.full * table.chances.row(from)[to] * scale).to_f64();
                let link = Link { from: entry, label: Label::LEAP, share, dwell: 0.0 };
                match &mut sampler {
                    _ if share < LEAST_SHARE => {}
                    None => links.push((link, exit)),
                    Some((bridge, random)) => {
                        let add = |link| links.push((link, exit));
                        bridge.expand(&table.leap.chain, link, (from, to), (lattice, random), add);
                    }
                }
            }
        }
        if matches!(firings, Firings::Summed { .. }) {
            lattice.leap = Some(table.leap.clone());
        }
        front.first_node = lattice.nodes().len() as u32;
        let nodes = exits.iter().map(|proxel| Node { state: proxel.key.state(), ..node });
        lattice.extend(nodes, links.iter().map(|&(link, exit)| (link, front.first_node + exit)));
    }
}

impl<W: Weight> Table<W> {
    fn bridge(&mut self) -> &Bridge<W> {
        self.bridge.get_or_insert_with(|| Bridge::new(&self.leap.chain, self.leap.span))
    }
}

#[inline]
fn table_for<'t, W: Weight>(stride: &Stride, known: &'t mut Option<Table<W>>) -> &'t mut Table<W> {
    let chain = stride.chain.as_ref().expect("a stride leaps only on a chain");
    known.take_if(|table| !Arc::ptr_eq(&table.leap.chain, chain) || table.leap.span != stride.span);
    known.get_or_insert_with(|| Table::new(chain.clone(), stride.span))
}
