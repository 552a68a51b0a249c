//! A call's way to the model and back: answers that get lost or never come, and calls that land late.

use std::collections::BTreeSet;

use yasim_model::{self as model, Millis};

use crate::{
    chaos::{
        LateCall, Sim,
        checker::{Landing, Wait},
        cluster::{CALL_TIMEOUT, LATE_CALL_LIMIT},
    },
    plan::{
        memory::SETTLE,
        step::{Fault, LONG_CALL},
    },
    yashan::{
        call::Call,
        error::{Class, DbError},
        names::ServerName,
    },
};

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    /// It lands, and its connection breaks.
    AnswerLost,
    /// Its connection breaks, and it lands after this time.
    Late(Millis),
    /// It lands, and its connection says nothing more.
    Mute,
    /// It never arrives, and its connection says nothing more.
    Swallowed,
}

pub struct Outcome {
    pub answer: Result<(), Fault>,
    pub takes: Millis,
    pub mute: Option<Wait>,
}

impl From<Result<(), Fault>> for Outcome {
    fn from(answer: Result<(), Fault>) -> Self {
        Self { answer, takes: 0, mute: None }
    }
}

pub fn silence(takes: Millis) -> Outcome {
    Outcome { answer: Err(DbError::new(Class::NoAnswer, "no answer").into()), takes, mute: None }
}

impl Sim {
    pub(super) fn send(&mut self, landing: Landing) -> Outcome {
        if !self.answers(landing.instance) {
            return silence(if self.database.is_hung(landing.instance) { 10_000 } else { 0 });
        }
        let Some(mishap) = self.next_call.take().or_else(|| self.draw_mishap(&landing)) else {
            let reply = self.land(&landing);
            let answer = reply.result.map_err(|error| DbError::from_driver(0, &error.to_string()).into());
            return Outcome { takes: reply.after, ..answer.into() };
        };
        self.log(|| format!("  a mishap: {mishap:?}"));
        match mishap {
            Mishap::Late(delay) => {
                self.land_later(landing, delay);
                silence(0)
            }
            Mishap::AnswerLost => {
                self.land_unheard(&landing);
                silence(0)
            }
            Mishap::Mute => {
                self.land_unheard(&landing);
                wait_in_vain(landing)
            }
            Mishap::Swallowed => {
                self.checker.unheard(&self.database, &landing, false);
                wait_in_vain(landing)
            }
        }
    }

    /// A call lands within the time that `docs/promises.md` assumes for it, or never.
    fn draw_mishap(&mut self, landing: &Landing) -> Option<Mishap> {
        if !self.unlucky(6) {
            return None;
        }
        let may_stray = matches!(landing.call, Some(model::Call::Create { .. } | model::Call::Drop { .. }));
        Some(match self.random.u8(..10) {
            0..=1 if may_stray => Mishap::Late(self.random.i64(1..LATE_CALL_LIMIT)),
            0..=3 => Mishap::Late(self.random.i64(1..SETTLE.as_millis() as Millis - 100)),
            4..=7 => Mishap::AnswerLost,
            8 => Mishap::Mute,
            _ => Mishap::Swallowed,
        })
    }

    fn land_later(&mut self, mut landing: Landing, delay: Millis) {
        landing.is_stray = delay >= SETTLE.as_millis() as Millis - 100;
        if landing.is_stray {
            self.checker.check_before_straying(&self.database, &landing);
        }
        let sessions = self.database.session_epoch(landing.instance);
        self.late.push(LateCall { lands_at: self.now + delay, sessions, landing });
    }

    pub fn land_unheard(&mut self, landing: &Landing) {
        let has_worked = self.land(landing).result.is_ok();
        self.checker.unheard(&self.database, landing, has_worked);
    }

    fn land(&mut self, landing: &Landing) -> model::Reply {
        let before = self.database.truth();
        let reply = match &landing.call {
            Some(call) => self.database.call(landing.instance, model::ADMIN, call),
            None => self.database.switchover_by_sql(landing.instance, model::ADMIN),
        };
        match (&reply.result, &landing.call) {
            (Err(error), _) => self.log(|| format!("  refused: {error}")),
            (Ok(()), Some(call)) => self.note_call(call),
            (Ok(()), None) => self.snapshot = None,
        }
        self.checker.check_call(&self.database, &self.cluster, landing, &before, &reply.result);
        self.checker.follow_losses(&self.database, &self.cluster);
        reply
    }
}

/// Until the executor's own limit, unless the planner gives the call up.
fn wait_in_vain(Landing { instance, call, .. }: Landing) -> Outcome {
    let is_long = matches!(call, None | Some(model::Call::Test { .. }));
    let limit = if is_long { LONG_CALL.0.as_millis() as Millis } else { CALL_TIMEOUT };
    Outcome { mute: Some(Wait::new(instance, call)), ..silence(limit) }
}

pub fn translate(service: &ServerName, call: &Call) -> model::Call {
    fn list<T: ToString>(items: &BTreeSet<T>) -> String {
        items.iter().map(T::to_string).collect::<Vec<_>>().join(",")
    }
    let name = service.0.clone();
    match call {
        Call::Create { user, scn } => {
            let connect_user = user.as_ref().map(ToString::to_string).unwrap_or_default();
            model::Call::Create { name, connect_user, start_scn: Some(scn.0) }
        }
        Call::AddTables(scope) => {
            model::Call::AddTables { name, tables: list(&scope.tables.iter().collect()), schemas: list(&scope.schemas) }
        }
        Call::DropTables(scope) => model::Call::DropTables {
            name,
            tables: list(&scope.tables.iter().collect()),
            schemas: list(&scope.schemas),
        },
        Call::SetParameter(parameter, value) => {
            model::Call::SetParameter { name, parameter: parameter.name().into(), value: parameter.spell(*value) }
        }
        Call::Start => model::Call::Start { name },
        Call::Test(scn) => model::Call::Test { name, target_scn: scn.0 },
        Call::Stop { force } => model::Call::Stop { name, force: *force },
        Call::Drop => model::Call::Drop { name },
    }
}
