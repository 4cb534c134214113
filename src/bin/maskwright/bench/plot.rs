//! Latency plots, as SVG. They hold only figures and fixed labels.

use super::report::{PositionTiming, percent};
use crate::latency::Latencies;

const LEFT: f64 = 62.0;
const RIGHT: f64 = 420.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 200.0;
const BINS_PER_DECADE: usize = 10;

/// A logarithmic axis of whole decades, in microseconds.
struct Decades {
    first: i32,
    count: usize,
}

impl Decades {
    fn around(latencies: &Latencies) -> Self {
        let exponent = |share| latencies.quantile(share).max(0.01).log10().floor() as i32;
        let first = exponent(0.0);
        Self { first, count: (exponent(1.0) + 1 - first) as usize }
    }

    /// From 0 to 1.
    fn place(&self, time: f64) -> f64 {
        ((time.log10() - f64::from(self.first)) / self.count as f64).max(0.0)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (0..=self.count).map(|index| {
            let exponent = self.first + index as i32;
            let unit = (exponent.div_euclid(3) + 1).min(3);
            let amount = 10u64.pow((exponent - 3 * (unit - 1)) as u32);
            let label = format!("{amount} {}", ["ns", "µs", "ms", "s"][unit as usize]);
            (index as f64 / self.count as f64, label)
        })
    }
}

/// The time at each percentile, with the tail stretched: each step right is ten times rarer.
pub fn percentiles(latencies: &Latencies) -> String {
    let times = Decades::around(latencies);
    let nines = (latencies.values().len() as f64).log10().ceil().clamp(1.0, 6.0);
    let point = |index: u32| {
        let along = f64::from(index) / 200.0;
        let share = if index == 200 { 1.0 } else { 1.0 - 10f64.powf(-along * nines) };
        format!("{:.1},{:.1} ", x(along), y(times.place(latencies.quantile(share))))
    };
    let names =
        ["min", "p90", "p99", "p99.9", "p99.99", "p99.999"].into_iter().take(nines as usize);
    let ticks = names
        .chain(["max"])
        .enumerate()
        .map(|(index, name)| (index as f64 / nines, name.to_owned()));
    let points: String = (0..=200).map(point).collect();
    frame(ticks, times.ticks(), &format!(r#"<polyline points="{points}"/>"#))
}

/// How many of the times fall into each range.
pub fn histogram(latencies: &Latencies) -> String {
    let times = Decades::around(latencies);
    let bins = times.count * BINS_PER_DECADE;
    let mut shares = vec![0.0; bins];
    for &time in latencies.values() {
        shares[((times.place(time) * bins as f64) as usize).min(bins - 1)] +=
            1.0 / latencies.values().len() as f64;
    }
    let top = (shares.iter().copied().fold(0.0, f64::max) * 25.0).ceil() / 25.0;
    let bar = |(index, share): (usize, &f64)| {
        let (left, high) = (x(index as f64 / bins as f64), y(share / top));
        rectangle(left, high, (RIGHT - LEFT) / bins as f64 - 1.0, BOTTOM - high)
    };
    let ticks = [0.0, 0.25, 0.5, 0.75, 1.0].map(|up| (up, format!("{:.0}%", up * top * 100.0)));
    frame(times.ticks(), ticks, &shares.iter().enumerate().map(bar).collect::<String>())
}

/// Each kind of position's share of all time.
pub fn shares(positions: &[PositionTiming]) -> String {
    let spent = |at: &PositionTiming| at.per_token_us.mean * at.per_token_us.count as f64;
    let total: f64 = positions.iter().map(spent).sum();
    let bar = |(index, at): (usize, &PositionTiming)| {
        let (share, top) = (spent(at) / total.max(f64::MIN_POSITIVE), TOP + index as f64 * 30.0);
        label(124.0, top + 14.0, "end", at.position)
            + &rectangle(132.0, top, share * 250.0, 20.0)
            + &label(138.0 + share * 250.0, top + 14.0, "start", &percent(share))
    };
    svg(&positions.iter().enumerate().map(bar).collect::<String>())
}

fn frame(
    across: impl IntoIterator<Item = (f64, String)>,
    up: impl IntoIterator<Item = (f64, String)>,
    marks: &str,
) -> String {
    let across = across.into_iter().map(|(along, name)| {
        format!(r#"<path d="M{:.1} {TOP}V{BOTTOM}"/>"#, x(along))
            + &label(x(along), BOTTOM + 18.0, "middle", &name)
    });
    let up = up.into_iter().map(|(high, name)| {
        format!(r#"<path d="M{LEFT} {:.1}H{RIGHT}"/>"#, y(high))
            + &label(LEFT - 8.0, y(high) + 4.0, "end", &name)
    });
    svg(&(across.chain(up).collect::<String>() + marks))
}

fn svg(content: &str) -> String {
    format!(r#"<svg viewBox="0 0 450 226" role="img">{content}</svg>"#)
}

fn label(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
}

fn rectangle(x: f64, y: f64, width: f64, height: f64) -> String {
    format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}"/>"#)
}

fn x(along: f64) -> f64 {
    LEFT + along * (RIGHT - LEFT)
}

fn y(high: f64) -> f64 {
    BOTTOM - high * (BOTTOM - TOP)
}
