//! The flags that choose the driver and the time limits.

use std::{
    path::{self, Path},
    sync::Arc,
    time::Duration,
};

use crate::{
    api::{Instance, Span},
    yashan::{driver::Driver, session::Target},
};

/// How the database is reached.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("driver").required(true).multiple(true))]
pub struct Access {
    /// YashanDB's ODBC driver: the path of libyas_odbc.so, or its name in odbcinst.ini.
    #[arg(long, env = "YSTREAM_ODBC_DRIVER", value_name = "PATH_OR_NAME", value_parser = driver, group = "driver")]
    odbc_driver: Option<String>,
    /// YashanDB's C client: the path of libyascli.so. It is used in place of any ODBC driver.
    #[arg(long, env = "YSTREAM_CLIENT_LIBRARY", value_name = "PATH", value_parser = driver, group = "driver")]
    client_library: Option<String>,
    /// How long a login, or one query of a poll, may take.
    #[arg(long, env = "YSTREAM_QUERY_TIMEOUT", value_name = "DURATION", default_value = "10s", value_parser = positive_duration)]
    pub query_timeout: Duration,
    /// How long a package call, or a reading of the dictionary, may take. TEST and a switchover get longer.
    #[arg(long, env = "YSTREAM_CALL_TIMEOUT", value_name = "DURATION", default_value = "1m", value_parser = positive_duration)]
    pub call_timeout: Duration,
}

impl Access {
    /// The image names an ODBC driver in its environment, so the C client has to win.
    pub fn driver(&self) -> Driver {
        match &self.client_library {
            Some(library) => Driver::Client(library.clone()),
            None => Driver::Odbc(self.odbc_driver.clone().unwrap_or_default()),
        }
    }

    /// Where the sessions to an instance go. `ca` verifies the server.
    pub fn target(&self, instance: &Instance, ca: Option<Arc<str>>) -> Target {
        Target { driver: self.driver(), address: instance.address(), ca }
    }
}

/// The value becomes a line of an ini file, and the driver manager resolves no relative path.
fn driver(text: &str) -> Result<String, String> {
    if text.is_empty() || text.contains(char::is_control) || text.trim() != text {
        return Err("give a path or a name, on one line".into());
    }
    let is_path = text.contains('/') || Path::new(text).exists();
    if !is_path {
        return Ok(text.into());
    }
    let absolute = path::absolute(text).map_err(|error| error.to_string())?;
    Ok(absolute.display().to_string())
}

pub fn positive_duration(text: &str) -> Result<Duration, String> {
    let duration = text.parse::<Span>()?.0.unsigned_abs();
    if duration.is_zero() {
        return Err("it must be above zero".into());
    }
    Ok(duration)
}
