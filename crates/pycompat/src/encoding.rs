//! Text encodings, by Python's names for them.

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Utf8 {
        marked: bool,
    },
    /// ASCII and Latin-1, where each byte is a code point up to this one.
    UpTo(u8),
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
    Table(&'static encoding_rs::Encoding),
}

const MARK: char = '\u{feff}';

impl Encoding {
    pub fn named(name: &str) -> Result<Self, String> {
        let label = name.to_lowercase().replace(['_', ' '], "-");
        let table = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        Ok(match label.replace('-', "").as_str() {
            "utf8" | "u8" | "utf" => Self::Utf8 { marked: false },
            "utf8sig" => Self::Utf8 { marked: true },
            "ascii" | "usascii" => Self::UpTo(0x7f),
            "latin1" | "latin" | "l1" | "iso88591" => Self::UpTo(0xff),
            "utf16" => Self::Utf16 { big_endian: false, marked: true },
            "utf16le" => Self::Utf16 { big_endian: false, marked: false },
            "utf16be" => Self::Utf16 { big_endian: true, marked: false },
            "cp932" => Self::Table(encoding_rs::SHIFT_JIS),
            "cp936" => Self::Table(encoding_rs::GBK),
            "cp949" => Self::Table(encoding_rs::EUC_KR),
            bare => Self::Table(table(&label).or(table(bare)).ok_or(format!("unknown encoding: {name}"))?),
        })
    }

    /// `None` if the bytes are not of this encoding.
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let (table, marked) = match self {
            Self::UpTo(most) => return bytes.iter().all(|byte| *byte <= most).then(|| widen(bytes)),
            Self::Utf8 { marked } => (encoding_rs::UTF_8, marked),
            Self::Utf16 { big_endian, marked } if big_endian || marked && bytes.starts_with(b"\xfe\xff") => {
                (encoding_rs::UTF_16BE, marked)
            }
            Self::Utf16 { marked, .. } => (encoding_rs::UTF_16LE, marked),
            Self::Table(table) => (table, false),
        };
        let text = table.decode_without_bom_handling_and_without_replacement(bytes)?;
        Some(if marked { text.strip_prefix(MARK).unwrap_or(&text) } else { &text }.into())
    }

    /// `None` if the encoding lacks one of the characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let with_mark = |marked: bool| String::from_iter(marked.then_some(MARK)) + text;
        match self {
            Self::Utf8 { marked } => Some(with_mark(marked).into()),
            Self::UpTo(most) => text.chars().map(|c| u8::try_from(c).ok().filter(|byte| *byte <= most)).collect(),
            Self::Utf16 { big_endian, marked } => {
                let order = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Some(with_mark(marked).encode_utf16().flat_map(order).collect())
            }
            Self::Table(table) => Some(table.encode(text)).filter(|(_, _, lossy)| !lossy).map(|done| done.0.into()),
        }
    }
}

/// One character for each byte, so that a text pattern can search bytes of any encoding and lose none.
pub fn widen(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| char::from(*byte)).collect()
}

/// The reverse of `widen`.
pub fn narrow(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

/// The last 128 code points, which are for private use, stand for the bytes from 0x80 up.
const ESCAPED: u32 = 0x10_ff00;

fn escaped_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(ESCAPED)?).ok().filter(|byte| !byte.is_ascii())
}

/// Like Python's `surrogateescape`: text where the bytes are UTF-8, and a stand-in for each other byte.
pub fn escape_bytes(bytes: &[u8]) -> String {
    let escape = |byte: &u8| char::from_u32(ESCAPED + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match escaped_byte(c) {
                Some(_) => text.extend(c.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(escape)),
                None => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

/// The reverse of `escape_bytes`.
pub fn restore_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match escaped_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_as_text() {
        assert_eq!(escape_bytes("café".as_bytes()), "café");
        for bytes in [&b"caf\xe9 \xc3\xa9\xc3"[..], "\u{10ffe9}\u{10ff41}".as_bytes()] {
            assert_eq!(restore_bytes(&escape_bytes(bytes)), bytes);
        }
    }

    #[test]
    fn text_survives_each_encoding() {
        for (name, text, bytes) in [
            ("UTF_8-sig", "é", &b"\xef\xbb\xbf\xc3\xa9"[..]),
            ("latin-1", "é\u{80}", b"\xe9\x80"),
            ("cp1252", "€", b"\x80"),
            ("utf-16", "a", b"\xff\xfea\0"),
            ("utf_16_be", "a", b"\0a"),
            ("gbk", "你", b"\xc4\xe3"),
        ] {
            let encoding = Encoding::named(name).unwrap();
            assert_eq!(encoding.encode(text).as_deref(), Some(bytes), "{name}");
            assert_eq!(encoding.decode(bytes).as_deref(), Some(text), "{name}");
        }
        assert_eq!(Encoding::named("ascii").unwrap().encode("é"), None);
    }
}
