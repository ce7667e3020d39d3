//! Small pieces of plain text.

/// Text from a reviewer or another clone, with nothing left that a terminal would act on.
pub fn plain(text: &str) -> String {
    let is_active = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace("\r\n", "\n").replace(is_active, "\u{fffd}")
}

/// Rows as aligned columns. A column that is empty throughout takes no room.
pub fn table(indent: &str, rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).filter(|(_, width)| **width > 0);
        let cells: Vec<String> =
            cells.map(|(cell, width)| format!("{:1$}", cell.replace('\n', " "), (*width).min(60))).collect();
        format!("{indent}{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn indented(indent: &str, text: &str) -> String {
    text.lines().map(|line| format!("{}\n", format!("{indent}{line}").trim_end())).collect::<Vec<_>>().concat()
}

pub fn seconds(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    if whole < 120 { format!("{whole} s") } else { format!("{} min {} s", whole / 60, whole % 60) }
}

pub fn tokens(count: u64) -> String {
    match count {
        0..1000 => format!("{count} tokens"),
        1000..1_000_000 => format!("{:.1}k tokens", count as f64 / 1e3),
        _ => format!("{:.1}M tokens", count as f64 / 1e6),
    }
}

/// What an agent reported, or else what it was asked to use.
pub fn model(reported: Option<&str>, requested: Option<&str>) -> Option<String> {
    reported.map(str::to_owned).or_else(|| Some(format!("{} (requested)", requested?)))
}
