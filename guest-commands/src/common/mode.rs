//! File modes as text: `u+x,go-w` and `644` coming in, `-rw-r--r--` going out.
use guest_kernel::{Kind, Metadata};

const SET_IDS: u32 = 0o6000;

/// What the mode `old` becomes under `change`, or `None` if that is not a valid mode.
pub fn apply(change: &[u8], old: u32, is_directory: bool, umask: u32) -> Option<u32> {
    if change.first()?.is_ascii_digit() {
        // A directory keeps its set-id bits unless the number is long enough to spell them out.
        let kept = if is_directory && change.len() < 5 { old & SET_IDS } else { 0 };
        return Some(octal(change)? | kept);
    }
    change.split(|&byte| byte == b',').try_fold(old, |mode, clause| apply_clause(clause, mode, is_directory, umask))
}

fn octal(digits: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, 8).ok().filter(|&mode| mode <= 0o7777)
}

fn apply_clause(clause: &[u8], mut mode: u32, is_directory: bool, umask: u32) -> Option<u32> {
    let is_operator = |byte: &u8| b"+-=".contains(byte);
    let (who, mut rest) = clause.split_at(clause.iter().position(is_operator)?);
    let named = who.iter().try_fold(0, |named, letter| {
        Some(named | [0o4700, 0o2070, 0o1007, 0o7777][b"ugoa".iter().position(|known| known == letter)?])
    })?;
    while let Some((operator, after)) = rest.split_first() {
        let (letters, after) = after.split_at(after.iter().position(is_operator).unwrap_or(after.len()));
        let bits = match letters {
            [b'0'..=b'7', ..] if named == 0 => octal(letters)?,
            _ => permission_bits(letters, mode, is_directory)? & if named == 0 { !umask } else { named },
        };
        let replaced = if named == 0 { 0o7777 } else { named } & if is_directory { !SET_IDS } else { !0 };
        mode = match operator {
            b'+' => mode | bits,
            b'-' => mode & !bits,
            _ => mode & !replaced | bits,
        };
        rest = after;
    }
    Some(mode)
}

fn permission_bits(letters: &[u8], mode: u32, is_directory: bool) -> Option<u32> {
    match letters {
        b"u" => Some((mode >> 6 & 7) * 0o111),
        b"g" => Some((mode >> 3 & 7) * 0o111),
        b"o" => Some((mode & 7) * 0o111),
        _ => letters.iter().try_fold(0, |bits, letter| {
            let search = if is_directory || mode & 0o111 != 0 { 0o111 } else { 0 };
            Some(
                bits | [0o444, 0o222, 0o111, search, SET_IDS, 0o1000]
                    [b"rwxXst".iter().position(|known| known == letter)?],
            )
        }),
    }
}

/// Such as `rwxr-xr-x`.
pub fn permissions(mode: u32) -> String {
    let triple = |shift: u32, special: u32, letters: [char; 2]| {
        let letter = |bit: u32, letter| if mode >> shift & bit != 0 { letter } else { '-' };
        let last = if mode & special == 0 { letter(1, 'x') } else { letters[(mode >> shift & 1) as usize] };
        [letter(4, 'r'), letter(2, 'w'), last]
    };
    [triple(6, 0o4000, ['S', 's']), triple(3, 0o2000, ['S', 's']), triple(0, 0o1000, ['T', 't'])]
        .concat()
        .into_iter()
        .collect()
}

/// Such as `drwxr-xr-x`.
pub fn describe(metadata: &Metadata) -> String {
    let kind = match metadata.kind {
        Kind::File => '-',
        Kind::Directory => 'd',
        Kind::Symlink => 'l',
        Kind::Fifo => 'p',
        Kind::Device(_) => 'c',
    };
    format!("{kind}{}", permissions(metadata.mode))
}

/// Such as `regular file`.
pub fn kind_name(metadata: &Metadata) -> &'static str {
    match metadata.kind {
        Kind::File if metadata.size == 0 => "regular empty file",
        Kind::File => "regular file",
        Kind::Directory => "directory",
        Kind::Symlink => "symbolic link",
        Kind::Fifo => "fifo",
        Kind::Device(_) => "character special file",
    }
}
