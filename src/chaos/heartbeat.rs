//! The heartbeat table, and what the DBA does to it.

use std::sync::Arc;

use serde_json::json;
use yasim_model::{ObjectName, SYS};

use super::{Sim, cluster::HEARTBEAT_EVERY};

/// Some scopes have its whole schema.
pub fn table() -> ObjectName {
    ObjectName::new("HR", "BEAT")
}

impl Sim {
    pub(super) fn set_up_heartbeat(&mut self) {
        self.database.create_heartbeat(&table()).unwrap();
        let heartbeat = json!({"table": table().to_string(), "interval": format!("{HEARTBEAT_EVERY}ms")});
        let database = Arc::make_mut(&mut self.cluster.database);
        database.spec.heartbeat = serde_json::from_value(heartbeat).unwrap();
        database.meta.generation += 1;
        // Only heartbeats move a position then.
        let quiet = self.one_in(2);
        self.database.set_traffic(!quiet);
        self.log(|| format!("the database gets a heartbeat; its other tables are quiet: {quiet}"));
        self.changed();
    }

    /// The DBA deletes the heartbeat's row, or puts it back.
    pub(super) fn set_heartbeat_row(&mut self, present: bool) {
        if self.cluster.database.spec.heartbeat.is_none() {
            return;
        }
        let Ok(primary) = self.database.open_primary() else { return };
        let done = if present {
            self.database.insert(primary, SYS, &table()).is_ok()
        } else {
            self.database.delete(primary, SYS, &table()) == Ok(true)
        };
        if done {
            self.log(|| format!("the heartbeat table has its row: {present}"));
        }
    }
}
