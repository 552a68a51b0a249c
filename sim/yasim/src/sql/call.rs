//! A call of `DBMS_YSTREAM_ADM`, with literals for its arguments.

use yasim_model::{Call, Code, Result};

use super::tokens::{Token, Tokens};

/// Each procedure, with the least and the most arguments that it takes.
pub const PROCEDURES: [(&str, usize, usize); 8] = [
    ("CREATE", 1, 3),
    ("ADD_TABLES", 3, 3),
    ("DROP_TABLES", 3, 3),
    ("SET_PARAMETER", 3, 3),
    ("START", 1, 1),
    ("TEST", 2, 2),
    ("STOP", 1, 2),
    ("DROP", 1, 1),
];

/// A call as it was written. It goes on record that way, even if its arguments make no sense.
pub struct Invocation {
    pub procedure: &'static str,
    pub arguments: Vec<Option<String>>,
}

impl Invocation {
    pub(super) fn read(tokens: &mut Tokens) -> Result<Self> {
        tokens.eat("SYS .");
        tokens.expect("DBMS_YSTREAM_ADM .")?;
        let name = tokens.word()?;
        let known = PROCEDURES.into_iter().find(|(procedure, ..)| **procedure == *name);
        let (procedure, ..) =
            known.ok_or_else(|| Code::INVALID_IDENTIFIER.error(format!("invalid identifier {name}")))?;
        let mut arguments = Vec::new();
        tokens.expect("(")?;
        while !tokens.eat(")") {
            if !arguments.is_empty() {
                tokens.expect(",")?;
            }
            arguments.push(literal(tokens)?);
        }
        Ok(Self { procedure, arguments })
    }

    pub fn to_call(&self) -> Result<Call> {
        let count = self.arguments.len();
        let fits = |&(name, least, most)| name == self.procedure && (least..=most).contains(&count);
        if !PROCEDURES.iter().any(fits) {
            return Err(Code::WRONG_ARGUMENTS.error(format!("wrong number of arguments for {}", self.procedure)));
        }
        let text = |index: usize| self.arguments.get(index).cloned().flatten().unwrap_or_default();
        let invalid = |what: &str| Code::INVALID_ARGUMENT.error(format!("invalid argument: {what}"));
        let scn = |index| text(index).parse().map_err(|_| invalid("an SCN is a BIGINT"));
        let name = text(0);
        Ok(match self.procedure {
            "CREATE" => {
                let start_scn = (!text(2).is_empty()).then(|| scn(2)).transpose()?;
                Call::Create { name, connect_user: text(1), start_scn }
            }
            "ADD_TABLES" => Call::AddTables { name, tables: text(1), schemas: text(2) },
            "DROP_TABLES" => Call::DropTables { name, tables: text(1), schemas: text(2) },
            "SET_PARAMETER" => Call::SetParameter { name, parameter: text(1), value: text(2) },
            "START" => Call::Start { name },
            "TEST" => Call::Test { name, target_scn: scn(1)? },
            "STOP" => match &*text(1) {
                "TRUE" => Call::Stop { name, force: true },
                "FALSE" | "" => Call::Stop { name, force: false },
                _ => return Err(invalid("force is TRUE or FALSE")),
            },
            _ => Call::Drop { name },
        })
    }
}

fn literal(tokens: &mut Tokens) -> Result<Option<String>> {
    let sign = if tokens.eat("-") { "-" } else { "" };
    let unexpected = tokens.unexpected();
    match tokens.take() {
        Some(Token::Number(digits)) => Ok(Some(format!("{sign}{digits}"))),
        _ if !sign.is_empty() => Err(unexpected),
        Some(Token::Text(text)) => Ok(Some(text)),
        Some(Token::Word(word)) if word == "TRUE" || word == "FALSE" => Ok(Some(word)),
        Some(Token::Word(word)) if word == "NULL" => Ok(None),
        _ => Err(unexpected),
    }
}
