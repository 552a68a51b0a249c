//! Splits a statement into tokens, and steps through them.

use yasim_model::{Code, Database, Error, Mode, Name, ObjectName, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// A keyword or an unquoted name, in upper case.
    Word(String),
    Quoted(String),
    Text(String),
    Number(String),
    Symbol(&'static str),
}

const SYMBOLS: [&str; 21] =
    ["<=", ">=", "<>", "!=", "||", "(", ")", ",", ".", ";", "=", "<", ">", "+", "-", "*", "/", "%", "?", "{", "}"];

/// The manual's reserved words, which are names only in quotes.
const RESERVED: &str = "\
    ACCESS ADD ALL ALTER ANALYZE AND ANY AS ASC AUDIT BETWEEN BY CHAR CHECK COLUMN COMMENT COMPRESS CONNECT \
    CONSTRAINT CONSTRAINTS CREATE CURRENT DATE DECIMAL DEFAULT DELETE DESC DISTINCT DROP ELSE EXCEPT EXISTS \
    FALSE FLOAT FOR FROM GRANT GROUP HAVING HORDER IDENTIFIED IF IMMEDIATE IN INCREMENT INDEX INSERT INTEGER \
    INTERSECT INTO IS LEVEL LIKE MINUS MODIFY NOAUDIT NOCOMPRESS NOT NOWAIT NULL NUMBER OF OFFLINE ON ONLINE OR \
    ORDER PRIOR PUBLIC RAW RENAME REVOKE RLIKE ROW ROWS SELECT SELECTIVITY SESSION SET SMALLINT STOP START \
    SUCCESSFUL SYNONYM SYSDATE TABLE THEN TO TRIGGER TRUE UNION UNIQUE UPDATE VALIDATE VALUES VARCHAR VARCHAR2 \
    VIEW WHEN WHENEVER WHERE WITH WITHOUT ZORDER";

pub fn syntax(text: impl Into<String>) -> Error {
    Code::SYNTAX.error(text)
}

/// The tokens, each with its text as it was written.
fn split(sql: &str, mode: Mode) -> Result<Vec<(Token, &str)>> {
    let name_quote = if mode == Mode::Mysql { '`' } else { '"' };
    let (mut tokens, mut rest) = (Vec::new(), sql.trim_start());
    while let Some(first) = rest.chars().next() {
        let end_of = |part: fn(char) -> bool| rest.find(|c| !part(c)).unwrap_or(rest.len());
        let (token, length) = if rest.starts_with("--") {
            (None, end_of(|c| c != '\n'))
        } else if rest.starts_with("/*") {
            (None, rest.find("*/").ok_or_else(|| syntax("a comment is not closed"))? + 2)
        } else if mode == Mode::Mysql && ['\'', '"'].contains(&first) {
            let (text, length) = mysql_literal(rest, first)?;
            (Some(Token::Text(text)), length)
        } else if mode == Mode::Mysql && rest.starts_with("||") {
            (Some(Token::Word("OR".into())), 2)
        } else if first == '\'' {
            let length = literal_length(rest)?;
            (Some(Token::Text(rest[1..length - 1].replace("''", "'"))), length)
        } else if first == name_quote {
            let (name, _) = rest[1..].split_once(name_quote).ok_or_else(|| syntax("a quote is not closed"))?;
            (Some(Token::Quoted(name.into())), name.len() + 2)
        } else if first.is_ascii_digit() {
            let length = end_of(|c| c.is_ascii_alphanumeric() || c == '.');
            (Some(Token::Number(rest[..length].into())), length)
        } else if first.is_alphabetic() {
            let length = end_of(|c| c.is_alphanumeric() || "_$#".contains(c));
            (Some(Token::Word(rest[..length].to_ascii_uppercase())), length)
        } else {
            let symbol = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol));
            let symbol = symbol.ok_or_else(|| syntax(format!("unexpected {first}")))?;
            (Some(Token::Symbol(symbol)), symbol.len())
        };
        tokens.extend(token.map(|token| (token, &rest[..length])));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn literal_length(text: &str) -> Result<usize> {
    let mut length = 0;
    // An escaped quote reads as the end of one literal and the start of the next.
    while text[length..].starts_with('\'') {
        length += text[length + 1..].find('\'').ok_or_else(|| syntax("a text is not closed"))? + 2;
    }
    Ok(length)
}

/// The value and the length of the literal at the front of the text, in which a backslash escapes.
fn mysql_literal(text: &str, quote: char) -> Result<(String, usize)> {
    let mut value = String::new();
    let mut characters = text.char_indices().skip(1).peekable();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            value.extend(characters.next().map(|(_, escaped)| match escaped {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }));
        } else if character != quote || characters.next_if(|(_, next)| *next == quote).is_some() {
            value.push(character);
        } else {
            return Ok((value, at + 1));
        }
    }
    Err(syntax("a text is not closed"))
}

#[derive(Clone)]
pub struct Tokens<'a> {
    tokens: Vec<(Token, &'a str)>,
    at: usize,
    pub mode: Mode,
    /// The database that finds schemas and tables, if their case does not count.
    any_case: Option<&'a Database>,
}

impl<'a> Tokens<'a> {
    pub fn new(sql: &'a str, mode: Mode, any_case: Option<&'a Database>) -> Result<Self> {
        Ok(Self { tokens: split(sql, mode)?, at: 0, mode, any_case })
    }

    /// Puts values in place of the markers, and says whether there were any.
    pub fn bind(&mut self, values: &[Option<String>]) -> Result<bool> {
        let (mut values, mut any) = (values.iter(), false);
        for (token, _) in self.tokens.iter_mut().filter(|(token, _)| *token == Token::Symbol("?")) {
            let value = values.next().ok_or_else(|| syntax("a marker has no value"))?;
            *token = value.clone().map_or(Token::Word("NULL".into()), Token::Text);
            any = true;
        }
        Ok(any)
    }

    pub fn peek(&self) -> Option<&Token> {
        self.tokens.get(self.at).map(|(token, _)| token)
    }

    pub fn take(&mut self) -> Option<Token> {
        let token = self.peek().cloned();
        self.at += usize::from(token.is_some());
        token
    }

    /// Takes a run of keywords, numbers and symbols, given with spaces between, if all of it comes next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut at = self.at;
        for part in phrase.split(' ') {
            match self.tokens.get(at) {
                Some((Token::Word(word) | Token::Number(word), _)) if word == part => at += 1,
                Some((Token::Symbol(symbol), _)) if *symbol == part => at += 1,
                _ => return false,
            }
        }
        self.at = at;
        true
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn expect_end(&mut self) -> Result<()> {
        self.eat(";");
        if self.peek().is_none() { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn name(&mut self) -> Result<Name> {
        match self.peek() {
            Some(Token::Word(word)) if RESERVED.split(' ').any(|reserved| reserved == word) => Err(self.unexpected()),
            _ => self.word(),
        }
    }

    /// A name, or any keyword.
    pub fn word(&mut self) -> Result<Name> {
        let Some(Token::Word(name) | Token::Quoted(name)) = self.peek() else {
            return Err(self.unexpected());
        };
        let name = name.as_str().into();
        self.at += 1;
        Ok(name)
    }

    /// In mysql syntax, a user's name keeps its case.
    pub fn user_name(&mut self) -> Result<Name> {
        if self.mode == Mode::Mysql { self.verbatim().map(Name::from) } else { self.name() }
    }

    pub fn object_name(&mut self, default_owner: &str) -> Result<ObjectName> {
        self.written_object_name(default_owner).map(|name| self.find(name))
    }

    /// The object that a written name means.
    pub fn find(&self, name: ObjectName) -> ObjectName {
        match self.any_case {
            Some(database) => database.find_in_any_case(&name),
            None => name,
        }
    }

    pub fn written_object_name(&mut self, default_owner: &str) -> Result<ObjectName> {
        let first = self.name()?;
        Ok(if self.eat(".") {
            ObjectName { owner: first, name: self.name()? }
        } else {
            ObjectName { owner: default_owner.into(), name: first }
        })
    }

    /// A value that keeps its case without quotes, such as a password.
    pub fn verbatim(&mut self) -> Result<String> {
        let value = match self.tokens.get(self.at) {
            Some((Token::Quoted(value) | Token::Text(value), _)) => value.clone(),
            Some((Token::Word(_) | Token::Number(_), written)) => (*written).into(),
            _ => return Err(self.unexpected()),
        };
        self.at += 1;
        Ok(value)
    }

    pub fn unexpected(&self) -> Error {
        match self.tokens.get(self.at) {
            Some((_, written)) => syntax(format!("unexpected word {written}")),
            None => syntax("the statement ends too soon"),
        }
    }
}
