//! Faults that lie in wait for a call. They concern its journey and not the database, so whoever
//! carries calls to the model takes them from here and acts them out.

use crate::{Code, Millis};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It fails, and does nothing.
    Error(Code),
    /// It lands late, even if its caller has gone.
    Delay(Millis),
    /// It works, and then the connection drops.
    LoseAnswer,
    /// The call works, and no answer is sent.
    Mute,
    /// It works, and then the driver takes its process down.
    CrashDriver,
    /// It answers that all is well, and does nothing.
    Ignore,
    /// It does not land until it is released.
    Hold,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub procedure: String,
    /// The service of a call, or the view of a query. `None` for any.
    pub service: Option<String>,
    /// How many more calls it strikes.
    pub times: u32,
    pub effect: Effect,
}

#[derive(Clone, Debug, Default)]
pub struct Faults(Vec<Fault>);

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        if fault.times > 0 {
            self.0.push(fault);
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Uses up one strike of the oldest fault that matches a call.
    pub fn strike(&mut self, procedure: &str, service: Option<&str>) -> Option<Effect> {
        let index = self.0.iter().position(|fault| {
            fault.procedure == procedure && fault.service.as_deref().is_none_or(|only| Some(only) == service)
        })?;
        let fault = &mut self.0[index];
        let effect = fault.effect;
        fault.times -= 1;
        if fault.times == 0 {
            self.0.remove(index);
        }
        Some(effect)
    }
}
