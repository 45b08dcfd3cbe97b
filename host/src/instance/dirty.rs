//! Finds the pages of a memory that may have been written since it was mapped.

use super::image::PAGE;

/// The indexes, from `first` on, of all such pages and perhaps some others.
pub(super) fn touched_pages(memory: &[u8], first: usize) -> Vec<usize> {
    let all = first..memory.len() / PAGE;
    ask_kernel(memory, all.clone()).unwrap_or_else(|| all.collect())
}

#[cfg(not(target_os = "linux"))]
fn ask_kernel(_: &[u8], _: std::ops::Range<usize>) -> Option<Vec<usize>> {
    None
}

/// A page of a private mapping that is still the file's, or has never been faulted in, is unchanged.
#[cfg(target_os = "linux")]
fn ask_kernel(memory: &[u8], pages: std::ops::Range<usize>) -> Option<Vec<usize>> {
    use std::fs::File;
    use std::os::unix::fs::FileExt;

    use crate::threads::PerProcess;

    const PRESENT: u64 = 1 << 63;
    const SWAPPED: u64 = 1 << 62;
    const FILE_BACKED: u64 = 1 << 61;
    static PAGEMAP: PerProcess<Option<File>> = PerProcess::new();

    fn are_private(pagemap: &File, address: usize, count: usize) -> Option<Vec<bool>> {
        let mut entries = vec![[0; 8]; count];
        pagemap.read_exact_at(entries.as_flattened_mut(), (address / PAGE * 8) as u64).ok()?;
        let is_private = |entry: u64| entry & SWAPPED != 0 || entry & (PRESENT | FILE_BACKED) == PRESENT;
        Some(entries.into_iter().map(u64::from_ne_bytes).map(is_private).collect())
    }

    // Some emulated kernels answer with zeros, so first try it on a page that is known to be written.
    let open = || {
        let written = std::hint::black_box(1_u8);
        let works = |pagemap: &File| are_private(pagemap, std::ptr::from_ref(&written).addr(), 1) == Some(vec![true]);
        File::open("/proc/self/pagemap").ok().filter(|pagemap| rustix::param::page_size() == PAGE && works(pagemap))
    };
    let private = are_private(PAGEMAP.get(open).as_ref()?, memory.as_ptr().addr() + pages.start * PAGE, pages.len())?;
    Some(pages.zip(private).filter_map(|(index, private)| private.then_some(index)).collect())
}
