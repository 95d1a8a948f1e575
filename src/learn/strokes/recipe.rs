//! The two forms that have a law for each feature in each area: their settings, and their text.
//!
//! `docs/strokes.md` says on which data the settings were chosen.

use super::map::Map;
use super::{Body, table};
use crate::learn::statistics::mean;
use crate::net::{Feature, Resampling};
use crate::trace::{Row, Trace};

/// With a share of time in the cutting, a slow stroke has more of its pieces where it is slow.
const TIMING: f64 = 0.3;
/// The chances that the next piece of a signature ends in the same area, and that it skips one. On average it
/// moves on by `AREAS_PER_PIECE`.
const STAY: f64 = 0.42;
const SKIP: f64 = 0.02;
const AREAS_PER_PIECE: f64 = 1.0 - STAY + SKIP;
/// By how much a signature's laws of `pace` lie below its examples.
const HASTE: f64 = 0.25;

pub struct Recipe {
    pub areas: usize,
    pub resampling: Resampling,
    /// The logarithm of a piece's duration, then the model's `with` columns, and last any that it observes.
    pub quantities: Vec<Quantity>,
    /// How many pieces' worth of the spread in all areas is blended into that of each.
    pub borrowed: f64,
    is_elastic: bool,
}

pub struct Quantity {
    feature: Option<Feature>,
    /// Its standard deviation among people's repetitions, for when the examples are too few to tell.
    pub usual_sd: f64,
    /// Neighbouring pieces repeat each other's evidence, and a wider law counts it less.
    pub widening: f64,
}

impl Recipe {
    pub fn gesture(areas: usize, axes: usize) -> Recipe {
        let steps = (0..axes).map(|axis| Quantity::of(Feature::Step(axis), 0.15, 1.5));
        let duration = Quantity { feature: None, usual_sd: 0.18, widening: 1.0 };
        Recipe {
            areas,
            resampling: Resampling { pieces: areas, timing: TIMING, ..Resampling::default() },
            quantities: [duration]
                .into_iter()
                .chain(steps)
                .chain([Quantity::of(Feature::OverallPace, 0.1, 0.5)])
                .collect(),
            borrowed: 10.0,
            is_elastic: false,
        }
    }

    pub fn signature(areas: usize, axes: usize) -> Recipe {
        let quantities = Feature::all(axes).filter_map(|feature| match feature {
            Feature::Position(_) => Some(Quantity::of(feature, 0.09, 2.0)),
            Feature::Step(_) => Some(Quantity::of(feature, 0.17, 1.0)),
            Feature::Pace | Feature::RawPace => Some(Quantity::of(feature, 0.3, 1.0)),
            Feature::Dwell => Some(Quantity::of(feature, 0.15, 0.7)),
            Feature::OverallPace => None,
        });
        let duration = Quantity { feature: None, usual_sd: 0.16, widening: 4.0 };
        let pieces = (areas as f64 / AREAS_PER_PIECE).round() as usize;
        Recipe {
            areas,
            resampling: Resampling { pieces, timing: TIMING, pauses: Some(3.0), ..Resampling::default() },
            quantities: [duration].into_iter().chain(quantities).collect(),
            borrowed: 3.0,
            is_elastic: true,
        }
    }

    /// The spread puts a score of -1 where the wrong strokes begin. A signature with many turns has many
    /// independent parts, so its mean log density varies less.
    pub fn body(&self, map: &Map, examples: &[&Trace]) -> Body {
        let turning =
            || mean(examples.iter().map(|example| self.turning(example))).max(std::f64::consts::TAU);
        let of_a_piece = if self.is_elastic { 21.0 / turning().sqrt() } else { 2.4 };
        Body { text: self.text(map, HASTE), spread: of_a_piece * self.resampling.pieces as f64 }
    }

    /// The model that reads and aligns the examples.
    pub fn draft(&self, map: &Map) -> String {
        self.text(map, 0.0)
    }

    fn text(&self, map: &Map, haste: f64) -> String {
        let width = self.quantities.partition_point(|it| it.feature != Some(Feature::OverallPace));
        let cells = |row: &Vec<f64>| row[..width].iter().map(|x| format!("{x:.3}")).collect();
        let [centres, spreads] = [&map.centres, &map.spreads].map(|rows| table(rows.iter().map(cells)));
        let overall = overall_law(map, width).unwrap_or_default();
        let features = || self.quantities[..width].iter().filter_map(|quantity| quantity.feature);
        let names = features().map(Feature::name).collect::<Vec<_>>().join(", ");
        let laws = features().zip(1..).map(|(feature, column)| {
            let haste = if feature == Feature::Pace { " - haste" } else { "" };
            format!("{} ~ near(centre[k][{column}]{haste}, spread[k][{column}])", feature.name())
        });
        let laws = laws.collect::<Vec<_>>().join(",\n      ");
        let (places, definitions, targets) = match self.is_elastic {
            true => (
                "areas",
                elastic_definitions(haste),
                "{ before[k]: stay, onward(k + 2): skip, onward(k + 1): else }",
            ),
            false => ("areas + 1", String::new(), "before[k + 1]"),
        };
        format!(
            "symbol Point

/// The area in which the next piece of the stroke will end.
place before[{places}]
initial before[0]

fn near(location: real, scale: real) = student_t(df: 4, location: location, scale: scale)
{definitions}
for k in 0..areas {{
  transition reach[k]: before[k] -> {targets}
    after lognormal(mu: centre[k][0], sigma: spread[k][0])
    emit Point
    with {laws}
}}
{overall}
const areas = len(centre)

/// A row for each area: ln(duration), {names}.
const centre = {centres}

/// How much each of those varies.
const spread = {spreads}
"
        )
    }

    /// The sum of the changes of direction, in about radians.
    fn turning(&self, example: &Trace) -> f64 {
        let direction = |row: Row| {
            let cells = self.quantities[1..].iter().zip(row.measurements);
            let steps = cells.filter(|(quantity, _)| matches!(quantity.feature, Some(Feature::Step(_))));
            let length = steps.clone().map(|(_, step)| *step).fold(f64::MIN_POSITIVE, f64::hypot);
            steps.map(|(_, step)| step / length).collect::<Vec<_>>()
        };
        let directions: Vec<_> = example.rows.iter().skip(1).map(direction).collect();
        directions
            .windows(2)
            .map(|pair| pair[0].iter().zip(&pair[1]).map(|(a, b)| a - b).fold(0.0, f64::hypot))
            .sum()
    }
}

impl Quantity {
    fn of(feature: Feature, usual_sd: f64, widening: f64) -> Quantity {
        Quantity { feature: Some(feature), usual_sd, widening }
    }
}

/// If the map has such a column.
fn overall_law(map: &Map, column: usize) -> Option<String> {
    let (centre, spread) = (map.centres.last()?.get(column)?, map.spreads.last()?[column]);
    Some(format!("\nobserve overall_pace ~ student_t(df: 12, location: {centre:.3}, scale: {spread:.3})\n"))
}

fn elastic_definitions(haste: f64) -> String {
    format!(
        "fn onward(k: int) = before[min(k, areas - 1)]

const stay = {STAY}
const skip = {SKIP}

/// A forger is slower than the owner, so the laws of `pace` lean to the fast side.
const haste = {haste}
"
    )
}
