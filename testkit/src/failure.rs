//! Errors as a test reports them.

pub fn explain(error: anyhow::Error) -> String {
    format!("{error:#}")
}

/// `unwrap` with a readable message, which points at the line in the test.
#[track_caller]
pub fn must<T>(result: Result<T, impl std::fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error:#}"),
    }
}
