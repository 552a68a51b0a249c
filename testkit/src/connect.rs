//! A client of Kafka Connect's REST API, for what a user or Strimzi does there.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use ureq::Agent;
use ureq::http::Request;

use crate::api::{Refusal, items, text};
use crate::wait::wait;

#[derive(Clone)]
pub struct Connect {
    agent: Agent,
    pub url: String,
}

impl Connect {
    pub fn at(port: u16) -> Self {
        let config = Agent::config_builder().proxy(None).http_status_as_error(false);
        Self {
            agent: config.timeout_global(Some(Duration::from_secs(30))).build().into(),
            url: format!("http://127.0.0.1:{port}"),
        }
    }

    /// `path` follows `/connectors`. A request that meets a rebalance is made again.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        wait("the rebalance is over", || {
            let request = Request::builder().method(method).uri(format!("{}/connectors{path}", self.url));
            let body = if body.is_null() { String::new() } else { body.to_string() };
            let response = self.agent.run(request.header("Content-Type", "application/json").body(body)?)?;
            let code = response.status().as_u16();
            let answer: Value = serde_json::from_str(&response.into_body().read_to_string()?).unwrap_or_default();
            match code {
                ..300 => Ok(Some(answer)),
                409 => Ok(None),
                _ => Err(Refusal { code, message: text(&answer["message"]).into() }.into()),
            }
        })
        .with_context(|| format!("{method} /connectors{path}"))
    }

    pub fn ask(&self, method: &str, path: &str) -> Result<Value> {
        self.call(method, path, &Value::Null)
    }

    /// The state of the connector, and then that of each task, such as `RUNNING FAILED`.
    pub fn states(&self, name: &str) -> Result<String> {
        let status = self.ask("GET", &format!("/{name}/status"))?;
        let parts = [&status["connector"]].into_iter().chain(items(&status["tasks"]));
        Ok(parts.map(|part| text(&part["state"])).collect::<Vec<_>>().join(" "))
    }
}
