//! The gzip format, read and written a piece at a time.
use flate2::{Compress, Compression, Crc, Decompress, FlushCompress, FlushDecompress, Status};
use guest_kernel::CHUNK;
use guest_toolkit::prelude::*;

const MAGIC: &[u8] = b"\x1f\x8b";
const HAS_HEADER_CRC: u8 = 2;
const HAS_EXTRA: u8 = 4;
const HAS_NAME: u8 = 8;
const HAS_COMMENT: u8 = 16;
const UNIX: u8 = 3;

/// Work units for each byte packed; unpacking is several times quicker.
pub fn cost(bytes: usize) -> u32 {
    (bytes / 4) as u32 + 1
}

#[derive(Default)]
pub struct Header {
    pub name: Option<Vec<u8>>,
    pub modified: u32,
    pub length: usize,
}

/// Appends the raw deflate form of `data`.
pub fn deflate(state: &mut Compress, mut data: &[u8], is_last: bool, out: &mut Vec<u8>) -> Result {
    loop {
        out.reserve(CHUNK);
        let before = state.total_in();
        let status = state.compress_vec(data, out, if is_last { FlushCompress::Finish } else { FlushCompress::None });
        data = &data[(state.total_in() - before) as usize..];
        if status.context("deflate")? == Status::StreamEnd || (data.is_empty() && !is_last) {
            return Ok(());
        }
    }
}

/// Appends a bounded amount of unpacked data. Returns how much input it took, and whether the stream has ended.
pub fn inflate(state: &mut Decompress, data: &[u8], out: &mut Vec<u8>) -> Result<(usize, bool)> {
    out.reserve(CHUNK);
    let before = (state.total_in(), state.total_out());
    match state.decompress_vec(data, out, FlushDecompress::None) {
        Err(_) => fail!("invalid compressed data--format violated"),
        Ok(Status::Ok | Status::BufError) if before == (state.total_in(), state.total_out()) => {
            fail!("unexpected end of file")
        }
        Ok(status) => Ok(((state.total_in() - before.0) as usize, status == Status::StreamEnd)),
    }
}

pub struct Packer {
    state: Compress,
    checksum: Crc,
}

impl Packer {
    pub fn new(level: u32, header: &Header, out: &mut Vec<u8>) -> Packer {
        out.extend(MAGIC.iter().chain(&[8, if header.name.is_some() { HAS_NAME } else { 0 }]));
        out.extend(header.modified.to_le_bytes());
        out.extend([u8::from(level == 9) * 2 + u8::from(level == 1) * 4, UNIX]);
        out.extend(header.name.iter().flat_map(|name| name.iter().chain(&[0])));
        Packer { state: Compress::new(Compression::new(level), false), checksum: Crc::new() }
    }

    pub fn pack(&mut self, data: &[u8], out: &mut Vec<u8>) -> Result {
        self.checksum.update(data);
        deflate(&mut self.state, data, false, out)
    }

    /// Returns the size of the data before and after packing.
    pub fn finish(mut self, out: &mut Vec<u8>) -> Result<(u64, u64)> {
        deflate(&mut self.state, b"", true, out)?;
        out.extend([self.checksum.sum(), self.checksum.amount()].into_iter().flat_map(u32::to_le_bytes));
        Ok((self.state.total_in(), self.state.total_out()))
    }
}

/// Reads the members of a gzip file as one stream. Other input is passed through as it is.
pub struct Unpacker {
    input: Reader,
    /// None if the input is not compressed.
    pub header: Option<Header>,
    member: Option<(Decompress, Crc)>,
    pub packed_size: u64,
    pub has_trailing_garbage: bool,
}

impl Unpacker {
    pub async fn new(input: Reader) -> Result<Unpacker> {
        let mut unpacker = Unpacker { input, header: None, member: None, packed_size: 0, has_trailing_garbage: false };
        unpacker.header = unpacker.start_member().await?;
        Ok(unpacker)
    }

    /// The first bytes of input that is not compressed.
    pub fn peek(&self) -> &[u8] {
        self.input.buffered()
    }

    async fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.input.next_bytes(N).await?.try_into().or(Err("unexpected end of file".to_owned().into()))
    }

    async fn start_member(&mut self) -> Result<Option<Header>> {
        while self.input.buffered().len() < MAGIC.len() && self.input.fill().await? {}
        if !self.input.buffered().starts_with(MAGIC) {
            return Ok(None);
        }
        let [_, _, method, flags, time @ .., _, _] = self.take::<10>().await?;
        if method != 8 {
            fail!("unknown method {method} -- not supported");
        }
        let mut header = Header { name: None, modified: u32::from_le_bytes(time), length: 10 };
        if flags & HAS_EXTRA != 0 {
            let length = u16::from_le_bytes(self.take().await?).into();
            header.length += 2 + self.input.next_bytes(length).await?.len();
        }
        for field in [HAS_NAME, HAS_COMMENT].into_iter().filter(|field| flags & field != 0) {
            let text = self.input.next_line(0).await?.unwrap_or_default();
            header.length += text.len();
            header.name = header.name.or(text.strip_suffix(b"\0").filter(|_| field == HAS_NAME).map(Vec::from));
        }
        if flags & HAS_HEADER_CRC != 0 {
            header.length += self.take::<2>().await?.len();
        }
        self.member = Some((Decompress::new(false), Crc::new()));
        Ok(Some(header))
    }

    /// Appends the next piece, which may be empty. Says whether there may be more.
    pub async fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let Some((state, checksum)) = &mut self.member else {
            let chunk = if self.header.is_none() { self.input.next_chunk().await? } else { None };
            return Ok(chunk.map(|chunk| out.extend_from_slice(chunk)).is_some());
        };
        self.input.at_end().await?;
        let start = out.len();
        let (taken, has_ended) = inflate(state, self.input.buffered(), out)?;
        self.packed_size += self.input.consume(taken).len() as u64;
        checksum.update(&out[start..]);
        if has_ended {
            let expected = [(checksum.sum(), "crc"), (checksum.amount(), "length")];
            self.member = None;
            for (number, name) in expected {
                if self.take().await? != number.to_le_bytes() {
                    fail!("invalid compressed data--{name} error");
                }
            }
            self.start_member().await?;
            self.has_trailing_garbage = self.member.is_none() && self.input.buffered().iter().any(|byte| *byte != 0);
        }
        Ok(true)
    }
}
