//! Native code in a smaller form, for a package that must be small.
//!
//! The form is raw LZMA2, with the module's WebAssembly as its dictionary. The two share all their data, and Python's
//! library would otherwise be downloaded twice.

use std::io::{self, Read, Write};

use lzma_rust2::filter::bcj::{BcjReader, BcjWriter};
use lzma_rust2::{Lzma2Options, Lzma2Reader, Lzma2Writer};

/// From anywhere in the largest module's code, this reaches back to the start of its WebAssembly.
const WINDOW: u32 = 64 << 20;
/// The filter makes calls to one function look alike.
const IS_ARM: bool = cfg!(target_arch = "aarch64");

pub(super) fn pack(code: &[u8], wasm: &[u8]) -> io::Result<Vec<u8>> {
    let mut options = Lzma2Options::with_preset(6);
    options.lzma_options.dict_size = WINDOW;
    // Machine code has no alignment to learn from.
    options.lzma_options.pb = 0;
    options.lzma_options.preset_dict = Some(wasm.into());
    let packer = Lzma2Writer::new(Vec::new(), options);
    let mut filter = if IS_ARM { BcjWriter::new_arm64(packer, 0) } else { BcjWriter::new_x86(packer, 0) };
    filter.write_all(code)?;
    filter.finish()?.finish()
}

pub(super) fn unpack(packed: impl Read, wasm: &[u8]) -> io::Result<Vec<u8>> {
    let unpacker = Lzma2Reader::new(packed, WINDOW, Some(wasm));
    let mut filter = if IS_ARM { BcjReader::new_arm64(unpacker, 0) } else { BcjReader::new_x86(unpacker, 0) };
    let mut code = Vec::new();
    filter.read_to_end(&mut code)?;
    Ok(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_webassembly_holds_is_not_stored_again() {
        let mut data = vec![0; 200_000];
        blake3::Hasher::new().finalize_xof().fill(&mut data);
        let (wasm, code) = ([b"\0asm", &data[..]].concat(), [b"\x7fELF and code", &data[..]].concat());
        let packed = pack(&code, &wasm).unwrap();
        assert!(packed.len() < data.len() / 20, "{} bytes", packed.len());
        assert!(unpack(&packed[..], &wasm).unwrap() == code);
        assert!(unpack(&packed[..packed.len() - 1], &wasm).is_err());
    }
}
