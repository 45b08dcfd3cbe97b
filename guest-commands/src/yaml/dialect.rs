//! Turns a yq expression into a jq one. With `dialect.jq`, this covers everyday use.
use guest_jq::Value;
use guest_regex::{Captures, Flags, Regex, Syntax};
use guest_text::glob::{Options, Pattern};
use guest_toolkit::prelude::*;

pub const DEFINITIONS: &str = include_str!("dialect.jq");

/// Patterns and what they become, tried in order at each position; `$1` and `$2` are groups.
const RULES: [(&str, &str); 16] = [
    (r#"\.\.\.\s*comments\s*\|?=\s*"""#, "_host(\"drop_comments\")"),
    (r#""(?:[^"\\]|\\.)*""#, "$0"),
    (r"[0-9]+(?:\.[0-9]+)?", "$0"),
    (r"(\.[\w.\[\]]*)\s+as\s+(\$\w+)\s+ireduce\b", "reduce $1 as $2"),
    (r"\b(env|strenv)\(\s*(\w+)\s*\)", "$1(\"$2\")"),
    (r"(?<=[(;|])\s*\.\s*\*\+\s*(\$\w+)(?=\s*\))", " _merge_appending($1)"),
    (r"(?<=[{,])\s*((?:\.[A-Za-z_]\w*)+)\s*:", "($1 | tostring):"),
    // The keys that XML's attributes and text get.
    (r"\.(\+@[\w:-]+|\+content\b)", ".\"$1\"?"),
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

/// Whether the expression may assign or delete, so that a new value can be an old one changed.
pub fn edits(source: &[u8]) -> bool {
    compile(r"(?<![=!<>])=(?!=)|\bdel\(").is_ok_and(|regex| regex.is_match(source) == Ok(true))
}

pub fn translate(source: &[u8], takes_all: bool) -> Result<String> {
    let is_present = |pattern| compile(pattern)?.is_match(source).context("expression");
    if takes_all && !WHOLE_INPUT_RULES.iter().any(|(pattern, _)| is_present(pattern) == Ok(true)) {
        fail!("eval-all supports only `. as $item ireduce (...)`, `select(fileIndex == N)` and `[.]`; use eval");
    }
    let rules = WHOLE_INPUT_RULES.iter().filter(|_| takes_all).chain(&RULES);
    let rules = rules.map(|(pattern, result)| Ok((compile(pattern)?, *result))).collect::<Result<Vec<_>>>()?;
    let (mut out, mut position, mut captures) = (Vec::new(), 0, Captures::default());
    // Where each rule may next apply. Searching afresh at every position would be quadratic.
    let mut starts = vec![0; rules.len()];
    while position < source.len() {
        let applying = rules.iter().zip(&mut starts).find_map(|((regex, result), start)| {
            if *start <= position {
                let is_found = regex.captures_at(source, position, &mut captures) == Ok(true);
                *start = captures.get(0).filter(|_| is_found).map_or(usize::MAX, |found| found.start);
            }
            (*start == position).then_some(result)
        });
        let Some(result) = applying else {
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
    super::chains::regroup(&keep_unknown_escapes(&out.to_str_lossy()))
}

/// In yq's strings `\d` is two characters, where in jq's it is an error.
fn keep_unknown_escapes(source: &str) -> String {
    let (mut out, mut follows_backslash) = (String::new(), false);
    for character in source.chars() {
        out.extend((follows_backslash && !"\"\\nrtu(".contains(character)).then_some('\\'));
        out.push(character);
        follows_backslash = !follows_backslash && character == '\\';
    }
    out
}

/// `+`, which also appends one item to a list, and joins text with any scalar.
pub fn add(left: &Value, right: &Value) -> guest_jq::Result<Value> {
    let (left, right) = match (left, right) {
        (Value::Array(_), item) if item.as_array().is_none() && !item.is_null() => {
            (left.clone(), vec![item.clone()].into())
        }
        (Value::String(_), other) | (other, Value::String(_)) if !other.is_container() && !other.is_null() => {
            (left.to_text().into(), right.to_text().into())
        }
        _ => (left.clone(), right.clone()),
    };
    guest_jq::add(left, right)
}

/// `==`, which compares text with any scalar, and takes `*` and `?` on the right as wildcards.
pub fn is_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        _ if left.is_container() || right.is_container() || left.is_null() || right.is_null() => left == right,
        (_, Value::String(glob)) => {
            let glob = glob.replace('\\', "\\\\").replace('[', "\\[");
            Pattern::new(glob.as_bytes(), Options::default()).matches(left.to_text().as_bytes())
        }
        (Value::String(text), _) => **text == *right.to_text(),
        _ => left == right,
    }
}
