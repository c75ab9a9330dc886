fn main() -> std::process::ExitCode {
    xtask_observe::main()
}
