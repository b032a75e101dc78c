//! Small pieces of wording, and the guard between other people's text and the terminal.

use fleetplay_context::fingerprint;
use fleetplay_value::Origin;

pub fn size(bytes: usize) -> String {
    match bytes {
        0..1024 => format!("{bytes} bytes"),
        1024..1_048_576 => format!("{} KiB", bytes >> 10),
        _ => format!("{} MiB", bytes >> 20),
    }
}

/// `1 host`, `2 hosts`.
pub fn counted(count: usize, what: &str) -> String {
    let ending = if what.ends_with("ch") { "es" } else { "s" };
    format!("{count} {what}{}", if count == 1 { "" } else { ending })
}

/// `roles/web/tasks/main.yml:4`: from the current folder, if the file is below it.
pub fn place(origin: &Origin) -> String {
    let below = std::env::current_dir().ok().and_then(|folder| origin.file.strip_prefix(folder).ok());
    let file = below.unwrap_or(&origin.file).display();
    if origin.line > 0 { format!("{file}:{}", origin.line) } else { file.to_string() }
}

/// At most about `limit` bytes on one line, with both ends kept.
pub fn abridge(text: &str, limit: usize) -> String {
    let text = text.trim();
    if text.len() <= limit {
        return text.replace('\n', "\\n");
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{} ... {}", &text[..head], &text[tail..]).replace('\n', "\\n")
}

/// Splits a line into its words and its numbers. A date, a time or an address is one number.
pub fn pieces(mut line: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
    std::iter::from_fn(move || {
        let is_number = line.first()?.is_ascii_digit();
        let joins = |at: usize| b":.,-/T".contains(&line[at]) && line.get(at + 1).is_some_and(u8::is_ascii_digit);
        let end = match is_number {
            true => (0..line.len()).find(|at| !line[*at].is_ascii_digit() && !joins(*at)),
            false => line.iter().position(u8::is_ascii_digit),
        };
        let (piece, rest) = line.split_at(end.unwrap_or(line.len()));
        line = rest;
        Some((piece, is_number))
    })
}

/// Whether one of those numbers has a time of day in it.
pub fn has_clock(number: &[u8]) -> bool {
    number.windows(7).any(|part| matches!(part, [_, b':', b'0'..=b'5', _, b':', b'0'..=b'6', _]))
}

/// A fingerprint of a line apart from the numbers that `ignored` picks.
pub fn shape(line: &[u8], ignored: impl Fn(&[u8]) -> bool) -> u64 {
    pieces(line).fold(0, |sum, (piece, is_number)| fingerprint((sum, (!is_number || !ignored(piece)).then_some(piece))))
}
