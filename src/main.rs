fn main() -> std::process::ExitCode {
    vss::cli::main()
}
