//! Open findings and diff size by round, as two panels over one axis: their scales have nothing in common.

use super::each;
use crate::report::whole::RoundStep;

const WIDTH: f64 = 480.0;
/// The height of the highest value in a panel.
const RISE: f64 = 56.0;
const LINE_FLOOR: f64 = 98.0;
const BAR_FLOOR: f64 = 208.0;
/// With more rounds, only some have their figures written out.
const MAX_LABELS: usize = 12;

pub fn plot(rounds: &[&RoundStep]) -> String {
    if rounds.is_empty() {
        return String::new();
    }
    let step = WIDTH / rounds.len() as f64;
    let open = |round: &RoundStep| round.open.unwrap_or(0);
    let most_open = rounds.iter().map(|round| open(round)).max().unwrap_or(0).max(1) as f64;
    let most_lines = rounds.iter().map(|round| round.size.lines()).max().unwrap_or(0).max(1) as f64;
    let x = |index: usize| (index as f64 + 0.5) * step;
    let y = |round: &RoundStep| LINE_FLOOR - open(round) as f64 / most_open * RISE;
    let points = each(rounds.iter().enumerate(), |(index, round)| format!("{:.1},{:.1} ", x(index), y(round)));
    let marks = each(rounds.iter().enumerate(), |(index, round)| {
        let (x, y, width) = (x(index), y(round), (step * 0.6).min(44.0));
        let [added, removed] = [round.size.added, round.size.removed].map(|lines| lines as f64 / most_lines * RISE);
        let (number, open, lines, top) = (round.number, open(round), round.size.lines(), BAR_FLOOR - added - removed);
        let bar = |class: &str, top: f64, height: f64| {
            format!(
                r#"<rect class="{class}" x="{:.1}" y="{top:.1}" width="{width:.1}" height="{height:.1}"/>"#,
                x - width / 2.0
            )
        };
        let label =
            |y: f64, class: &str, text: String| format!(r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{text}</text>"#);
        let mut marks = format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="4"/>"#);
        marks += &(bar("removed", top, removed) + &bar("added", top + removed, added));
        if (rounds.len() - 1 - index).is_multiple_of(rounds.len().div_ceil(MAX_LABELS)) {
            let name = if rounds.len() <= 6 { format!("round {number}") } else { number.to_string() };
            marks += &label(y - 10.0, "figure", open.to_string());
            marks += &label(top - 6.0, "figure", lines.to_string());
            marks += &label(BAR_FLOOR + 18.0, "tick", name);
        }
        format!("<g><title>Round {number}: {open} open; {}</title>{marks}</g>\n", round.size)
    });
    format!(
        r#"<figure class="box"><svg viewBox="0 0 {WIDTH} 232" role="img" aria-label="Open findings and diff size by round">
<text y="12">Material findings left open</text><path class="axis" d="M0 {LINE_FLOOR}H{WIDTH}M0 {BAR_FLOOR}H{WIDTH}"/>
<text y="126">Lines in the diff: <tspan class="added">added</tspan> and <tspan class="removed">removed</tspan></text>
<polyline points="{points}"/>
{marks}</svg></figure>"#
    )
}
