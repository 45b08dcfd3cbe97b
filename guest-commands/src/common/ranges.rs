//! Lists of positions such as `1,3-5,8-`, for `cut` and `numfmt`.
use std::ops::Range;

/// Sorted ranges, counted from 0, that do not overlap.
pub struct Ranges(pub Vec<Range<usize>>);

impl Ranges {
    /// `of_fields` chooses the wording of errors.
    pub fn parse(list: &[u8], of_fields: bool) -> Result<Ranges, String> {
        let (plural, singular) =
            if of_fields { ("fields", "field value") } else { ("byte/character positions", "byte/character position") };
        let position = |text: &str, default| match text.parse::<u64>() {
            _ if text.is_empty() => Ok(default),
            Ok(0) => Err(format!("{plural} are numbered from 1")),
            Ok(number) => Ok(usize::try_from(number).unwrap_or(usize::MAX)),
            Err(_) => Err(format!("invalid {singular} ‘{text}’")),
        };
        let mut ranges = Vec::new();
        for item in String::from_utf8_lossy(list).split([',', ' ', '\t']) {
            let (first, last) = match item.split_once('-').unwrap_or((item, item)) {
                _ if item.is_empty() => return Err(format!("{plural} are numbered from 1")),
                ("", "") => return Err("invalid range with no endpoint: -".into()),
                (first, last) => (position(first, 1)?, position(last, usize::MAX)?),
            };
            if first > last {
                return Err("invalid decreasing range".into());
            }
            ranges.push(first - 1..last);
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Ok(Ranges(ranges))
    }

    pub fn complement(&self) -> Ranges {
        let starts = [0].into_iter().chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([usize::MAX]);
        Ranges(starts.zip(ends).map(|(start, end)| start..end).filter(|range| !range.is_empty()).collect())
    }

    pub fn contains(&self, position: usize) -> bool {
        self.0.iter().any(|range| range.contains(&position))
    }
}
