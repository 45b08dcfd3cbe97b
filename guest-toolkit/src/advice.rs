//! What to say when a command does not exist, since a model will do what the message suggests.

use bstr::ByteSlice;
use guest_kernel::{Process, path};

/// Programs that scripts often expect, and what to use here instead.
const ABSENT: &[(&[&str], &str)] = &[
    (&["python"], "the only Python in this sandbox is `python3`, which is 3.13"),
    (
        &["perl", "ruby", "php", "lua", "Rscript"],
        "that language is not in this sandbox; use `sed -E`, `awk`, `python3` or `node`",
    ),
    (&["pipx", "uv", "conda", "poetry"], "use `python3`, `python3 -m venv` and `pip`, which takes pure-Python wheels"),
    (
        &["yarn", "pnpm", "gem", "apt", "apt-get", "dpkg", "apk", "yum", "dnf", "brew"],
        "those packages cannot be installed in this sandbox; `help` lists the commands that exist",
    ),
    (&["svn", "hg"], "the only version control in this sandbox is git"),
    (
        &["sudo", "su", "doas"],
        "there is no root in this sandbox; run the command directly, and write under /workspace or /tmp",
    ),
    (
        &["gcc", "g++", "cc", "clang", "cmake", "cargo", "rustc", "go", "java", "javac"],
        "there is no compiler in this sandbox; write it in bash, `python3` or `node`",
    ),
    (
        &["vi", "vim", "nano", "emacs", "ed"],
        "there is no editor in this sandbox; use `sed -i`, `patch` or `cat > FILE <<'EOF'`",
    ),
    (&["man", "info"], "use `COMMAND --help`, or `help` for the list of commands"),
    (
        &["ssh", "scp", "nc", "telnet", "ping", "dig", "docker", "kubectl"],
        "this sandbox reaches outside only through what it was granted; `tools list` shows that",
    ),
    (&["zsh", "dash", "ksh", "fish"], "the only shell in this sandbox is `bash`"),
];

/// Units of work in comparing a name with every command's.
const SEARCH_COST: u32 = 1000;

const PERL_FILTER: &str = "perl is not in this sandbox; for `perl -pi -e 's/OLD/NEW/g' FILE` use `sed -E -i 's/OLD/NEW/g' FILE`, \
    with `\\1` for `$1` and `[0-9]` for `\\d`\n  for lookaheads, lazy matches or code use \
    `python3 -c 'import re, sys, pathlib; f = pathlib.Path(sys.argv[1]); \
    f.write_text(re.sub(r\"OLD\", r\"NEW\", f.read_text()))' FILE`";

/// What to do about a command line whose program, or whose program's interpreter, was not found.
pub fn advice_for(words: &[Vec<u8>], process: &Process) -> Option<String> {
    let given = words.first()?;
    let interpreter = interpreter_of(given, process);
    let name = path::basename(interpreter.as_ref().unwrap_or(given)).to_str().ok()?;
    let family = name.trim_end_matches(|character: char| character == '.' || character.is_ascii_digit());
    let is_filter = |word: &Vec<u8>| word.starts_with(b"-") && word.find_byteset(b"pi").is_some();
    if family == "perl" && words.iter().any(is_filter) {
        return Some(PERL_FILTER.into());
    }
    if let Some((_, advice)) = ABSENT.iter().find(|(names, _)| names.contains(&name) || names.contains(&family)) {
        let lead = if interpreter.is_some() { format!("its `#!` line asks for {name}; ") } else { String::new() };
        return Some(lead + advice);
    }
    interpreter.as_ref().map(|it| format!("its `#!` line asks for {}, which does not exist", it.as_bstr()))
}

/// The command that a name which was not found may have meant, among the programs and `builtins`.
pub fn near_spelling(name: &str, process: &Process, builtins: impl Iterator<Item = &'static str>) -> Option<String> {
    if name.contains('/') || !(3..32).contains(&name.len()) {
        return None;
    }
    let known = process.programs().map(|program| program.name).chain(builtins);
    let near = known.filter(|known| known.len().abs_diff(name.len()) <= 1);
    process.spend(SEARCH_COST);
    let (distance, nearest) = near.map(|known| (strsim::osa_distance(name, known), known)).min()?;
    match distance {
        0 => Some(format!("it is in /usr/bin, which $PATH does not include; run /usr/bin/{name} or mend PATH")),
        1 => Some(format!("did you mean `{nearest}`? `help` lists the commands that exist")),
        _ => None,
    }
}

/// The program in the `#!` line of the script that `name` means.
fn interpreter_of(name: &[u8], process: &Process) -> Option<Vec<u8>> {
    let script = process.find_program(name, process.env().get("PATH").unwrap_or_default()).ok()?;
    let mut start = Vec::new();
    process.open(&script).ok()?.read_now(&mut start, 256).ok()?;
    Some(start.strip_prefix(b"#!")?.fields_with(|it| it.is_ascii_whitespace()).next()?.to_vec())
}
