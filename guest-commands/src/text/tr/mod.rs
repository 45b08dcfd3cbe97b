//! `tr`.

use guest_toolkit::prelude::*;

mod set;

use crate::common::operands::{at_most, curly};
use set::Set;

/// Replace, delete or squeeze bytes of standard input.
///
/// A SET holds bytes, ranges (`a-z`), classes (`[:digit:]`), escapes (`\n`, `\012`) and repeats (`[x*3]`).
#[derive(Args)]
#[command(synopsis = "[OPTION]... SET1 [SET2]", options_first)]
pub struct Tr {
    /// Use the bytes that are not in SET1.
    #[flag(short = 'c', short = 'C', long)]
    complement: bool,
    /// Delete the bytes in SET1.
    #[flag(short = 'd', long)]
    delete: bool,
    /// Reduce each run of a byte in the last SET to one.
    #[flag(short = 's', long)]
    squeeze_repeats: bool,
    /// Cut SET1 to the length of SET2.
    #[flag(short = 't', long)]
    truncate_set1: bool,
    #[operands(value = "SET", required)]
    sets: Vec<BString>,
}

impl Command for Tr {
    async fn run(self, cx: &Context) -> Result {
        self.check_operands()?;
        let mut first = Set::parse(&self.sets[0])?;
        let mut second = self.sets.get(1).map(|text| Set::parse(text)).transpose()?;
        if first.filler.is_some() {
            fail!("the [c*] repeat construct may not appear in string1");
        }
        if self.complement {
            let members = first.members();
            first.bytes = (0..=u8::MAX).filter(|&byte| !members[usize::from(byte)]).collect();
        }
        let mut mapping: [u8; 256] = std::array::from_fn(|byte| byte as u8);
        if let Some(second) = second.as_mut().filter(|_| !self.delete) {
            self.extend(second, first.bytes.len())?;
            first.bytes.iter().zip(&second.bytes).for_each(|(&from, &to)| mapping[usize::from(from)] = to);
        }
        let deleted = if self.delete { first.members() } else { [false; 256] };
        let squeezed = if self.squeeze_repeats { second.unwrap_or(first).members() } else { [false; 256] };
        let (mut input, mut previous, mut buffer) = (cx.stdin()?, None, Vec::new());
        while let Some(chunk) = input.next_chunk().await? {
            chunk.clone_into(&mut buffer);
            if self.delete {
                retain(&mut buffer, |byte| !deleted[usize::from(byte)]);
            }
            if !self.delete && self.sets.len() > 1 {
                for_each_byte(&mut buffer, |byte| *byte = mapping[usize::from(*byte)]);
            }
            if self.squeeze_repeats {
                retain(&mut buffer, |byte| (previous.replace(byte) != Some(byte)) | !squeezed[usize::from(byte)]);
            }
            cx.stdout.write_all(&buffer).await?;
        }
        Ok(())
    }
}

impl Tr {
    fn check_operands(&self) -> Result {
        let missing = |reason| {
            Err(Error::Usage(format!(
                "missing operand after {}\nTwo strings must be given when {reason}.",
                curly(&self.sets[0])
            )))
        };
        match (self.delete, self.squeeze_repeats, &self.sets[..]) {
            (false, false, [_]) => missing("translating"),
            (true, true, [_]) => missing("both deleting and squeezing repeats"),
            (true, false, [_, extra, ..]) => Err(Error::Usage(format!(
                "extra operand {}\nOnly one string may be given when deleting without squeezing repeats.",
                curly(extra)
            ))),
            _ => at_most(&self.sets, 2),
        }
    }

    /// Makes the second set as long as the first.
    fn extend(&self, second: &mut Set, length: usize) -> Result {
        if second.has_other_class {
            fail!("when translating, the only character classes that may appear in\nstring2 are 'upper' and 'lower'");
        }
        let missing = length.saturating_sub(second.bytes.len());
        match (second.filler, second.bytes.last()) {
            (Some((at, byte)), _) => drop(second.bytes.splice(at..at, std::iter::repeat_n(byte, missing))),
            _ if self.truncate_set1 || missing == 0 => {}
            (None, Some(&last)) => second.bytes.resize(length, last),
            (None, None) => fail!("when not truncating set1, string2 must be non-empty"),
        }
        Ok(())
    }
}

/// Unrolled, because in WebAssembly each turn of a loop also checks the deadline.
fn for_each_byte(bytes: &mut [u8], mut visit: impl FnMut(&mut u8)) {
    let (groups, rest) = bytes.as_chunks_mut::<8>();
    for group in groups {
        group.iter_mut().for_each(&mut visit);
    }
    rest.iter_mut().for_each(visit);
}

/// `Vec::retain` without a branch that the data decides.
fn retain(bytes: &mut Vec<u8>, mut keeps: impl FnMut(u8) -> bool) {
    let mut length = 0;
    for index in 0..bytes.len() {
        let byte = bytes[index];
        bytes[length] = byte;
        length += usize::from(keeps(byte));
    }
    bytes.truncate(length);
}
