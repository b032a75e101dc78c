//! The lines of the status area, for a terminal of any size.

use std::time::{Duration, Instant};

use fleetplay_context::{RunContext, duration, neutralise};
use unicode_width::UnicodeWidthStr;

use super::progress::{Busy, Progress};
use crate::consumer::hidden_from_user;
use crate::live::QUIET;
use crate::page::Color;

const SLOWEST_SHOWN: usize = 6;
/// A smaller terminal is left to the log.
const LEAST: (usize, usize) = (30, 8);

const KEY: &str = "  (Enter to steer)";

type Line = Vec<(Color, String)>;

pub fn lines(progress: &Progress, now: Instant, columns: usize, rows: usize) -> Vec<Line> {
    if columns < LEAST.0 || rows < LEAST.1 {
        return Vec::new();
    }
    let width = columns - 1;
    let mut slow: Vec<_> = progress.busy.values().filter(|busy| now >= busy.began + QUIET).collect();
    slow.sort_unstable_by_key(|busy| (busy.began, busy.host.as_str()));
    let slowest = slow.first().copied();
    let mut lines = vec![play_line(progress, now, width), task_line(progress, slowest, width)];
    // At most half of the screen, with the blank line above.
    slow.truncate(SLOWEST_SHOWN.min(rows / 2 - 3));
    lines.extend(host_lines(&slow, now, width, &progress.context));
    lines.into_iter().map(|line| clipped(line, width)).collect()
}

fn play_line(progress: &Progress, now: Instant, width: usize) -> Line {
    let Some(batch) = &progress.batch else { return Vec::new() };
    let (tasks, room) = (batch.outline.len(), (width / 4).min(30));
    // Hosts that walk alone are only as far as the last of them.
    let started = &batch.outline[..progress.position];
    let place = |busy: &Busy| started.iter().rposition(|origin| *origin == busy.task.origin);
    let behind = progress.busy.values().filter_map(place).min();
    let position = behind.map_or(started.len(), |index| index + 1);
    let mut counts = format!(" task {position}/{tasks}");
    if batch.batches > 1 {
        counts += &format!(", batch {}/{}", batch.number, batch.batches);
    }
    // The task that is under way counts half.
    let steps_done = (batch.number.saturating_sub(1) * tasks * 2 + position * 2).saturating_sub(1);
    let filled = (room * steps_done / (batch.batches * tasks * 2).max(1)).min(room);
    let (full, empty) = if speaks_unicode() { ("━", "─") } else { ("#", "-") };
    let clock = format!(" {}", whole_seconds(now.saturating_duration_since(progress.began)));
    let left = width.saturating_sub(room + counts.len() + clock.len() + 2);
    let title = match () {
        () if progress.is_stopping => "stopping",
        () if progress.is_paused => "paused",
        () => &progress.play,
    };
    vec![
        (Color::Cyan, full.repeat(filled)),
        (Color::Gray, empty.repeat(room - filled)),
        (Color::Plain, counts),
        (Color::Bold, format!("  {}", padded(title, left))),
        (Color::Plain, clock),
    ]
}

fn task_line(progress: &Progress, slowest: Option<&Busy>, width: usize) -> Line {
    let Some(task) = slowest.map(|busy| &busy.task).or(progress.latest.as_ref()) else { return Vec::new() };
    let (done, running) = (progress.done.get(&task.origin).copied().unwrap_or(0), progress.busy.len());
    let mut line = vec![
        (Color::Green, format!("{done} done")),
        (Color::Plain, ", ".into()),
        (Color::Yellow, format!("{running} running")),
        (Color::Plain, ", ".into()),
        (
            if progress.failed.is_empty() { Color::Plain } else { Color::Red },
            format!("{} failed", progress.failed.len()),
        ),
    ];
    let room = width.saturating_sub(line.iter().map(|(_, text)| text.len()).sum::<usize>() + 2);
    if room >= 8 {
        line.insert(0, (Color::Bold, format!("{}: ", fitted(&task.name, room))));
    }
    if progress.takes_keys && (slowest.is_some() || progress.is_paused) && room >= task.name.width() + KEY.len() {
        line.push((Color::Gray, KEY.into()));
    }
    line
}

fn host_lines(slow: &[&Busy], now: Instant, width: usize, context: &RunContext) -> Vec<Line> {
    let time = |busy: &Busy| {
        let elapsed = whole_seconds(now.saturating_duration_since(busy.began));
        let rounded = |allowed: Duration| whole_seconds(allowed + Duration::from_millis(500));
        busy.allowed.map_or(elapsed.clone(), |allowed| format!("{elapsed} of {}", rounded(allowed)))
    };
    let widest = |cell: &dyn Fn(&Busy) -> usize| slow.iter().map(|busy| cell(busy)).max().unwrap_or(0);
    let host_width = widest(&|busy| busy.host.width()).min(width / 3);
    let time_width = widest(&|busy| time(busy).len());
    // The line above names the task, unless the hosts are at different ones.
    let are_apart = slow.iter().any(|busy| busy.task.origin != slow[0].task.origin);
    let task_width = widest(&|busy| busy.task.name.width()).min(width / 4);
    let line = |busy: &&Busy| {
        let is_near = busy.allowed.is_some_and(|allowed| now >= busy.began + allowed * 4 / 5);
        let mut line = vec![
            (Color::Plain, format!("  {}", padded(&busy.host, host_width))),
            (if is_near { Color::Red } else { Color::Yellow }, format!("  {:>time_width$}  ", time(busy))),
        ];
        line.extend(are_apart.then(|| (Color::Plain, format!("{}  ", padded(&busy.task.name, task_width)))));
        line.push((Color::Plain, fitted(&last_line(busy, now, context).unwrap_or_else(|| busy.note.clone()), width)));
        line
    };
    slow.iter().map(line).collect()
}

/// A quick attempt's output is not shown here any more than in the log.
fn last_line(busy: &Busy, now: Instant, context: &RunContext) -> Option<String> {
    if now < busy.attempt_began + QUIET {
        return None;
    }
    let tail = String::from_utf8_lossy(&busy.tail);
    let lines = tail.rsplit(['\n', '\r']);
    let last = lines.map(neutralise).find(|line| !line.trim().is_empty())?;
    // Taking out the colours may join up a secret that they had split.
    Some(hidden_from_user(context).mask(last.trim()).into_owned())
}

fn whole_seconds(time: Duration) -> String {
    duration(Duration::from_secs(time.as_secs()))
}

/// On one line, in at most `width` cells.
fn fitted(text: &str, width: usize) -> String {
    let text = neutralise(text).replace(['\n', '\t'], " ");
    if text.width() <= width {
        return text;
    }
    let mark = if speaks_unicode() { '…' } else { '~' };
    let ends = text.char_indices().map(|(at, _)| at).take_while(|end| text[..*end].width() < width);
    ends.last().map(|end| format!("{}{mark}", &text[..end])).unwrap_or_default()
}

/// In exactly `width` cells.
fn padded(text: &str, width: usize) -> String {
    let text = fitted(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

fn clipped(line: Line, mut width: usize) -> Line {
    let clip = |(color, text): (Color, String)| {
        let text = fitted(&text, width);
        width = width.saturating_sub(text.width());
        (color, text)
    };
    line.into_iter().map(clip).collect()
}

fn speaks_unicode() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|value| !value.is_empty());
    locale.is_some_and(|locale| locale.to_lowercase().replace('-', "").contains("utf8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_letters_take_two_cells() {
        assert_eq!(padded("東京", 5), "東京 ");
        assert!(fitted("東京都庁", 6).starts_with("東京"));
        for width in 0..10 {
            assert_eq!(padded("東京都庁", width).width(), width);
        }
    }
}
