//! Permissions, as a number or in chmod's symbolic form.

use std::sync::LazyLock;

use fleetplay_wire::Json;

const ALL_BITS: u32 = 0o7777;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Exact(u32),
    Symbolic(Vec<Clause>),
}

/// One operation, such as the `+w` in `ug=r+w`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    /// The bits of the named classes; `None` means all of them, less the umask.
    who: Option<u32>,
    operator: char,
    letters: String,
}

pub fn umask() -> u32 {
    // Only once, since other threads may be making files. A worker whose mask has changed takes no other job.
    static UMASK: LazyLock<u32> = LazyLock::new(crate::process::os::umask);
    *UMASK
}

/// As results show it: `0644`, `01777`.
pub fn octal(mode: u32) -> String {
    format!("0{:03o}", mode & ALL_BITS)
}

impl Mode {
    /// A number is taken as it is, since YAML has already read `0644` as octal. Digits in a string are octal.
    pub fn parse(value: &Json) -> Result<Self, String> {
        let invalid = || "mode must be in octal or symbolic form".to_owned();
        let bits = match value {
            Json::String(text) => match i64::from_str_radix(text.trim().trim_start_matches("0o"), 8) {
                Ok(bits) => bits,
                Err(_) => return clauses(text).map(Self::Symbolic).ok_or_else(invalid),
            },
            other => other.as_i64().ok_or_else(invalid)?,
        };
        let bits = u32::try_from(bits).ok().filter(|bits| *bits <= ALL_BITS);
        bits.map(Self::Exact).ok_or_else(|| "Invalid mode supplied, only permission info is allowed".into())
    }

    pub fn resolve(&self, current: u32, is_directory: bool, umask: u32) -> u32 {
        match self {
            Self::Exact(bits) => *bits,
            Self::Symbolic(clauses) => {
                clauses.iter().fold(current & ALL_BITS, |mode, clause| clause.apply(mode, is_directory, umask))
            }
        }
    }
}

fn clauses(text: &str) -> Option<Vec<Clause>> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    let mut clauses = Vec::new();
    for part in text.split(',') {
        let (classes, operations) = part.split_at(part.find(OPERATORS)?);
        let mut who = None;
        if classes.len() > 1 && classes.contains('a') {
            return None;
        }
        for class in classes.chars() {
            *who.get_or_insert(0) |= [0o4700, 0o2070, 0o1007, ALL_BITS]["ugoa".find(class)?];
        }
        let operators = operations.chars().filter(|c| OPERATORS.contains(c));
        for (operator, letters) in operators.zip(operations.split(OPERATORS).skip(1)) {
            if !letters.chars().all(|letter| "rwxXstugo".contains(letter)) {
                return None;
            }
            clauses.push(Clause { who, operator, letters: letters.into() });
        }
    }
    Some(clauses)
}

impl Clause {
    fn apply(&self, mode: u32, is_directory: bool, umask: u32) -> u32 {
        let named = self.letters.chars().map(|letter| match letter {
            'r' => 0o444,
            'w' => 0o222,
            'x' => 0o111,
            'X' if is_directory || mode & 0o111 != 0 => 0o111,
            's' => 0o6000,
            't' => 0o1000,
            'u' => (mode >> 6 & 7) * 0o111,
            'g' => (mode >> 3 & 7) * 0o111,
            'o' => (mode & 7) * 0o111,
            _ => 0,
        });
        let bits = named.fold(0, |all, bits| all | bits) & self.who.unwrap_or(!umask);
        match self.operator {
            '+' => mode | bits,
            '-' => mode & !bits,
            _ => mode & !self.who.unwrap_or(ALL_BITS) | bits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_resolve_as_with_chmod() {
        for (text, current, is_directory, expected) in [
            ("644", 0, false, 0o644),
            ("0o1777", 0, false, 0o1777),
            ("u=rw,go=r", 0o4777, false, 0o644),
            ("a+X", 0o600, false, 0o600),
            ("a+X", 0o700, false, 0o711),
            ("u=rwX,g=rX,o=", 0o007, true, 0o750),
            ("+w", 0o444, false, 0o644),
            ("=rw", 0o777, false, 0o644),
            ("g=u-w,o+t,u+s", 0o700, false, 0o5750),
            ("u+t,o+s", 0o700, false, 0o700),
        ] {
            assert_eq!(Mode::parse(&text.into()).unwrap().resolve(current, is_directory, 0o022), expected, "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "rw", "u=q", "z+r", "u+r,", "0888", "77777", "-1"] {
            assert!(Mode::parse(&text.into()).is_err(), "{text}");
        }
    }
}
