//! What to say when a command does not exist, since a model will do what the message suggests.

use guest_kernel::Process;

use crate::builtins;

/// Programs that scripts often expect, and what to use here instead.
const ABSENT: [(&[&str], &str); 11] = [
    (&["python"], "the only Python in this sandbox is `python3`, which is 3.13"),
    (
        &["perl", "ruby", "php", "lua", "Rscript"],
        "that language is not in this sandbox; use `sed -E`, `awk`, `python3` or `node`",
    ),
    (&["pipx", "uv", "conda", "poetry"], "use `python3`, `python3 -m venv` and `pip`, which takes pure-Python wheels"),
    (
        &["npm", "npx", "yarn", "pnpm", "gem", "apt", "apt-get", "dpkg", "apk", "yum", "dnf", "brew"],
        "those packages cannot be installed in this sandbox; `help` lists the commands that exist",
    ),
    (&["git", "svn", "hg"], "there is no version control in this sandbox; use `diff -ru`, `patch` and `cp -r`"),
    (
        &["sudo", "su", "doas"],
        "there is no root in this sandbox; run the command directly, and write under /workspace or /tmp",
    ),
    (
        &["gcc", "g++", "cc", "clang", "make", "cmake", "cargo", "rustc", "go", "java", "javac"],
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

pub fn advice_for(name: &str, process: &Process) -> Option<String> {
    let family = name.trim_end_matches(|character: char| character == '.' || character.is_ascii_digit());
    if let Some((_, advice)) = ABSENT.iter().find(|(names, _)| names.contains(&name) || names.contains(&family)) {
        return Some((*advice).to_owned());
    }
    if !(3..32).contains(&name.len()) {
        return None;
    }
    let known = process.programs().map(|program| program.name).chain(builtins::ALL.iter().map(|builtin| builtin.name));
    let near = known.filter(|known| known.len().abs_diff(name.len()) <= 1);
    process.spend(SEARCH_COST);
    let (distance, nearest) = near.map(|known| (strsim::osa_distance(name, known), known)).min()?;
    match distance {
        0 => Some(format!("it is in /usr/bin, which $PATH does not include; run /usr/bin/{name} or mend PATH")),
        1 => Some(format!("did you mean `{nearest}`? `help` lists the commands that exist")),
        _ => None,
    }
}
