//! Finds a shortest edit script with Myers's linear-space algorithm.
//!
//! Several scripts are often equally short. Ties are broken, and changes slid, so as to choose the one GNU diff does.
use std::ops::Range;

use guest_kernel::Process;

use super::midpoint::midpoint;

/// Lines of the old file that are replaced by lines of the new one. Either range may be empty.
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Lines are given as numbers below `classes`, equal for equal lines. Changes slide at most `horizon` lines
/// into the files' common start and end.
pub async fn changes(process: &Process, old: &[usize], new: &[usize], classes: usize, horizon: usize) -> Vec<Change> {
    let prefix = common_length(old.iter(), new.iter());
    let suffix = common_length(old[prefix..].iter().rev(), new[prefix..].iter().rev());
    let (skipped, dropped) = (prefix.saturating_sub(horizon), suffix.saturating_sub(horizon));
    let (old, new) = (&old[skipped..old.len() - dropped], &new[skipped..new.len() - dropped]);
    let (mut removed, mut added) = (vec![true; old.len()], vec![true; new.len()]);
    // A line that the other file lacks is certainly a change, and leaving it out shrinks the search.
    let (old_kept, new_kept) = (shared_lines(old, new, classes), shared_lines(new, old, classes));
    let pick = |kept: &[usize], lines: &[usize]| kept.iter().map(|at| lines[*at]).collect::<Vec<_>>();
    let (old_shared, new_shared) = (pick(&old_kept, old), pick(&new_kept, new));
    process.tick((old.len() + new.len()) as u32 / 4).await;
    let mut keep = |x: usize, y: usize| (removed[old_kept[x]], added[new_kept[y]]) = (false, false);
    align(process, &old_shared, &new_shared, &mut keep).await;
    slide(old, &mut removed, &added);
    slide(new, &mut added, &removed);
    let (mut changes, mut x, mut y) = (Vec::new(), 0, 0);
    while x < old.len() || y < new.len() {
        let (old_end, new_end) = (run_end(&removed, x), run_end(&added, y));
        if old_end > x || new_end > y {
            changes.push(Change { old: skipped + x..skipped + old_end, new: skipped + y..skipped + new_end });
        }
        (x, y) = (old_end + 1, new_end + 1);
    }
    changes
}

fn common_length<'l>(left: impl Iterator<Item = &'l usize>, right: impl Iterator<Item = &'l usize>) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).count()
}

fn run_end(changed: &[bool], from: usize) -> usize {
    from + changed.iter().skip(from).take_while(|is_changed| **is_changed).count()
}

fn shared_lines(lines: &[usize], other: &[usize], classes: usize) -> Vec<usize> {
    let mut is_present = vec![false; classes];
    other.iter().for_each(|class| is_present[*class] = true);
    (0..lines.len()).filter(|at| is_present[lines[*at]]).collect()
}

/// Calls `keep` for each pair of positions in a longest common subsequence.
async fn align(process: &Process, old: &[usize], new: &[usize], keep: &mut impl FnMut(usize, usize)) {
    let mut regions = vec![(0..old.len(), 0..new.len())];
    while let Some((mut xs, mut ys)) = regions.pop() {
        while !xs.is_empty() && !ys.is_empty() && old[xs.start] == new[ys.start] {
            keep(xs.start, ys.start);
            (xs.start, ys.start) = (xs.start + 1, ys.start + 1);
        }
        while !xs.is_empty() && !ys.is_empty() && old[xs.end - 1] == new[ys.end - 1] {
            (xs.end, ys.end) = (xs.end - 1, ys.end - 1);
            keep(xs.end, ys.end);
        }
        if !xs.is_empty() && !ys.is_empty() {
            let (x, y) = midpoint(process, &old[xs.clone()], &new[ys.clone()]).await;
            regions.extend([
                (xs.start..xs.start + x, ys.start..ys.start + y),
                (xs.start + x..xs.end, ys.start + y..ys.end),
            ]);
        }
    }
}

/// Slides each run of changed lines over equal lines, to merge with its neighbours. It ends up as late as it
/// can be, or as late as still faces a change in the other file.
fn slide(lines: &[usize], changed: &mut [bool], other: &[bool]) {
    // For each count of unchanged lines, whether the other file has a change after that many.
    let faces_change: Vec<bool> = other.split(|is_changed| !is_changed).map(|run| !run.is_empty()).collect();
    let (mut end, mut unchanged) = (0, 0);
    while let Some(gap) = changed[end..].iter().position(|is_changed| *is_changed) {
        let mut start = end + gap;
        (end, unchanged) = (run_end(changed, start), unchanged + gap);
        let facing_end = loop {
            let length = end - start;
            while start > 0 && lines[start - 1] == lines[end - 1] {
                changed.swap(start - 1, end - 1);
                (end, unchanged) = (end - 1, unchanged - 1);
                start -= changed[..start].iter().rev().take_while(|is_changed| **is_changed).count();
            }
            let mut facing_end = faces_change[unchanged].then_some(end);
            while end < lines.len() && lines[start] == lines[end] {
                changed.swap(start, end);
                (start, end, unchanged) = (start + 1, run_end(changed, end), unchanged + 1);
                facing_end = faces_change[unchanged].then_some(end).or(facing_end);
            }
            if end - start == length {
                break facing_end;
            }
        };
        while facing_end.is_some_and(|facing_end| facing_end < end) {
            (start, end, unchanged) = (start - 1, end - 1, unchanged - 1);
            changed.swap(start, end);
        }
    }
}
