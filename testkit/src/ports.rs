//! Free loopback ports that stay free until a child process binds them.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result};

/// Below Linux's ephemeral range, from which an outgoing connection could take a port at any time.
const RANGE: Range<u16> = 20000..32000;

/// [`PortBlock::LEN`] consecutive ports, reserved among all processes that use this module.
pub struct PortBlock {
    first: u16,
    /// Listening on the port after the block is the reservation: it ends with the process.
    _claim: TcpListener,
}

impl PortBlock {
    pub const LEN: u16 = 9;

    pub fn reserve() -> Result<Self> {
        // Moving on each time keeps the stragglers of one test away from the next one's servers.
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let stride = Self::LEN + 1;
        let blocks = u32::from((RANGE.end - RANGE.start) / stride);
        let offset = std::process::id() % blocks * 97;
        (0..blocks)
            .find_map(|_| {
                let block = (offset + NEXT.fetch_add(1, Ordering::Relaxed)) % blocks;
                Self::at(RANGE.start + block as u16 * stride)
            })
            .with_context(|| format!("no block of ports is free in {RANGE:?}"))
    }

    /// The block that starts at `first`, unless one of its ports is taken.
    pub fn at(first: u16) -> Option<Self> {
        let claim = TcpListener::bind((Ipv4Addr::LOCALHOST, first + Self::LEN)).ok()?;
        (first..first + Self::LEN).all(is_free).then_some(Self { first, _claim: claim })
    }

    pub fn port(&self, index: u16) -> u16 {
        assert!(index < Self::LEN, "a block has {} ports", Self::LEN);
        self.first + index
    }
}

fn is_free(port: u16) -> bool {
    let address = (Ipv4Addr::LOCALHOST, port);
    if TcpListener::bind(address).is_err() {
        return false;
    }
    // A child that another thread is starting holds a copy of that listener until its exec.
    TcpStream::connect(address).is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reserved_block_is_not_given_out_again() {
        let block = PortBlock::reserve().unwrap();
        assert!(PortBlock::at(block.port(0)).is_none());
    }

    #[test]
    fn a_port_with_a_listener_is_not_free() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        assert!(!is_free(listener.local_addr().unwrap().port()));
    }
}
