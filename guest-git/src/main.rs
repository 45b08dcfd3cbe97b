fn main() -> std::process::ExitCode {
    guest_git::main().into()
}
