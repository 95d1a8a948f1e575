//! From the nodes at one row to the time of the next, in round after round of events.

use super::piece::{Piece, Pieces};
use super::pool::Totals;
use super::wait::Endings;
use super::work::{Outcome, Work};
use crate::diagnostic::Code;
use crate::flow::Pace;
use crate::ir::Fault;
use crate::law::ln_sum;
use crate::trace::Row;
use rayon::prelude::*;

/// Progress is checked after this many rounds, and must then be this share of the way.
const PATIENCE: (usize, f64) = (500, 1e-3);
/// How many times its capacity of pieces may be pooled on the way to one row.
const MOST_POOLFULS: f64 = 40_000.0;
/// Nodes are handed to threads in batches of this size, whatever the number of threads.
const BATCH: usize = 48;

impl Work<'_> {
    /// Follows the nodes until all have reached the row's time.
    pub fn wait_for(&mut self, nodes: Vec<Piece>, row: Row) -> Outcome<Endings> {
        let (totals, mut endings) = (Totals::of(&nodes, self.plant), Endings::default());
        self.round(nodes, &totals, row, &mut endings)?;
        self.finish_waiting(endings, row)
    }

    /// Goes on from some rounds of that.
    pub fn finish_waiting(&mut self, mut endings: Endings, row: Row) -> Outcome<Endings> {
        let (mut arrived, mut guide) = (Totals::of(&endings.arrivals, self.plant), None);
        let mut checked = (endings.events.first().map_or(0.0, |piece| piece.now()), self.effort);
        let may_scout = self.scout.is_none() && self.is_evidence(row);
        for round in 1.. {
            if may_scout && guide.is_none() && 2 * endings.events.len() > 3 * self.grain.capacity {
                guide = Some(self.scout(&endings, row));
            }
            let (mut events, mut totals) = (std::mem::take(&mut endings.events), arrived.clone());
            if let Some(guide) = &guide {
                let pieces = events.par_iter_mut().with_min_len(10 * BATCH);
                pieces.for_each(|piece| piece.favour = guide.favour(piece, self.plant));
            }
            let nodes = self.merged(events, &mut totals);
            let Some(heaviest) = nodes.first() else { break };
            if round % PATIENCE.0 == 0 {
                self.check_pace(
                    heaviest,
                    std::mem::replace(&mut checked, (heaviest.now(), self.effort)),
                    row,
                )?;
            }
            let known = endings.arrivals.len();
            self.round(nodes, &totals, row, &mut endings)?;
            arrived.extend(&endings.arrivals[known..], self.plant);
        }
        if guide.is_some() {
            endings.pieces().for_each(|piece| piece.favour = 1.0);
            arrived = Totals::of(&endings.arrivals, self.plant);
        }
        self.ln_whole = arrived.whole();
        Ok(endings)
    }

    /// Takes each node to its next event.
    pub fn round(
        &mut self,
        nodes: Vec<Piece>,
        totals: &Totals,
        row: Row,
        endings: &mut Endings,
    ) -> Outcome<()> {
        let is_recorded = self.recorder.is_some();
        let run = |nodes: Vec<Piece>| {
            let (mut work, mut endings) = (self.fork(self.grain), Endings::default());
            work.may_defer = true;
            let waited = work.each(nodes, |work, mut node| {
                if is_recorded {
                    node.blob = node.blob.tracked();
                }
                work.ln_whole = totals.get(&node) - node.favour.ln();
                endings.append(work.wait_whole(node, row)?);
                Ok(Pieces::new())
            });
            waited.map(|_| (work, endings))
        };
        let batches: Vec<_> = if nodes.len() <= BATCH {
            vec![run(nodes)]
        } else {
            nodes.into_par_iter().chunks(BATCH).map(run).collect()
        };
        for batch in batches {
            let (work, more) = batch?;
            self.join(work)?;
            endings.append(more);
        }
        Ok(())
    }

    /// If no firing can be ruled out by the log's silence, a node's endings must weigh what it does.
    /// Small errors of quadrature would otherwise add up over many events.
    fn wait_whole(&mut self, node: Piece, row: Row) -> Outcome<Endings> {
        let ln_due = (self.blind || self.plant.is_mute).then(|| node.ln_importance(self.plant));
        let mut endings = self.wait(node, row.time, self.is_emitted(row))?;
        if let Some(ln_due) = ln_due {
            let importances = endings.pieces().map(|piece| piece.ln_importance(self.plant));
            let excess = ln_sum(importances) - ln_due;
            endings.pieces().filter(|_| excess.abs() < 0.3).for_each(|piece| piece.ln_weight -= excess);
        }
        Ok(endings)
    }

    /// Fails if the row is out of reach, at the pace since this time and this effort.
    fn check_pace(&self, piece: &Piece, (time, effort): (f64, u64), row: Row) -> Outcome<()> {
        let (net, share) = (&self.plant.net, (piece.now() - time) / (row.time - time).abs());
        if (self.effort - effort) as f64 <= share * MOST_POOLFULS * self.grain.capacity as f64
            && share > PATIENCE.1
        {
            return Ok(());
        }
        let vars: Vec<usize> =
            piece.site.field.switches().iter().flat_map(|(_, switch)| switch.vars()).collect();
        let firings = PATIENCE.0 as f64 / share;
        if !(0.0..1e12).contains(&firings) || share <= PATIENCE.1 && !vars.is_empty() {
            return Err(Box::new(Pace::explain(net, &piece.site.marking, piece.now(), &vars).into()));
        }
        let what = format!("some {firings:.0} firings before the next row are too many to follow");
        let fault: Fault = *self.fault(piece, Code::Limit, Default::default(), what);
        Err(Box::new(fault.help("replace the fast transitions by their mean effect on the rates")))
    }
}
