//! A gzipped body, as Python reads one: any number of members, with zeros between and after them.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

type Source = BufReader<Box<dyn Read>>;

pub enum Gunzip {
    Between(Source),
    Within(Box<GzDecoder<Source>>),
    Ended,
}

impl Gunzip {
    pub fn new(body: Box<dyn Read>) -> Self {
        Self::Between(BufReader::with_capacity(1 << 16, body))
    }
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Self::Within(member) = self
                && let length = member.read(buffer)?
                && (length > 0 || buffer.is_empty())
            {
                return Ok(length);
            }
            let mut source = match std::mem::replace(self, Self::Ended) {
                Self::Between(source) => source,
                Self::Within(member) => member.into_inner(),
                Self::Ended => return Ok(0),
            };
            while source.fill_buf()?.first() == Some(&0) {
                source.consume(1);
            }
            if !source.fill_buf()?.is_empty() {
                *self = Self::Within(Box::new(GzDecoder::new(source)));
            }
        }
    }
}
