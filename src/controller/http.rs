//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::get,
};

use super::context::Context;

pub async fn serve(listener: tokio::net::TcpListener, context: Arc<Context>) -> anyhow::Result<()> {
    let routes =
        Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics));
    Ok(axum::serve(listener, routes.with_state(context)).await?)
}

/// A replica that stands by is ready too, or no rollout could finish.
async fn ready(State(context): State<Arc<Context>>) -> impl IntoResponse {
    match context.cache.is_synced() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the resources have not been listed yet; the log says why\n"),
    }
}

async fn metrics(State(context): State<Arc<Context>>) -> impl IntoResponse {
    let text = context.metrics.render().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok::<_, StatusCode>(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
