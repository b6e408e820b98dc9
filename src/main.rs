//! The `keystage` command.

fn main() -> std::process::ExitCode {
    keystage::cli::main()
}
