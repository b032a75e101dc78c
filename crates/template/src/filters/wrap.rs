//! `wordwrap`, which breaks lines where Python's `textwrap` does.

use fleetplay_value::{Error, Result, Value};

use super::{Arguments, Table, strings};

pub const FILTERS: Table = &[("wordwrap", wordwrap)];

struct Rules {
    width: usize,
    break_long_words: bool,
    break_on_hyphens: bool,
}

fn wordwrap(input: &Value, args: &Arguments) -> Result<Value> {
    let [width, long_words, joint, hyphens] =
        args.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let width = usize::try_from(width.int_or(79)?).ok().filter(|width| *width > 0);
    let rules = Rules {
        width: width.ok_or_else(|| Error::new("the width must be above 0"))?,
        break_long_words: long_words.truth_or(true),
        break_on_hyphens: hyphens.truth_or(true),
    };
    let joint = joint.str_or("\n")?;
    let paragraphs = strings::lines(strings::required(input)?, false).into_iter();
    Ok(paragraphs.map(|paragraph| wrap(paragraph, &rules).join(joint)).collect::<Vec<_>>().join(joint).into())
}

fn wrap(paragraph: &str, rules: &Rules) -> Vec<String> {
    let letters: Vec<char> = paragraph.chars().collect();
    let is_blank = |piece: &&[char]| piece.iter().all(|letter| strings::is_space(*letter));
    let mut waiting = pieces(&letters, rules.break_on_hyphens);
    waiting.reverse();
    let mut lines = Vec::new();
    while !waiting.is_empty() {
        waiting.pop_if(|piece| !lines.is_empty() && is_blank(piece));
        let (mut line, mut room) = (Vec::new(), rules.width);
        while let Some(piece) = waiting.pop_if(|piece| piece.len() <= room) {
            room -= piece.len();
            line.push(piece);
        }
        if let Some(long) =
            waiting.pop_if(|piece| piece.len() > rules.width && (rules.break_long_words || line.is_empty()))
        {
            let (start, rest) = long.split_at(cut(long, room, rules));
            line.push(start);
            waiting.extend(Some(rest).filter(|rest| !rest.is_empty()));
        }
        line.pop_if(|piece| is_blank(piece));
        if !line.is_empty() {
            lines.push(line.concat().into_iter().collect());
        }
    }
    lines
}

/// How much of a word that fits on no line goes on this one.
fn cut(word: &[char], room: usize, rules: &Rules) -> usize {
    if !rules.break_long_words {
        return word.len();
    }
    let hyphen = word[..room].iter().rposition(|letter| *letter == '-');
    hyphen
        .filter(|at| rules.break_on_hyphens && word[..*at].iter().any(|letter| *letter != '-'))
        .map_or(room, |at| at + 1)
}

/// The words and the gaps between them.
fn pieces(text: &[char], at_hyphens: bool) -> Vec<&[char]> {
    let is_gap = |at: usize| matches!(text[at], ' ' | '\t');
    let ends = (1..text.len()).filter(|at| is_gap(at - 1) != is_gap(*at) || at_hyphens && breaks_at_hyphen(text, *at));
    let mut start = 0;
    ends.chain([text.len()]).filter(|end| *end > 0).map(|end| &text[std::mem::replace(&mut start, end)..end]).collect()
}

/// Whether `at` is after the hyphen of a compound word, or on either side of a dash between words.
fn breaks_at_hyphen(text: &[char], at: usize) -> bool {
    let get = |offset: isize| at.checked_add_signed(offset).and_then(|index| text.get(index)).copied().unwrap_or(' ');
    let is_word = |offset| get(offset).is_alphanumeric() || get(offset) == '_';
    let is_letter = |offset| is_word(offset) && !get(offset).is_numeric();
    let ends_word = |offset| is_word(offset) || "!\"'&.,?".contains(get(offset));
    match (get(-1) == '-', get(0) == '-') {
        (false, true) => {
            let dashes = (0..).take_while(|offset| get(*offset) == '-').count() as isize;
            dashes > 1 && ends_word(-1) && is_word(dashes)
        }
        (true, false) if get(-2) == '-' => {
            let dashes = (1_isize..).take_while(|offset| get(-offset) == '-').count() as isize;
            is_word(0) && ends_word(-dashes - 1)
        }
        (true, false) => {
            let two_before = is_letter(-2) && (is_letter(-3) || get(-3) == '-' && is_letter(-4));
            two_before && is_letter(0) && (is_letter(1) || get(1) == '-' && is_letter(2))
        }
        _ => false,
    }
}
