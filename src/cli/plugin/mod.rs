//! `kubectl ystream`.

pub fn main() -> std::process::ExitCode {
    super::exit(Err(anyhow::anyhow!("no commands yet")))
}
