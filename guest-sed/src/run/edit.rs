//! The commands that rewrite the pattern space: `s`, `y` and `e`.

use guest_toolkit::prelude::*;

use super::select::search_error;
use super::{Editor, cost_of_copy, reserve};
use crate::replacement::LONG_COPY;
use crate::script::{Substitution, Transliteration};
use guest_regex::Cursor;
use guest_text::utf8;

const MATCHES_PER_TICK: u64 = 256;
/// One search of a longer pattern space could outlast the grace that a deadline gives.
const LONG_SEARCH: usize = 2 << 20;
/// The work between two pauses of such a search.
const UNITS_PER_PAUSE: u32 = 2000;

impl<'a> Editor<'a> {
    /// Returns whether anything was replaced.
    pub(super) async fn substitute(&mut self, command: &'a Substitution) -> Result<bool> {
        let regex = self.regex(&command.pattern)?;
        let (text, result) = (&self.pattern.text, &mut self.spare);
        let (mut cursor, mut copied, mut count) = (Cursor::default(), 0, 0);
        result.clear();
        let mut pausing = if text.len() > LONG_SEARCH && command.replacement.highest_group == 0 {
            regex.pausing_search().map(Box::new)
        } else {
            None
        };
        let cx = self.cx;
        while command.global || count < command.occurrence {
            let found = match (&mut pausing, command.replacement.highest_group) {
                (Some(search), 0) => {
                    cursor.find_pausing(regex, search, text, async || cx.tick(UNITS_PER_PAUSE).await).await
                }
                (None, 0) => cursor.find(regex, text),
                _ => cursor.captures(regex, text, &mut self.captures),
            };
            let Some(found) = found.map_err(search_error)? else { break };
            count += 1;
            if count % MATCHES_PER_TICK == 0 {
                self.cx.tick(MATCHES_PER_TICK as u32).await;
            }
            if count >= command.occurrence {
                reserve(result, (found.start - copied).saturating_add(command.replacement.length_for(found.len())))?;
                result.extend_from_slice(&text[std::mem::replace(&mut copied, found.end)..found.start]);
                if found.len() > LONG_COPY {
                    command.replacement.expand_pausing(cx, text, &text[found], &self.captures, result).await;
                } else {
                    command.replacement.expand(text, &text[found], &self.captures, result);
                }
            }
        }
        if count < command.occurrence {
            return Ok(false);
        }
        reserve(result, text.len() - copied)?;
        result.extend_from_slice(&text[copied..]);
        self.cx.spend(cost_of_copy(result));
        std::mem::swap(&mut self.pattern.text, result);
        self.has_replaced = true;
        Ok(true)
    }

    pub(super) fn transliterate(&mut self, mapping: &Transliteration) {
        let text = &mut self.pattern.text;
        match mapping {
            Transliteration::Bytes(table) => text.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]),
            Transliteration::Characters(pairs) => {
                let mapped = utf8::characters(text)
                    .map(|own| pairs.iter().find(|(from, _)| from == own).map_or(own, |(_, to)| to));
                *text = bstr::concat(mapped);
            }
        }
    }

    /// Replaces the pattern space by the output of running it.
    pub(super) async fn execute_pattern(&mut self) -> Result {
        self.pattern.text = self.shell_output(&self.pattern.text).await?;
        self.pattern.text.pop_if(|last| *last == self.settings.terminator);
        Ok(())
    }

    pub(super) async fn shell_output(&self, command: &[u8]) -> Result<Vec<u8>> {
        let (child, (reader, writer)) = (self.cx.fork()?, self.cx.pipe());
        child.set_file(1, writer)?;
        child
            .start_program(vec![b"/bin/sh".to_vec(), b"-c".to_vec(), command.to_vec()])
            .context("couldn't exec /bin/sh")?;
        let output = reader.read_to_end().await?;
        child.wait().await;
        Ok(output)
    }
}
