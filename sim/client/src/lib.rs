//! A stand-in for `libyascli.so`, so that the vendor's crate `yashandb` runs against the simulator.
//!
//! It offers what running a statement and fetching bound columns take. Prepared statements and
//! LOBs are exported, since the crate loads no library without them, and always fail.
//!
//! # Safety
//!
//! Each function of the `ffi` module relies on what the C API demands of its caller: a handle is
//! live, came from `yacAllocHandle` for that kind, and is used by one thread at a time; a pointer is
//! null or valid for the length that comes with it; a bound buffer stays valid until the last fetch.

#[allow(unsafe_code, non_snake_case)]
mod ffi;
mod result;
