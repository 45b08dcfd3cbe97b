//! Redirections and the bodies of here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::word::WordBuilder;
use super::{Parser, Result};
use crate::syntax::ast::*;
use crate::syntax::tokens::{self, RedirectToken};

impl Parser<'_> {
    pub(super) fn redirection(&mut self) -> Result<Option<Redirection>> {
        self.skip_blanks();
        let Some((descriptor, token)) = self.take(tokens::redirection) else { return Ok(None) };
        self.skip_blanks();
        if self.peek().is_none() {
            return Err(self.error("syntax error near unexpected token `newline'".into()));
        }
        let word = self.word()?;
        let action = match token {
            RedirectToken::Operator(operator) => RedirectAction::Word(operator, word),
            RedirectToken::HereDocument { strip_tabs } => {
                let delimiter = without_quotes(&word.source);
                let quoted = delimiter.len() != word.source.len();
                let document = Rc::new(HereDocument { delimiter, quoted, strip_tabs, body: OnceCell::new() });
                self.pending_documents.push(document.clone());
                RedirectAction::HereDocument(document)
            }
        };
        Ok(Some(Redirection { descriptor, action }))
    }

    pub(super) fn read_pending_documents(&mut self) {
        for document in std::mem::take(&mut self.pending_documents) {
            let line = self.line();
            let text = self.document_text(&document, line);
            let mut word = WordBuilder::default();
            let body = if document.quoted {
                word.literal(&text, true);
                word.finish(text.into())
            } else {
                self.inner(&text, line).whole_document().unwrap_or_else(|error| {
                    word.part(PartKind::Invalid(error.message.into()), true);
                    word.finish(text.as_slice().into())
                })
            };
            document.body.get_or_init(|| body);
        }
    }

    fn document_text(&mut self, document: &HereDocument, first_line: u32) -> Vec<u8> {
        let mut text = Vec::new();
        while self.peek().is_some() {
            while document.strip_tabs && self.eat("\t") {}
            if self.open_substitutions > 0
                && self.rest().strip_prefix(&*document.delimiter).is_some_and(|after| after.starts_with(b")"))
            {
                self.at += document.delimiter.len();
                return text;
            }
            let start = text.len();
            while self.append_line(&mut text) && !document.quoted {
                text.pop();
            }
            if text[start..] == *document.delimiter {
                text.truncate(start);
                return text;
            }
            text.push(b'\n');
        }
        self.warnings.push(format!(
            "warning: here-document at line {} delimited by end-of-file (wanted `{}')",
            first_line.saturating_sub(1),
            String::from_utf8_lossy(&document.delimiter)
        ));
        text
    }

    /// Appends a line without its end, and says whether a backslash continues it.
    fn append_line(&mut self, text: &mut Vec<u8>) -> bool {
        let line = self.take(nom::bytes::complete::take_till(|byte| byte == b'\n')).unwrap_or_default();
        let backslashes = line.iter().rev().take_while(|&&byte| byte == b'\\').count();
        text.extend_from_slice(line);
        self.eat("\n") && backslashes % 2 == 1
    }
}

fn without_quotes(source: &[u8]) -> Text {
    let (mut text, mut open_quote, mut bytes) = (Vec::new(), None, source.iter().copied());
    while let Some(byte) = bytes.next() {
        match (byte, open_quote) {
            (b'\'' | b'"', None) => open_quote = Some(byte),
            _ if open_quote == Some(byte) => open_quote = None,
            (b'\\', None) => text.extend(bytes.next()),
            _ => text.push(byte),
        }
    }
    text.into()
}
