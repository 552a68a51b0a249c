//! A frame is a count, then that many texts, each with its length before it.

use std::io::{self, ErrorKind, Read, Write};

pub type Field = Option<String>;

const NULL: u32 = u32::MAX;

pub fn write(to: &mut impl Write, fields: &[Option<&str>]) -> io::Result<()> {
    let number = |n: usize| u32::try_from(n).map_err(|_| malformed());
    // One write, so that a frame is one packet.
    let mut bytes = number(fields.len())?.to_le_bytes().to_vec();
    for field in fields {
        let length = field.map_or(Ok(NULL), |text| number(text.len()))?;
        bytes.extend_from_slice(&length.to_le_bytes());
        bytes.extend_from_slice(field.unwrap_or_default().as_bytes());
    }
    to.write_all(&bytes)
}

/// Memory grows only with what really arrives, so a peer that speaks something else costs little.
pub fn read(from: &mut impl Read) -> io::Result<Vec<Field>> {
    let mut fields = Vec::new();
    for _ in 0..read_number(from)? {
        let length = read_number(from)?;
        if length == NULL {
            fields.push(None);
            continue;
        }
        let mut text = String::with_capacity(length.min(4096) as usize);
        if from.by_ref().take(length.into()).read_to_string(&mut text)? != length as usize {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        fields.push(Some(text));
    }
    Ok(fields)
}

fn read_number(from: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    from.read_exact(&mut bytes)?;
    Ok(u32::from_le_bytes(bytes))
}

pub fn malformed() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "not the simulator's protocol")
}
