//! A Kafka Connect with no tasks behind it. It keeps the connectors' configurations and states.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Redirect, Response},
};
use serde_json::{Value, json};
use testkit::connect::Connect;
use tokio::{net::TcpListener, runtime::Runtime};

use crate::stage::merged;

#[derive(Clone, Default)]
pub enum Mood {
    #[default]
    Well,
    Silent,
    /// Each answer has 64 MiB.
    Talkative,
    RedirectsTo(String),
    /// It refuses each change of a configuration, and quotes all of it.
    Quotes,
    /// Of three equal requests, two meet a rebalance.
    Rebalances,
}

#[derive(Default)]
pub struct Worker {
    pub connectors: BTreeMap<String, Connector>,
    pub mood: Mood,
    /// Each is like `PUT /connectors/sales/stop`.
    pub requests: Vec<String>,
    pub authorization: Option<String>,
}

#[derive(Default)]
pub struct Connector {
    pub config: Value,
    pub is_stopped: bool,
    pub trace: Option<String>,
    pub offset: Option<Value>,
}

pub struct Fake {
    worker: Arc<Mutex<Worker>>,
    pub connect: Connect,
    _runtime: Runtime,
}

impl Fake {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let connect = Connect::at(listener.local_addr().unwrap().port());
        let worker = Arc::default();
        let routes = axum::Router::new().fallback(serve).with_state(Arc::clone(&worker));
        runtime.spawn(async { axum::serve(listener, routes).await });
        Self { worker, connect, _runtime: runtime }
    }

    pub fn worker(&self) -> MutexGuard<'_, Worker> {
        self.worker.lock().unwrap()
    }

    pub fn edit<T>(&self, name: &str, edit: impl FnOnce(&mut Connector) -> T) -> T {
        edit(self.worker().connectors.entry(name.into()).or_default())
    }

    /// The requests that were not readings, since this was last asked.
    pub fn changes(&self) -> Vec<String> {
        self.worker().requests.drain(..).filter(|request| !request.starts_with("GET")).collect()
    }
}

async fn serve(
    State(worker): State<Arc<Mutex<Worker>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let answer = {
        let mut worker = worker.lock().unwrap();
        let request = format!("{method} {}", uri.path());
        let earlier = worker.requests.iter().filter(|it| **it == request).count();
        worker.requests.push(request);
        worker.authorization = headers.get("authorization").map(|value| value.to_str().unwrap().into());
        match worker.mood.clone() {
            Mood::Silent => None,
            Mood::Talkative => Some(" ".repeat(64 << 20).into_response()),
            Mood::RedirectsTo(url) => Some(Redirect::temporary(&format!("{url}{uri}")).into_response()),
            Mood::Rebalances if earlier % 3 < 2 => {
                let status = [StatusCode::CONFLICT, StatusCode::INTERNAL_SERVER_ERROR][earlier % 3];
                let answer = json!({"message": "Request cannot be completed because a rebalance is expected"});
                Some((status, answer.to_string()).into_response())
            }
            Mood::Well | Mood::Quotes | Mood::Rebalances => {
                let (status, answer) =
                    worker.answer(method.as_str(), uri.path(), serde_json::from_str(&body).unwrap_or_default());
                Some((status, answer.to_string()).into_response())
            }
        }
    };
    match answer {
        Some(answer) => answer,
        None => std::future::pending().await,
    }
}

impl Worker {
    fn answer(&mut self, method: &str, path: &str, body: Value) -> (StatusCode, Value) {
        let Some((name, part)) = path.strip_prefix("/connectors/").and_then(|rest| rest.split_once('/')) else {
            return (StatusCode::NOT_FOUND, json!({"message": "HTTP 404 Not Found"}));
        };
        let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned();
        if (method, part) == ("PUT", "config") {
            self.connectors.entry(name.clone()).or_default().config = body.clone();
        }
        let Some(connector) = self.connectors.get_mut(&name) else {
            return (StatusCode::NOT_FOUND, json!({"message": format!("Connector {name} not found")}));
        };
        match (method, part) {
            ("GET" | "PUT", "config") => return (StatusCode::OK, connector.config.clone()),
            ("GET", "status") => return (StatusCode::OK, connector.status()),
            ("GET", "offsets") => {
                let entry = |offset| json!({"partition": {"server": "sales"}, "offset": offset});
                return (StatusCode::OK, json!({"offsets": Vec::from_iter(connector.offset.iter().map(entry))}));
            }
            ("PATCH", "config") if matches!(self.mood, Mood::Quotes) => {
                return (StatusCode::BAD_REQUEST, json!({"message": format!("invalid: {}", connector.config)}));
            }
            ("PATCH", "config") => connector.config = merged(connector.config.take(), body),
            ("PUT", "stop") => (connector.is_stopped, connector.trace) = (true, None),
            ("PUT", "resume") => connector.is_stopped = false,
            ("POST", "restart") => connector.trace = None,
            ("DELETE", "offsets") if connector.is_stopped => connector.offset = None,
            _ => return (StatusCode::BAD_REQUEST, json!({"message": "not now"})),
        }
        (StatusCode::ACCEPTED, Value::Null)
    }
}

impl Connector {
    fn status(&self) -> Value {
        if self.is_stopped {
            return json!({"connector": {"state": "STOPPED"}, "tasks": []});
        }
        let state = if self.trace.is_some() { "FAILED" } else { "RUNNING" };
        json!({"connector": {"state": "RUNNING"}, "tasks": [{"state": state, "trace": self.trace}]})
    }
}
