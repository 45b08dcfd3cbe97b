//! Which lines differ between two texts.

use std::borrow::Cow;
use std::ops::Range;

use gix_imara_diff::{Diff, IndentHeuristic, IndentLevel, InternedInput};

#[derive(Clone, Copy)]
pub enum Algorithm {
    Myers,
    MyersMinimal,
    Histogram,
    Patience,
}

/// Lines of the old text, and those of the new that replace them.
#[derive(Clone)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// What is ignored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Whitespace {
    #[default]
    None,
    CarriageReturn,
    AtEnd,
    Amount,
    All,
}

impl Whitespace {
    pub fn strip(self, line: &[u8]) -> Cow<'_, [u8]> {
        match self {
            Self::None => line.into(),
            Self::CarriageReturn => line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line).into(),
            Self::AtEnd => line.trim_ascii_end().into(),
            Self::Amount => {
                let runs = line.trim_ascii_end().chunk_by(|a, b| a.is_ascii_whitespace() && b.is_ascii_whitespace());
                runs.map(|run| if run[0].is_ascii_whitespace() { b' ' } else { run[0] }).collect()
            }
            Self::All => line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Comparison {
    pub algorithm: Algorithm,
    pub whitespace: Whitespace,
    /// Whether an edit that could stand in several places is put where indentation suggests.
    pub follows_indentation: bool,
}

impl Default for Comparison {
    fn default() -> Self {
        Self { algorithm: Algorithm::Myers, whitespace: Whitespace::None, follows_indentation: true }
    }
}

impl Comparison {
    pub fn edits(self, old: &[&[u8]], new: &[&[u8]]) -> Vec<Edit> {
        let mut input = InternedInput::default();
        input.reserve(old.len() as u32, new.len() as u32);
        input.update_before(old.iter().map(|line| self.whitespace.strip(line)));
        input.update_after(new.iter().map(|line| self.whitespace.strip(line)));
        let mut diff = match self.algorithm {
            Algorithm::Myers => Diff::compute(gix_imara_diff::Algorithm::Myers, &input),
            Algorithm::MyersMinimal => Diff::compute(gix_imara_diff::Algorithm::MyersMinimal, &input),
            Algorithm::Histogram => Diff::compute(gix_imara_diff::Algorithm::Histogram, &input),
            Algorithm::Patience => super::patience::diff(&input.before, &input.after),
        };
        if self.follows_indentation {
            // A token may have lost its indentation, so that is taken from a line that it stands for.
            let mut originals: Vec<&[u8]> = vec![b""; input.interner.num_tokens() as usize];
            let all = input.before.iter().zip(old).chain(input.after.iter().zip(new));
            all.for_each(|(token, line)| originals[token.0 as usize] = line);
            let indent = |token: gix_imara_diff::Token| {
                IndentLevel::for_ascii_line(originals[token.0 as usize].iter().copied(), 8)
            };
            diff.postprocess_with_heuristic(&input, IndentHeuristic::new(indent));
        } else {
            diff.postprocess_no_heuristic(&input);
        }
        let wide = |range: Range<u32>| range.start as usize..range.end as usize;
        diff.hunks().map(|hunk| Edit { old: wide(hunk.before), new: wide(hunk.after) }).collect()
    }
}
