//! Compiles QuickJS with the changes in `quickjs/`. The linker then has no use for the copies in rquickjs-sys.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// As rquickjs-sys has them, since its other objects are linked with ours.
const DEFINES: [(&str, &str); 5] =
    [("_GNU_SOURCE", "1"), ("NDEBUG", "1"), ("EMSCRIPTEN", "1"), ("FE_DOWNWARD", "0"), ("FE_UPWARD", "0")];

fn main() -> Result {
    println!("cargo::rerun-if-changed=quickjs");
    if env::var("CARGO_CFG_TARGET_FAMILY")? != "wasm" {
        return Ok(());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let upstream = find_upstream(&out)?;
    let mut build = cc::Build::new();
    for name in ["quickjs.c", "libregexp.c"] {
        let patch = fs::read_to_string(format!("quickjs/{name}.patch"))?;
        fs::write(out.join(name), apply(&patch, &fs::read_to_string(upstream.join(name))?)?)?;
        build.file(out.join(name));
    }
    for (name, value) in DEFINES {
        build.define(name, value);
    }
    if let Some(sdk) = env::var_os("WASI_SDK").map(PathBuf::from) {
        build.compiler(sdk.join("bin/clang")).archiver(sdk.join("bin/ar"));
        build.flag(format!("--sysroot={}", sdk.join("share/wasi-sysroot").display()));
    }
    // More inlining than `-O3` does makes QuickJS slower.
    build.opt_level(3).warnings(false).include("quickjs").include(upstream).link_lib_modifier("+whole-archive");
    Ok(build.try_compile("patched_quickjs")?)
}

fn cargo(args: &[&str]) -> Result<String> {
    let output = Command::new(env::var("CARGO")?).args(args).arg("--offline").output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Asks about a package that depends on nothing else, since the workspace's other crates may not have been fetched.
fn find_upstream(out: &Path) -> Result<PathBuf> {
    let id = cargo(&["pkgid", "rquickjs-sys"])?;
    let version = id.trim().rsplit('@').next().unwrap_or_default();
    let manifest = out.join("Cargo.toml");
    let package = "[package]\nname = 'finder'\n[lib]\npath = 'none.rs'\n[workspace]\n";
    fs::write(&manifest, format!("{package}[dependencies]\nrquickjs-sys = '={version}'\n"))?;
    let _ = fs::remove_file(out.join("Cargo.lock"));
    let path = manifest.to_string_lossy();
    let json = cargo(&["metadata", "--format-version=1", "--filter-platform=wasm32-wasip1", "--manifest-path", &path])?;
    let metadata: serde_json::Value = serde_json::from_str(&json)?;
    let found = metadata["packages"].as_array().into_iter().flatten().find(|it| it["name"] == "rquickjs-sys");
    let manifest = found.and_then(|it| it["manifest_path"].as_str()).ok_or("rquickjs-sys was not found")?;
    Ok(Path::new(manifest).with_file_name("quickjs"))
}

/// Applies a unified diff, which must fit exactly.
fn apply(patch: &str, original: &str) -> Result<String> {
    let (mut rest, mut patched) = (original.lines().zip(1..).peekable(), Vec::new());
    for line in patch.lines().skip_while(|line| !line.starts_with("@@")) {
        match line.split_at_checked(1).unwrap_or((" ", "")) {
            ("@", header) => {
                let start: usize = header.split(['-', ',', ' ']).nth(2).unwrap_or_default().parse()?;
                patched.extend(std::iter::from_fn(|| rest.next_if(|&(_, at)| at < start)).map(|(text, _)| text));
            }
            ("+", text) => patched.push(text),
            (_, text) if rest.next().is_none_or(|(found, _)| found != text) => {
                return Err(format!("a patch does not fit this version of QuickJS, at: {text}").into());
            }
            (" ", text) => patched.push(text),
            _ => {}
        }
    }
    patched.extend(rest.map(|(text, _)| text));
    Ok(patched.join("\n") + "\n")
}
