//! The pairs of equal lines in two files, and the longest chains of them, found as Hunt and Szymanski do.
use std::ops::Range;

use guest_kernel::Process;
use hashbrown::HashMap;

pub struct Pairs {
    /// The positions in the new file, with those of equal lines together and in order.
    places: Vec<usize>,
    /// For each line of the old file, its part of `places`.
    partners: Vec<Range<usize>>,
    count: usize,
}

/// A pair, and the best path from a corner that ends in it.
struct Link {
    kept: usize,
    removed: usize,
    added: usize,
}

pub struct Chains {
    /// Among those that keep equally many lines, each removes no fewer than the one before, and adds no more.
    links: Vec<Link>,
    pub longest: usize,
}

impl Pairs {
    pub async fn of(process: &Process, old: &[usize], new: &[usize]) -> Pairs {
        let mut parts: HashMap<usize, Range<usize>> = HashMap::with_capacity(new.len());
        for line in new {
            parts.entry(*line).or_default().end += 1;
            process.tick(1).await;
        }
        // Each part starts empty, with room for its lines after it.
        let mut taken = 0;
        for part in parts.values_mut() {
            (*part, taken) = (taken..taken, taken + part.end);
        }
        let mut places = vec![0; new.len()];
        for (y, line) in new.iter().enumerate() {
            let part = parts.entry(*line).or_default();
            (places[part.end], part.end) = (y, part.end + 1);
            process.tick(1).await;
        }
        let mut partners = Vec::with_capacity(old.len());
        for line in old {
            partners.push(parts.get(line).cloned().unwrap_or_default());
            process.tick(1).await;
        }
        Pairs { count: partners.iter().map(Range::len).fold(0, usize::saturating_add), places, partners }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub async fn forward_chains(&self, process: &Process) -> Chains {
        Chains::of(process, self.partners.iter().map(|part| self.places[part.clone()].iter().rev().copied())).await
    }

    /// With positions counted from the files' ends.
    pub async fn backward_chains(&self, process: &Process) -> Chains {
        let mirrored = |part: &Range<usize>| self.places[part.clone()].iter().map(|y| self.places.len() - 1 - y);
        Chains::of(process, self.partners.iter().rev().map(mirrored)).await
    }
}

impl Chains {
    /// Each row has the partners of one old line, the last first.
    async fn of(process: &Process, rows: impl Iterator<Item = impl Iterator<Item = usize>>) -> Chains {
        // For each length, the earliest new line at which a chain that long ends.
        let (mut ends, mut links) = (Vec::new(), Vec::new());
        for (x, row) in rows.enumerate() {
            for y in row {
                process.tick(1).await;
                let before = ends.partition_point(|&end| end < y);
                match ends.get_mut(before) {
                    Some(end) if *end == y => continue,
                    Some(end) => *end = y,
                    None => ends.push(y),
                }
                links.push(Link { kept: before + 1, removed: x - before, added: y - before });
            }
        }
        Chains { links, longest: ends.len() }
    }

    /// For each number of removals among `edits`, the most lines that a path can keep.
    pub fn kept_lines(&self, edits: usize) -> Vec<isize> {
        // A path that can keep some number of lines can keep one fewer, so each length that fits counts once.
        let (mut changes, mut counted_to) = (vec![0; edits + 2], vec![0; self.longest + 1]);
        for link in &self.links {
            let fitting = link.removed.max(counted_to[link.kept])..(edits + 1).saturating_sub(link.added);
            if !fitting.is_empty() {
                changes[fitting.start] += 1;
                changes[fitting.end] -= 1;
                counted_to[link.kept] = fitting.end;
            }
        }
        let mut kept = 0;
        for change in &mut changes {
            kept += *change;
            *change = kept;
        }
        changes
    }
}
