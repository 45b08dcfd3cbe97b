//! Finds the point halfway along a shortest edit script, by searching from both corners.
//!
//! Myers's search takes time in the square of the edits. Where few pairs of lines are equal, the frontiers at which it
//! would stop are computed from those pairs instead. Either way gives the same point.
use guest_kernel::Process;

use super::pairs::{Chains, Pairs};

/// After this many edits in one region, a good split is taken in place of the best.
const COST_LIMIT: isize = 4096;
/// How many steps of Myers's search take as long as one line or pair does in the other way.
const STEPS_FOR_A_PAIR: usize = 4;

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
    fn new(width: isize, height: isize, most_cost: isize) -> Frontier {
        let middle = (width + height).min(most_cost) as usize + 1;
        let mut reach = [vec![-1; middle + 1], vec![-1; middle + 1]];
        reach[middle % 2][middle / 2] = 0;
        Frontier { reach, middle: middle as isize, width, height, furthest: 0 }
    }

    /// What `cost` rounds of [`Frontier::advance`] would come to, on the diagonals of the last.
    fn at(width: isize, height: isize, cost: isize, chains: &Chains) -> Frontier {
        let (mut frontier, kept) = (Frontier::new(width, height, cost), chains.kept_lines(cost as usize));
        for diagonal in frontier.diagonals(cost) {
            let (removed, place) = ((cost + diagonal) / 2, (diagonal + frontier.middle) as usize);
            frontier.reach[place % 2][place / 2] = (removed + kept[removed as usize]).min(width).min(height + diagonal);
        }
        Frontier { furthest: width + height, ..frontier }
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
pub async fn midpoint(process: &Process, old: &[usize], new: &[usize]) -> (usize, usize) {
    let (width, height) = (old.len() as isize, new.len() as isize);
    let [mut forward, mut backward] = [(); 2].map(|()| Frontier::new(width, height, COST_LIMIT));
    let mut pairs = None;
    for cost in 1..=COST_LIMIT {
        process.tick(cost as u32 / 4 + 1).await;
        forward.advance(cost, |x, y| x < old.len() && y < new.len() && old[x] == new[y]);
        if let Some(point) = meeting(&forward, &backward, 2 * cost - 1) {
            return point;
        }
        backward
            .advance(cost, |x, y| x < old.len() && y < new.len() && old[old.len() - 1 - x] == new[new.len() - 1 - y]);
        if let Some(point) = meeting(&forward, &backward, 2 * cost) {
            return point;
        }
        // The other way is taken once it costs no more than has been spent, so neither is ever much the worse choice.
        let affordable = (cost * cost) as usize / STEPS_FOR_A_PAIR;
        if affordable < old.len() + new.len() {
            continue;
        }
        let pairs = match &pairs {
            Some(pairs) => pairs,
            None => pairs.insert(Pairs::of(process, old, new).await),
        };
        if pairs.count() <= affordable
            && let Some(point) = from_pairs(process, pairs, width, height).await
        {
            return point;
        }
    }
    let best = forward.diagonals(COST_LIMIT).max_by_key(|&diagonal| 2 * forward.get(diagonal) - diagonal).unwrap_or(0);
    (forward.get(best) as usize, (forward.get(best) - best) as usize)
}

async fn from_pairs(process: &Process, pairs: &Pairs, width: isize, height: isize) -> Option<(usize, usize)> {
    let (forward, backward) = (pairs.forward_chains(process).await, pairs.backward_chains(process).await);
    let edits = width + height - 2 * forward.longest as isize;
    let forward = Frontier::at(width, height, edits - edits / 2, &forward);
    meeting(&forward, &Frontier::at(width, height, edits / 2, &backward), edits)
}

/// Where the frontiers meet, if they do once they have made `edits` between them. The forward one makes any odd edit.
fn meeting(forward: &Frontier, backward: &Frontier, edits: isize) -> Option<(usize, usize)> {
    let (width, height) = (forward.width, forward.height);
    let skew = width - height;
    if (skew + edits) % 2 != 0 || forward.furthest + backward.furthest < width + height {
        return None;
    }
    let meets = |own: &Frontier, other: &Frontier, diagonal| own.get(diagonal) + other.get(skew - diagonal) >= width;
    let (x, diagonal) = if edits % 2 != 0 {
        let diagonal = forward.diagonals(edits / 2 + 1).rfind(|&it| meets(forward, backward, it))?;
        (forward.get(diagonal), diagonal)
    } else {
        let diagonal = backward.diagonals(edits / 2).find(|&it| meets(backward, forward, it))?;
        (width - backward.get(diagonal), skew - diagonal)
    };
    Some((x as usize, (x - diagonal) as usize))
}
