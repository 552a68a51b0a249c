//! The keys and the token of one cluster, made afresh for each.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use base64::prelude::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;

pub(super) struct Credentials {
    pub ca_pem: String,
    pub admin_token: String,
}

impl Credentials {
    /// Writes the files that the API server reads into `dir`.
    pub fn create(dir: &Path) -> Result<Self> {
        let mut ca = CertificateParams::default();
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca.distinguished_name.push(DnType::CommonName, "local cluster CA");
        let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

        let key = KeyPair::generate()?;
        let names = ["127.0.0.1", "localhost", super::SERVICE_ADDRESS].map(String::from);
        let certificate = CertificateParams::new(names)?.signed_by(&key, &ca)?;
        fs::write(dir.join("serving.crt"), certificate.pem())?;
        fs::write(dir.join("serving.key"), key.serialize_pem())?;

        let signer = KeyPair::generate()?;
        fs::write(dir.join("accounts.key"), signer.serialize_pem())?;
        fs::write(dir.join("accounts.pub"), signer.public_key_pem())?;

        let mut secret = [0; 24];
        getrandom::fill(&mut secret).map_err(|error| anyhow!("no randomness: {error}"))?;
        let admin_token = BASE64_URL_SAFE.encode(secret);
        fs::write(dir.join("tokens.csv"), format!("{admin_token},admin,admin,system:masters\n"))?;

        Ok(Self { ca_pem: ca.pem(), admin_token })
    }

    pub fn kubeconfig(&self, url: &str, token: &str) -> String {
        let ca = BASE64_STANDARD.encode(&self.ca_pem);
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": {"server": url, "certificate-authority-data": ca}}],
            "users": [{"name": "local", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": "local",
        });
        format!("{config:#}\n")
    }
}
