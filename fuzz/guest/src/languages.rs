//! Commands that take a program, a format or options, and some data.

use fuzz_harness::fields;

use crate::sandbox::Sandbox;

/// Enough levels for any recursion that is not checked to run out of stack.
const DEPTH: usize = 60_000;

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b' ').filter(|word| !word.is_empty())
}

/// The fields are a program, its data and options.
fn interpret(command: &str, input: &[u8]) {
    let [program, data, options] = fields(input);
    let script = format!(r#"{command} "$@" -f program data"#);
    Sandbox::run_with_files(&[("program", program), ("data", data)], &script, &Vec::from_iter(words(options)));
}

pub fn awk(input: &[u8]) {
    interpret("awk", input);
}

pub fn sed(input: &[u8]) {
    interpret("sed", input);
}

pub fn jq(input: &[u8]) {
    interpret("jq", input);
}

/// The fields are a choice of reader, a format, and two values.
pub fn formats(input: &[u8]) {
    const READERS: [&str; 12] = [
        r#"printf -- "$1" "$2" "$3" "$2""#,
        r#"awk 'BEGIN { printf ARGV[1], ARGV[2], ARGV[3] + 0, ARGV[2] + 0 }' "$@""#,
        r#"awk 'BEGIN { CONVFMT = OFMT = ARGV[1]; x = ARGV[2] + 0; print x, x "" }' "$@""#,
        r#"seq -f "$1" -- "$2" "$3""#,
        r#"numfmt --format "$1" --to "$3" -- "$2""#,
        r#"stat --printf "$1" /tmp"#,
        r#"find /etc -printf "$1""#,
        r#"TZ=$3 date -d "$2" "+$1""#,
        r#"TZ=$3 awk 'BEGIN { print strftime(ARGV[1], ARGV[2]), mktime(ARGV[2]) }' "$@""#,
        r#"TZ=$3 jq -n --arg f "$1" --arg t "$2" '$t | strptime($f) | ., mktime, todate'"#,
        r#"TZ=$3 jq -n --arg f "$1" --argjson t "$2" '$t | strftime($f), strflocaltime($f), gmtime?, mktime?'"#,
        r#"hexdump -e "$1" /etc/hostname"#,
    ];
    let [reader, format, first, second] = fields(input);
    let reader = usize::from(reader.first().map_or(0, |letter| letter.wrapping_sub(b'a'))) % READERS.len();
    Sandbox::run_with_files(&[], READERS[reader], &[format, first, second]);
}

/// The fields are a command line and its data, which is also the file `f`.
pub fn commands(input: &[u8]) {
    let [line, data] = fields(input);
    let mut sandbox = Sandbox::new();
    sandbox.write("f", data);
    sandbox.write("d/g", b"b 2\ta,\n\na,,1 \n\xc3\xa9\xff\0x\r\n  -1.5K\t\nlast");
    sandbox.run(br#""$@" < f"#, &Vec::from_iter(words(line)));
}

/// The first field is a script. The others make the file `deep`, in which the third and fifth are repeated.
pub fn nesting(input: &[u8]) {
    let [script, before, open, middle, close, after] = fields(input);
    let [open, close] = [open, close].map(|part| part.repeat(DEPTH.min(480_000 / part.len().max(1))));
    let mut sandbox = Sandbox::with_patience(100);
    sandbox.write("deep", &[before, &open, middle, &close, after].concat());
    sandbox.run(script, &[]);
}
