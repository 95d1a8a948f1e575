//! The time column: numbers, epoch counts and calendar stamps.

use super::cell::{self, Numbers};
use super::error::{Fault, quote};
use super::pattern::Pattern;
use super::{DateOrder, Options};
use crate::net::{Net, TimeForm, TimeUnit};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

/// Ticks of a calendar log in a second. An `f64` counts them exactly for centuries around 1970.
pub const MICROS: f64 = 1e6;

/// A time as a log gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// The number itself, or for a calendar log the microseconds since 1970.
    pub ticks: f64,
    /// From UTC to the clock on the wall.
    pub offset: Offset,
}

/// How a log writes its times.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Notation {
    #[default]
    Number,
    Epoch(TimeUnit),
    Stamp(Pattern),
}

/// Reads a time column, and learns its notation on the way.
#[derive(Clone, Debug)]
pub struct Moments {
    /// Unknown before the first cell.
    notation: Option<Notation>,
    pub numbers: Numbers,
    zone: Option<TimeZone>,
    order: Order,
    /// Whether the stamps carry offsets of their own.
    has_offsets: Option<bool>,
    /// The last stamp's ticks, and whether it lay before the one above it.
    last: Option<(f64, bool)>,
}

/// What is known of the order of day and month.
#[derive(Clone, Debug, PartialEq)]
enum Order {
    NotNeeded,
    /// Read as day first for now, since this cell and line.
    Assumed(String, u32),
    Known(DateOrder),
}

impl Moments {
    pub fn new(net: &Net, options: &Options) -> Moments {
        let notation = match net.layout.time_form {
            TimeForm::Plain => None,
            TimeForm::Gaps => Some(Notation::Number),
            TimeForm::Epoch(unit) => Some(Notation::Epoch(unit)),
        };
        let (zone, order) = (options.zone.clone(), options.dates.map_or(Order::NotNeeded, Order::Known));
        Moments { notation, numbers: Numbers::default(), zone, order, has_offsets: None, last: None }
    }

    pub fn notation(&self) -> Notation {
        self.notation.clone().unwrap_or_default()
    }

    /// Whether both have learnt the same.
    pub fn reads_like(&self, other: &Moments) -> bool {
        (&self.notation, &self.numbers, &self.order, self.has_offsets)
            == (&other.notation, &other.numbers, &other.order, other.has_offsets)
    }

    pub fn zone(&self) -> Option<&TimeZone> {
        self.zone.as_ref()
    }

    #[inline(always)]
    pub fn read(&mut self, cell: &[u8], line: u32) -> Result<Moment, Fault> {
        match self.notation {
            Some(Notation::Number) => {
                Ok(Moment { ticks: self.numbers.read(cell, line)?, offset: Offset::UTC })
            }
            Some(Notation::Epoch(unit)) => {
                let count = self.numbers.read(cell, line)?;
                self.since_1970(count, unit)
            }
            Some(Notation::Stamp(_)) => self.read_stamp(cell, line),
            None => self.read_first(cell, line),
        }
    }

    #[cold]
    fn read_first(&mut self, cell: &[u8], line: u32) -> Result<Moment, Fault> {
        if cell::number(cell).is_none() {
            return self.read_stamp(cell, line);
        }
        self.notation = Some(Notation::Number);
        self.read(cell, line)
    }

    fn since_1970(&self, count: f64, unit: TimeUnit) -> Result<Moment, Fault> {
        let ticks = (count * unit.seconds() * MICROS).round();
        let instant = instant(ticks).ok_or_else(|| {
            Fault::new(format!("`{count}` is too far from 1970"))
                .help("the count may be in a smaller unit, as in `log { time \"time\" epoch ms }`")
        })?;
        Ok(Moment { ticks, offset: self.zone.as_ref().map_or(Offset::UTC, |zone| zone.to_offset(instant)) })
    }

    fn read_stamp(&mut self, cell: &[u8], line: u32) -> Result<Moment, Fault> {
        let known = match &self.notation {
            Some(Notation::Stamp(pattern)) => parse(pattern, cell),
            _ => None,
        };
        let (wall, offset) = known.map_or_else(|| self.learn_pattern(cell, line), Ok)?;
        if matches!(self.order, Order::Assumed(..)) && wall.day() > 12 {
            self.order = Order::Known(DateOrder::DayFirst);
        }
        if *self.has_offsets.get_or_insert(offset.is_some()) != offset.is_some() && self.zone.is_none() {
            return Err(Fault::new(format!(
                "only some stamps have an offset from UTC, unlike {}",
                quote(cell)
            ))
            .help("say where the others were taken, as in `--zone Europe/Berlin`"));
        }
        let moment = offset.map_or_else(|| self.place(wall), |offset| moment(wall, offset));
        self.last = match self.last {
            Some((ticks, _)) if ticks != moment.ticks => Some((moment.ticks, moment.ticks < ticks)),
            last => last.or(Some((moment.ticks, false))),
        };
        Ok(moment)
    }

    fn learn_pattern(&mut self, cell: &[u8], line: u32) -> Result<(DateTime, Option<Offset>), Fault> {
        let Some((pattern, order, parsed)) = self.guess(cell) else {
            let help = match self.order {
                Order::Known(DateOrder::DayFirst) => "this log's dates are read with the day first",
                Order::Known(DateOrder::MonthFirst) => "this log's dates are read with the month first",
                _ => "a log's times are all numbers, or all stamps such as `2024-01-31 08:05:00`",
            };
            return Err(Fault::new(format!("{} is not a time", quote(cell))).help(help));
        };
        if matches!(&self.notation, Some(Notation::Stamp(old)) if old.has_date != pattern.has_date) {
            return Err(Fault::new(format!("only some stamps have a date, unlike {}", quote(cell))));
        }
        if pattern.assumes_order && order == DateOrder::MonthFirst {
            self.order = Order::Known(order);
        } else if pattern.assumes_order && self.order == Order::NotNeeded {
            self.order = Order::Assumed(quote(cell), line);
        }
        self.notation = Some(Notation::Stamp(pattern));
        Ok(parsed)
    }

    fn guess(&self, cell: &[u8]) -> Option<(Pattern, DateOrder, (DateTime, Option<Offset>))> {
        let orders = [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter();
        orders.filter(|order| !matches!(self.order, Order::Known(known) if known != *order)).find_map(
            |order| {
                let pattern = Pattern::of(str::from_utf8(cell).ok()?, order)?;
                let parsed = parse(&pattern, cell)?;
                Some((pattern, order, parsed))
            },
        )
    }

    /// Places a stamp that has no offset. The hour that comes twice in autumn is settled by the row above.
    fn place(&self, wall: DateTime) -> Moment {
        let Some(zone) = &self.zone else { return moment(wall, Offset::UTC) };
        match zone.to_ambiguous_timestamp(wall).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => {
                moment(wall, offset)
            }
            AmbiguousOffset::Fold { before, after } => {
                let (early, late) = (moment(wall, before), moment(wall, after));
                match self.last {
                    Some((last, false)) if early.ticks < last => late,
                    Some((last, true)) if late.ticks <= last => late,
                    _ => early,
                }
            }
        }
    }

    /// Whether `cell` is a time of some kind.
    pub fn accepts(&self, cell: &[u8]) -> bool {
        cell::number(cell).is_some() || self.guess(cell).is_some()
    }

    /// A time that the user typed, for a log whose wall clock stands at `offset`.
    pub fn read_option(&self, text: &str, offset: Offset) -> Result<Moment, Fault> {
        match (self.notation(), cell::number(text.as_bytes()), self.guess(text.as_bytes())) {
            (Notation::Number, Some(ticks), _) => Ok(Moment { ticks, offset }),
            (Notation::Number, ..) => {
                Err(Fault::new(format!("{} is no number, as the log's times are", quote(text))))
            }
            (Notation::Epoch(unit), Some(count), _) => self.since_1970(count, unit),
            (notation, _, Some((pattern, _, (wall, own)))) if pattern.has_date == notation.has_date() => {
                if pattern.assumes_order && !matches!(self.order, Order::Known(_)) {
                    return Err(ambiguous(&quote(text)));
                }
                let offset = own.or(self.zone.is_none().then_some(offset));
                Ok(offset.map_or_else(|| self.place(wall), |offset| moment(wall, offset)))
            }
            _ => Err(Fault::new(format!("{} is no stamp like those of the log", quote(text)))),
        }
    }

    /// Whether the dates so far may yet turn out to have the month first.
    #[inline]
    pub fn in_doubt(&self) -> bool {
        matches!(self.order, Order::Assumed(..))
    }

    pub fn is_month_first(&self) -> bool {
        self.order == Order::Known(DateOrder::MonthFirst)
    }

    pub fn settled(&self) -> Result<(), Fault> {
        match &self.order {
            Order::Assumed(cell, line) => Err(ambiguous(cell).at(*line)),
            _ => Ok(()),
        }
    }

    /// Corrects a moment that was read with the day first.
    pub fn swap_day_and_month(&self, old: Moment) -> Moment {
        let wall = instant(old.ticks).map(|instant| old.offset.to_datetime(instant));
        match wall.and_then(|wall| wall.with().month(wall.day()).day(wall.month()).build().ok()) {
            Some(wall) if self.has_offsets == Some(true) => moment(wall, old.offset),
            Some(wall) => Moments { last: None, ..self.clone() }.place(wall),
            None => old,
        }
    }
}

impl Notation {
    pub fn has_date(&self) -> bool {
        !matches!(self, Notation::Stamp(Pattern { has_date: false, .. }))
    }
}

fn ambiguous(cell: &str) -> Fault {
    Fault::new(format!("nothing shows whether {cell} has the day or the month first"))
        .help("add `--dates day-first` or `--dates month-first`")
}

/// The wall clock and, if the stamp has one, its offset.
fn parse(pattern: &Pattern, cell: &[u8]) -> Option<(DateTime, Option<Offset>)> {
    const NO_DATE: Date = Date::constant(1970, 1, 1);
    let fields = strtime::parse(&pattern.text, cell).ok()?;
    // `%Y` would also take the year of `1/2/24`.
    let date =
        if pattern.has_date { fields.to_date().ok().filter(|date| date.year() >= 1000)? } else { NO_DATE };
    let time = if fields.hour().is_some() { fields.to_time().ok()? } else { Time::midnight() };
    Some((date.to_datetime(time), fields.offset().or(pattern.is_utc.then_some(Offset::UTC))))
}

fn moment(wall: DateTime, offset: Offset) -> Moment {
    let since_1970 = wall.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
    let seconds = since_1970.as_secs() - i64::from(offset.seconds());
    Moment { ticks: seconds as f64 * MICROS + f64::from(since_1970.subsec_micros()), offset }
}

pub fn instant(ticks: f64) -> Option<Timestamp> {
    Timestamp::from_microsecond(ticks.round() as i64).ok()
}
