//! Rows of cells as aligned text.

use fleetplay_context::neutralise;
use unicode_width::UnicodeWidthStr;

/// The last cell of a row is as wide as it likes.
pub fn columns(rows: Vec<Vec<Option<String>>>) -> String {
    let shown = |cell: Option<String>| cell.map_or("-".into(), |cell| neutralise(&cell).replace(['\n', '\t'], " "));
    let rows: Vec<Vec<String>> = rows.into_iter().map(|row| row.into_iter().map(shown).collect()).collect();
    let width = |column: usize| {
        rows.iter().filter(|row| column + 1 < row.len()).map(|row| row[column].width()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let padded = row.iter().zip(&widths);
        let padded = padded.map(|(cell, width)| cell.clone() + &" ".repeat((width + 2).saturating_sub(cell.width())));
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
