//! The keys and the token of one cluster, made afresh for each.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use base64::prelude::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, SigningKey};
use serde_json::json;

pub(super) struct Credentials {
    pub ca_pem: String,
    pub admin_token: String,
}

/// The PEM text of a certificate without its version and its extensions, as MicroK8s issues it.
fn as_version_1(certificate: &[u8], issuer: &KeyPair) -> Result<String> {
    let parts = |sequence: &[u8]| yasna::parse_der(sequence, |der| der.collect_sequence_of(|part| part.read_der()));
    let outer = parts(certificate)?;
    // Only those two fields have a tag of their own.
    let fields = parts(&outer[0])?.into_iter().filter(|field| field[0] & 0x80 == 0);
    let signed = yasna::construct_der(|der| der.write_sequence(|all| fields.for_each(|it| all.next().write_der(&it))));
    let signature = issuer.sign(&signed)?;
    let der = yasna::construct_der(|der| {
        der.write_sequence(|all| {
            all.next().write_der(&signed);
            all.next().write_der(&outer[1]);
            all.next().write_bitvec_bytes(&signature, signature.len() * 8);
        });
    });
    Ok(format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(der)))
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

        fs::write(dir.join("ca.crt"), ca.pem())?;
        let key = KeyPair::generate()?;
        let mut admin = CertificateParams::default();
        admin.distinguished_name.push(DnType::OrganizationName, "system:masters");
        fs::write(dir.join("version-1.crt"), as_version_1(admin.signed_by(&key, &ca)?.der(), ca.key())?)?;
        fs::write(dir.join("version-1.key"), key.serialize_pem())?;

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
