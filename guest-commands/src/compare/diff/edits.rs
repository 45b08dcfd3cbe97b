//! Finds a shortest edit script with Myers's linear-space algorithm.
//!
//! Several scripts are often equally short. Ties are broken, and changes slid, so as to choose the one GNU diff does.
use std::ops::Range;

use guest_kernel::Process;

/// After this many edits in one region, a good split is taken in place of the best.
const COST_LIMIT: isize = 4096;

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
    let mut keep = |x: usize, y: usize| (removed[old_kept[x]], added[new_kept[y]]) = (false, false);
    align(process, &pick(&old_kept, old), &pick(&new_kept, new), &mut keep).await;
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

/// How far along the old file a search from one corner has come, on each diagonal near that corner.
struct Frontier {
    /// A round writes every second diagonal and reads those between. Kept apart, several go in one instruction.
    reach: [Vec<isize>; 2],
    /// The place of diagonal 0, were the two lists merged.
    middle: isize,
    width: isize,
    height: isize,
    /// The search has passed no more lines than this, of both files together.
    furthest: isize,
}

impl Frontier {
    fn new(width: isize, height: isize) -> Frontier {
        let middle = (width + height).min(COST_LIMIT) as usize + 1;
        let mut reach = [vec![-1; middle + 1], vec![-1; middle + 1]];
        reach[middle % 2][middle / 2] = 0;
        Frontier { reach, middle: middle as isize, width, height, furthest: 0 }
    }

    /// -1 where the search has not been.
    fn get(&self, diagonal: isize) -> isize {
        let place = (diagonal + self.middle) as usize;
        self.reach[place % 2].get(place / 2).copied().unwrap_or(-1)
    }

    /// The lowest and the highest diagonal that `cost` edits can end on. So can every second one between them.
    fn bounds(&self, cost: isize) -> (isize, isize) {
        let within = |limit: isize| if cost <= limit { cost } else { limit - (cost - limit) % 2 };
        (-within(self.height), within(self.width))
    }

    fn diagonals(&self, cost: isize) -> impl DoubleEndedIterator<Item = isize> + use<> {
        let (low, high) = self.bounds(cost);
        (0..=(high - low) / 2).map(move |step| low + 2 * step)
    }

    /// Takes every diagonal to `cost` edits. `is_equal` must be false beyond the files' ends.
    #[inline(never)]
    fn advance(&mut self, cost: isize, is_equal: impl Fn(usize, usize) -> bool) {
        let ((low, high), width, height) = (self.bounds(cost), self.width, self.height);
        let (first, count) = ((self.middle + low) as usize, (high - low) as usize / 2 + 1);
        let [even, odd] = &mut self.reach;
        let (own, other) = if first.is_multiple_of(2) { (even, odd) } else { (odd, even) };
        let own = &mut own[first / 2..][..count];
        let (left, above) = (&other[(first - 1) / 2..][..count], &other[first.div_ceil(2)..][..count]);
        let diagonal = |index: usize| low + 2 * index as isize;
        for index in 0..count {
            own[index] = above[index].max(left[index] + 1).min(width).min(height + diagonal(index));
        }
        let starts_run = |x: isize, index: usize| is_equal(x as usize, (x - diagonal(index)) as usize);
        let mut furthest = self.furthest + 1;
        let mut follow = |cells: &mut [isize], start: usize| {
            for (x, index) in cells.iter_mut().zip(start..) {
                while starts_run(*x, index) {
                    *x += 1;
                }
                furthest = furthest.max(2 * *x - diagonal(index));
            }
        };
        // Most diagonals meet no equal lines, and each turn of a loop pays for a look at the deadline.
        let (groups, rest) = own.as_chunks_mut::<4>();
        for (group, at) in groups.iter_mut().zip((0..).step_by(4)) {
            let [a, b, c, d] = *group;
            if starts_run(a, at) || starts_run(b, at + 1) || starts_run(c, at + 2) || starts_run(d, at + 3) {
                follow(group, at);
            }
        }
        follow(rest, count / 4 * 4);
        self.furthest = furthest;
    }
}

/// A point halfway along a shortest path. The inputs differ at both ends.
async fn midpoint(process: &Process, old: &[usize], new: &[usize]) -> (usize, usize) {
    let (width, height) = (old.len() as isize, new.len() as isize);
    let (mut forward, mut backward) = (Frontier::new(width, height), Frontier::new(width, height));
    let skew = width - height;
    let point = |x: isize, diagonal: isize| (x as usize, (x - diagonal) as usize);
    let may_meet = |forward: &Frontier, backward: &Frontier| forward.furthest + backward.furthest >= width + height;
    let meets = |own: &Frontier, other: &Frontier, diagonal| own.get(diagonal) + other.get(skew - diagonal) >= width;
    for cost in 1..=COST_LIMIT {
        process.tick(cost as u32 / 4 + 1).await;
        forward.advance(cost, |x, y| x < old.len() && y < new.len() && old[x] == new[y]);
        if skew % 2 != 0
            && may_meet(&forward, &backward)
            && let Some(diagonal) = forward.diagonals(cost).rfind(|&it| meets(&forward, &backward, it))
        {
            return point(forward.get(diagonal), diagonal);
        }
        backward
            .advance(cost, |x, y| x < old.len() && y < new.len() && old[old.len() - 1 - x] == new[new.len() - 1 - y]);
        if skew % 2 == 0
            && may_meet(&forward, &backward)
            && let Some(diagonal) = backward.diagonals(cost).find(|&it| meets(&backward, &forward, it))
        {
            return point(width - backward.get(diagonal), skew - diagonal);
        }
    }
    let best = forward.diagonals(COST_LIMIT).max_by_key(|&diagonal| 2 * forward.get(diagonal) - diagonal).unwrap_or(0);
    point(forward.get(best), best)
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
