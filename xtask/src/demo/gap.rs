//! The act in which changes are lost, and the operator says so.

use anyhow::{Result, ensure};
use serde_json::Value;
use testkit::api::condition;

use super::Narrator;

const RESOURCE: &str = "ystreamservices/orders";

fn is_complete(resource: &Value) -> bool {
    condition(resource, "Complete").is_some_and(|complete| complete["status"] == "True")
}

pub fn open_and_acknowledge(demo: &Narrator) -> Result<()> {
    demo.act("A table loses changes, and the gap stays open until it is acknowledged");
    demo.wait_for(RESOURCE, "the stream is complete", is_complete)?;
    demo.say("A DBA turns logging off for a bulk load. The database reports no error, and sends none of those rows.");
    demo.sql("db-1", "ALTER TABLE SALES.CUSTOMERS NOLOGGING")?;
    demo.wait_for(RESOURCE, "a gap opens", |resource| resource["status"]["gaps"][0].is_object())?;
    demo.sql("db-1", "ALTER TABLE SALES.CUSTOMERS LOGGING")?;
    demo.wait_for(RESOURCE, "the gap ends", |resource| resource["status"]["gaps"][0]["toScn"].is_string())?;

    demo.say("The table is captured again, but the client lacks those rows. So the stream is not complete:");
    demo.kubectl(&["get", "yss"])?;
    demo.wait_for(RESOURCE, "the stream is not complete", |resource| !is_complete(resource))?;
    let shown = demo.kubectl_briefly(&["ystream", "ack", "orders", "--yes"], 0, usize::MAX)?;
    ensure!(shown.contains("SALES.CUSTOMERS") && !shown.contains("SALES.ORDERS"), "the gap names the wrong tables");
    demo.wait_for(RESOURCE, "the stream is complete again", is_complete)?;
    demo.skip_calls()
}
