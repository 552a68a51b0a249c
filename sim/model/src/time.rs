//! Time, and the SCNs that follow it.

use std::fmt;

/// Milliseconds: since the Unix epoch for a moment, or else a duration.
pub type Millis = i64;

/// A system change number.
pub type Scn = i64;

const SCN_EPOCH: Millis = 1_577_836_800_000;
const SCN_SHIFT: u32 = 12;
const TIME_ZONE_SECONDS: i64 = 8 * 3600;

/// The first SCN of a moment: microseconds since 2020, shifted left by 12 bits.
pub fn scn_at(time: Millis) -> Scn {
    (time - SCN_EPOCH).clamp(0, (Scn::MAX >> SCN_SHIFT) / 1000) * (1000 << SCN_SHIFT)
}

pub(crate) fn time_of(scn: Scn) -> Millis {
    Timestamp::of(scn).micros / 1000
}

/// A moment, shown in the database's default time zone of +08:00.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp {
    /// Microseconds since the Unix epoch.
    pub micros: i64,
}

impl Timestamp {
    /// What `SCN_TO_TIMESTAMP` answers.
    pub fn of(scn: Scn) -> Self {
        Self { micros: (scn >> SCN_SHIFT) + SCN_EPOCH * 1000 }
    }

    pub(crate) fn at(time: Millis) -> Self {
        Self { micros: time * 1000 }
    }

    /// A `DATE`, which has whole seconds.
    pub(crate) fn date_at(time: Millis) -> Self {
        Self::at(time - time.rem_euclid(1000))
    }

    pub(crate) fn plus_micros(self, micros: usize) -> Self {
        Self { micros: self.micros + micros as i64 }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.micros.div_euclid(1_000_000) + TIME_ZONE_SECONDS;
        let (year, month, day) = date(seconds.div_euclid(86_400));
        let second = seconds.rem_euclid(86_400);
        write!(
            f,
            "{year:04}-{month:02}-{day:02} {:02}:{:02}:{:02}.{:06}",
            second / 3600,
            second / 60 % 60,
            second % 60,
            self.micros.rem_euclid(1_000_000)
        )
    }
}

/// The date that lies `days` after 1 January 1970.
fn date(mut days: i64) -> (i64, i64, i64) {
    let leap_day = |year: i64| i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    let mut year = 1970;
    while days >= 365 + leap_day(year) {
        days -= 365 + leap_day(year);
        year += 1;
    }
    let mut month = 1;
    for length in [31, 28 + leap_day(year), 31, 30, 31, 30, 31, 31, 30, 31, 30] {
        if days < length {
            break;
        }
        days -= length;
        month += 1;
    }
    (year, month, days + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_scn_reads_as_a_time_eight_hours_east_of_utc() {
        assert_eq!(Timestamp::of(0).to_string(), "2020-01-01 08:00:00.000000");
        let leap_day = Timestamp::of(scn_at(1_709_222_399_250));
        assert_eq!(leap_day.to_string(), "2024-02-29 23:59:59.250000");
    }
}
