//! Makes shell scripts from a grammar and a seed.
//!
//! The scripts are safe to give to a real shell. Every command's name is written here, and is a builtin, `cat` or a
//! function that calls no other. No value holds a slash, a dot or anything that arithmetic could run, the only file
//! is `out` in the working directory, and every loop is bounded.

const LINES: usize = 12;
const DEPTH: usize = 7;

/// `‹name›` in an alternative stands for one of that rule's. The first of each rule leads to an end soonest.
const RULES: &[(&str, &[&str])] = &[
    (
        "line",
        &[
            "‹command›",
            "‹command›; echo $?",
            "‹print›",
            "‹print›",
            "‹assignment›",
            "f() { ‹command›; ‹exit›; }",
            "‹call›; echo $?",
            "‹setting›",
            "declare -p ‹variable› a m 2>&-",
        ],
    ),
    ("call", &["f", "f ‹word› ‹word›", "‹variable›=‹value› f ‹word›", "echo \"$(f ‹word›)\"", "f || echo failed"]),
    ("exit", &[":", "return ‹digit›", "local ‹variable›=‹value›; ‹print›", "shift; ‹print›"]),
    (
        "setting",
        &[
            "IFS=:",
            "IFS=' :'",
            "unset IFS",
            "set -- ‹word› ‹word›",
            "set --",
            "set -e",
            "set -u",
            "set -o pipefail",
            "shopt -s nullglob",
            "trap 'echo error $?' ERR",
            "trap 'echo exit $?' EXIT",
        ],
    ),
    (
        "command",
        &[
            "‹print›",
            "‹print›",
            "‹assignment›",
            "‹test›",
            "false",
            "‹test› && ‹print›",
            "‹test› || ‹print›",
            "{ ! ‹test›; }",
            "{ ‹command›; ‹command›; }",
            "( ‹command›; exit ‹digit› )",
            "( ‹command› )",
            "{ ‹command›; } | cat",
            "if ‹test›; then ‹command›; else ‹command›; fi",
            "for ‹variable› in ‹word› ‹word›; do ‹print›; ‹jump›; done",
            "for ((k = 0; k < 2; k++)); do ‹print›; ‹jump›; done",
            "case ‹piece› in ‹pattern›) ‹command› ;; ‹pattern›|‹pattern›) echo two ;& *) echo any ;; esac",
            "{ ‹print›; ‹print›; } >out; cat out",
            "read ‹raw› x y <<<‹value›; printf '<%s>' \"$x\" \"$y\"",
            "read ‹raw› -a a <<<‹value›",
        ],
    ),
    ("raw", &["-r", ""]),
    ("jump", &[":", "‹test› && break", "‹test› || continue; echo on"]),
    (
        "print",
        &[
            "printf '<%s>' ‹word›",
            "printf '<%s>' ‹word› ‹word›",
            "echo ‹word›",
            "printf '%q %5s|' ‹word›",
            "echo $((‹sum›))",
        ],
    ),
    (
        "assignment",
        &[
            "‹variable›=‹value›",
            "‹variable›+=‹value›",
            "a=(‹word› ‹word›)",
            "a+=(‹word›)",
            "a[‹digit›]=‹value›",
            "m[‹key›]=‹value›",
            "unset ‹variable›",
            "unset 'a[‹digit›]'",
            "n=$((‹sum›))",
            "export ‹variable›=‹value›",
        ],
    ),
    (
        "test",
        &[
            "true",
            "[[ ‹quoted› == ‹pattern› ]]",
            "[[ -n ‹quoted› && ‹quoted› < ‹quoted› ]]",
            "[ ‹word› = ‹word› ]",
            "[ -z ‹word› ]",
            "((‹sum›))",
            "[[ -v ‹variable› ]]",
            "[[ $‹variable› =~ ^(a|b)+\\ ?(.*)$ ]]",
        ],
    ),
    (
        "word",
        &[
            "‹piece›",
            "‹piece›",
            "‹piece›‹piece›",
            "‹list›",
            "\"‹list›\"",
            "‹letters›\"‹list›\"‹letters›",
            "{‹letters›,‹letters›}‹piece›",
            "{1..‹digit›}",
        ],
    ),
    ("value", &["‹piece›", "‹piece›‹piece›", ""]),
    ("piece", &["‹letters›", "‹quoted›", "‹quoted›", "‹expansion›", "‹expansion›", "'‹text›'", "\\ ", "$'a\\tb'"]),
    ("quoted", &["\"‹text›\"", "\"‹expansion›\"", "\"‹text›‹expansion›\""]),
    (
        "list",
        &[
            "$@",
            "$*",
            "${a[@]}",
            "${a[*]}",
            "${!a[@]}",
            "${m[@]}",
            "${a[@]:‹digit›}",
            "${@:2}",
            "${a[@]#‹pattern›}",
            "${a[@]/‹pattern›/‹letters›}",
        ],
    ),
    (
        "expansion",
        &[
            "${‹name›}",
            "${‹name›}",
            "${#‹name›}",
            "${‹name›‹fallback›‹piece›}",
            "${‹variable›:=‹letters›}",
            "${‹name›‹strip›‹pattern›}",
            "${‹name›‹replace›‹pattern›/‹piece›}",
            "${‹name›:‹digit›}",
            "${‹name›: -‹digit›:‹digit›}",
            "${‹name›^^}",
            "${‹name›@Q}",
            "$((‹sum›))",
            "$(‹print›)",
            "${#a[@]}",
            "$#",
            "$?",
        ],
    ),
    ("fallback", &[":-", "-", ":+", "+"]),
    ("strip", &["#", "##", "%", "%%"]),
    ("replace", &["/", "//", "/#", "/%"]),
    (
        "pattern",
        &[
            "‹letters›",
            "*",
            "?",
            "*‹letters›",
            "‹letters›*",
            "[a-c]",
            "[!a]*",
            "*[[:space:]]",
            "\"‹text›\"*",
            "*:*",
            "\"$‹variable›\"",
        ],
    ),
    (
        "sum",
        &[
            "‹digit›",
            "n",
            "$n",
            "‹sum› ‹operator› ‹sum›",
            "(‹sum›) ‹operator› ‹digit›",
            "- ‹sum›",
            "!‹digit›",
            "n++",
            "(n += ‹sum›)",
            "(‹sum› ? ‹sum› : ‹sum›)",
            "${#‹variable›}",
        ],
    ),
    ("operator", &["+", "-", "*", "/", "%", "<<", "<", "==", "&", "|", "^", "&&", "||"]),
    ("name", &["x", "y", "z", "1", "a[1]", "a[-1]", "m[‹key›]"]),
    ("variable", &["x", "y", "z"]),
    ("key", &["k", "ab", "'a b'"]),
    ("digit", &["1", "0", "2", "3"]),
    ("letters", &["a", "b", "ab", "c:", "B", "é"]),
    ("text", &["a b", "", " ", " a  b ", "a:b", ":", "::c", "*", "a?", "&"]),
];

pub fn script(seed: u64) -> Vec<String> {
    let mut random = Random(seed);
    let preamble = ["x='a b' y=ab:c n=2; a=(p 'q r'); declare -A m=([k]=v); set -- one 't wo'; f() { :; }".to_owned()];
    preamble.into_iter().chain((0..LINES).map(|_| expand("‹line›", DEPTH, &mut random))).collect()
}

fn expand(template: &str, depth: usize, random: &mut Random) -> String {
    let pieces = template.split(['‹', '›']).enumerate().map(|(index, piece)| {
        let Some((_, alternatives)) = RULES.iter().find(|(name, _)| index % 2 == 1 && *name == piece) else {
            return piece.to_owned();
        };
        let choice = if depth == 0 { 0 } else { random.below(alternatives.len()) };
        expand(alternatives[choice], depth.saturating_sub(1), random)
    });
    pieces.collect()
}

/// SplitMix64, so that a seed means the same script everywhere.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }
}
