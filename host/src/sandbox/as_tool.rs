//! The sandbox as one tool for a model: what it takes, and what it gives back.

use serde_json::{Value, json};

use super::Sandbox;
use crate::system::entropy;
use crate::{Language, Result, hex};

const SAVED_OUTPUT: &str = "/tmp/output";

impl Sandbox {
    /// The JSON Schema of the arguments `code` and `lang`. [`Sandbox::system_prompt`] is the tool's description.
    pub fn tool_schema() -> Value {
        let names = Vec::from_iter(Language::AVAILABLE.iter().map(|language| language.as_str()));
        let meanings =
            Vec::from_iter(Language::AVAILABLE.iter().map(|it| format!("{} for {}", it.as_str(), it.title())));
        let properties = json!({
            "code": { "type": "string", "description": "The script." },
            "lang": { "type": "string", "enum": names, "description": meanings.join(", ") + "." },
        });
        json!({ "type": "object", "properties": properties, "required": ["code", "lang"], "additionalProperties": false })
    }

    /// A run's output as a model should see it. Of more than `max_characters` the head and tail are kept, and the
    /// whole is saved in the sandbox, to a file that the text names.
    pub fn text_for_model(&mut self, stdout: &str, stderr: &str, status: u8, max_characters: usize) -> String {
        let errors = if stderr.is_empty() { String::new() } else { format!("[stderr]\n{}", stderr.trim_end()) };
        let mut text = join_lines(stdout.strip_suffix('\n').unwrap_or(stdout), &errors);
        let (length, half) = (text.chars().count(), max_characters / 2);
        if length > max_characters {
            let place = match self.save_output(&text) {
                Ok(path) => format!("the whole output is in {path}"),
                Err(_) => "the whole could not be saved, so print less".into(),
            };
            let offset = |characters| text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset);
            let (head, tail) = (&text[..offset(half)], &text[offset(length - half)..]);
            text = format!("{head}\n[{} characters cut; {place}]\n{tail}", length - 2 * half);
        }
        match status {
            0 if text.is_empty() => "(no output)".into(),
            0 => text,
            _ => join_lines(&text, &format!("[exit status {status}]")),
        }
    }

    fn save_output(&mut self, text: &str) -> Result<String> {
        let path = format!("{SAVED_OUTPUT}/{}.txt", hex(&entropy::<4>()?));
        self.write_file(&path, format!("{text}\n")).map(|()| path)
    }
}

fn join_lines(first: &str, second: &str) -> String {
    [first, second].join(if first.is_empty() || second.is_empty() { "" } else { "\n" })
}
