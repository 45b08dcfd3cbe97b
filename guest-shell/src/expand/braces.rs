//! Brace expansion, which rewrites a word's source text before anything else sees it.

use guest_kernel::Process;

use crate::limits::{MAX_TEXT, MAX_WORDS};
use crate::syntax::MAX_NESTING;
use crate::text::decimal;

type Texts = Vec<Vec<u8>>;

/// About what a word takes besides its text, here and among the fields that it then becomes.
const WORD_OVERHEAD: usize = 64;

/// The words that `source` stands for, or `None` if they would pass a limit.
pub async fn expand(source: &[u8], process: &Process) -> Option<Texts> {
    expand_within(source, MAX_NESTING, process).await
}

/// The `count` words of `words`, which have at most `size` bytes in all.
async fn collect(words: impl Iterator<Item = Vec<u8>>, count: usize, size: usize, process: &Process) -> Option<Texts> {
    process.has_room_for(count * WORD_OVERHEAD + 2 * size).then_some(())?;
    let mut texts = Texts::with_capacity(count);
    for word in words {
        process.tick(2).await;
        texts.push(word);
    }
    Some(texts)
}

async fn expand_within(source: &[u8], levels: usize, process: &Process) -> Option<Texts> {
    let (mut words, mut done) = (vec![Vec::new()], 0);
    for group in groups(source) {
        if group.open < done {
            continue;
        }
        let items = if group.commas.is_empty() {
            let Some(sequence) = Sequence::parse(&source[group.open + 1..group.close]) else { continue };
            sequence.items(process).await?
        } else {
            let (mut items, mut size, mut start) = (Texts::new(), 0, group.open + 1);
            for end in group.commas.into_iter().chain([group.close]) {
                let mut more = Box::pin(expand_within(&source[start..end], levels.checked_sub(1)?, process)).await?;
                size += more.iter().map(Vec::len).sum::<usize>();
                items.append(&mut more);
                (items.len() <= MAX_WORDS && size <= MAX_TEXT).then_some(())?;
                start = end + 1;
            }
            items
        };
        words = if done == 0 && group.open == 0 {
            items
        } else {
            product(&words, &source[done..group.open], &items, process).await?
        };
        done = group.close + 1;
    }
    if done == source.len() { Some(words) } else { product(&words, &source[done..], &[Vec::new()], process).await }
}

async fn product(prefixes: &[Vec<u8>], middle: &[u8], suffixes: &[Vec<u8>], process: &Process) -> Option<Texts> {
    let longest = |texts: &[Vec<u8>]| texts.iter().map(Vec::len).max().unwrap_or(0);
    let count = prefixes.len().checked_mul(suffixes.len()).filter(|&count| count <= MAX_WORDS)?;
    let size =
        count.checked_mul(longest(prefixes) + middle.len() + longest(suffixes)).filter(|&size| size <= MAX_TEXT)?;
    let words = prefixes.iter().flat_map(|prefix| suffixes.iter().map(move |suffix| [prefix, middle, suffix].concat()));
    collect(words, count, size, process).await
}

struct Group {
    open: usize,
    commas: Vec<usize>,
    has_dots: bool,
    close: usize,
}

/// Every matched pair of braces outside quotes and expansions, in order of opening.
fn groups(source: &[u8]) -> Vec<Group> {
    let (mut closed, mut open, mut at) = (Vec::new(), Vec::<Group>::new(), 0);
    while let Some(byte) = source.get(at) {
        match byte {
            b'{' => open.push(Group { open: at, commas: Vec::new(), has_dots: false, close: 0 }),
            b',' => open.last_mut().into_iter().for_each(|group| group.commas.push(at)),
            b'.' if source.get(at + 1) == Some(&b'.') => {
                open.last_mut().into_iter().for_each(|group| group.has_dots = true)
            }
            // An outermost brace stays open until it has something to expand, as in `{a},b}`, unless the word starts with `{}`.
            b'}' if at > 1 && matches!(&open[..], [only] if only.commas.is_empty() && !only.has_dots) => {}
            b'}' => closed.extend(open.pop().map(|group| Group { close: at, ..group })),
            _ => {}
        }
        at += protected_length(&source[at..]);
    }
    closed.sort_unstable_by_key(|group| group.open);
    closed
}

/// The length of the escape, quoted string or expansion that starts `text`; else 1.
fn protected_length(text: &[u8]) -> usize {
    let (mut closers, mut at) = (Vec::new(), 0);
    loop {
        let inside = closers.last().copied();
        at += match &text[at.min(text.len())..] {
            [] => return at,
            [byte, ..] if Some(*byte) == inside => closers.pop().map_or(1, |_| 1),
            _ if inside == Some(b'\'') => 1,
            [b'\\', ..] => 2,
            [b'$', bracket @ (b'{' | b'('), ..] => {
                closers.push(if *bracket == b'{' { b'}' } else { b')' });
                2
            }
            [byte, ..] => {
                closers.extend(match (byte, inside) {
                    (_, Some(b'"' | b'`')) => None,
                    (b'\'' | b'"' | b'`', _) => Some(*byte),
                    (b'(', Some(b')')) => Some(b')'),
                    _ => None,
                });
                1
            }
        };
        if closers.is_empty() {
            return at;
        }
    }
}

/// `{first..last..step}`
struct Sequence {
    first: i64,
    last: i64,
    step: u64,
    letters: bool,
    /// For padding with zeros.
    width: usize,
}

impl Sequence {
    fn parse(text: &[u8]) -> Option<Self> {
        let mut pieces = str::from_utf8(text.get(..text.len().min(80)).filter(|start| start.len() == text.len())?)
            .ok()?
            .splitn(3, "..");
        let (first, last) = (pieces.next()?, pieces.next()?);
        let step = pieces.next().map_or(Ok(1), str::parse::<i64>).ok()?.unsigned_abs().max(1);
        if let ([first], [last]) = (first.as_bytes(), last.as_bytes())
            && first.is_ascii_alphabetic()
            && last.is_ascii_alphabetic()
        {
            return Some(Self { first: i64::from(*first), last: i64::from(*last), step, letters: true, width: 0 });
        }
        let padded = [first, last].iter().any(|end| matches!(end.as_bytes(), [b'0', _, ..] | [b'-', b'0', _, ..]));
        let width = if padded { first.len().max(last.len()) } else { 0 };
        Some(Self { first: first.parse().ok()?, last: last.parse().ok()?, step, letters: false, width })
    }

    async fn items(&self, process: &Process) -> Option<Texts> {
        let steps = Some(self.first.abs_diff(self.last) / self.step).filter(|&steps| steps < MAX_WORDS as u64)?;
        let direction = if self.first <= self.last { 1 } else { -1 };
        let numbers =
            (0..=steps).map(|index| self.first.wrapping_add(((index * self.step) as i64).wrapping_mul(direction)));
        let (count, longest) = (steps as usize + 1, self.render(self.first).len().max(self.render(self.last).len()));
        collect(numbers.map(|number| self.render(number)), count, count * longest, process).await
    }

    fn render(&self, number: i64) -> Vec<u8> {
        match number as u8 {
            b'\\' if self.letters => b"''".to_vec(),
            b'`' if self.letters => b"\\`".to_vec(),
            letter if self.letters => vec![letter],
            _ if self.width == 0 => decimal(number),
            _ => format!("{number:0width$}", width = self.width).into(),
        }
    }
}
