//! A Kubernetes on loopback, a simulated database and the operator's real binary.
//!
//! etcd, the API server and the controller manager are the real programs ([`cluster`]). Only the kubelet is a
//! stand-in ([`kubelet`]), since the real one needs root.
//!
//! [`cluster`], [`simulator`] and [`operator`] are the parts, and the benchmark uses them as they are. [`testbed`]
//! puts them together for tests, and [`playground`] for the demo.

pub mod api;
pub mod changes;
pub mod cluster;
pub mod connect;
mod failure;
pub mod kubelet;
pub mod operator;
pub mod playground;
pub mod ports;
pub mod process;
pub mod relay;
pub mod released;
pub mod scratch;
pub mod simulator;
pub mod strimzi;
pub mod testbed;
pub mod tools;
pub mod wait;
pub mod workspace;
