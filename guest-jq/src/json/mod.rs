//! JSON text, in and out. Neither direction recurses.
mod escape;
mod reader;
mod writer;

pub(crate) use escape::unescape;
pub use reader::{Reader, parse_all, parse_one};
pub(crate) use writer::to_string;
pub use writer::{Indent, Palette, Style, write};

/// How deeply values may nest when read or written.
pub(crate) const MAX_DEPTH: usize = 10_000;

#[cfg(test)]
mod tests {
    use super::Reader;

    /// Every value, and then the error if there is one.
    fn read_in_pieces(text: &[u8], size: usize, streaming: bool) -> Vec<String> {
        let (mut reader, mut results) = (Reader::new(streaming, false), Vec::new());
        for piece in text.chunks(size).map(Some).chain([None]) {
            match piece {
                Some(piece) => reader.feed(piece),
                None => reader.end(),
            }
            while let Some(result) = reader.next_value().transpose() {
                match result {
                    Ok(value) => results.push(value.to_json()),
                    Err(problem) => return [results, vec![problem]].concat(),
                }
            }
        }
        results
    }

    #[test]
    fn the_size_of_pieces_never_changes_what_is_read() {
        let text =
            r#"{"a\\":[1.50,-2e3,"é\n\ud83d\ude00"],"":{}} true 12 "long enough to fill a word" [[],null]"#.as_bytes();
        for (end, streaming) in (1..=text.len()).flat_map(|end| [(end, false), (end, true)]) {
            let whole = read_in_pieces(&text[..end], end, streaming);
            (1..5).for_each(|size| assert_eq!(read_in_pieces(&text[..end], size, streaming), whole, "{end} {size}"));
        }
        assert_eq!(read_in_pieces(text, 3, false).len(), 5);
    }
}
