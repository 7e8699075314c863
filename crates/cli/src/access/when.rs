//! Times as people give and read them.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};

#[derive(Debug, thiserror::Error)]
#[error(
    "give an age such as `30m`, `2h` or `1d`, a local time such as `14:30` or `2027-01-02 14:30`, or an RFC 3339 time"
)]
pub struct NotATime;

pub fn parse(text: &str) -> Result<Timestamp, NotATime> {
    parse_at(text.trim(), &ZonedDateTime::now()).ok_or(NotATime)
}

fn parse_at(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Ok(time) = text.parse() {
        return Some(time);
    }
    // A bare number could be an age in any unit, a year or a time of day.
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let is_made_of = |others: &str| text.chars().all(|c| c.is_ascii_digit() || others.contains(c));
    // The parsers below would drop an offset or a zone in silence, and take `9:30:00` for an age.
    let local = if text.contains(':') && is_made_of(":.") {
        let padding = if text.find(':') == Some(1) { "0" } else { "" };
        now.date().to_datetime(format!("{padding}{text}").parse().ok()?)
    } else if text.contains(':') || is_made_of("-.Tt ") {
        text.parse::<civil::DateTime>().ok().filter(|_| is_made_of("-:.Tt "))?
    } else {
        return Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp());
    };
    Some(local.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp())
}

pub fn show(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ages_and_local_times_give_the_right_instant() {
        let now: ZonedDateTime = "2027-01-02T12:00:00+02:00[+02:00]".parse().unwrap();
        for (text, expected) in [
            ("30m", "2027-01-02T09:30:00Z"),
            ("1 day ago", "2027-01-01T10:00:00Z"),
            ("09:15:30", "2027-01-02T07:15:30Z"),
            ("9:15", "2027-01-02T07:15:00Z"),
            ("9:15:30", "2027-01-02T07:15:30Z"),
            ("2027-01-01", "2026-12-31T22:00:00Z"),
            ("2027-01-01 08:00", "2027-01-01T06:00:00Z"),
            ("2027-01-01T08:00:00Z", "2027-01-01T08:00:00Z"),
        ] {
            assert_eq!(parse_at(text, &now).unwrap().to_string(), expected);
        }
        for unclear in [
            "10",
            "01/02/2027",
            "soon",
            "",
            "09:15+05:00",
            "25:00:00",
            "2027-01-01T08:00[Asia/Tokyo]",
        ] {
            assert_eq!(parse_at(unclear, &now), None);
        }
    }

    proptest! {
        #[test]
        fn a_clock_time_is_today_and_an_age_is_never_ahead(
            text in r"(?s)[0-9]{1,2}(:[0-9]{2}){1,2}|(2027-01-01|[0-9]{1,12}|[-+:.TZP ]|[smhdwy]| ago|.){0,6}",
        ) {
            let now: ZonedDateTime = "2027-01-02T12:00:00+02:00[+02:00]".parse().unwrap();
            let Some(time) = parse_at(&text, &now) else { return Ok(()) };
            prop_assert_eq!(parse_at(&time.to_string(), &now), Some(time));
            if text.chars().all(|c| c.is_ascii_digit() || c == ':') {
                let local = time.to_zoned_datetime(now.time_zone().clone());
                let hour = text.split(':').next().unwrap().parse().unwrap();
                prop_assert_eq!((local.date(), local.hour()), (now.date(), hour));
            } else if text.ends_with(['s', 'm', 'h', 'd', 'w', 'y', 'o']) {
                prop_assert!(time <= now.timestamp());
            }
        }
    }
}
