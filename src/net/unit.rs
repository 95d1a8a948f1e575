//! Units of time.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    Milliseconds,
    Seconds,
    Minutes,
    Hours,
    Days,
    Weeks,
    Years,
}

impl TimeUnit {
    pub const ALL: [TimeUnit; 7] = {
        use TimeUnit::*;
        [Milliseconds, Seconds, Minutes, Hours, Days, Weeks, Years]
    };

    /// The unit with this name: long, short or singular.
    pub fn named(word: &str) -> Option<TimeUnit> {
        TimeUnit::ALL.into_iter().find(|unit| {
            let singular = unit.name().strip_suffix('s').filter(|_| *unit != TimeUnit::Milliseconds);
            [Some(unit.name()), unit.short_name(), singular].contains(&Some(word))
        })
    }

    /// As `time in` has it.
    pub fn name(self) -> &'static str {
        match self {
            TimeUnit::Milliseconds => "ms",
            TimeUnit::Seconds => "seconds",
            TimeUnit::Minutes => "minutes",
            TimeUnit::Hours => "hours",
            TimeUnit::Days => "days",
            TimeUnit::Weeks => "weeks",
            TimeUnit::Years => "years",
        }
    }

    pub fn short_name(self) -> Option<&'static str> {
        match self {
            TimeUnit::Milliseconds => Some("ms"),
            TimeUnit::Seconds => Some("s"),
            TimeUnit::Minutes => Some("min"),
            TimeUnit::Hours => Some("h"),
            TimeUnit::Days => Some("d"),
            TimeUnit::Weeks | TimeUnit::Years => None,
        }
    }

    pub fn seconds(self) -> f64 {
        match self {
            TimeUnit::Milliseconds => 1e-3,
            TimeUnit::Seconds => 1.0,
            TimeUnit::Minutes => 60.0,
            TimeUnit::Hours => 3600.0,
            TimeUnit::Days => 86_400.0,
            TimeUnit::Weeks => 7.0 * 86_400.0,
            TimeUnit::Years => 365.25 * 86_400.0,
        }
    }
}
