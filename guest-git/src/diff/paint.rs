//! Colours one file's patch.

use crate::color::{BOLD, CYAN, GREEN, ON_RED, PLAIN, RED, RESET};
use crate::prelude::*;

const PAINTER: Painter = Painter { is_on: true };

/// An added line, after its sign. Faults of white space stand out.
fn added(line: &str) -> String {
    let body = line.trim_ascii_end();
    let indent = &body[..body.len() - body.trim_start_matches([' ', '\t']).len()];
    let (tabs, rest) = body.split_at(indent.rfind('\t').map_or(0, |last| last + 1));
    let mut painted = String::new();
    for spaces in tabs.split_terminator('\t') {
        painted += &PAINTER.paint_any(ON_RED, spaces);
        painted.push('\t');
    }
    painted + &PAINTER.paint_any(GREEN, rest) + &PAINTER.paint_any(ON_RED, &line[body.len()..])
}

fn hunk_header(line: &str, fence: &str) -> String {
    let end = line[fence.len()..].find(fence).map_or(line.len(), |at| at + 2 * fence.len());
    let heading = line[end..].strip_prefix(' ').map(|heading| format!(" {RESET}{heading}{RESET}"));
    PAINTER.paint(CYAN, &line[..end]) + &heading.unwrap_or_default()
}

/// `is_by_words` says that the lines of the hunks have no signs, and have their colours already.
pub fn patch(patch: &[u8], is_by_words: bool) -> Vec<u8> {
    let (patch, mut out) = (text::decode(patch), Vec::new());
    // The `@@` of the hunks, which is longer in a combined diff.
    let (mut fence, mut is_binary) = (None::<&str>, false);
    for line in patch.split_terminator('\n') {
        is_binary |= fence.is_none() && (line.starts_with("Binary files ") || line == "GIT binary patch");
        let signs = fence.map_or("", |fence| line.get(..fence.len() - 1).unwrap_or(line));
        let painted = match fence {
            _ if is_binary || line.starts_with("* Unmerged path ") && fence.is_none() => line.into(),
            _ if line.starts_with("@@") && line.trim_start_matches('@').starts_with(" -") => {
                hunk_header(line, fence.insert(&line[..line.len() - line.trim_start_matches('@').len()]))
            }
            _ if fence.is_none() || line.starts_with("diff --git ") && !is_by_words => {
                fence = None;
                let (name, tab) = line.split_at(line.trim_end_matches('\t').len());
                PAINTER.paint(BOLD, name) + tab
            }
            _ if is_by_words => line.into(),
            _ if signs == "+" => PAINTER.paint(GREEN, signs) + &added(&line[1..]),
            _ => {
                let (body, carriage_return) = line.split_at(line.strip_suffix('\r').unwrap_or(line).len());
                let color = [('+', GREEN), ('-', RED)].into_iter().find(|(sign, _)| signs.contains(*sign));
                PAINTER.paint(color.map_or(PLAIN, |(_, color)| color), body) + carriage_return
            }
        };
        put!(out, "{painted}\n");
    }
    out
}
