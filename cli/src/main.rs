//! The `wardian` binary.

fn main() -> std::process::ExitCode {
    wardian_cli::main_with(std::env::args_os(), wardian::Engine::builder()).into()
}
