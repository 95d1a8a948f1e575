//! `fixed` delays that end at a known instant.

use crate::diagnostic::Code;
use crate::engine::Label;
use crate::engine::proxels::{Buffers, Cut, Key, Mark, Origin, Pass, Ready, Slot, Weight};
use crate::ir::Fault;
use crate::net::TransitionId;
use crate::trace::Row;

const MOST_AT_ONCE: usize = 10_000;

/// A clock that has reached a `fixed` part of its law.
struct Due {
    position: usize,
    transition: TransitionId,
    atom: usize,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Fires those that are due now, one at a time in the order of writing. Returns whether any proxel is left.
    pub(super) fn fire_punctual(&mut self, row: Row) -> Result<bool, Fault> {
        if self.setting.laws().all(|law| law.delay.atoms().is_empty())
            || self.present.stamps.leave_doubt(self.present.now)
        {
            return Ok(true);
        }
        for round in 0.. {
            let keys: Vec<Key<N>> = self.buffers.front.proxels.iter().map(|proxel| proxel.key).collect();
            let due = keys.into_iter().map(|key| self.first_due(key)).collect::<Result<Vec<_>, _>>()?;
            let Some(first) = due.iter().flatten().next() else { break };
            if round == MOST_AT_ONCE {
                let name = &self.setting.model.net().transitions[first.transition].name;
                let message = format!("`{name}` fires again and again with no delay, so time cannot pass");
                return Err(Fault::new(Code::EndlessImmediates, message).at(name.span));
            }
            self.pour_due(&due, row)?;
            let Some(total) = self.seal(Slot::Next, Cut::Nothing, self.node_now())? else { return Ok(false) };
            self.book(total);
            self.present.last_instant = self.present.now;
        }
        Ok(true)
    }

    fn first_due(&mut self, key: Key<N>) -> Result<Option<Due>, Fault> {
        self.setting.expand(key.state())?;
        Ok(self.setting.plan(key.state()).clocks.iter().enumerate().find_map(
            |(position, &(transition, lane))| {
                let mark = self.present.marks.get(key.get(lane));
                let atom = self
                    .setting
                    .law(transition)
                    .atom_due(mark, self.present.stamps.when(self.present.now))?;
                (mark.outlived as usize <= atom).then_some(Due { position, transition, atom })
            },
        ))
    }

    fn pour_due(&mut self, due: &[Option<Due>], row: Row) -> Result<(), Fault> {
        let (moment, blind) = (self.instant(self.present.now, 0.0), self.mode.blind);
        let Buffers { front, layers: [layer, ..], readiness, .. } = &mut *self.buffers;
        readiness.open(moment);
        layer.open(self.lattice.is_some(), front.proxels.len());
        for ((node, proxel), due) in front.iter().zip(due) {
            let stay = Origin { node, label: Label::WAIT, dwell: 0.0 };
            let Some(Due { position, transition, atom }) = *due else {
                layer.add(proxel.key, proxel.mass, stay);
                continue;
            };
            let (state, plan) = (proxel.key.state(), self.setting.plan(proxel.key.state()));
            let mut emitted =
                plan.hops.iter().filter(|hop| hop.clock == position).filter_map(|hop| hop.emitted);
            if row.time == moment.time && emitted.any(|emitted| Some(emitted.symbol) == row.symbol) {
                return Err(Self::needs_resolution(self.setting.model.net(), transition));
            }
            let ready = readiness.get(state).unwrap_or_else(|| {
                plan.clocks.iter().for_each(|&(clock, lane)| readiness.add_clock(clock, lane, 0));
                let hops = plan.hops.iter().filter(|hop| blind || hop.emitted.is_none());
                hops.for_each(|hop| readiness.add_hop(hop, W::new(hop.factor), 0.0));
                readiness.finish(state, Ready::default())
            });
            let chance = self.setting.law(transition).atom_chance(atom);
            readiness.odds[position] = W::new(chance);
            readiness.follow_one(&ready, position, (node, *proxel), &mut self.present.marks, layer);
            if chance < 1.0 {
                let lane = plan.clocks[position].1;
                let mark = Mark { outlived: atom as u32 + 1, ..self.present.marks.get(proxel.key.get(lane)) };
                layer.add(
                    proxel.key.with(lane, self.present.marks.share(mark)),
                    proxel.mass.times(W::new(1.0 - chance)),
                    stay,
                );
            }
        }
        Ok(())
    }
}
