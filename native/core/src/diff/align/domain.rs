//! Which types compare with which, and in what common form.

use crate::schema::DataType;
use crate::time::MICROS_PER_DAY;

const NANOS_PER_MICRO: i64 = 1000;
const NANOS_PER_DAY: i64 = MICROS_PER_DAY * NANOS_PER_MICRO;

/// A form into which both sides' values go without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    /// Booleans, year-month intervals and VOID: whole numbers that take no tolerance.
    Plain,
    /// Integers and decimals, unscaled at a common scale, in 256 bits if they are too `wide` for 64.
    Exact {
        scale: i8,
        wide: bool,
    },
    /// `single` if a side has only a float's precision.
    Float {
        single: bool,
    },
    /// An integer or decimal on one side, a float on the other.
    Mixed {
        single: bool,
    },
    /// Dates, timestamps, times and day-time intervals. If `zoned`, local values become instants in the session's zone.
    Temporal {
        nanos_per_tick: i64,
        zoned: bool,
    },
    Text {
        ignore_case: bool,
        ignore_whitespace: bool,
    },
    Binary,
    CalendarInterval,
}

impl Domain {
    pub fn of(left: &DataType, right: &DataType) -> Option<Self> {
        use DataType::*;
        let either = |wanted: DataType| *left == wanted || *right == wanted;
        let is_number = |data_type: &DataType| data_type.is_float() || data_type.decimal_shape().is_some();
        let ticks = |nanos_per_tick| Self::Temporal { nanos_per_tick, zoned: either(Timestamp) };
        if let (Some(l), Some(r)) = (left.decimal_shape(), right.decimal_shape()) {
            let scale = l.1.max(r.1);
            let digits = [l, r].map(|(precision, own_scale)| i16::from(precision) + i16::from(scale - own_scale));
            let both_integers = left.is_integer() && right.is_integer();
            return Some(Self::Exact { scale, wide: !both_integers && digits.iter().any(|digits| *digits > 18) });
        }
        Some(match (left, right) {
            (Float | Double, Float | Double) => Self::Float { single: either(Float) },
            _ if is_number(left) && is_number(right) => Self::Mixed { single: either(Float) },
            (Date, Date) => ticks(NANOS_PER_DAY),
            (Date | Timestamp | TimestampNtz, Date | Timestamp | TimestampNtz) => ticks(NANOS_PER_MICRO),
            (DayTimeInterval, DayTimeInterval) => ticks(NANOS_PER_MICRO),
            (Time, Time) => ticks(1),
            (String, String) => Self::Text { ignore_case: false, ignore_whitespace: false },
            (Binary, Binary) => Self::Binary,
            (CalendarInterval, CalendarInterval) => Self::CalendarInterval,
            (Void, Void) | (Boolean, Boolean) | (YearMonthInterval, YearMonthInterval) => Self::Plain,
            _ => return None,
        })
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Exact { .. } | Self::Float { .. } | Self::Mixed { .. })
    }

    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Temporal { .. })
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text { .. })
    }
}
