//! Commands that encode, dump and checksum bytes.

pub mod base;
pub mod checksum;
pub mod dos2unix;
pub mod hexdump;
pub mod iconv;
pub mod od;
pub mod openssl;
pub mod strings;
pub mod sum;
pub mod xxd;
