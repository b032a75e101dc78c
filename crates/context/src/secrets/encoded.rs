//! Follows secrets through filters that write them in another way.

use fleetplay_value::Value;

use super::{Secrets, spellings};

impl Secrets {
    /// If a secret of `input` can no longer be recognised in `output`, all of that becomes one.
    pub fn follow_encoding(&self, input: &Value, output: &str) {
        if self.parts_of(input).iter().any(|part| !self.is_recognised(part, output)) {
            self.remember(output);
        }
    }

    /// The same for YAML, which may fold a secret at its spaces. Only the pieces become secrets.
    pub fn follow_folding(&self, input: &Value, output: &str) {
        for part in self.parts_of(input).iter().filter(|part| !self.is_recognised(part, output)) {
            for spelling in spellings::quoted(part) {
                for line in output.lines() {
                    let line = line.trim_start_matches([' ', '\\']).trim_end_matches('\\');
                    self.remember(piece(&spelling, line));
                }
            }
        }
    }

    /// The secrets that stand in a value.
    fn parts_of(&self, value: &Value) -> Vec<String> {
        let mut parts = Vec::new();
        if self.is_empty() {
            return parts;
        }
        value.any_part(&mut |part| {
            if !matches!(part, Value::List(_) | Value::Map(_)) {
                let text = part.to_string();
                parts.extend(self.find(text.as_bytes()).into_iter().map(|range| text[range].to_owned()));
            }
            false
        });
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    fn is_recognised(&self, secret: &str, output: &str) -> bool {
        let is_masked = |spelling: &String| {
            let places = output.match_indices(spelling.as_str()).map(|(start, _)| start..start + spelling.len());
            // With the letters on either side, which decide whether a short one counts.
            let mut around = places.map(|place| {
                let start = place.start.saturating_sub(2);
                let found = self.find(&output.as_bytes()[start..output.len().min(place.end + 1)]);
                found.iter().any(|range| start + range.start <= place.start && start + range.end >= place.end)
            });
            around.any(|is_masked| is_masked)
        };
        spellings::quoted(secret).iter().any(is_masked)
    }
}

/// The longest piece of a folded `secret` that `line` has: all of the line, its end, or its start.
fn piece<'a>(secret: &str, line: &'a str) -> &'a str {
    if secret.contains(line) {
        return line;
    }
    let places = || line.char_indices().map(|(at, _)| at);
    let end = places().map(|at| &line[at..]).find(|end| secret.starts_with(end));
    let start = places().rev().map(|at| &line[..at]).find(|start| secret.ends_with(start));
    [end, start].into_iter().flatten().max_by_key(|piece| piece.len()).unwrap_or_default()
}
