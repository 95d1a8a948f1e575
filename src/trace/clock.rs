//! Between model time and the times that a log shows.

use super::moment::{MICROS, Moment, Moments, Notation, instant};
use super::pattern::Pattern;
use crate::net::{Net, TimeUnit};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use std::sync::Arc;

/// The default is that of a log of numbers that starts at 0.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// What the reader had learnt of the time column.
    column: Option<Arc<Moments>>,
    notation: Notation,
    /// The ticks at model time 0.
    origin: f64,
    /// Ticks in a unit of model time, if that is not one.
    unit: Option<f64>,
    /// The offset of the wall clock, at each model time where it changes.
    offsets: Vec<(f64, Offset)>,
}

/// A straight line from model time to a log's times, for drawing.
#[derive(serde::Serialize)]
pub struct Axis {
    origin: f64,
    scale: f64,
    /// If so, it counts milliseconds since 1970 on the wall clock of the log's start.
    is_calendar: bool,
}

impl Clock {
    /// `unit` is that of the model, and `numbers` that of a log of plain numbers if it has another.
    pub(super) fn new(
        column: Arc<Moments>,
        origin: Moment,
        unit: Option<TimeUnit>,
        numbers: Option<TimeUnit>,
    ) -> Clock {
        let notation = column.notation();
        let unit = match notation {
            Notation::Number => unit.zip(numbers).map(|(unit, numbers)| unit.seconds() / numbers.seconds()),
            _ => unit.map(|unit| unit.seconds() * MICROS),
        };
        Clock {
            column: Some(column),
            notation,
            origin: origin.ticks,
            unit,
            offsets: vec![(0.0, origin.offset)],
        }
    }

    /// `time` as the log would write it.
    pub fn show(&self, time: f64) -> String {
        let mut text = String::new();
        self.push_roughly(&mut text, time, 0.0);
        text
    }

    /// Adds that to a text, without the digits that an `error` in model time makes meaningless.
    pub fn push_roughly(&self, text: &mut String, mut time: f64, error: f64) {
        if error > 0.0 {
            let step = 10f64.powf((error * self.unit.unwrap_or(1.0)).log10().floor());
            let step = step.min(if matches!(self.notation, Notation::Number) { 1.0 } else { MICROS });
            time = self.model_time((self.ticks(time) / step).round() * step);
        }
        match (self.number(time), &self.notation) {
            (Some(number), Notation::Epoch(_)) => text.push_str(&number.to_string()),
            (Some(number), _) => push_without_noise(text, number, 0.0),
            (None, Notation::Stamp(pattern)) => text.push_str(&self.stamp(time, pattern)),
            (None, _) => text.push_str(&self.stamp(time, &Pattern::iso())),
        }
    }

    /// `time` as the log would write it, if the log writes numbers.
    pub fn number(&self, time: f64) -> Option<f64> {
        match self.notation {
            Notation::Number if self.is_plain() => Some(time),
            Notation::Number => Some(without_noise(self.ticks(time), self.origin)),
            Notation::Epoch(unit) => Some(self.ticks(time).round() / (unit.seconds() * MICROS)),
            Notation::Stamp(_) => None,
        }
    }

    /// The model time of `text`, which is in the log's own form.
    pub fn parse(&self, text: &str) -> Option<f64> {
        let Some(column) = &self.column else { return super::cell::number(text.as_bytes()) };
        let moment = column.read_option(text, self.offset(f64::INFINITY)).ok()?;
        Some(self.model_time(moment.ticks))
    }

    pub fn axis(&self) -> Axis {
        let (is_calendar, scale) = (self.has_dates(), self.unit.unwrap_or(1.0));
        let wall = self.origin + f64::from(self.offset(0.0).seconds()) * MICROS;
        let (origin, scale) = if is_calendar { (wall / 1e3, scale / 1e3) } else { (self.origin, scale) };
        Axis { origin, scale, is_calendar }
    }

    pub fn has_dates(&self) -> bool {
        !matches!(self.notation, Notation::Number)
    }

    /// Whether the log's times are model times.
    pub fn is_plain(&self) -> bool {
        matches!(self.notation, Notation::Number) && self.origin == 0.0 && self.unit.is_none()
    }

    /// The hours on the wall clock since some Monday's midnight, and the model time of the next full hour.
    /// A log of numbers is taken to have its 0 at such a midnight.
    pub(super) fn hour(&self, net: &Net, time: f64) -> (f64, f64) {
        const HOUR: f64 = 3600.0 * MICROS;
        const MONDAY_TO_1970: f64 = 3.0 * 24.0;
        let unit = net.time_unit.map_or(1.0, TimeUnit::seconds) * MICROS;
        let (origin, lead) = match self.notation {
            Notation::Number => ((self.origin / self.unit.unwrap_or(1.0) * unit).round(), 0.0),
            _ => (self.origin + f64::from(self.offset(time).seconds()) * MICROS, MONDAY_TO_1970),
        };
        let hours = ((origin + (time * unit).round()) / HOUR).floor();
        (hours + lead, ((hours + 1.0) * HOUR - origin) / unit)
    }

    #[inline]
    pub(super) fn model_time(&self, ticks: f64) -> f64 {
        self.unit.map_or(ticks - self.origin, |unit| (ticks - self.origin) / unit)
    }

    /// Records the offset of a row.
    #[inline]
    pub(super) fn observe(&mut self, time: f64, offset: Offset) {
        if self.offsets.last().is_some_and(|last| last.1 != offset) {
            self.offsets.push((time, offset));
        }
    }

    fn ticks(&self, time: f64) -> f64 {
        self.origin + time * self.unit.unwrap_or(1.0)
    }

    fn offset(&self, time: f64) -> Offset {
        let zone = self.column.as_ref().and_then(|column| column.zone());
        if let Some((zone, instant)) = zone.zip(instant(self.ticks(time))) {
            return zone.to_offset(instant);
        }
        let changes = self.offsets.partition_point(|change| change.0 <= time);
        self.offsets.get(changes.saturating_sub(1)).map_or(Offset::UTC, |change| change.1)
    }

    fn stamp(&self, time: f64, pattern: &Pattern) -> String {
        let Some(instant) = instant(self.ticks(time)) else { return time.to_string() };
        let offset = if pattern.is_utc { Offset::UTC } else { self.offset(time) };
        let wall = offset.to_datetime(instant);
        // A time between two rows may need more digits than the log has.
        let has_seconds = wall.second() != 0 || wall.subsec_nanosecond() != 0;
        let text = match &pattern.text {
            text if !text.contains("%M") && wall.time() != jiff::civil::Time::midnight() => {
                text.clone() + " %H:%M:%S%.f"
            }
            text if !text.contains("%S") && has_seconds => text.replace("%M", "%M:%S%.f"),
            text => text.clone(),
        };
        let mut fields = BrokenDownTime::from(wall);
        fields.set_offset(Some(offset));
        fields.to_string(text).unwrap_or_else(|_| wall.to_string())
    }
}

/// Rounds away what arithmetic, such as subtracting `origin` and adding it again, does to the last digits.
fn without_noise(number: f64, origin: f64) -> f64 {
    let mut text = String::new();
    push_without_noise(&mut text, number, origin);
    text.parse().unwrap_or(number)
}

fn push_without_noise(text: &mut String, number: f64, origin: f64) {
    let magnitude = number.abs().max(origin.abs()).log10().floor();
    let decimals = (14.0 - magnitude).clamp(0.0, 300.0) as usize;
    super::push_decimals(text, number, decimals);
    if decimals > 0 {
        text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
    }
}
