//! The `wardian` command on an unfriendly machine. Each case compiles the guest.

use std::process::Command;

use crate::{Result, Verdicts};

const RUN: &str = r#""$WARDIAN" run -c 'node -p "6 * 7" | cat'"#;

/// Root can write anywhere, so there the directory is mounted read-only, in a namespace of its own.
const READ_ONLY_HOME: &str = r#"chmod 555 "$HOME"
    if [ -w "$HOME" ]; then enter='unshare -m'; seal='mount --bind -o ro "$HOME" "$HOME";'; fi
    $enter sh -ec "$seal"' [ ! -w "$HOME" ]; eval "$RUN"'"#;

/// Fills the middle of the code with breakpoints, so that running it could not go unnoticed.
const DAMAGED_CACHE: &str = r#"file=$("$WARDIAN" precompile); cp "$file" "$HOME/good"
    head -c 12M /dev/zero | tr '\0' '\314' | dd of="$file" bs=4096 seek=16 conv=notrunc 2> /dev/null
    if cmp -s "$file" "$HOME/good"; then exit 1; fi
    eval "$RUN"; cmp "$file" "$HOME/good""#;

pub fn measure(verdicts: &mut Verdicts) -> Result {
    std::env::var("WARDIAN").map_err(|_| "run this through `cargo xtask stress`")?;
    let cases = [
        ("under `ulimit -v 2000000`", r#"ulimit -v 2000000; eval "$RUN""#),
        ("with a read-only home directory", READ_ONLY_HOME),
        ("with a damaged cache, which it replaces", DAMAGED_CACHE),
    ];
    for (how, script) in cases {
        let (home, mut shell) = (tempfile::tempdir()?, Command::new("sh"));
        for variable in ["WARDIAN_CACHE", "XDG_CACHE_HOME", "XDG_DATA_HOME"] {
            shell.env_remove(variable);
        }
        let output = shell.args(["-ec", script]).env("HOME", home.path()).env("RUN", RUN).output()?;
        let works = output.status.success() && output.stdout == b"42\n";
        verdicts.add(works, format!("`wardian run` works {how} {}", String::from_utf8_lossy(&output.stderr)));
    }
    Ok(())
}
