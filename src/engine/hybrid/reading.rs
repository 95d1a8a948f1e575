//! Weighing a piece by a measurement, or by a chance that depends on the vars.

use super::piece::{Piece, Pieces};
use super::profile::{Peak, profile};
use super::work::{Outcome, Work};
use crate::diagnostic::Code;
use crate::expr::{Expr, Scope};
use crate::law::normal_density;
use crate::net::{Distribution, Family, Measurement, TransitionId};
use crate::trace::Row;
use smallvec::{SmallVec, smallvec};

impl Work<'_> {
    /// Weighs by each of these columns that the row fills.
    pub fn read_all(&mut self, pieces: Pieces, measurements: &[Measurement], row: Row) -> Outcome {
        let mut filled =
            measurements.iter().filter(|measurement| !row.measurements[measurement.column].is_nan());
        filled.try_fold(pieces, |pieces, measurement| {
            let switches = self.plant.system.switches_of(measurement.law.exprs());
            let decided = self.each(pieces, |work, piece| work.decide_unwatched(piece, &switches))?;
            self.each(decided, |work, piece| {
                work.read(piece, measurement, row.measurements[measurement.column])
            })
        })
    }

    pub fn weigh_by_chance(&mut self, piece: Piece, chance: &Expr, id: TransitionId) -> Outcome {
        let at_mean = chance.as_number().unwrap_or_else(|| {
            self.centre(&piece);
            self.eval(chance, &piece, 0)
        });
        if !(-1e-9..=1.0 + 1e-9).contains(&at_mean) {
            let name = &self.plant.net.transitions[id].name;
            let what = format!("`{name}` has the probability {at_mean}");
            return Err(self.fault(&piece, Code::Probabilities, name.span, what));
        }
        if !self.plant.system.is_continuous(chance) {
            return Ok((at_mean > 0.0).then(|| piece.weighed(at_mean.ln())).into_iter().collect());
        }
        self.weigh(piece, &[chance], &|scope| chance.eval(scope).clamp(0.0, 1.0).ln(), &|_| SmallVec::new())
    }

    fn read(&mut self, piece: Piece, measurement: &Measurement, value: f64) -> Outcome {
        self.centre(&piece);
        let scope = self.points[0].scope(&piece.site.marking, &self.inputs);
        let (law, name) = (measurement.law.arm(&scope), &self.plant.net.columns[measurement.column].name);
        let fault =
            |error| self.fault(&piece, Code::Value, measurement.span, format!("in `{name}`, {error}"));
        let at_mean = law.law(&scope).map_err(fault)?;
        if let Some(pieces) = self.read_in_closed_form(&piece, law, value) {
            return Ok(pieces);
        }
        let arguments: SmallVec<[&Expr; 4]> =
            law.exprs().into_iter().filter(|expr| self.plant.system.is_continuous(expr)).collect();
        if matches!(law, Distribution::Family(Family::Fixed, _)) && !arguments.is_empty() {
            let what = format!("`{name}` measures a var with no noise, which gives no density,");
            let fault = self.fault(&piece, Code::Value, measurement.span, what);
            return Err(Box::new(
                fault.help("give it a spread, as in `normal(x, 0.1)` or `uniform(x - 0.1, x + 0.1)`"),
            ));
        }
        if arguments.is_empty() || piece.blob.rank() == 0 {
            return Ok(smallvec![piece.weighed(at_mean.ln_density(value))]);
        }
        let ln_likelihood =
            |scope: &Scope| law.law(scope).map_or(f64::NEG_INFINITY, |law| law.ln_density(value));
        let peaks = |scope: &Scope| {
            let law = law.law(scope).unwrap_or_default();
            law.peaks().map(|(centre, width)| Peak { miss: centre - value, width }).collect()
        };
        self.weigh(piece, &arguments, &ln_likelihood, &peaks)
    }

    /// Normal noise or a corridor around a quantity that is linear over the piece.
    fn read_in_closed_form(&mut self, piece: &Piece, law: &Distribution, value: f64) -> Option<Pieces> {
        let Distribution::Family(family @ (Family::Normal | Family::Uniform), arguments) = law else {
            return None;
        };
        let stencil = self.spread(piece, super::sigma::STEPS[0]);
        let [first, second] =
            [0, 1].map(|index| stencil.fit(|point| self.eval(&arguments[index], piece, point)));
        let (first, second) = (first?, second?);
        let width =
            if *family == Family::Normal { second.linear } else { second.linear.minus(&first.linear) };
        let blur =
            first.worst_bend().1 + second.bends.iter().map(|bend| bend.abs()).sum::<f64>() + width.sd();
        if blur * self.grain.fineness > 2e-3 * width.mean {
            return None;
        }
        let (mut piece, miss) = (piece.clone(), first.linear.scaled(1.0, -value));
        if *family == Family::Uniform {
            // So far out, a blob's tail stands for nothing that the model can do.
            if (miss.mean + 0.5 * width.mean).abs() > 0.5 * width.mean + 2.0 * self.grain.reach * miss.sd() {
                self.pruned |= miss.sd() > 0.0;
                return Some(Pieces::new());
            }
            let inside = self.cut(piece, &miss, [-width.mean, 0.0]);
            return Some(inside.into_iter().map(|part| part.weighed(-width.mean.ln())).collect());
        }
        let ln_mass = piece.blob.absorb(&miss, width.mean.powi(-2));
        Some(smallvec![piece.weighed(ln_mass + (normal_density(0.0) / width.mean).ln())])
    }

    /// Multiplies by a function that reads the blob through these arguments, one direction after another.
    fn weigh(
        &mut self,
        piece: Piece,
        arguments: &[&Expr],
        ln_factor: &impl Fn(&Scope) -> f64,
        peaks: &impl Fn(&Scope) -> SmallVec<[Peak; 2]>,
    ) -> Outcome {
        let parts = self.straighten(piece, arguments, 0)?;
        self.each(parts, |work, mut part| {
            let mut directions = 0;
            for argument in arguments {
                if let Some(fit) = work.fit(argument, &part) {
                    directions +=
                        usize::from(part.blob.align(&fit.linear.slopes, directions) > 1e-4 * fit.linear.sd());
                }
            }
            if directions == 0 {
                work.centre(&part);
                let ln_factor = ln_factor(&work.points[0].scope(&part.site.marking, &work.inputs));
                return Ok(smallvec![part.weighed(ln_factor)]);
            }
            // Taking one direction after another is right only where the later ones are narrow.
            let mut parts: Pieces = smallvec![part];
            for column in 1..directions.min(3) {
                parts = work.each(parts, |work, part| {
                    let is_heavy = work.grain.is_bent(0.03, 1.0, part.ln_weight);
                    Ok(if is_heavy { work.split_column(part, column) } else { smallvec![part] })
                })?;
            }
            (0..directions).try_fold(parts, |parts: Pieces, column| {
                work.each(parts, |work, part| Ok(work.weigh_along(part, column, ln_factor, peaks)))
            })
        })
    }

    fn weigh_along(
        &mut self,
        piece: Piece,
        column: usize,
        ln_factor: &impl Fn(&Scope) -> f64,
        peaks: &impl Fn(&Scope) -> SmallVec<[Peak; 2]>,
    ) -> Pieces {
        let (grain, is_heavy) = (self.grain, self.is_heavy(piece.ln_weight));
        let mut at = |t: f64, visit: &mut dyn FnMut(&Scope)| {
            self.place(0, &piece, |row| piece.blob.mean()[row] + t * piece.blob.column(column)[row]);
            visit(&self.points[0].scope(&piece.site.marking, &self.inputs));
        };
        let hints = Peak::locate(|t| {
            let mut found = SmallVec::new();
            at(t, &mut |scope| found = peaks(scope));
            found
        });
        let mut ln_factor_at = |t| {
            let mut value = 0.0;
            at(t, &mut |scope| value = ln_factor(scope));
            value
        };
        // The first direction has put in the factor's size; the others add only how it varies.
        let ln_known = if column == 0 { 0.0 } else { ln_factor_at(0.0) };
        if !ln_known.is_finite() {
            return smallvec![piece];
        }
        let teeth = profile(ln_factor_at, &hints, &grain, is_heavy);
        teeth.into_iter().map(|tooth| piece.clone().narrowed(column, tooth).weighed(-ln_known)).collect()
    }
}
