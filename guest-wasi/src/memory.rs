//! Copies values to and from a program's memory. Numbers are little-endian.

use crate::Instance;
use crate::errno::{Errno, Result};

/// As Linux's `IOV_MAX`.
const MAX_SPANS: u32 = 1024;
const MAX_PATH: u32 = 4095;

/// Some bytes of a program's memory.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub address: u32,
    pub length: u32,
}

impl Span {
    /// Cuts at most `length` bytes off its start.
    pub fn take(&mut self, length: usize) -> Self {
        let taken = Self { length: self.length.min(length.try_into().unwrap_or(u32::MAX)), ..*self };
        *self = Self { address: self.address.saturating_add(taken.length), length: self.length - taken.length };
        taken
    }
}

pub(crate) struct Memory(Box<dyn Instance>);

impl Memory {
    pub fn new(instance: Box<dyn Instance>) -> Self {
        Self(instance)
    }

    pub fn instance(&self) -> &dyn Instance {
        &*self.0
    }

    /// The caller bounds the length.
    pub fn append(&self, span: Span, buffer: &mut Vec<u8>) -> Result<()> {
        let start = buffer.len();
        buffer.resize(start + span.length as usize, 0);
        if span.length == 0 || self.0.read(span.address, &mut buffer[start..]) { Ok(()) } else { Err(Errno::FAULT) }
    }

    /// The caller bounds the length.
    pub fn read(&self, span: Span) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append(span, &mut bytes).map(|()| bytes)
    }

    pub fn read_path(&self, span: Span) -> Result<Vec<u8>> {
        if span.length > MAX_PATH { Err(Errno::NAME_TOO_LONG) } else { self.read(span) }
    }

    /// An array of `iovec`.
    pub fn read_spans(&self, address: u32, count: u32) -> Result<Vec<Span>> {
        if count > MAX_SPANS {
            return Err(Errno::INVALID);
        }
        let bytes = self.read(Span { address, length: count * 8 })?;
        let span = |fields: &[u8]| Span { address: number(&fields[..4]) as u32, length: number(&fields[4..]) as u32 };
        Ok(bytes.chunks_exact(8).map(span).collect())
    }

    pub fn write(&self, address: u32, data: &[u8]) -> Result<()> {
        if data.is_empty() || self.0.write(address, data) { Ok(()) } else { Err(Errno::FAULT) }
    }

    pub fn write_u32(&self, address: u32, value: u32) -> Result<()> {
        self.write(address, &value.to_le_bytes())
    }

    pub fn write_u64(&self, address: u32, value: u64) -> Result<()> {
        self.write(address, &value.to_le_bytes())
    }

    pub fn write_u32s(&self, address: u32, values: &[u32]) -> Result<()> {
        self.write(address, &Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())))
    }

    pub fn write_u64s(&self, address: u32, values: &[u64]) -> Result<()> {
        self.write(address, &Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())))
    }

    /// Writes as much of `data` as fits `span`, and then how much that was at `count`.
    pub fn write_up_to(&self, mut span: Span, data: &[u8], count: u32) -> Result<()> {
        let Span { address, length } = span.take(data.len());
        self.write(address, &data[..length as usize])?;
        self.write_u32(count, length)
    }
}

/// A field of at most eight bytes.
pub(crate) fn number(field: &[u8]) -> u64 {
    field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
