//! A Kubernetes operator for YStream, the change-data-capture service of YashanDB.
//!
//! The library exists to be shared by this package's programs. Its interface is their command
//! lines and the three kinds of resource, which the README describes.

mod access;
mod api;
#[cfg(test)]
mod chaos;
mod cli;
mod clock;
mod connect;
mod controller;
mod kubernetes;
mod plan;
mod yashan;

#[doc(hidden)]
pub use cli::{operator::main as operator_main, plugin::main as plugin_main};

/// The chaos test spends much of its time allocating.
#[cfg(test)]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The same cases in every run, so that a failure can be repeated.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1688), failure_persistence: None, ..Config::default() }
}
