fn main() -> std::process::ExitCode {
    git_review_loop::main()
}
