//! What a release has. A higher number is not always a superset: 23.5.1 derives from 23.4.4, and 23.5.2 from 23.4.7.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u32, u32, u32);

impl Release {
    /// From a text like `Enterprise Edition Release 23.4.7.100 x86_64`.
    pub fn of(version: &str) -> Option<Self> {
        version.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(Self::from_dotted)
    }

    fn from_dotted(text: &str) -> Option<Self> {
        let mut numbers = text.split('.');
        let major = numbers.next()?.parse().ok()?;
        let minor = numbers.next()?.parse().ok()?;
        let patch = numbers.next()?.parse().ok()?;
        Some(Self(major, minor, patch))
    }

    pub fn has_any_dictionary(self) -> bool {
        self.inherits(Self(23, 4, 6))
    }

    pub fn has_virtual_columns(self) -> bool {
        self.inherits(Self(23, 4, 7))
    }

    pub fn has_containers(self) -> bool {
        self >= Self(23, 5, 0)
    }

    /// Whether YStream parses a table that has an auto-increment column. The pages of these releases say so.
    pub fn parses_auto_increment(self) -> bool {
        self.inherits(Self(23, 4, 14))
    }

    pub fn has_lock_any_table(self) -> bool {
        self >= Self(23, 5, 4) || (Self(23, 4, 14)..Self(23, 5, 0)).contains(&self)
    }

    /// Whether the operator was written for it.
    pub fn is_supported(self) -> bool {
        matches!(self, Self(23, 4 | 5, _))
    }

    /// Whether it has what came with this release of 23.4.
    fn inherits(self, first: Self) -> bool {
        self >= first && !matches!(self, Self(23, 5, 0..=1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_higher_number_is_not_always_a_superset() {
        for (version, has) in [
            ("23.4.4.100", [false, false, false]),
            ("Release 23.4.6.100", [true, false, false]),
            ("Enterprise Edition Release 23.4.7.100 x86_64", [true, true, false]),
            ("23.4.10.1", [true, true, false]),
            ("x86_64 23.5.1.100", [false, false, true]),
            ("23.5.2.100", [true, true, true]),
        ] {
            let it = Release::of(version).unwrap();
            assert_eq!([it.has_any_dictionary(), it.has_virtual_columns(), it.has_containers()], has, "{version}");
        }
        assert_eq!(["", "23.4", "a.b.c", "99999999999.1.1"].map(Release::of), [None; 4]);
    }
}
