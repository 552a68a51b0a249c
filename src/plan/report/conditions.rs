//! Builds a list of conditions, with an event for each turn for the worse.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use crate::{
    api::{Condition, Meta, condition},
    plan::{
        state::{Reason, Standing, State},
        step::Notice,
        text::{line, whole},
    },
};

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

    /// `None` is `Unknown`. Returns whether its status or reason is new.
    pub fn set(&mut self, type_: &str, status: Option<bool>, reason: Reason, message: &str) -> bool {
        let status = status.map_or("Unknown", |status| if status { "True" } else { "False" });
        let same = condition(self.earlier, type_).filter(|earlier| earlier.status == status);
        self.list.push(Condition {
            type_: type_.into(),
            status: status.into(),
            reason: reason.name().into(),
            message: line(message, 8192),
            observed_generation: self.meta.generation,
            last_transition_time: same.map_or(Time(whole(self.now)), |same| same.last_transition_time.clone()),
        });
        same.is_none_or(|same| same.reason != reason.name())
    }

    /// As [`Self::set`], with a warning event when it turns, or stays, bad for a new reason.
    pub fn watch(&mut self, type_: &str, status: Option<bool>, reason: Reason, message: &str) {
        if self.set(type_, status, reason, message) && status != Some(true) {
            self.notify(true, reason, message);
        }
    }

    /// Whether the stored status has this condition as false.
    pub fn was_false(&self, type_: &str) -> bool {
        condition(self.earlier, type_).is_some_and(|it| it.status == "False")
    }

    pub fn was_true(&self, type_: &str) -> bool {
        condition(self.earlier, type_).is_some_and(|it| it.status == "True")
    }

    pub fn keep(&mut self, type_: &str) {
        self.list.extend(condition(self.earlier, type_).cloned());
    }

    pub fn notify(&mut self, warning: bool, reason: Reason, message: &str) {
        self.notices.push(Notice {
            about: self.meta.id.clone(),
            warning,
            reason: reason.name(),
            message: message.into(),
        });
    }

    /// `Ready`, `Reconciling` and `Stalled`, as kstatus reads them.
    pub fn summarise(&mut self, State { standing, reason, message }: &State) {
        let news = self.set("Ready", Some(*standing == Standing::Ready), *reason, message);
        for (type_, holds) in [
            ("Reconciling", matches!(standing, Standing::Working | Standing::Waiting)),
            ("Stalled", *standing == Standing::Stalled),
        ] {
            self.set(type_, Some(holds), *reason, if holds { message } else { "" });
        }
        let expected =
            matches!(reason, Reason::Maintenance | Reason::Suspended | Reason::Queued | Reason::RoleChanging);
        if news && matches!(standing, Standing::Waiting | Standing::Stalled) {
            self.notify(!expected, *reason, message);
        }
    }
}
