//! Keeps the parser from running out of stack. It has no limit of its own, but it asks for a token at every level, so
//! its input can end there.

use std::cell::Cell;

use swc_common::{BytePos, Span};
use swc_ecma_ast::EsVersion;
use swc_ecma_parser::error::Error;
use swc_ecma_parser::input::Tokens;
use swc_ecma_parser::unstable::{Token, TokenAndSpan, TokenFlags, TokenValue};
use swc_ecma_parser::{Context, SyntaxFlags};

/// Bytes. QuickJS leaves half of the stack free, which is twice this.
const ROOM: usize = 512 << 10;

pub struct Guard {
    top: usize,
    stopped_at: Cell<Option<Span>>,
}

#[inline(never)]
fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

impl Guard {
    pub fn new() -> Self {
        Self { top: stack_position(), stopped_at: Cell::new(None) }
    }

    pub fn over<I>(&self, inner: I) -> Shallow<'_, I> {
        Shallow { inner, guard: self }
    }

    pub fn stopped_at(&self) -> Option<Span> {
        self.stopped_at.get()
    }
}

#[derive(Clone)]
pub struct Shallow<'a, I> {
    inner: I,
    guard: &'a Guard,
}

macro_rules! forward {
    ($($name:ident(&self $(, $arg:ident: $kind:ty)*) -> $result:ty;)*) => {
        $(fn $name(&self $(, $arg: $kind)*) -> $result { self.inner.$name($($arg),*) })*
    };
    ($($name:ident(&mut self $(, $arg:ident: $kind:ty)*) $(-> $result:ty)?;)*) => {
        $(fn $name(&mut self $(, $arg: $kind)*) $(-> $result)? { self.inner.$name($($arg),*) })*
    };
}

impl<I: Tokens> Tokens for Shallow<'_, I> {
    type Checkpoint = I::Checkpoint;

    fn next_token(&mut self) -> TokenAndSpan {
        let mut next = self.inner.next_token();
        if self.guard.stopped_at().is_none() && self.guard.top.saturating_sub(stack_position()) > ROOM {
            self.guard.stopped_at.set(Some(next.span));
        }
        if self.guard.stopped_at().is_some() {
            next.token = Token::Eof;
        }
        next
    }

    forward! {
        ctx(&self) -> Context;
        syntax(&self) -> SyntaxFlags;
        target(&self) -> EsVersion;
        checkpoint_save(&self) -> Self::Checkpoint;
        read_string(&self, span: Span) -> &str;
        start_pos(&self) -> BytePos;
        end_pos(&self) -> BytePos;
        has_errors(&self) -> bool;
        diagnostic_checkpoint_save(&self) -> (usize, usize);
        token_flags(&self) -> TokenFlags;
        clone_token_value(&self) -> Option<TokenValue>;
        get_token_value(&self) -> Option<&TokenValue>;
    }

    forward! {
        set_ctx(&mut self, ctx: Context);
        ctx_mut(&mut self) -> &mut Context;
        checkpoint_load(&mut self, checkpoint: Self::Checkpoint);
        try_load_lookahead(&mut self, checkpoint: Self::Checkpoint) -> bool;
        set_expr_allowed(&mut self, allow: bool);
        set_next_regexp(&mut self, start: Option<BytePos>);
        add_error(&mut self, error: Error);
        add_module_mode_error(&mut self, error: Error);
        take_errors(&mut self) -> Vec<Error>;
        diagnostic_checkpoint_load(&mut self, checkpoint: (usize, usize));
        take_script_module_errors(&mut self) -> Vec<Error>;
        update_token_flags(&mut self, update: impl FnOnce(&mut TokenFlags));
        take_token_value(&mut self) -> Option<TokenValue>;
        set_token_value(&mut self, value: Option<TokenValue>);
        first_token(&mut self) -> TokenAndSpan;
        scan_jsx_token(&mut self) -> TokenAndSpan;
        scan_jsx_open_el_terminal_token(&mut self) -> TokenAndSpan;
        rescan_jsx_open_el_terminal_token(&mut self, reset: BytePos) -> TokenAndSpan;
        rescan_jsx_token(&mut self, reset: BytePos) -> TokenAndSpan;
        rescan_type_gt(&mut self, span: Span) -> TokenAndSpan;
        scan_jsx_identifier(&mut self, start: BytePos) -> TokenAndSpan;
        scan_jsx_attribute_value(&mut self) -> TokenAndSpan;
        rescan_template_token(&mut self, start: BytePos, is_first: bool) -> TokenAndSpan;
    }
}
