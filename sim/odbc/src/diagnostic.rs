//! How an error looks to the application.

use yasim_wire::{CONNECTION_CLOSED, Manner, Refusal};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub state: &'static str,
    pub native: i32,
    pub text: String,
}

impl Diagnostic {
    /// An error in the use of ODBC, which has no YAS code.
    pub fn odbc(state: &'static str, text: &str) -> Self {
        Self { state, native: 0, text: text.into() }
    }

    pub fn unsupported() -> Self {
        Self::odbc("HYC00", "optional feature not implemented")
    }

    /// An error from before the server has said in what manner to report them.
    pub fn unconnected(refusal: Refusal) -> Self {
        Self { native: refusal.code as i32, ..Self::yas(refusal, Manner::default()) }
    }

    pub fn yas(Refusal { code, text }: Refusal, manner: Manner) -> Self {
        let state = match code {
            _ if !manner.specific_sqlstate => "HY000",
            CONNECTION_CLOSED => "08S01",
            2143 | 2193 | 2245 => "28000",
            2012 => "42S02",
            _ => "42000",
        };
        if manner.native_code {
            Self { state, native: code as i32, text }
        } else {
            Self { state, native: 0, text: format!("YAS-{code:05} {text}") }
        }
    }

    pub fn in_statement(refusal: Refusal, manner: Manner) -> Self {
        let mut diagnostic = Self::yas(refusal, manner);
        if manner.error_position {
            diagnostic.text.insert_str(0, "[1:7]");
        }
        diagnostic
    }
}
