//! Reads JavaScript and TypeScript, with swc's parser. A script that QuickJS takes as it is never comes here.
//!
//! Types are overwritten with spaces, so what is left keeps its lines and columns:
//!
//! ```text
//! const total: number = sum<Cents>(rows as Row[]);
//! const total         = sum       (rows         );
//! ```
//!
//! Enums, namespaces and parameter properties need new text. It goes on the same lines, and each insertion is reported,
//! so that a stack trace can take it back out of a column.

mod classes;
mod edits;
pub mod facts;
mod lowering;
mod modules;
mod shallow;
mod strip;
mod survey;

use swc_common::{BytePos, Spanned};
use swc_ecma_ast::{EsVersion, Module, ModuleDecl, ModuleItem};
use swc_ecma_parser::{Lexer, Parser, StringInput, Syntax, TsSyntax};
use swc_ecma_visit::VisitWith;

use edits::Edits;
pub use edits::Shift;
use survey::Survey;

const TOO_DEEP: &str = "The code is nested too deeply";

/// Lines and columns count from 1, and columns count bytes, as QuickJS's do.
pub struct SourceError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl SourceError {
    fn new(source: &str, at: usize, message: impl Into<String>) -> Self {
        let before = &source.as_bytes()[..at.min(source.trim_end().len())];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |found| found + 1);
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        Self { line, column: before.len() - line_start + 1, message: message.into() }
    }
}

pub struct Stripped {
    /// `None` if there were no types.
    pub code: Option<String>,
    pub shifts: Vec<Shift>,
    /// Whether it imports, exports, or uses `import.meta`, once its types are gone.
    pub is_module: bool,
    /// Whether it has `await` outside any function.
    pub awaits: bool,
    /// Whether it has `return` outside any function.
    pub returns: bool,
}

/// swc keeps position 0 for nodes that have none.
fn start(node: &impl Spanned) -> usize {
    node.span_lo().0.saturating_sub(1) as usize
}

fn end(node: &impl Spanned) -> usize {
    node.span_hi().0.saturating_sub(1) as usize
}

/// The tree is shallow enough to walk. Mistakes that the parser can read past are left for QuickJS to find.
fn parse(source: &str) -> Result<(Module, Survey), SourceError> {
    let syntax = Syntax::Typescript(TsSyntax { decorators: true, no_early_errors: true, ..TsSyntax::default() });
    let input = StringInput::new(source, BytePos(1), BytePos(source.len() as u32 + 1));
    let guard = shallow::Guard::new();
    let parsed = Parser::new_from(guard.over(Lexer::new(syntax, EsVersion::latest(), input, None))).parse_module();
    if let Some(place) = guard.stopped_at() {
        return Err(SourceError::new(source, start(&place), TOO_DEEP));
    }
    let module = parsed.map_err(|error| SourceError::new(source, start(&error), error.kind().msg()))?;
    let mut survey = Survey::default();
    module.visit_with(&mut survey);
    if let Some(place) = survey.too_deep {
        // Dropping it would recurse as deep.
        std::mem::forget(module);
        return Err(SourceError::new(source, start(&place), TOO_DEEP));
    }
    Ok((module, survey))
}

/// As in TypeScript, an import that is never used as a value goes too: always if `is_typescript`, else if there are types.
pub fn strip(source: &str, is_typescript: bool) -> Result<Stripped, SourceError> {
    let (module, survey) = parse(source)?;
    let mut stripper = strip::Stripper::new(Edits::new(source), &survey.values);
    module.visit_with(&mut stripper);
    if let Some((place, message)) = stripper.unsupported {
        return Err(SourceError::new(source, start(&place), message));
    }
    let has_types = is_typescript || stripper.edits.has_changes();
    let is_module = stripper.finish_module(&module.body, has_types) || survey.uses_meta;
    let (code, shifts) = stripper.edits.has_changes().then(|| stripper.edits.apply()).unzip();
    Ok(Stripped { code, shifts: shifts.unwrap_or_default(), is_module, awaits: survey.awaits, returns: survey.returns })
}

/// JavaScript without its import declarations, those declarations, and the names that they bind.
pub fn split_imports(source: &str) -> Result<(String, String, Vec<String>), SourceError> {
    let (mut body, mut declarations, mut names) = (Edits::new(source), String::new(), Vec::new());
    for item in parse(source)?.0.body {
        if let ModuleItem::ModuleDecl(ModuleDecl::Import(import)) = item {
            body.erase(&import);
            declarations.extend([source.get(start(&import)..end(&import)).unwrap_or_default(), ";"]);
            names.extend(import.specifiers.iter().map(|specifier| specifier.local().sym.to_string()));
        }
    }
    Ok((body.apply().0, declarations, names))
}
