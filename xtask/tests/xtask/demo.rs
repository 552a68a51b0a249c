//! `cargo xtask demo`, short of running it, which `.ci/run` does.

use std::process::Command;

use testkit::process::output;

#[test]
fn the_demo_says_so_when_its_ports_are_taken() {
    // If this fails, something else has taken it, which serves as well.
    let _taken = std::net::TcpListener::bind("127.0.0.1:16881");
    let error = output(Command::new(env!("CARGO_BIN_EXE_xtask")).arg("demo")).unwrap_err();
    assert!(error.to_string().contains("needs the ports 16880"), "{error}");
}
