//! Promise 18: the wait for an answer that never comes ends when the database shows that none is needed.

use yasim_model::{Call, Database, Instance, Millis};

use super::{record::Checker, shown::Shown, truth::find, verdict::Breach};

/// What the manual states, and a little more.
const AFTER_RESULT: Millis = 3100;
const AFTER_NO_WORK: Millis = 30_100;

/// A call whose connection has gone silent.
pub struct Wait {
    instance: Instance,
    /// `None` is a switchover.
    call: Option<Call>,
    /// Since when every pass has been shown that the wait is useless.
    useless_since: Option<Millis>,
}

impl Wait {
    pub fn new(instance: Instance, call: Option<Call>) -> Self {
        Self { instance, call, useless_since: None }
    }

    /// How long it may go on under this reading, if that shows it to be useless.
    fn patience(&self, database: &Database, shown: &Shown) -> Option<Millis> {
        let truth = database.truth();
        let Some(call) = &self.call else { return shown.primary.then_some(AFTER_NO_WORK) };
        let service = find(&truth, call.service());
        let has_result = match call {
            Call::Test { .. } => {
                let works = service.is_some_and(|service| service.running) && shown.readable.contains(&self.instance);
                return (!works).then_some(AFTER_NO_WORK);
            }
            Call::Create { start_scn, .. } => service.is_some_and(|service| Some(service.start_scn) == *start_scn),
            Call::Start { .. } => service.is_some_and(|service| service.instance.is_some()),
            Call::Stop { force: false, .. } => service.is_some_and(|service| service.instance.is_none()),
            Call::Drop { .. } => service.is_none(),
            _ => false,
        };
        (has_result && shown.primary).then_some(AFTER_RESULT)
    }
}

impl Checker {
    /// After each pass that has left a job waiting. `clear` says that it had its records, and every view was sound.
    pub fn check_wait(&mut self, database: &Database, wait: &mut Wait, shown: &Shown, clear: bool) {
        let (true, Some(patience)) = (clear, wait.patience(database, shown)) else {
            wait.useless_since = None;
            return;
        };
        let waited = shown.at - *wait.useless_since.get_or_insert(shown.at);
        if waited > patience {
            let how = format!("the wait for the answer to {:?} has been useless for {waited} ms", wait.call);
            self.verdicts.fail(Breach::EndlessWait, how);
        }
    }
}
