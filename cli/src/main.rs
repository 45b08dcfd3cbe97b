//! The `wardian` binary.

fn main() -> std::process::ExitCode {
    let mut engine = wardian::Engine::builder();
    if let Some(directory) = std::env::current_exe().ok().as_deref().and_then(std::path::Path::parent) {
        #[allow(unsafe_code, reason = "it loads native code")]
        // SAFETY: whoever can replace files beside this program can replace the program.
        let shipped = unsafe { engine.precompiled_directory(directory) };
        engine = shipped;
    }
    // This names the running program even after an upgrade has replaced its file.
    let command = vec!["/proc/self/exe".into()];
    wardian_cli::main_with(std::env::args_os(), engine, command).into()
}
