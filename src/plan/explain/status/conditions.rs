//! Builds a list of conditions, with an event for each turn for the worse.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use crate::{
    api::{Condition, Meta, condition},
    plan::{
        explain::Summary,
        state::{Reason, Standing},
        step::Notice,
        text::{line, whole},
    },
};

/// What one condition says.
pub struct Verdict {
    /// `None` is `Unknown`.
    pub holds: Option<bool>,
    pub reason: Reason,
    pub message: String,
}

impl Verdict {
    pub fn yes(reason: Reason, message: impl Into<String>) -> Self {
        Self { holds: Some(true), reason, message: message.into() }
    }

    pub fn no(reason: Reason, message: impl Into<String>) -> Self {
        Self { holds: Some(false), reason, message: message.into() }
    }

    pub fn unknown(reason: Reason, message: impl Into<String>) -> Self {
        Self { holds: None, reason, message: message.into() }
    }

    fn status(&self) -> &'static str {
        match self.holds {
            Some(true) => "True",
            Some(false) => "False",
            None => "Unknown",
        }
    }
}

pub struct Conditions<'a> {
    meta: &'a Meta,
    earlier: &'a [Condition],
    now: Timestamp,
    pub list: Vec<Condition>,
    pub notices: Vec<Notice>,
}

impl<'a> Conditions<'a> {
    pub fn new(meta: &'a Meta, earlier: &'a [Condition], now: Timestamp) -> Self {
        Self { meta, earlier, now, list: Vec::new(), notices: Vec::new() }
    }

    pub fn set(&mut self, type_: &str, verdict: Verdict) {
        let same = condition(self.earlier, type_).filter(|earlier| earlier.status == verdict.status());
        self.list.push(Condition {
            type_: type_.into(),
            status: verdict.status().into(),
            reason: verdict.reason.name().into(),
            message: line(&verdict.message, 8192),
            observed_generation: self.meta.generation,
            last_transition_time: same.map_or(Time(whole(self.now)), |same| same.last_transition_time.clone()),
        });
    }

    /// As [`Self::set`], with a warning event when it turns, or stays, bad for a new reason.
    pub fn watch(&mut self, type_: &str, verdict: Verdict) {
        if verdict.holds != Some(true) && self.is_news(type_, &verdict) {
            self.warn(verdict.reason, &verdict.message);
        }
        self.set(type_, verdict);
    }

    fn is_news(&self, type_: &str, verdict: &Verdict) -> bool {
        let earlier = condition(self.earlier, type_);
        earlier.is_none_or(|earlier| earlier.status != verdict.status() || earlier.reason != verdict.reason.name())
    }

    /// Whether the stored status has this condition as false.
    pub fn was_false(&self, type_: &str) -> bool {
        condition(self.earlier, type_).is_some_and(|earlier| earlier.status == "False")
    }

    pub fn was_true(&self, type_: &str) -> bool {
        condition(self.earlier, type_).is_some_and(|earlier| earlier.status == "True")
    }

    pub fn keep(&mut self, type_: &str) {
        self.list.extend(condition(self.earlier, type_).cloned());
    }

    pub fn warn(&mut self, reason: Reason, message: &str) {
        self.notices.push(Notice::warning(&self.meta.id, reason.name(), message));
    }

    pub fn tell(&mut self, reason: Reason, message: &str) {
        self.notices.push(Notice::normal(&self.meta.id, reason.name(), message));
    }

    /// `Ready`, `Reconciling` and `Stalled`, as kstatus reads them.
    pub fn summarise(&mut self, summary: &Summary) {
        let Summary { standing, reason, ref message } = *summary;
        let ready = Verdict { holds: Some(standing == Standing::Ready), reason, message: message.clone() };
        if standing.is_blocked() && self.is_news("Ready", &ready) {
            // Somebody has asked for these.
            if matches!(reason, Reason::Maintenance | Reason::Suspended | Reason::Queued | Reason::RoleChanging) {
                self.tell(reason, message);
            } else {
                self.warn(reason, message);
            }
        }
        let repeating = |holds| if holds { Verdict::yes(reason, message) } else { Verdict::no(reason, "") };
        self.set("Ready", ready);
        self.set("Reconciling", repeating(matches!(standing, Standing::Working | Standing::Waiting)));
        self.set("Stalled", repeating(standing == Standing::Stalled));
    }
}
