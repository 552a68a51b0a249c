//! What goes wrong on the network.

use std::fmt;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use testkit::relay::Relay;

use super::setting::Path;

pub struct Trouble {
    pub path: Path,
    harm: Harm,
    /// From the start of the round.
    after: Duration,
}

#[derive(Clone, Copy, Debug)]
enum Harm {
    Cut,
    /// The open connections carry nothing more.
    Silenced,
    /// They carry no more answers.
    Muted,
    /// Everything is late by the first time, for the second.
    Delayed(Duration, Duration),
    /// Nothing gets through for this long. For the leader, that may be longer than its Lease.
    Dark(Duration),
}

impl Trouble {
    pub fn draw_some(random: &mut Rng) -> Vec<Self> {
        (0..random.u8(0..=2)).map(|_| Self::draw(random)).collect()
    }

    fn draw(random: &mut Rng) -> Self {
        let path = match random.u8(..7) {
            0..=1 => Path::Leader,
            2 => Path::Follower,
            _ => Path::Instance(random.usize(..2)),
        };
        let harm = match random.u8(..9) {
            0..=1 => Harm::Cut,
            2..=3 => Harm::Silenced,
            4..=5 => Harm::Muted,
            6..=7 => Harm::Delayed(Duration::from_millis(random.u64(20..1000)), Duration::from_secs(random.u64(1..10))),
            _ => Harm::Dark(Duration::from_secs(random.u64(2..25))),
        };
        // Most of the operator's calls come within the first moments of a round.
        let longest = 1 << random.u8(5..12);
        Self { path, harm, after: Duration::from_millis(random.u64(..longest)) }
    }

    /// Returns when new connections work again.
    pub fn strike(&self, relay: &Relay) {
        sleep(self.after);
        match self.harm {
            Harm::Cut => relay.cut(),
            Harm::Silenced => relay.silence(),
            Harm::Muted => relay.mute(),
            Harm::Delayed(delay, time) => {
                relay.set_delay(delay);
                sleep(time);
                relay.set_delay(Duration::ZERO);
            }
            Harm::Dark(time) => {
                relay.set_dark(true);
                sleep(time);
                relay.set_dark(false);
            }
        }
    }
}

impl fmt::Debug for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?} after {:?}", self.path, self.harm, self.after)
    }
}
