fn main() -> std::process::ExitCode {
    ystream_operator::plugin_main()
}
