//! Dates, times and durations, after RFC 3339.

use super::{Format, one_of};

const HOUR: &str = "(?:[01][0-9]|2[0-3])";
const SIXTY: &str = "[0-5][0-9]";
const FRACTION: &str = r"(?:\.[0-9]+)?";
/// Date libraries have no year 0, so it is never offered.
const NOT_YEAR_ZERO: &str = "(?!0000)";
const MINUTES_A_DAY: u32 = 24 * 60;

fn full_date() -> String {
    let by_four = "(?:0[48]|[2468][048]|[13579][26])";
    let leap_year = format!("(?:[0-9]{{2}}{by_four}|(?:00|{by_four})00)");
    let to_28 = "(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])";
    let later = "(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31";
    format!("(?:[0-9]{{4}}-(?:{to_28}|{later})|{leap_year}-02-29)")
}

fn time_with(seconds: &str) -> String {
    format!("{HOUR}:{SIXTY}:{seconds}{FRACTION}(?:[Zz]|[+-]{HOUR}:{SIXTY})")
}

/// A leap second falls at 23:59:60 UTC. It is offered in the zones a whole quarter of an hour from
/// UTC, as all that are in use are. Every other minute would cost seven states and their masks.
fn narrow_time() -> String {
    let clock = |minutes: u32| format!("{:02}:{:02}", minutes / 60, minutes % 60);
    let leap_seconds = (0..MINUTES_A_DAY).step_by(15).map(|ahead| {
        let local = clock((ahead + MINUTES_A_DAY - 1) % MINUTES_A_DAY);
        let behind = clock((MINUTES_A_DAY - ahead) % MINUTES_A_DAY);
        let utc = if ahead == 0 { "[Zz]|" } else { "" };
        format!(r"{local}:60{FRACTION}(?:{utc}\+{}|-{behind})", clock(ahead))
    });
    one_of(leap_seconds.chain([time_with(SIXTY)]))
}

fn wide_time() -> String {
    time_with(&format!("(?:{SIXTY}|60)"))
}

pub(super) fn date() -> Format {
    Format::between(&format!("{NOT_YEAR_ZERO}{}", full_date()), &full_date())
}

pub(super) fn time() -> Format {
    Format::between(&narrow_time(), &wide_time())
}

pub(super) fn date_time() -> Format {
    let date = full_date();
    let narrow = format!("{NOT_YEAR_ZERO}{date}[Tt]{}", narrow_time());
    Format::between(&narrow, &format!("{date}[Tt]{}", wide_time()))
}

pub(super) fn duration() -> Format {
    // Units run from large to small, and none in between is skipped.
    let units = |a, b, c| format!(r"(?:\d+{a}(?:\d+{b}(?:\d+{c})?)?|\d+{b}(?:\d+{c})?|\d+{c})");
    let (date, time) = (units('Y', 'M', 'D'), units('H', 'M', 'S'));
    Format::exact(&format!(r"P(?:{date}(?:T{time})?|T{time}|\d+W)"))
}
