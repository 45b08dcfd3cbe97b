//! Gets what building for WebAssembly needs: Rust's library for it, and a C compiler.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use crate::{Result, announce};

pub const TARGET: &str = "wasm32-wasip1";
pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const ZIG: &str = "ziglang==0.17.1";
const C_FLAGS: [&str; 4] = [
    // More inlining than this does makes QuickJS slower.
    "-O3 -fno-sanitize=all -g0 -msimd128 -mbulk-memory -mnontrapping-fptoint",
    // For QuickJS. `guest-js` defines it.
    "-Dstrtod=read_json_number",
    // Most of zstd's code serves levels that `zstd` does not offer.
    "-DZSTD_EXCLUDE_GREEDY_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_LAZY_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_LAZY2_BLOCK_COMPRESSOR",
    "-DZSTD_EXCLUDE_BTLAZY2_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_BTOPT_BLOCK_COMPRESSOR -DZSTD_EXCLUDE_BTULTRA_BLOCK_COMPRESSOR",
];

/// The guest and the programs are built side by side, and need the same downloads.
static DOWNLOADING: Mutex<()> = Mutex::new(());

pub fn succeeds(command: &mut Command) -> bool {
    command.stdout(std::io::stderr()).status().is_ok_and(|status| status.success())
}

/// Gives the directory of Rust's libraries for the target.
pub fn install_target() -> Result<PathBuf> {
    let _turn = DOWNLOADING.lock();
    let libdir = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    let libdir = PathBuf::from(String::from_utf8(libdir.stdout)?.trim());
    if libdir.exists() {
        return Ok(libdir);
    }
    announce("Installing", &format!("the {TARGET} target with rustup"));
    if succeeds(Command::new("rustup").args(["target", "add", TARGET])) {
        return Ok(libdir);
    }
    Err(format!("Rust's {TARGET} target is missing, and `rustup target add {TARGET}` failed").into())
}

pub fn set_c_compiler(cargo: &mut Command, target_dir: &Path) -> Result {
    println!("cargo::rerun-if-env-changed=WASI_SDK");
    cargo.env("CFLAGS_wasm32_wasip1", C_FLAGS.join(" "));
    if env::var_os("WASI_SDK").is_some() {
        return Ok(());
    }
    if !cfg!(unix) {
        return Err("set WASI_SDK to an unpacked wasi-sdk".into());
    }
    let zig = fetch_zig(target_dir)?;
    // cc-rs passes a `--target` in a spelling that zig does not know.
    let compiler = "for arg; do shift; case $arg in --target=*) ;; *) set -- \"$@\" \"$arg\" ;; esac; done\n\
                    exec \"$WARDIAN_ZIG\" cc -target wasm32-wasi \"$@\"";
    cargo.env("RQUICKJS_SYS_NO_WASI_SDK", "1").env("WARDIAN_ZIG", zig);
    cargo
        .env("ZIG_GLOBAL_CACHE_DIR", target_dir.join("zig-cache"))
        .env("ZIG_LOCAL_CACHE_DIR", target_dir.join("zig-cache"));
    cargo.env("CC_wasm32_wasip1", write_script(&target_dir.join("zig-cc"), compiler)?);
    cargo.env("AR_wasm32_wasip1", write_script(&target_dir.join("zig-ar"), "exec \"$WARDIAN_ZIG\" ar \"$@\"")?);
    Ok(())
}

/// Where what is fetched and compiled lasts from build to build.
pub fn cache_directory(fallback: &Path) -> PathBuf {
    let home_cache = env::home_dir().map(|home| home.join(".cache"));
    let cache =
        env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or(home_cache).map(|cache| cache.join("wardian-build"));
    cache.filter(|cache| std::fs::create_dir_all(cache).is_ok()).unwrap_or_else(|| fallback.into())
}

pub fn fetch_zig(target_dir: &Path) -> Result<PathBuf> {
    let _turn = DOWNLOADING.lock();
    let cache = cache_directory(target_dir);
    let installed = cache.join(ZIG.replace("==", "-"));
    let zig = installed.join("ziglang/zig").with_extension(env::consts::EXE_EXTENSION);
    if !zig.exists() {
        announce("Fetching", &format!("{ZIG} from PyPI into {}, to compile C", cache.display()));
        // Renamed into place, so that an interrupted download is never taken for a whole one.
        let partial = cache.join(format!("partial-{}", std::process::id()));
        let pip = ["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", ZIG, "--target"];
        if succeeds(Command::new(PYTHON).args(pip).arg(&partial).env_remove("PYTHONPATH")) {
            let _ = std::fs::rename(&partial, &installed);
        }
        let _ = std::fs::remove_dir_all(&partial);
    }
    if !zig.exists() {
        return Err(format!("`pip install {ZIG}` failed. Install Python with pip").into());
    }
    Ok(zig)
}

fn write_script(path: &Path, body: &str) -> Result<PathBuf> {
    let text = format!("#!/bin/sh\n{body}\n");
    if std::fs::read_to_string(path).ok().as_ref() != Some(&text) {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        std::fs::write(path, text)?;
        #[cfg(unix)]
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
    Ok(path.into())
}
