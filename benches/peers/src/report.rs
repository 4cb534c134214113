//! Statistics, and the Markdown tables that show them.

use crate::replay::Replay;

/// Sorted measurements. Every statistic of none is NaN, which meets no target.
pub struct Samples(Vec<f64>);

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_unstable_by(f64::total_cmp);
        Self(values)
    }
}

impl Samples {
    pub fn steps<'a>(replays: impl IntoIterator<Item = &'a Replay>) -> Self {
        replays.into_iter().flat_map(|replay| replay.steps.iter().flatten().copied()).collect()
    }

    pub fn first_masks<'a>(replays: impl IntoIterator<Item = &'a Replay>) -> Self {
        replays.into_iter().filter_map(|replay| replay.first_mask).collect()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn sum(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn mean(&self) -> f64 {
        self.sum() / self.count() as f64
    }

    /// By nearest rank.
    pub fn quantile(&self, share: f64) -> f64 {
        let rank = (share * self.count() as f64).ceil() as usize;
        self.0.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }
}

pub fn count(value: usize) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", count(value / 1000), value % 1000),
    }
}

/// Three significant digits, or two decimals.
pub fn figure(value: f64) -> String {
    match value {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        99.95..f64::INFINITY => {
            let unit = 10f64.powf((value.log10().floor() - 2.0).max(0.0));
            count(((value / unit).round() * unit) as usize)
        }
        _ => "none".to_owned(),
    }
}

/// Starts a table. `columns` are divided by ` | `, and all but the first hold figures.
pub fn header(columns: &str) {
    println!("\n| {columns} |\n|---|{}", "--:|".repeat(columns.matches('|').count()));
}

pub fn row(name: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {name} | {} |", Vec::from_iter(cells).join(" | "));
}

pub const TARGET_COLUMNS: &str = "Target | Needed | Measured | Result";

pub fn target(name: &str, needed: String, measured: String, is_met: bool) {
    row(name, [needed, measured, if is_met { "met" } else { "**missed**" }.to_owned()]);
}

pub fn at_least(name: &str, needed: f64, measured: f64, unit: &str) {
    let shown = format!("{}{unit}", figure(measured));
    target(name, format!("≥ {needed}{unit}"), shown, measured >= needed);
}

pub fn under(name: &str, bound: f64, measured: f64, unit: &str) {
    let shown = format!("{}{unit}", figure(measured));
    target(name, format!("< {bound}{unit}"), shown, measured < bound);
}
