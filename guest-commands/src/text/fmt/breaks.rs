//! Chooses where the lines of a paragraph end, by weighing every way to break it.
//!
//! The weights are those that make the result agree with GNU fmt.

pub struct Word {
    pub length: usize,
    /// The blanks that follow it when it is not last on its line.
    pub space: usize,
    pub ends_sentence: bool,
    pub has_period: bool,
    opens: bool,
    ends_in_punctuation: bool,
}

impl Word {
    pub fn new(text: &[u8], space: usize) -> Self {
        let last_unclosed = text.iter().rfind(|byte| !matches!(byte, b')' | b']' | b'\'' | b'"'));
        Self {
            length: text.len(),
            space,
            ends_sentence: false,
            has_period: matches!(last_unclosed, Some(b'.' | b'?' | b'!')),
            opens: matches!(text.first(), Some(b'(' | b'[' | b'\'' | b'`' | b'"')),
            ends_in_punctuation: text.last().is_some_and(u8::is_ascii_punctuation),
        }
    }
}

pub struct Shape {
    pub goal: usize,
    pub width: usize,
    pub first_indent: usize,
    pub other_indent: usize,
}

/// The best way to set the words from some word on.
#[derive(Clone, Copy, Default)]
struct Plan {
    cost: i64,
    next_line: usize,
    line_length: usize,
}

/// For each line, the index of the word after its last.
pub fn line_ends(words: &[Word], shape: &Shape) -> Vec<usize> {
    let mut plans = vec![Plan::default(); words.len() + 1];
    for start in (0..words.len()).rev() {
        let mut best = Plan { cost: i64::MAX, ..Plan::default() };
        let mut length = words[start].length + if start == 0 { shape.first_indent } else { shape.other_indent };
        for (end, (plan, word)) in (start + 1..).zip(plans[start + 1..].iter().zip(&words[start..])) {
            let Some(next_word) = words.get(end) else {
                // The last line is free.
                if best.cost > 0 {
                    best = Plan { cost: 0, next_line: end, line_length: length };
                }
                break;
            };
            // A line should be near the goal, and about as long as the next, unless that is the last.
            let raggedness = if plan.next_line == words.len() { 0 } else { distance(length, plan.line_length) / 2 };
            let cost = plan.cost + i64::from(distance(length, shape.goal)) + i64::from(raggedness);
            if cost < best.cost {
                best = Plan { cost, next_line: end, line_length: length };
            }
            length += word.space + next_word.length;
            if length > shape.width {
                break;
            }
        }
        plans[start] = Plan { cost: best.cost + break_cost(words, start), ..best };
    }
    let after = |&start: &usize| (start < words.len()).then(|| plans[start].next_line);
    std::iter::successors(after(&0), after).collect()
}

fn distance(length: usize, other: usize) -> u32 {
    (10 * length.abs_diff(other).min(1 << 12) as u32).pow(2)
}

/// What it costs to begin a line with this word.
fn break_cost(words: &[Word], start: usize) -> i64 {
    let (word, shortness) = (&words[start], |word: &Word| word.length as i64 + 2);
    let after = match &words[..start] {
        [.., last] if last.has_period && last.ends_sentence => -(50 * 50),
        [.., last] if last.has_period => 600 * 600,
        [.., last] if last.ends_in_punctuation => -(40 * 40),
        [.., earlier, last] if earlier.ends_sentence => 200 * 200 / shortness(last),
        _ => 0,
    };
    let before = match word {
        Word { opens: true, .. } => -(40 * 40),
        Word { ends_sentence: true, .. } => 150 * 150 / shortness(word),
        _ => 0,
    };
    70 * 70 + after + before
}
