//! A guest's memory, as the pages that differ from a new one's.

use std::sync::Arc;

use wardian_protocol::STACK_BYTES;

use super::dirty;

pub(crate) const PAGE: usize = 4096;

type Page = [u8; PAGE];

/// The memory of a new instance.
pub(super) struct Pristine {
    /// Everything above the stack.
    data: Vec<u8>,
}

impl Pristine {
    pub fn of(memory: &[u8]) -> Self {
        Self { data: memory.get(STACK_BYTES..).unwrap_or_default().to_vec() }
    }

    fn page(&self, index: usize) -> &[u8] {
        let start = index * PAGE - STACK_BYTES;
        self.data.get(start..start + PAGE).unwrap_or(&[0; PAGE])
    }
}

#[derive(Clone, Default)]
pub(crate) struct Image {
    size: u64,
    /// In order of index.
    pages: Vec<(u32, Arc<Page>)>,
}

impl Image {
    /// Pages that have not changed since `previous` are shared with it. The stack is left out: it
    /// is empty whenever the memory can be read.
    pub(super) fn take(memory: &[u8], pristine: &Pristine, previous: Option<&Self>) -> Self {
        let (all, _) = memory.as_chunks::<PAGE>();
        let touched = dirty::touched_pages(memory, STACK_BYTES / PAGE).into_iter();
        let changed = touched.filter(|&index| all[index] != pristine.page(index));
        let keep = |index: usize| {
            let shared = previous.and_then(|image| image.page(index as u32)).filter(|page| ***page == all[index]);
            (index as u32, shared.cloned().unwrap_or_else(|| Arc::new(all[index])))
        };
        Self { size: memory.len() as u64, pages: changed.map(keep).collect() }
    }

    /// Gives up each page that `previous` has too, for a share in that one.
    #[cfg(target_os = "linux")]
    pub fn sharing(mut self, previous: Option<&Self>) -> Self {
        for (index, page) in &mut self.pages {
            if let Some(same) = previous.and_then(|image| image.page(*index)).filter(|earlier| *earlier == page) {
                *page = same.clone();
            }
        }
        self
    }

    fn page(&self, index: u32) -> Option<&Arc<Page>> {
        self.pages.binary_search_by_key(&index, |(index, _)| *index).ok().map(|found| &self.pages[found].1)
    }

    /// The size of the memory.
    pub fn size(&self) -> u64 {
        self.size
    }

    pub(super) fn write_to(&self, memory: &mut [u8]) -> Option<()> {
        let (all, _) = memory.as_chunks_mut::<PAGE>();
        self.pages.iter().try_for_each(|(index, page)| all.get_mut(*index as usize).map(|slot| *slot = **page))
    }

    /// The size as 8 bytes, then each page's index as 4, little-endian, and its bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(8 + self.pages.len() * (4 + PAGE));
        bytes.extend(self.size.to_le_bytes());
        for (index, page) in &self.pages {
            bytes.extend(index.to_le_bytes());
            bytes.extend_from_slice(&**page);
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (size, rest) = bytes.split_first_chunk()?;
        let (entries, []) = rest.as_chunks::<{ 4 + PAGE }>() else { return None };
        let page =
            |entry: &[u8; 4 + PAGE]| Some((u32::from_le_bytes(*entry.first_chunk()?), Arc::new(*entry.last_chunk()?)));
        let pages: Vec<_> = entries.iter().map(page).collect::<Option<_>>()?;
        pages.is_sorted_by_key(|(index, _)| *index).then_some(Self { size: u64::from_le_bytes(*size), pages })
    }
}
