//! The gaps of a [`Site`]'s services.

use serde_json::Value;

use super::Site;
use crate::api::items;

impl Site {
    /// Waits until a YStreamService is not `Complete` and has an open gap of this cause, and returns the gap.
    #[track_caller]
    pub fn gap(&self, name: &str, cause: &str) -> Value {
        let gap = self.wait(&format!("{name} has a gap {cause}"), || {
            items(&self.status("yss", name)["gaps"]).iter().rfind(|gap| gap["cause"] == cause).cloned()
        });
        self.wait_condition("yss", name, "Complete", "False", Some("GapsOpen"));
        gap
    }

    /// Acknowledges the gaps up to this one, and waits until the YStreamService is `Complete`.
    #[track_caller]
    pub fn acknowledge(&self, name: &str, gap: &Value) {
        self.annotate("yss", name, "acknowledge", &gap["id"].to_string());
        self.wait_condition("yss", name, "Complete", "True", Some("NoGaps"));
    }
}
