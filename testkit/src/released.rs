//! The last release. `cargo xtask upgrade` starts from it, and `cargo test` keeps what it offers.

/// It needs its record in `tests/stored/`; `tests/operator/released/mod.rs` says how to make one.
pub const COMMIT: &str = "4ae6b2f12418c50ca4d9dc5460c77a009ca35888";

/// The short form of [`COMMIT`].
pub const NAME: &str = COMMIT.split_at(7).0;
