//! The commits that users run. `cargo xtask upgrade` starts from each, and `cargo test` keeps what each offers.

pub struct Release {
    pub commit: &'static str,
    /// The newest format of the ledger that it reads.
    pub ledger_format: u64,
}

/// Each needs its record in `tests/stored/`; `tests/operator/released/mod.rs` says how to make one.
pub const RELEASES: &[Release] = &[Release { commit: "07128eb4fa3ae295b772534f02c24b4574c294f0", ledger_format: 1 }];

impl Release {
    /// The short form of its commit.
    pub fn name(&self) -> &'static str {
        &self.commit[..7]
    }
}
