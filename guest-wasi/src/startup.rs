//! What a program asks for as it starts: arguments, environment, time and randomness.

use guest_kernel::CHUNK;

use crate::Program;
use crate::errno::{Errno, Result};
use crate::memory::Span;

pub(crate) const REAL_TIME: u32 = 0;

fn size(strings: &[Vec<u8>]) -> usize {
    strings.iter().map(|string| string.len() + 1).sum()
}

impl Program {
    /// Go's library, among others, takes the working directory from `PWD`, so that is kept true.
    pub(crate) fn environment(&self) -> Vec<Vec<u8>> {
        let (mut env, cwd) = (self.process.env(), self.process.cwd());
        if env.get("PWD").is_some_and(|pwd| pwd != &*cwd && self.process.canonicalize(pwd).as_deref() != Ok(&*cwd)) {
            env.set("PWD", &*cwd);
        }
        env.iter().map(|(name, value)| [name, b"=", value].concat()).collect()
    }

    pub(crate) fn write_sizes(&self, strings: &[Vec<u8>], count: u32, bytes: u32) -> Result<()> {
        self.process.spend((size(strings) / 32) as u32);
        self.memory.write_u32(count, strings.len() as u32)?;
        self.memory.write_u32(bytes, size(strings) as u32)
    }

    pub(crate) fn write_strings(&self, strings: &[Vec<u8>], pointers: u32, buffer: u32) -> Result<()> {
        let (mut addresses, mut text) = (Vec::new(), Vec::with_capacity(size(strings)));
        for string in strings {
            addresses.push(buffer.wrapping_add(text.len() as u32));
            text.extend_from_slice(string);
            text.push(0);
        }
        self.process.spend((text.len() / 32) as u32);
        self.memory.write_u32s(pointers, &addresses)?;
        self.memory.write(buffer, &text)
    }

    /// In nanoseconds. The two clocks of CPU time read as the monotonic one.
    pub(crate) fn clock(&self, clock: u32) -> Result<u64> {
        match clock {
            REAL_TIME => Ok(self.process.now() as u64),
            1..=3 => Ok(self.process.monotonic().as_nanos() as u64),
            _ => Err(Errno::INVALID),
        }
    }

    /// For the zone that `TZ` would name so: its offset in seconds, whether it is summer time, and its abbreviation.
    pub(crate) fn write_local_time(&self, zone: Span, seconds: i64, out: u32) -> Result<()> {
        const ABBREVIATION_BYTES: usize = 16;
        let zone = guest_time::zone_named(&self.memory.read_path(zone)?);
        let found = zone.to_offset_info(jiff::Timestamp::from_second(seconds).map_err(|_| Errno::RANGE)?);
        let mut bytes = [found.offset().seconds(), found.dst().is_dst().into()].map(i32::to_le_bytes).concat();
        bytes.extend(found.abbreviation().bytes().take(ABBREVIATION_BYTES - 1));
        bytes.resize(8 + ABBREVIATION_BYTES, 0);
        self.memory.write(out, &bytes)
    }

    pub(crate) async fn fill_random(&self, mut span: Span) -> Result<()> {
        while span.length > 0 {
            let piece = span.take(CHUNK);
            let mut bytes = vec![0; piece.length as usize];
            self.process.fill_random(&mut bytes);
            self.memory.write(piece.address, &bytes)?;
            self.process.tick(piece.length / 32).await;
        }
        Ok(())
    }
}
