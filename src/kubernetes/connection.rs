//! The pool of connections to the API server.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use kube::Config;

use super::config;

/// When the server's address moves, every open connection may go silent at once. Each would cost a request its whole
/// time limit, so the first that does has the pool replaced.
pub struct Connections {
    config: Config,
    present: Mutex<Arc<kube::Client>>,
}

impl Connections {
    /// They are served by the runtime that calls this.
    pub fn new(config: Config) -> Result<Arc<Self>> {
        let present = Mutex::new(Arc::new(config::connect(config.clone())?));
        Ok(Arc::new(Self { config, present }))
    }

    pub fn pool(&self) -> Arc<kube::Client> {
        self.present.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Later requests get new connections, unless they do already.
    pub fn discard(&self, silent: &Arc<kube::Client>) {
        let mut present = self.present.lock().unwrap_or_else(PoisonError::into_inner);
        if !Arc::ptr_eq(&present, silent) {
            return;
        }
        match config::connect(self.config.clone()) {
            Ok(pool) => *present = Arc::new(pool),
            Err(error) => tracing::warn!("cannot replace the connections to the API server: {error:#}"),
        }
    }
}
