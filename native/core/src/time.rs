//! The session's time zone, applied as Spark applies it.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::{Error, Result};

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_HOUR: i64 = 3600 * MICROS_PER_SECOND;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

/// Java's `ZoneId.SHORT_IDS`, which Spark accepts, apart from those that are regions too.
const SHORT_IDS: [(&str, &str); 25] = [
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    /// Takes a region such as `Europe/Paris` or `PST`, or an offset as Java spells it: `Z`, `+05:30`, `GMT-8`.
    pub fn new(id: &str) -> Result<Self> {
        let region = SHORT_IDS.iter().find(|(short, _)| *short == id).map_or(id, |(_, region)| region);
        let zone = fixed_offset(id).map(TimeZone::fixed).or_else(|| TimeZone::get(region).ok());
        zone.map(Self).ok_or_else(|| {
            Error::Argument(format!("spark.sql.session.timeZone is \"{id}\": use a region name or an offset"))
        })
    }

    /// What the zone adds to UTC at an instant.
    pub fn offset_micros(&self, instant: i64) -> i64 {
        i64::from(self.0.to_offset(clamped(instant)).seconds()) * MICROS_PER_SECOND
    }

    /// The instant at which the zone's clocks show `local`: the earlier of two, or later by the length of a gap.
    pub fn instant(&self, local: i64) -> i64 {
        use jiff::tz::AmbiguousOffset::{Fold, Gap, Unambiguous};
        let (Unambiguous { offset } | Gap { before: offset, .. } | Fold { before: offset, .. }) =
            self.0.to_ambiguous_timestamp(Offset::UTC.to_datetime(clamped(local))).offset();
        local.saturating_sub(i64::from(offset.seconds()) * MICROS_PER_SECOND)
    }
}

/// Spark's years go further than jiff's; out there, the zone's first or last offset holds.
fn clamped(micros: i64) -> Timestamp {
    let beyond = if micros < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_second(micros.div_euclid(MICROS_PER_SECOND)).unwrap_or(beyond)
}

fn fixed_offset(id: &str) -> Option<Offset> {
    let offset = ["UTC", "GMT", "UT", "Z"].iter().find_map(|prefix| id.strip_prefix(prefix)).unwrap_or(id);
    let (sign, digits) = match offset.split_at_checked(1) {
        None if offset.is_empty() => return Some(Offset::UTC),
        Some(("+", digits)) => (1, digits),
        Some(("-", digits)) => (-1, digits),
        _ => return None,
    };
    let parts: Vec<&[u8]> = match digits.contains(':') {
        true => digits.as_bytes().split(|byte| *byte == b':').collect(),
        false => digits.as_bytes().chunks(2).collect(),
    };
    let in_seconds = |(part, unit)| Some(i32::from(std::str::from_utf8(part).ok()?.parse::<u8>().ok()?) * unit);
    Offset::from_seconds(sign * parts.into_iter().zip([3600, 60, 1]).map(in_seconds).sum::<Option<i32>>()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_offsets_as_java_does() {
        let minutes = |id| Zone::new(id).unwrap().offset_micros(0) / MICROS_PER_SECOND / 60;
        let ids = ["Z", "UTC", "+05:30", "GMT-8", "UTC+0130", "Asia/Kolkata", "Etc/GMT+2", "Zulu"];
        assert_eq!(ids.map(minutes), [0, 0, 330, -480, 90, 330, -120, 0]);
        assert_eq!(["PST", "IST", "EST"].map(minutes), [-480, 330, -300]);
        assert!(SHORT_IDS.iter().all(|(short, _)| Zone::new(short).is_ok()));
        assert!(Zone::new("Mars/Olympus").is_err());
    }
}
