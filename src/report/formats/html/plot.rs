//! Open findings and diff size by round, as two panels over one axis: their scales have nothing in common.

use maud::{Markup, html};

use crate::report::data::RoundStep;

const WIDTH: f64 = 480.0;
/// The height of the highest value in a panel.
const RISE: f64 = 56.0;
const LINE_FLOOR: f64 = 98.0;
const BAR_FLOOR: f64 = 208.0;
/// With more rounds, only some have their figures written out.
const MAX_LABELS: usize = 12;

pub fn plot(rounds: &[&RoundStep]) -> Markup {
    if rounds.is_empty() {
        return html! {};
    }
    let step = WIDTH / rounds.len() as f64;
    let open = |round: &RoundStep| round.open.unwrap_or(0);
    let most_open = rounds.iter().map(|round| open(round)).max().unwrap_or(0).max(1) as f64;
    let most_lines = rounds.iter().map(|round| round.size.lines()).max().unwrap_or(0).max(1) as f64;
    let x = |index: usize| (index as f64 + 0.5) * step;
    let y = |round: &RoundStep| LINE_FLOOR - open(round) as f64 / most_open * RISE;
    let px = |length: f64| format!("{length:.1}");
    let marks = |index: usize, round: &RoundStep| {
        let (x, y, width) = (x(index), y(round), (step * 0.6).min(44.0));
        let [added, removed] = [round.size.added, round.size.removed].map(|lines| lines as f64 / most_lines * RISE);
        let top = BAR_FLOOR - added - removed;
        html! { g {
            title { "Round " (round.number) ": " (open(round)) " open; " (round.size) }
            circle cx=(px(x)) cy=(px(y)) r="4" {}
            rect.removed x=(px(x - width / 2.0)) y=(px(top)) width=(px(width)) height=(px(removed)) {}
            rect.added x=(px(x - width / 2.0)) y=(px(top + removed)) width=(px(width)) height=(px(added)) {}
            @if (rounds.len() - 1 - index).is_multiple_of(rounds.len().div_ceil(MAX_LABELS)) {
                text.figure x=(px(x)) y=(px(y - 10.0)) { (open(round)) }
                text.figure x=(px(x)) y=(px(top - 6.0)) { (round.size.lines()) }
                text.tick x=(px(x)) y=(px(BAR_FLOOR + 18.0)) { @if rounds.len() <= 6 { "round " } (round.number) }
            }
        } }
    };
    let (view_box, label) = (format!("0 0 {WIDTH} 232"), "Open findings and diff size by round");
    let points = html! { @for (index, round) in rounds.iter().enumerate() { (px(x(index))) "," (px(y(round))) " " } };
    html! { figure.box { svg viewBox=(view_box) role="img" aria-label=(label) {
        "\n" text y="12" { "Material findings left open" }
        path.axis d=(format!("M0 {LINE_FLOOR}H{WIDTH}M0 {BAR_FLOOR}H{WIDTH}")) {} "\n"
        text y="126" { "Lines in the diff: " tspan.added { "added" } " and " tspan.removed { "removed" } } "\n"
        polyline points=(points) {} "\n"
        @for (index, round) in rounds.iter().enumerate() { (marks(index, round)) "\n" }
    } } }
}
