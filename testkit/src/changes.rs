//! Following a collection by a watch, where polls would be too slow or cost too much.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::api::{Api, text};

/// The changes to one collection, from the moment that this was made.
pub struct Changes<'a> {
    api: &'a Api,
    path: String,
    version: String,
}

impl<'a> Changes<'a> {
    pub fn of(api: &'a Api, path: String) -> Result<Self> {
        let list = api
            .get(&if path.contains('?') { path.clone() } else { format!("{path}?limit=1") })?
            .with_context(|| format!("there is no {path}"))?;
        Ok(Self { api, version: text(&list["metadata"]["resourceVersion"]).into(), path })
    }

    /// Hands over each watch event until `take` says that it was the last, or `end` has passed.
    pub fn until(&mut self, end: Instant, mut take: impl FnMut(&Value) -> bool) -> Result<bool> {
        while Instant::now() < end {
            for event in self.api.watch(&self.path, &self.version)?.map_while(Result::ok) {
                if event["type"] == "ERROR" {
                    bail!("the watch on {} failed: {}", self.path, event["object"]["message"]);
                }
                self.version = text(&event["object"]["metadata"]["resourceVersion"]).into();
                if Instant::now() >= end {
                    return Ok(false);
                } else if take(&event) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
