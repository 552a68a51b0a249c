//! The ledger as the cluster has it: one key of a ConfigMap.

use k8s_openapi::api::core::v1::ConfigMap;

use crate::{api::Key, plan::ledger::Ledger};

/// The key that holds the ledger.
pub const DATA: &str = "ledger.json";

pub fn text(object: &ConfigMap) -> &str {
    let value = object.data.as_ref().and_then(|data| data.get(DATA));
    value.map_or("", String::as_str)
}

pub fn parse(object: &ConfigMap) -> Result<Ledger, String> {
    Ledger::parse(text(object)).map_err(|why| {
        format!(
            "{DATA} in ConfigMap {} cannot be read ({why}); restore it from a backup, or remove the ConfigMap and \
             its finalizer and set spec.adopt: true on each YStreamService. Removing the ConfigMap loses the \
             histories, and retained services then count as unmanaged",
            Key::of(&object.metadata)
        )
    })
}
