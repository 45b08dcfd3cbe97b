//! A stable sort of byte strings that compares them seven bytes at a time, as integers.
use guest_toolkit::prelude::*;

/// Below this, comparing strings outright is faster than another round.
const SMALL_GROUP: usize = 8;
/// How many strings to [`prefetch`] at a time.
pub const BATCH: usize = 128;

#[derive(Clone, Copy)]
pub struct Entry {
    digest: u64,
    /// Which string this is.
    pub index: u32,
}

impl Entry {
    pub fn new(index: u32) -> Entry {
        Entry { digest: 0, index }
    }
}

/// Seven bytes of `text`, then how many of them exist, or 8 if more follow.
fn digest(text: &[u8]) -> u64 {
    match text.first_chunk() {
        Some(&bytes) => u64::from_be_bytes(bytes) & !0xFF | 8,
        None => text
            .iter()
            .zip(0..)
            .fold(text.len() as u64, |digest, (&byte, index)| digest | u64::from(byte) << (56 - 8 * index)),
    }
}

/// Fetches a batch's strings into the processor's cache. They lie far apart, and a loop that does nothing else waits
/// for all of them at once.
pub fn prefetch<'t>(batch: &[Entry], text_of: impl Fn(u32) -> &'t [u8]) {
    std::hint::black_box(batch.iter().fold(0, |sum, entry| sum ^ text_of(entry.index).first().unwrap_or(&0)));
}

pub async fn sort<'t>(p: &Process, entries: &mut [Entry], reverse: bool, text_of: impl Fn(u32) -> &'t [u8]) {
    let flip = if reverse { u64::MAX } else { 0 };
    let mut pending = vec![(0..entries.len(), 0)];
    while let Some((range, depth)) = pending.pop() {
        let group = &mut entries[range.clone()];
        let rest = |entry: &Entry| &text_of(entry.index)[depth..];
        p.tick(group.len() as u32).await;
        if group.len() < SMALL_GROUP {
            group.sort_by(|a, b| if reverse { rest(b).cmp(rest(a)) } else { rest(a).cmp(rest(b)) });
            continue;
        }
        for batch in group.chunks_mut(BATCH) {
            prefetch(batch, &text_of);
            batch.iter_mut().for_each(|entry| entry.digest = digest(rest(entry)) ^ flip);
        }
        group.sort_by_key(|entry| entry.digest);
        let mut start = range.start;
        for tied in group.chunk_by(|a, b| a.digest == b.digest) {
            if tied.len() > 1 && (tied[0].digest ^ flip) & 0xFF == 8 {
                pending.push((start..start + tied.len(), depth + 7));
            }
            start += tied.len();
        }
    }
}
