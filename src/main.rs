fn main() -> std::process::ExitCode {
    ystream_operator::operator_main()
}
