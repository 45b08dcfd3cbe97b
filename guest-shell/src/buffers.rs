//! Buffers that earlier commands have finished with. Allocation is much of what a short command costs.
//!
//! Every buffer here is empty and small, so the pool never keeps a large value's memory.

const MAX_SPARES: usize = 32;
const MAX_SPARE_BYTES: usize = 128;

#[derive(Default)]
pub struct BufferPool {
    texts: Vec<Vec<u8>>,
    list: Vec<Vec<u8>>,
}

impl BufferPool {
    #[inline]
    pub fn text(&mut self) -> Vec<u8> {
        self.texts.pop().unwrap_or_default()
    }

    #[inline]
    pub fn list(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.list)
    }

    /// All the texts, for the fields of one command. Those that are left come back by [`BufferPool::return_texts`].
    #[inline]
    pub fn lend_texts(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.texts)
    }

    #[inline]
    pub fn return_texts(&mut self, unused: Vec<Vec<u8>>) {
        self.texts = unused;
    }

    #[inline]
    pub fn recycle(&mut self, mut text: Vec<u8>) {
        if self.texts.len() < MAX_SPARES && (1..=MAX_SPARE_BYTES).contains(&text.capacity()) {
            text.clear();
            self.texts.push(text);
        }
    }

    pub fn recycle_list(&mut self, mut texts: Vec<Vec<u8>>) {
        if texts.capacity() <= MAX_SPARES {
            texts.drain(..).rev().for_each(|text| self.recycle(text));
            self.list = texts;
        }
    }
}
