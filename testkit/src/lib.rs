//! A Kubernetes on loopback, for the integration tests and the demo.
//!
//! etcd, the API server and the controller manager are the real programs ([`cluster`]). Only the
//! kubelet is a stand-in ([`kubelet`]), since the real one needs root. Tests start at [`testbed`].

pub mod api;
pub mod cluster;
pub mod kubelet;
pub mod operator;
pub mod ports;
pub mod process;
pub mod released;
pub mod scratch;
pub mod simulator;
pub mod stage;
pub mod testbed;
pub mod tools;
pub mod wait;
pub mod workspace;
