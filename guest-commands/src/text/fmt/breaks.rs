//! Chooses where the lines of a paragraph end, by weighing every way to break it.
//!
//! The weights are those that make the result agree with GNU fmt.

pub struct Word {
    pub text: Vec<u8>,
    /// The blanks that follow it when it is not last on its line.
    pub space: usize,
    pub ends_sentence: bool,
}

impl Word {
    pub fn has_period(&self) -> bool {
        self.text.iter().rfind(|byte| !b")]'\"".contains(byte)).is_some_and(|byte| b".?!".contains(byte))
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
        let mut length = words[start].text.len() + if start == 0 { shape.first_indent } else { shape.other_indent };
        for end in start + 1..=words.len() {
            let cost = line_cost(length, end, &plans, shape.goal) + plans[end].cost;
            if cost < best.cost {
                best = Plan { cost, next_line: end, line_length: length };
            }
            length += words[end - 1].space + words.get(end).map_or(0, |word| word.text.len());
            if length > shape.width {
                break;
            }
        }
        plans[start] = Plan { cost: best.cost + break_cost(words, start), ..best };
    }
    let after = |&start: &usize| (start < words.len()).then(|| plans[start].next_line);
    std::iter::successors(after(&0), after).collect()
}

/// A line should be near the goal, and about as long as the next. The last line is free.
fn line_cost(length: usize, end: usize, plans: &[Plan], goal: usize) -> i64 {
    let word_count = plans.len() - 1;
    let distance = |other: usize| (10 * length.abs_diff(other).min(1 << 12) as i64).pow(2);
    match plans[end] {
        _ if end == word_count => 0,
        next if next.next_line == word_count => distance(goal),
        next => distance(goal) + distance(next.line_length) / 2,
    }
}

/// What it costs to begin a line with this word.
fn break_cost(words: &[Word], start: usize) -> i64 {
    let (word, shortness) = (&words[start], |word: &Word| word.text.len() as i64 + 2);
    let after = match &words[..start] {
        [.., last] if last.has_period() && last.ends_sentence => -(50 * 50),
        [.., last] if last.has_period() => 600 * 600,
        [.., last] if last.text.last().is_some_and(u8::is_ascii_punctuation) => -(40 * 40),
        [.., earlier, last] if earlier.ends_sentence => 200 * 200 / shortness(last),
        _ => 0,
    };
    let before = match word.text.first() {
        Some(b'(' | b'[' | b'\'' | b'`' | b'"') => -(40 * 40),
        _ if word.ends_sentence => 150 * 150 / shortness(word),
        _ => 0,
    };
    70 * 70 + after + before
}
