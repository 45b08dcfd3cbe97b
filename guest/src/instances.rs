//! The instances of programs, which the host runs for the kernel. `docs/architecture.md` describes the imports.
#![allow(unsafe_code, reason = "imports are unsafe by nature")]

use guest_wasi::Instance;
use wardian_protocol::program::{RawCall, Turn};

#[link(wasm_import_module = "wardian")]
unsafe extern "C" {
    fn program_start(name: *const u8, length: usize) -> u32;
    fn program_resume(id: u32, result: u32, call: *mut RawCall) -> u32;
    fn program_read(id: u32, address: u32, buffer: *mut u8, length: usize) -> u32;
    fn program_write(id: u32, address: u32, data: *const u8, length: usize) -> u32;
    fn program_end(id: u32);
}

struct Started(u32);

pub fn start(name: &str) -> Box<dyn Instance> {
    // SAFETY: the host only reads `name`.
    Box::new(Started(unsafe { program_start(name.as_ptr(), name.len()) }))
}

impl Instance for Started {
    fn resume(&self, result: u16, call: &mut RawCall) -> Turn {
        // SAFETY: the host writes at most one call.
        Turn::from_number(unsafe { program_resume(self.0, result.into(), call) })
    }

    fn read(&self, address: u32, buffer: &mut [u8]) -> bool {
        // SAFETY: the host writes only `buffer`.
        unsafe { program_read(self.0, address, buffer.as_mut_ptr(), buffer.len()) == Turn::Served as u32 }
    }

    fn write(&self, address: u32, data: &[u8]) -> bool {
        // SAFETY: the host only reads `data`.
        unsafe { program_write(self.0, address, data.as_ptr(), data.len()) == Turn::Served as u32 }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer.
        unsafe { program_end(self.0) };
    }
}
