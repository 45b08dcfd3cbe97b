//! Turns a yq expression into a jq one. With `dialect.jq`, this covers everyday use.
use guest_regex::{Captures, Flags, Regex, Syntax};
use guest_toolkit::prelude::*;

pub const DEFINITIONS: &str = include_str!("dialect.jq");

/// Patterns and what they become, tried in order at each position; `$1` and `$2` are groups.
const RULES: [(&str, &str); 11] = [
    (r#""(?:[^"\\]|\\.)*""#, "$0"),
    (r"[0-9]+(?:\.[0-9]+)?", "$0"),
    (r"\b(env|strenv)\(\s*(\w+)\s*\)", "$1(\"$2\")"),
    // Looking into a scalar gives nothing, rather than an error.
    (r"\.([0-9]+)\b", ".[$1]?"),
    (r"\.([A-Za-z_][\w/-]*)\??", ".\"$1\"?"),
    (r"(?<=[\w.\])?])\[\]\??|\.\*", ".[]?"),
    (r"\b(sub\(\s*\x22(?:[^\x22\\]|\\.)*\x22\s*),", "$1;"),
    ("@yaml", "to_yaml"),
    ("@csv", "_row(\",\")"),
    ("@tsv", "_row(\"\\t\")"),
    (r"\w+", "$0"),
];

/// With `eval-all`, the input is the list of each file's documents. These are the idioms that make sense of that.
const WHOLE_INPUT_RULES: [(&str, &str); 3] = [
    (r"^\s*\.\s+as\s+(\$\w+)\s+ireduce\b", "reduce .[][] as $1"),
    (r"select\(\s*(?:fi|fileIndex|file_index)\s*==\s*([0-9]+)\s*\)", ".[$1][]"),
    (r"^\s*\[\s*\.\s*\]", "[.[][]]"),
];

fn compile(pattern: &str) -> Result<std::rc::Rc<Regex>> {
    Regex::cached(pattern.as_bytes(), Syntax::Perl, Flags::default()).context("expression")
}

pub fn translate(source: &[u8], takes_all: bool) -> Result<String> {
    let is_present = |pattern| compile(pattern)?.is_match(source).context("expression");
    if is_present(r#"[=!]=\s*"[^"]*\*[^"]*""#)? {
        fail!("wildcards in comparisons are not supported; use test(\"REGEX\")");
    }
    if takes_all && !WHOLE_INPUT_RULES.iter().any(|(pattern, _)| is_present(pattern) == Ok(true)) {
        fail!("eval-all supports only `. as $item ireduce (...)`, `select(fileIndex == N)` and `[.]`; use eval");
    }
    let rules = WHOLE_INPUT_RULES.iter().filter(|_| takes_all).chain(&RULES);
    let rules = rules.map(|(pattern, result)| Ok((compile(pattern)?, *result))).collect::<Result<Vec<_>>>()?;
    let (mut out, mut position, mut captures) = (Vec::new(), 0, Captures::default());
    while position < source.len() {
        let applies = |(regex, _): &&(std::rc::Rc<Regex>, &str)| {
            regex.captures_at(source, position, &mut captures) == Ok(true)
                && captures.get(0).is_some_and(|it| it.start == position)
        };
        let Some((_, result)) = rules.iter().find(applies) else {
            out.push(source[position]);
            position += 1;
            continue;
        };
        // The dot of `.[]` is already there.
        let mut pieces = result.strip_prefix('.').filter(|_| out.ends_with(b".")).unwrap_or(result).split('$');
        out.push_str(pieces.next().unwrap_or_default());
        for piece in pieces {
            out.push_str(captures.text(source, usize::from(piece.as_bytes()[0] - b'0')));
            out.push_str(&piece[1..]);
        }
        position += captures.text(source, 0).len();
    }
    Ok(out.to_str_lossy().into_owned())
}
