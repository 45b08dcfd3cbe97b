//! Formats that announce themselves with fixed bytes.

use guest_toolkit::prelude::*;

use super::Description;

/// The offset, the bytes there, the name and the MIME type.
const SIGNATURES: &[(usize, &[u8], &str, &str)] = &[
    (0, b"\x1F\x8B", "gzip compressed data", "application/gzip"),
    (0, b"BZh9", "bzip2 compressed data, block size = 900k", "application/x-bzip2"),
    (0, b"\xFD7zXZ\0", "XZ compressed data", "application/x-xz"),
    (0, b"\x28\xB5\x2F\xFD", "Zstandard compressed data", "application/zstd"),
    (0, b"7z\xBC\xAF\x27\x1C", "7-zip archive data", "application/x-7z-compressed"),
    (0, b"PK\x03\x04", "Zip archive data", "application/zip"),
    (0, b"PK\x05\x06", "Zip archive data (empty)", "application/zip"),
    (257, b"ustar  \0", "POSIX tar archive (GNU)", "application/x-tar"),
    (257, b"ustar\0", "POSIX tar archive", "application/x-tar"),
    (0, b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR", "PNG image data", "image/png"),
    (0, b"\xFF\xD8\xFF", "JPEG image data", "image/jpeg"),
    (0, b"GIF87a", "GIF image data, version 87a", "image/gif"),
    (0, b"GIF89a", "GIF image data, version 89a", "image/gif"),
    (8, b"WEBPVP8", "RIFF (little-endian) data, Web/P image", "image/webp"),
    (8, b"WAVEfmt", "RIFF (little-endian) data, WAVE audio", "audio/x-wav"),
    (4, b"ftypisom", "ISO Media", "video/mp4"),
    (0, b"%PDF-", "PDF document", "application/pdf"),
    (0, b"SQLite format 3\0", "SQLite 3.x database", "application/vnd.sqlite3"),
    (0, b"PAR1\x15", "Apache Parquet", "application/octet-stream"),
    (0, b"\0asm", "WebAssembly (wasm) binary module", "application/wasm"),
    (0, b"\x7FELF", "ELF", "application/x-executable"),
];

pub fn describe(data: &[u8]) -> Option<Description> {
    let &(.., name, mime_type) = SIGNATURES
        .iter()
        .find(|(offset, bytes, ..)| data.get(*offset..).is_some_and(|there| there.starts_with(bytes)))?;
    let details = match mime_type {
        "application/gzip" => gzip_details(data),
        "application/pdf" => data.get(5..8).map(|version| format!(", version {}", version.as_bstr())),
        "image/png" => png_details(data),
        _ => None,
    };
    Some(Description::binary(name.to_owned() + &details.unwrap_or_default(), mime_type))
}

fn gzip_details(data: &[u8]) -> Option<String> {
    let (header, rest) = data.split_first_chunk::<10>()?;
    let name = rest
        .split_str("\0")
        .next()
        .filter(|_| header[3] & 0x0C == 0x08)
        .map(|name| format!(", was \"{}\"", name.as_bstr()));
    let system = if header[9] == 3 { ", from Unix" } else { "" };
    Some(format!(
        "{}{system}, original size modulo 2^32 {}",
        name.unwrap_or_default(),
        u32::from_le_bytes(*rest.last_chunk()?)
    ))
}

fn png_details(data: &[u8]) -> Option<String> {
    let number = |offset: usize| Some(u32::from_be_bytes(*data.get(offset..)?.first_chunk()?));
    let &[depth, color, _, _, interlace] = data.get(24..)?.first_chunk()?;
    let color =
        [" grayscale", "", "/color RGB", " colormap", " gray+alpha", "", "/color RGBA"].get(usize::from(color))?;
    Some(format!(
        ", {} x {}, {depth}-bit{color}, {}interlaced",
        number(16)?,
        number(20)?,
        if interlace == 0 { "non-" } else { "" }
    ))
}
