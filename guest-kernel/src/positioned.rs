//! What can be done to an open file without its offset or its name.

use guest_vfs::{Errno, Nanoseconds, OpenFlags, Result};

use crate::File;
use crate::file::cost;

impl File {
    /// Appends at most `max` bytes from `offset` to `buffer`, and returns how many.
    pub fn read_at(&self, offset: u64, buffer: &mut Vec<u8>, max: usize) -> Result<usize> {
        self.require(OpenFlags::READ)?;
        let count = self.handle()?.read_at(offset, max, buffer)?;
        self.kernel().scheduler.spend(cost(count));
        Ok(count)
    }

    pub fn write_at(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.require(OpenFlags::WRITE)?;
        i64::try_from(offset).map_err(|_| Errno::Invalid)?;
        self.kernel().scheduler.spend(cost(data.len()));
        self.handle()?.write_at(offset, data)
    }

    pub fn set_mode(&self, mode: u32) -> Result<()> {
        self.handle().map_err(|_| Errno::Invalid)?.set_mode(mode)
    }

    /// `None` leaves a time as it is.
    pub fn set_times(&self, accessed: Option<Nanoseconds>, modified: Option<Nanoseconds>) -> Result<()> {
        self.handle().map_err(|_| Errno::Invalid)?.set_times(accessed, modified)
    }
}
