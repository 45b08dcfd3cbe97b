//! Timsort, which makes the comparisons that V8 makes, in the same order.
//!
//! Any stable sort would do for a consistent comparison. But `a > b ? 1 : -1` and seeded shuffles are common, and
//! their result depends on the algorithm.

use std::ops::Range;

use guest_kernel::Errno;
use rquickjs::{Function, Object, Result, Value};

use super::call::{Call, Outcome};
use crate::engine::raw::{self, BorrowedValue};

const MIN_GALLOP: usize = 7;

/// `(array, length, compare)`, for an array with no holes and no `undefined`.
pub fn sort<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let (array, length, compare): (Object, u32, Function) = (call.get(0)?, call.get(1)?, call.get(2)?);
    let mut items = reserve::<Value>(length)?;
    for index in 0..length {
        items.push(array.get(index)?);
    }
    let (mut order, mut spare) = (reserve(length)?, reserve(length / 2)?);
    order.extend(items.iter().map(BorrowedValue::new));
    let is_less = |a, b| raw::is_less(&compare, a, b);
    Sorter { order: &mut order, spare: &mut spare, is_less, min_gallop: MIN_GALLOP }.sort()?;
    for (index, item) in (0..length).zip(order) {
        array.set(index, item.to_value(call.ctx()))?;
    }
    call.give(array)
}

fn reserve<T>(length: u32) -> std::result::Result<Vec<T>, Errno> {
    let mut list = Vec::new();
    list.try_reserve_exact(length as usize).map_err(|_| Errno::OutOfMemory)?;
    Ok(list)
}

struct Sorter<'a, T, F> {
    order: &'a mut [T],
    spare: &'a mut Vec<T>,
    is_less: F,
    min_gallop: usize,
}

impl<T: Copy, F: Fn(T, T) -> Result<bool>> Sorter<'_, T, F> {
    fn sort(&mut self) -> Result<()> {
        let (total, mut start, mut runs) = (self.order.len(), 0, Vec::<Range<usize>>::new());
        let mut shortest = total;
        if total >= 64 {
            shortest = total.div_ceil(1 << (total.ilog2() - 5));
        }
        while start < total {
            let sorted = self.natural_run(start)?;
            let end = sorted.max(total.min(start + shortest));
            self.insert(start, sorted..end)?;
            runs.push(start..end);
            start = end;
            self.collapse(&mut runs, false)?;
        }
        self.collapse(&mut runs, true)
    }

    /// The end of the run at `start`, which is reversed if it descends.
    fn natural_run(&mut self, start: usize) -> Result<usize> {
        let (mut end, mut descends) = (start + 1, None);
        while end < self.order.len() {
            let falls = (self.is_less)(self.order[end], self.order[end - 1])?;
            if *descends.get_or_insert(falls) != falls {
                break;
            }
            end += 1;
        }
        if descends == Some(true) {
            self.order[start..end].reverse();
        }
        Ok(end)
    }

    fn insert(&mut self, start: usize, unsorted: Range<usize>) -> Result<()> {
        for at in unsorted {
            let place = bisect(start..at, |index| Ok(!(self.is_less)(self.order[at], self.order[index])?))?;
            let mut carried = self.order[at];
            self.order[place..=at].iter_mut().for_each(|item| std::mem::swap(item, &mut carried));
        }
        Ok(())
    }

    /// Merges until each run is longer than the two after it, or until one is left.
    fn collapse(&mut self, runs: &mut Vec<Range<usize>>, is_last: bool) -> Result<()> {
        while let Some(mut at) = runs.len().checked_sub(2) {
            let is_short = |end: usize| end >= 2 && runs[end - 2].len() <= runs[end - 1].len() + runs[end].len();
            if is_last || is_short(at + 1) || is_short(at) {
                at -= usize::from(at > 0 && runs[at - 1].len() < runs[at + 1].len());
            } else if runs[at].len() > runs[at + 1].len() {
                break;
            }
            let second = runs.remove(at + 1);
            self.merge(runs[at].start, second.start, second.end)?;
            runs[at].end = second.end;
        }
        Ok(())
    }

    fn merge(&mut self, mut start: usize, middle: usize, mut end: usize) -> Result<()> {
        let (order, is_less) = (&mut *self.order, &self.is_less);
        start += gallop(middle - start, |index| Ok(!is_less(order[middle], order[start + index])?))?;
        if start == middle {
            return Ok(());
        }
        end -= gallop_back(end - middle, |index| is_less(order[middle + index], order[middle - 1]))?;
        if end == middle {
            return Ok(());
        }
        // The shorter run is set aside. If that is the second, the merge is the mirror image of the other.
        let is_mirrored = middle - start > end - middle;
        if is_mirrored {
            order[start..end].reverse();
        }
        self.spare.clear();
        self.spare.extend_from_slice(&order[start..start + (middle - start).min(end - middle)]);
        let mut merge = Merge { target: &mut order[start..end], held: self.spare, done: 0, is_mirrored };
        merge.run(&mut self.min_gallop, |a, b| if is_mirrored { is_less(b, a) } else { is_less(a, b) })?;
        merge.take_rest(merge.rest().len());
        merge.take_held(merge.held.len());
        if is_mirrored {
            order[start..end].reverse();
        }
        Ok(())
    }
}

/// `target` has the merged items, then room for `held`, then the rest of the other run.
struct Merge<'a, T> {
    target: &'a mut [T],
    held: &'a [T],
    done: usize,
    is_mirrored: bool,
}

impl<T: Copy> Merge<'_, T> {
    fn rest(&self) -> &[T] {
        &self.target[self.done + self.held.len()..]
    }

    /// The last held item is known to go last.
    fn is_over(&self) -> bool {
        self.held.len() <= 1 || self.rest().is_empty()
    }

    fn take_held(&mut self, count: usize) {
        // In WebAssembly a block copy is a call to the host, which one item does not repay.
        match count {
            1 => self.target[self.done] = self.held[0],
            _ => self.target[self.done..][..count].copy_from_slice(&self.held[..count]),
        }
        (self.held, self.done) = (&self.held[count..], self.done + count);
    }

    fn take_rest(&mut self, count: usize) {
        let from = self.done + self.held.len();
        match count {
            1 => self.target[self.done] = self.target[from],
            _ => self.target.copy_within(from..from + count, self.done),
        }
        self.done += count;
    }

    /// How many of `run` go first. A search rounds its midpoints towards the start of the real array.
    fn count_leading(&self, run: &[T], leads: impl Fn(T) -> Result<bool>) -> Result<usize> {
        if self.is_mirrored {
            gallop_back(run.len(), |index| Ok(!leads(run[run.len() - 1 - index])?))
        } else {
            gallop(run.len(), |index| leads(run[index]))
        }
    }

    fn run(&mut self, min_gallop: &mut usize, is_less: impl Fn(T, T) -> Result<bool>) -> Result<()> {
        self.take_rest(1);
        while !self.is_over() {
            let (mut held_wins, mut rest_wins) = (0, 0);
            while held_wins.max(rest_wins) < *min_gallop {
                if is_less(self.rest()[0], self.held[0])? {
                    self.take_rest(1);
                    (held_wins, rest_wins) = (0, rest_wins + 1);
                } else {
                    self.take_held(1);
                    (held_wins, rest_wins) = (held_wins + 1, 0);
                }
                if self.is_over() {
                    return Ok(());
                }
            }
            *min_gallop += 1;
            loop {
                *min_gallop = (*min_gallop - 1).max(1);
                let mut longest = 0;
                // The run that is first in the real array gallops first.
                for is_held in [!self.is_mirrored, self.is_mirrored] {
                    let wins = match is_held {
                        true => self.count_leading(self.held, |item| Ok(!is_less(self.rest()[0], item)?))?,
                        false => self.count_leading(self.rest(), |item| is_less(item, self.held[0]))?,
                    };
                    longest = longest.max(wins);
                    for (is_held, count) in [(is_held, wins), (!is_held, 1)] {
                        if is_held {
                            self.take_held(count)
                        } else {
                            self.take_rest(count)
                        }
                        if self.is_over() {
                            return Ok(());
                        }
                    }
                }
                if longest < MIN_GALLOP {
                    break;
                }
            }
            *min_gallop += 1;
        }
        Ok(())
    }
}

/// The first index that does not lead.
fn bisect(mut range: Range<usize>, leads: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    while !range.is_empty() {
        let middle = range.start + range.len() / 2;
        range = if leads(middle)? { middle + 1..range.end } else { range.start..middle };
    }
    Ok(range.start)
}

/// The steps between which `holds` stops holding, trying 0, 1, 3, 7 and so on.
fn bracket(length: usize, holds: impl Fn(usize) -> Result<bool>) -> Result<Range<usize>> {
    let (mut low, mut step) = (0, 0);
    while step < length && holds(step)? {
        (low, step) = (step + 1, step * 2 + 1);
    }
    Ok(low..step.min(length))
}

/// How many indices lead, if few are expected to.
fn gallop(length: usize, leads: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    bisect(bracket(length, &leads)?, leads)
}

/// How many indices do not lead, if most are expected to.
fn gallop_back(length: usize, leads: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let steps = bracket(length, |step| Ok(!leads(length - 1 - step)?))?;
    Ok(length - bisect(length - steps.end..length - steps.start, leads)?)
}
