//! Two kinds of time. Waits run on a [`Tick`], which never steps. What is stored or shown is a
//! `Timestamp` of the wall clock, which may.

use std::{
    ops::{Add, Sub},
    sync::LazyLock,
    time::Instant,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

/// A wall clock that is further than this from where it should be has stepped.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(1);

/// A moment on the monotonic clock of this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick(pub SignedDuration);

impl Tick {
    pub fn now() -> Self {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        Self(SignedDuration::try_from(ORIGIN.elapsed()).unwrap_or(SignedDuration::MAX))
    }
}

/// Before anything that has happened.
impl Default for Tick {
    fn default() -> Self {
        Self(SignedDuration::from_hours(-10_000_000))
    }
}

impl Add<SignedDuration> for Tick {
    type Output = Self;

    fn add(self, span: SignedDuration) -> Self {
        Self(self.0.saturating_add(span))
    }
}

impl Sub for Tick {
    type Output = SignedDuration;

    fn sub(self, earlier: Self) -> SignedDuration {
        self.0.saturating_sub(earlier.0)
    }
}

/// `time + span`, or the nearest time that exists.
pub fn shifted(time: Timestamp, span: SignedDuration) -> Timestamp {
    time.checked_add(span).unwrap_or(if span.is_negative() { Timestamp::MIN } else { Timestamp::MAX })
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub now: Tick,
    /// When this process began to lead. Its predecessor's last calls may still land after that.
    pub since: Tick,
    /// The wall clock then. It tells this leader from any other.
    pub began: Timestamp,
    /// The sum of the wall clock's steps since then.
    pub stepped: SignedDuration,
}

impl Clock {
    pub fn new(now: Tick, wall: Timestamp) -> Self {
        Self { now, since: now, began: wall, stepped: SignedDuration::ZERO }
    }

    pub fn advance(&mut self, now: Tick, wall: Timestamp) {
        self.now = now;
        let step = wall.duration_since(self.wall());
        if step.abs() > TOLERANCE {
            self.stepped += step;
        }
    }

    pub fn wall(&self) -> Timestamp {
        self.wall_at(self.now)
    }

    pub fn wall_at(&self, tick: Tick) -> Timestamp {
        shifted(self.began, (tick - self.since).saturating_add(self.stepped))
    }

    pub fn tick_at(&self, wall: Timestamp) -> Tick {
        self.now + wall.duration_since(self.wall())
    }
}
