//! As much of MariaDB's client protocol as it takes to log in and run statements.

use std::io::{BufReader, Read, Write};
use std::os::unix::net::UnixStream;

use sha1::{Digest, Sha1};

use super::login::{Login, uncovered};
use crate::module::{Args, Context, Failure, Result};

pub const PLUGIN: &str = "mysql_native_password";
/// Long passwords and flags, a database, protocol 4.1, transactions, secure logins, several results, and plugins.
const CAPABILITIES: u32 = 0x1 | 0x4 | 0x8 | 0x200 | 0x2000 | 0x8000 | 0x2_0000 | 0x8_0000;
const UTF8MB4: u8 = 45;
/// A packet of this length is continued by the next.
const FULL: usize = 0xff_ffff;
const MORE_RESULTS: u64 = 0x8;

pub struct Session<'a> {
    context: &'a Context,
    stream: BufReader<UnixStream>,
    sequence: u8,
}

pub struct Column {
    pub table: String,
    pub name: String,
    /// The protocol's number for its type.
    pub kind: u64,
}

#[derive(Default)]
pub struct Answer {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Option<Vec<u8>>>>,
    /// The rows that were found or changed.
    pub count: u64,
}

impl<'a> Session<'a> {
    pub fn open(context: &'a Context, args: &Args, database: &str) -> Result<Self> {
        let login = Login::from_args(args)?;
        let doing = format!("unable to connect to database at {} as {}", login.socket, login.user);
        context.doing(format!("the database at {}", login.socket));
        let stream = UnixStream::connect(&login.socket).map_err(Failure::during(&doing))?;
        let limit = Some(args.seconds("connect_timeout")).filter(|limit| !limit.is_zero());
        stream.set_read_timeout(limit).map_err(Failure::during(&doing))?;
        let mut session = Self { context, stream: BufReader::new(stream), sequence: 0 };
        session.log_in(&login, database).map_err(|failure| failure.after(&doing))?;
        session.stream.get_ref().set_read_timeout(None).map_err(Failure::during(&doing))?;
        session.run("SET NAMES utf8mb4, autocommit = 1")?;
        Ok(session)
    }

    fn log_in(&mut self, login: &Login, database: &str) -> Result<()> {
        let greeting = self.receive()?;
        let mut fields = Fields(&greeting);
        let _protocol = fields.take(1)?;
        if !is_known(&lossy(fields.until_zero()?)) {
            return Err(uncovered("any server but MariaDB 10.4 or later"));
        }
        let salt = [&fields.take(12)?[4..], &fields.take(31)?[19..]].concat();
        let proof = prove(&login.password, &salt);
        let mut hello = [CAPABILITIES.to_le_bytes(), (1u32 << 30).to_le_bytes(), [UTF8MB4, 0, 0, 0]].concat();
        hello.resize(32, 0);
        for part in
            [login.user.as_bytes(), &[0, proof.len() as u8], &proof, database.as_bytes(), &[0], PLUGIN.as_bytes(), &[0]]
        {
            hello.extend(part);
        }
        self.send(&hello)?;
        // The server asks again for each way of logging in that the account has.
        while let [0xfe, request @ ..] = &self.receive()?[..] {
            let mut fields = Fields(request);
            if fields.until_zero()? != PLUGIN.as_bytes() {
                return Err(uncovered("this account's authentication plugin"));
            }
            self.send(&prove(&login.password, fields.take(20)?))?;
        }
        Ok(())
    }

    /// Gives the first result, of which a procedure has several.
    pub fn run(&mut self, statement: &str) -> Result<Answer> {
        self.context.go_on()?;
        self.sequence = 0;
        self.send(&[&[3], statement.as_bytes()].concat())?;
        let (first, mut status) = self.result()?;
        while status & MORE_RESULTS != 0 {
            status = self.result()?.1;
        }
        Ok(first)
    }

    /// For a question whose answer has `N` columns of text.
    pub fn texts<const N: usize>(&mut self, statement: &str) -> Result<Vec<[String; N]>> {
        let text = |cell: Option<&Option<Vec<u8>>>| cell.and_then(Option::as_deref).map(lossy).unwrap_or_default();
        Ok(self.run(statement)?.rows.iter().map(|row| std::array::from_fn(|at| text(row.get(at)))).collect())
    }

    fn result(&mut self) -> Result<(Answer, u64)> {
        let (head, mut answer) = (self.receive()?, Answer::default());
        let mut fields = Fields(&head);
        let width = fields.length()?;
        if width == 0 {
            answer.count = fields.length()?;
            let _last_id = fields.length()?;
            return Ok((answer, fields.number(2)?));
        }
        for _ in 0..width {
            let packet = self.receive()?;
            let mut fields = Fields(&packet);
            let names = (0..6).map(|_| Ok(lossy(fields.cell()?.unwrap_or_default()))).collect::<Result<Vec<_>>>()?;
            let kind = fields.take(8)?[7].into();
            answer.columns.push(Column { table: names[2].clone(), name: names[4].clone(), kind });
        }
        self.receive()?;
        loop {
            let packet = self.receive()?;
            if let [0xfe, _, _, status, _] = packet[..] {
                return Ok((answer, status.into()));
            }
            let mut fields = Fields(&packet);
            answer.rows.push((0..width).map(|_| Ok(fields.cell()?.map(Vec::from))).collect::<Result<_>>()?);
            answer.count += 1;
        }
    }

    fn send(&mut self, payload: &[u8]) -> Result<()> {
        for part in payload.chunks(FULL).chain(payload.len().is_multiple_of(FULL).then_some(&[][..])) {
            let head = (part.len() as u32 | u32::from(self.sequence) << 24).to_le_bytes();
            self.sequence = self.sequence.wrapping_add(1);
            self.stream.get_mut().write_all(&[&head, part].concat()).map_err(lost)?;
        }
        Ok(())
    }

    /// The server's error is a failure.
    fn receive(&mut self) -> Result<Vec<u8>> {
        let (mut payload, mut length) = (Vec::new(), FULL);
        while length == FULL {
            let (mut head, start) = ([0; 4], payload.len());
            self.stream.read_exact(&mut head).map_err(lost)?;
            (length, self.sequence) = (u32::from_le_bytes(head) as usize & FULL, head[3].wrapping_add(1));
            payload.resize(start + length, 0);
            self.stream.read_exact(&mut payload[start..]).map_err(lost)?;
        }
        let [0xff, low, high, words @ ..] = &payload[..] else { return Ok(payload) };
        let words = words.strip_prefix(b"#").and_then(|words| words.get(5..)).unwrap_or(words);
        Err(Failure::new(format!("({}, \"{}\")", u16::from_le_bytes([*low, *high]), lossy(words))))
    }
}

/// Says goodbye, or the server logs an aborted connection.
impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.sequence = 0;
        let _ = self.send(&[1]);
    }
}

/// Accounts were kept differently before 10.4. Until 11, the version comes after a false one.
fn is_known(version: &str) -> bool {
    let numbers = version.trim_start_matches("5.5.5-").split('.').map_while(|part| part.parse::<u32>().ok());
    version.contains("MariaDB") && numbers.ge([10, 4])
}

fn lost(error: std::io::Error) -> Failure {
    match error.kind() {
        std::io::ErrorKind::WouldBlock => Failure::new("no answer within connect_timeout"),
        _ => Failure::new(format!("lost the connection to the database: {error}")),
    }
}

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// What the server keeps of a password.
pub fn stored(password: &str) -> Vec<u8> {
    Sha1::digest(Sha1::digest(password)).to_vec()
}

fn prove(password: &str, salt: &[u8]) -> Vec<u8> {
    if password.is_empty() {
        return Vec::new();
    }
    let mask = Sha1::digest([salt, &stored(password)].concat());
    Sha1::digest(password).iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect()
}

/// What is left of a packet.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| Failure::new("the database's answer is not in MariaDB's protocol"))
    }

    fn until_zero(&mut self) -> Result<&'a [u8]> {
        let length = self.0.iter().take_while(|byte| **byte != 0).count();
        Ok(&self.take(length + 1)?[..length])
    }

    fn number(&mut self, bytes: usize) -> Result<u64> {
        Ok(self.take(bytes)?.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn length(&mut self) -> Result<u64> {
        match self.number(1)? {
            0xfc => self.number(2),
            0xfd => self.number(3),
            0xfe => self.number(8),
            short => Ok(short),
        }
    }

    fn cell(&mut self) -> Result<Option<&'a [u8]>> {
        if self.0.starts_with(&[0xfb]) {
            return self.take(1).map(|_| None);
        }
        let length = self.length()?;
        self.take(length as usize).map(Some)
    }
}

/// A text as SQL. What a backslash means there depends on the server's mode.
pub fn quoted(text: &str) -> Result<String> {
    if text.contains(['\\', '\0']) {
        return Err(uncovered("a name with a backslash"));
    }
    Ok(format!("'{}'", text.replace('\'', "''")))
}

#[test]
fn servers_are_told_apart() {
    let versions = ["5.5.5-10.4.1-MariaDB", "11.0.2-MariaDB-log", "5.5.5-10.3.39-MariaDB", "5.5.68-MariaDB", "26.1.0"];
    assert_eq!(versions.map(is_known), [true, true, false, false, false]);
}
