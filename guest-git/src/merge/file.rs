//! Merges two versions of a text that have a common base.

use std::ops::Range;

use crate::diff::lines::{Comparison, Edit};
use crate::prelude::*;

/// Conflicts with no more than this many lines between them read better as one.
const MAX_JOINED_GAP: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Favour {
    #[default]
    Neither,
    Ours,
    Theirs,
    Both,
}

#[derive(Clone, Default)]
pub struct Settings {
    /// For the base, ours and theirs.
    pub labels: [String; 3],
    pub favour: Favour,
    /// `merge`, `diff3` or `zdiff3`.
    pub style: String,
    pub comparison: Comparison,
    /// A merge of merge bases has longer markers, to tell them from those of the merge itself.
    pub depth: usize,
}

/// Lines of the base, of ours and of theirs. Whatever lies between regions is taken from ours.
#[derive(Clone)]
struct Region {
    lines: [Range<usize>; 3],
    taken: Favour,
}

/// Edits that overlap or touch make one region.
fn regions(sides: [Vec<Edit>; 2]) -> Vec<Region> {
    let mut all: Vec<_> = (0..2).flat_map(|side| sides[side].iter().map(move |edit| (side, edit))).collect();
    all.sort_by_key(|(_, edit)| edit.old.start);
    let (mut regions, mut shifts, mut edits) = (Vec::new(), [0_isize; 2], all.into_iter().peekable());
    while let Some((_, first)) = edits.peek() {
        let (mut base, before, mut is_edited) = (first.old.clone(), shifts, [false; 2]);
        while let Some((side, edit)) = edits.next_if(|(_, edit)| edit.old.start <= base.end) {
            base.end = base.end.max(edit.old.end);
            shifts[side] = edit.new.end as isize - edit.old.end as isize;
            is_edited[side] = true;
        }
        let range =
            |side: usize| base.start.saturating_add_signed(before[side])..base.end.saturating_add_signed(shifts[side]);
        let taken = match is_edited {
            [true, true] => Favour::Neither,
            [true, false] => Favour::Ours,
            _ => Favour::Theirs,
        };
        regions.push(Region { lines: [base.clone(), range(0), range(1)], taken });
    }
    regions
}

/// Takes out of a conflict what both sides have.
fn narrow(region: Region, texts: &[Vec<&[u8]>; 3], settings: &Settings) -> Vec<Region> {
    let [base, ours, theirs] = region.lines.clone();
    let (a, b) = (&texts[1][ours.clone()], &texts[2][theirs.clone()]);
    let part = |edit: Edit| {
        let shift = |range: Range<usize>, by: usize| range.start + by..range.end + by;
        Region {
            lines: [base.clone(), shift(edit.old, ours.start), shift(edit.new, theirs.start)],
            taken: Favour::Neither,
        }
    };
    match settings.style.as_str() {
        _ if region.taken != Favour::Neither => vec![region],
        _ if a == b => Vec::new(),
        "diff3" => vec![region],
        "zdiff3" => {
            let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
            let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count();
            vec![part(Edit { old: start..a.len() - end, new: start..b.len() - end })]
        }
        _ => settings.comparison.edits(a, b).into_iter().map(part).collect(),
    }
}

/// Gives the result, and how many conflicts it has.
pub fn merge(contents: [&[u8]; 3], settings: &Settings) -> (Vec<u8>, usize) {
    let texts = contents.map(text::lines);
    let settings =
        &Settings { comparison: Comparison { follows_indentation: false, ..settings.comparison }, ..settings.clone() };
    let shows_base = settings.style.ends_with("diff3");
    let edits = [1, 2].map(|side| settings.comparison.edits(&texts[0], &texts[side]));
    let mut joined = Vec::<Region>::new();
    for region in regions(edits).into_iter().flat_map(|region| narrow(region, &texts, settings)) {
        let conflicts = |region: &Region| region.taken == Favour::Neither && !shows_base;
        match joined.last_mut() {
            Some(last)
                if conflicts(last)
                    && conflicts(&region)
                    && region.lines[1].start - last.lines[1].end <= MAX_JOINED_GAP =>
            {
                last.lines.iter_mut().zip(region.lines).for_each(|(range, next)| range.end = next.end);
            }
            _ => joined.push(region),
        }
    }
    let is_crlf = texts[1..].iter().all(|lines| lines.first().is_some_and(|line| line.ends_with(b"\r\n")));
    let line_end = if is_crlf { "\r\n" } else { "\n" };
    let end_line =
        |out: &mut Vec<u8>| put!(out, "{}", if out.last().is_some_and(|it| *it != b'\n') { line_end } else { "" });
    let (mut out, mut shown, mut conflicts) = (Vec::new(), 0, 0);
    for Region { lines, taken } in joined {
        let side = |side: usize| texts[side][lines[side].clone()].concat();
        out.extend(texts[1][shown..lines[1].start].concat());
        shown = lines[1].end;
        match if taken == Favour::Neither { settings.favour } else { taken } {
            Favour::Ours => out.extend(side(1)),
            Favour::Theirs => out.extend(side(2)),
            Favour::Both => {
                out.extend(side(1));
                end_line(&mut out);
                out.extend(side(2));
            }
            Favour::Neither => {
                conflicts += 1;
                let parts = [
                    ("<", Some(1), side(1)),
                    ("|", Some(0), side(0)),
                    ("=", None, side(2)),
                    (">", Some(2), Vec::new()),
                ];
                for (sign, label, text) in parts.into_iter().filter(|(sign, ..)| shows_base || *sign != "|") {
                    end_line(&mut out);
                    let label = label.map_or(String::new(), |side: usize| format!(" {}", settings.labels[side]));
                    put!(out, "{}{label}{line_end}", sign.repeat(7 + 2 * settings.depth));
                    out.extend(text);
                }
            }
        }
    }
    out.extend(texts[1][shown..].concat());
    (out, conflicts)
}
