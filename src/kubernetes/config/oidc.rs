//! A login with `auth-provider: oidc`. kubectl renews it, since a refresh token may work only once,
//! and kubectl writes the next one into the kubeconfig.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use k8s_openapi::jiff::Timestamp;
use kube::config::AuthInfo;
use serde_json::Value;

use crate::plan::text::line;

/// kubectl renews a token only this many seconds before its end.
const MARGIN: i64 = 10;

pub fn has_expired(user: &AuthInfo) -> bool {
    let Some(provider) = user.auth_provider.as_ref().filter(|provider| provider.name == "oidc") else { return false };
    let Some(token) = provider.config.get("id-token").filter(|token| !token.is_empty()) else { return true };
    end(token).is_some_and(|end| end < Timestamp::now().as_second() + MARGIN)
}

/// When a token expires, in seconds since 1970. A token is three parts of base64, and the second has its claims.
fn end(token: &str) -> Option<i64> {
    let encoded = token.split('.').nth(1)?.trim_end_matches('=');
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?;
    claims["exp"].as_f64().map(|seconds| seconds as i64)
}

/// `flags` tell kubectl which login it is.
pub async fn refresh(flags: Vec<String>) -> Result<()> {
    let mut kubectl = tokio::process::Command::new("kubectl");
    kubectl
        .args(flags)
        .args(["get", "--raw=/version", "--request-timeout=30s"])
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let ran = kubectl.output().await.context("the OIDC login has expired, and kubectl cannot be run to renew it")?;
    let why = line(String::from_utf8_lossy(&ran.stderr).trim(), 500);
    ensure!(ran.status.success(), "the OIDC login has expired, and kubectl cannot renew it: {why}");
    Ok(())
}
