//! The `wardian` binary.

fn main() -> std::process::ExitCode {
    // This names the running program even after an upgrade has replaced its file.
    let command = vec!["/proc/self/exe".into()];
    wardian_cli::main_with(std::env::args_os(), wardian::Engine::builder(), command).into()
}
