//! Reads an input as a series of choices, a byte each. Past its end, every byte is zero.

pub struct Tape<'a>(pub &'a [u8]);

impl<'a> Tape<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or_default()
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[usize::from(self.byte()) % choices.len()]
    }

    /// The bytes before the next tab.
    pub fn field(&mut self) -> &'a [u8] {
        let [field, rest] = crate::fields(self.0);
        self.0 = rest;
        field
    }
}
