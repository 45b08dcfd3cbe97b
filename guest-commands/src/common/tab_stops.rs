//! Tab stops, for `expand` and `unexpand`.

const FARTHEST: usize = 1 << 20;

pub struct TabStops {
    stops: Vec<usize>,
    /// Past the listed stops, there is one every `step` columns from `origin`.
    repeat: Option<(usize, usize)>,
}

impl TabStops {
    /// Reads the values of `-t`: one width, or positions of which the last may be `/N` or `+N`.
    pub fn parse(lists: &[bstr::BString]) -> Result<TabStops, String> {
        let (mut stops, mut repeat) = (Vec::new(), None);
        for item in String::from_utf8_lossy(&bstr::join(",", lists)).split([',', ' ']).filter(|item| !item.is_empty()) {
            let column = match item.trim_start_matches(['/', '+']).parse() {
                Ok(0) => return Err("tab size cannot be 0".into()),
                Ok(FARTHEST..) => return Err(format!("tab stop is too large ‘{item}’")),
                Ok(column) => column,
                Err(_) => return Err(format!("tab size contains invalid character(s): ‘{item}’")),
            };
            let last = stops.last().copied().unwrap_or(0);
            match item.as_bytes()[0] {
                b'/' => repeat = Some((0, column)),
                b'+' => repeat = Some((last, column)),
                _ if column <= last => return Err("tab sizes must be ascending".into()),
                _ => stops.push(column),
            }
        }
        if stops.len() < 2 && repeat.is_none() {
            repeat = Some((0, stops.pop().unwrap_or(8)));
        }
        Ok(TabStops { stops, repeat })
    }

    /// The first stop after `column`, if there is one.
    pub fn after(&self, column: usize) -> Option<usize> {
        let listed = self.stops.get(self.stops.partition_point(|&stop| stop <= column)).copied();
        listed.or_else(|| {
            self.repeat.map(|(origin, step)| column.saturating_add(step - column.saturating_sub(origin) % step))
        })
    }
}
