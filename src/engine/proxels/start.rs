//! The first proxels of a trace.

use super::{Front, Key, Lane, Mark, Mass, Pass, Present, Proxel, Setting, Weight};
use crate::diagnostic::Code;
use crate::engine::steady::{Member, Population};
use crate::ir::Fault;
use crate::net::Race;
use crate::trace::Opening;

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// From the long-run distribution if there is one, and otherwise with fresh clocks.
    pub fn start(&mut self, steady: Option<&Population>) -> Result<(), Fault> {
        match steady {
            Some(population) => self.start_steady(population),
            None => self.start_fresh()?,
        }
        self.set_belief();
        self.set_initial_ages()
    }

    fn start_fresh(&mut self) -> Result<(), Fault> {
        let initial = self.setting.space.initial()?.into_iter();
        let proxel = |(state, chance)| Proxel {
            key: Key::new(state),
            mass: Mass { full: W::new(chance), core: W::new(chance) },
        };
        self.buffers.front.proxels = initial.map(proxel).collect();
        self.open_lattice();
        let at_row = self.setting.launch.opening == Opening::AtFirstRow;
        let moment = self.instant(self.present.now, if at_row { self.setting.resolution } else { 0.0 });
        self.follow_edges(moment, |setting, state| setting.space.settle(state, &[]))
    }

    fn start_steady(&mut self, population: &Population) {
        let (model, marks) = (self.setting.model, &mut self.present.marks);
        let mut marking = vec![0; model.net().places.len()];
        let proxels = population.members.iter().map(|member| {
            marking.fill(0);
            member.tokens.iter().for_each(|&(place, tokens)| marking[place] = tokens);
            let lanes = member
                .clocks
                .iter()
                .filter_map(|&(clock, mark)| Some((Lane::new(model.lanes()[clock]?), mark)));
            let key = lanes.fold(Key::new(self.setting.space.state(&marking)), |key, (lane, mark)| {
                key.with(lane, marks.share(mark))
            });
            Proxel { key, mass: Mass::ONE.times(W::new(member.weight)) }
        });
        self.buffers.front.proxels = proxels.collect();
        self.present.inherited_variance = population.variance;
        self.open_lattice();
    }

    fn set_initial_ages(&mut self) -> Result<(), Fault> {
        let (model, space) = (self.setting.model, &self.setting.space);
        for (transition, age) in &model.net().initial.ages {
            let Some(lane) = model.lanes()[*transition].map(Lane::new) else { continue };
            for Proxel { key, .. } in &mut self.buffers.front.proxels {
                let age = age.eval(&space.scope(key.state()));
                if !(age >= 0.0
                    && self.setting.law(*transition).ln_survival(Mark::new(0.0, 0.0), age).is_finite())
                {
                    let clock = &model.net().transitions[*transition];
                    return Err(Fault::new(Code::Value, clock.unreachable_age(age)).at(clock.name.span));
                }
                if space.running(key.state()).contains(transition) {
                    *key = key.with(lane, self.present.marks.share(Mark::new(self.present.now - age, 0.0)));
                } else if space.aging(*transition) == Some(Race::Age) {
                    *key = key.with(lane, self.present.marks.share(Mark::new(age, 0.0)));
                }
            }
        }
        Ok(())
    }
}

impl<const N: usize, W: Weight> Front<N, W> {
    /// The proxels, as they would stand if now were time 0.
    pub fn members(&self, setting: &Setting<N>, present: &Present) -> Vec<Member> {
        let (space, lanes) = (&setting.space, setting.model.lanes());
        let owns_lane = |lane: usize| lanes.iter().filter(|other| **other == Some(lane)).count() == 1;
        let member = |Proxel { key, mass }: &Proxel<N, W>| {
            let running = space.running(key.state());
            let clocks = lanes.iter().enumerate().filter_map(|(clock, lane)| {
                let (id, runs) = (key.get(Lane::new((*lane)?)), running.contains(&clock));
                let mark = present.marks.get(id);
                let at = mark.at - if runs { present.now } else { 0.0 };
                (id > 0 && (runs || owns_lane((*lane)?))).then_some((clock, Mark { at, ..mark }))
            });
            let tokens =
                space.catalog().marking(key.state()).iter().copied().enumerate().filter(|held| held.1 > 0);
            Member { tokens: tokens.collect(), clocks: clocks.collect(), weight: mass.full.to_f64() }
        };
        self.proxels.iter().map(member).collect()
    }
}
