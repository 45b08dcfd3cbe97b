//! Finds or builds the guest and the programs, for the library to embed.

mod guest;
mod programs;
mod toolchain;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    match embed() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot build Wardian's guest: {error}");
            ExitCode::FAILURE
        }
    }
}

fn embed() -> Result {
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rustc-check-cfg=cfg(unoptimized)");
    if env::var("OPT_LEVEL")? == "0" {
        println!("cargo::rustc-cfg=unoptimized");
    }
    // Side by side, since linking the guest takes minutes and only one core.
    let directory = std::thread::scope(|scope| {
        let programs = scope.spawn(|| programs::find_or_build(&package, &out));
        embed_guest(&package, &out)?;
        programs.join().map_err(|_| "building the programs panicked")?
    })?;
    programs::embed(&directory, &out)
}

fn embed_guest(package: &Path, out: &Path) -> Result {
    println!("cargo::rerun-if-env-changed=WARDIAN_GUEST_WASM");
    let given = env::var_os("WARDIAN_GUEST_WASM").map(PathBuf::from);
    let built = match given.or_else(|| Some(package.join("guest.wasm")).filter(|packaged| packaged.exists())) {
        // The guest and node share private messages, so they always come from one build.
        Some(path) => [path.clone(), path.with_file_name("node.wasm"), path.with_file_name("git.wasm")].map(|path| {
            watch(&path);
            path
        }),
        None => guest::build(package.parent().ok_or("the package has no workspace around it")?, out)?,
    };
    for (name, wasm) in ["guest", "node", "git"].into_iter().zip(built) {
        let bytes = std::fs::read(&wasm).map_err(|error| format!("{}: {error}", wasm.display()))?;
        // Hashed here, since doing so at every start would take longer than the rest of it.
        std::fs::write(out.join(name).with_extension("hash"), blake3::hash(&bytes).as_bytes())?;
        std::fs::write(out.join(name).with_extension("wasm"), bytes)?;
    }
    Ok(())
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

/// Says what a long step is doing. Cargo shows a build script's output only once it has ended, so this writes to
/// cargo's own terminal, where the system has a name for that.
fn announce(verb: &str, object: &str) {
    #[cfg(unix)]
    {
        use std::io::{IsTerminal, Write};
        let stderr = format!("/proc/{}/fd/2", std::os::unix::process::parent_id());
        let is_device = Path::new(&stderr).read_link().is_ok_and(|target| target.starts_with("/dev"));
        let terminal = is_device.then(|| std::fs::File::options().append(true).open(stderr).ok()).flatten();
        if let Some(mut terminal) = terminal.filter(IsTerminal::is_terminal) {
            // Over the progress bar, which cargo draws again.
            let _ = writeln!(terminal, "\r\x1b[K{verb:>12} {object}");
        }
    }
    eprintln!("{verb} {object}");
}
