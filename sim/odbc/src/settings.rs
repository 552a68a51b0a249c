//! Data sources and connection strings.

use std::{env, fs};

use yasim_wire::{BAD_ADDRESS, Refusal};

use crate::diagnostic::Diagnostic;

/// Keys and values. Keys match in any case, and the first one wins.
#[derive(Debug, Default)]
pub struct Settings(Vec<(String, String)>);

impl Settings {
    /// A section of the file that `$ODBCINI` names. The driver reads it by itself, because a driver
    /// manager that is linked statically exports nothing to ask.
    pub fn of_data_source(name: &str) -> Self {
        let file = env::var_os("ODBCINI").and_then(|path| fs::read_to_string(path).ok());
        Self::of_section(&file.unwrap_or_default(), name)
    }

    /// With `braces`, a value may be written `{…}`, in which `}}` is one `}`.
    pub fn of_connection_string(mut text: &str, braces: bool) -> Self {
        let mut settings = Self::default();
        while let Some((key, rest)) = text.split_once('=') {
            let key = key.rsplit(';').next().unwrap_or(key);
            let (value, rest) = match rest.strip_prefix('{').filter(|_| braces) {
                Some(braced) => unbrace(braced),
                None => {
                    let (value, rest) = rest.split_once(';').unwrap_or((rest, ""));
                    (value.to_owned(), rest)
                }
            };
            settings.0.push((key.trim().into(), value));
            text = rest;
        }
        if let Some(name) = settings.get("DSN") {
            let source = Self::of_data_source(name);
            settings.0.extend(source.0);
        }
        settings
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| &**value)
    }

    pub fn address(&self) -> Result<String, Diagnostic> {
        let server = || Some(format!("{}:{}", self.get("SERVER")?, self.get("PORT").unwrap_or("1688")));
        let address = self.get("URL").map(str::to_owned).or_else(server);
        address.ok_or_else(|| Diagnostic::unconnected(Refusal::new(BAD_ADDRESS, "neither URL nor SERVER is set")))
    }

    /// The keys of one section of an INI file.
    fn of_section(file: &str, wanted: &str) -> Self {
        let (mut settings, mut section) = (Self::default(), "");
        for line in file.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
            if let Some(heading) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                section = heading.trim();
            } else if let Some((key, value)) = line.split_once('=')
                && section.eq_ignore_ascii_case(wanted)
            {
                settings.0.push((key.trim().into(), value.trim().into()));
            }
        }
        settings
    }
}

fn unbrace(mut text: &str) -> (String, &str) {
    let mut value = String::new();
    while let Some((part, rest)) = text.split_once('}') {
        value.push_str(part);
        let Some(rest) = rest.strip_prefix('}') else {
            return (value, rest);
        };
        value.push('}');
        text = rest;
    }
    (value + text, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_quote_a_password_only_under_that_reading() {
        let text = "Url=h:1;Pwd={a;b}}c};Uid=me";
        let quoted = Settings::of_connection_string(text, true);
        assert_eq!((quoted.get("PWD"), quoted.get("UID")), (Some("a;b}c"), Some("me")));
        assert_eq!(Settings::of_connection_string(text, false).get("PWD"), Some("{a"));
    }

    #[test]
    fn a_data_source_has_only_the_keys_of_its_section() {
        let file = "[one]\nURL = a:1\n[two]\n# URL = b:2\nSERVER = c\n";
        assert_eq!(Settings::of_section(file, "two").address(), Ok("c:1688".into()));
    }
}
