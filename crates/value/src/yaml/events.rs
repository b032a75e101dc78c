//! A safe face on libyaml's event parser. Nothing else touches libyaml to read.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libyaml_rs as sys;

/// A line and a column, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub struct Properties {
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

#[derive(Debug)]
pub enum Event {
    DocumentStart,
    Alias(String),
    Scalar {
        text: String,
        plain: bool,
        properties: Properties,
    },
    SequenceStart(Properties),
    MappingStart(Properties),
    /// Of a sequence, a mapping or a document.
    End,
    StreamStart,
    StreamEnd,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub problem: String,
    pub place: Place,
    /// What was being read, such as "while scanning a quoted scalar", and where that began.
    pub context: Option<(String, Mark)>,
}

#[derive(Debug)]
pub enum Place {
    Mark(Mark),
    /// Of a character that YAML forbids, in bytes.
    Offset(usize),
}

pub struct Parser<'input> {
    /// On the heap and behind a raw pointer, since libyaml keeps a pointer to the parser inside it.
    raw: *mut sys::yaml_parser_t,
    input: PhantomData<&'input str>,
}

#[allow(unsafe_code)]
impl<'input> Parser<'input> {
    pub fn new(input: &'input str) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast::<sys::yaml_parser_t>();
        // SAFETY: `raw` has room for a parser, and the lifetime keeps `input` alive for as long as the parser is.
        unsafe {
            assert!(sys::yaml_parser_initialize(raw).ok, "out of memory");
            sys::yaml_parser_set_encoding(raw, sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(raw, input.as_ptr(), input.len() as _);
        }
        Self { raw, input: PhantomData }
    }

    pub fn next_event(&mut self) -> Result<(Event, Mark), SyntaxError> {
        let mut slot = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised, and a successful call fills `slot`. Its text is copied before it is freed.
        unsafe {
            if !sys::yaml_parser_parse(self.raw, slot.as_mut_ptr()).ok {
                return Err(self.error());
            }
            let raw = slot.assume_init_mut();
            let copied = (copy_event(raw), mark(raw.start_mark));
            sys::yaml_event_delete(raw);
            Ok(copied)
        }
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = &*self.raw;
            (parser, copy_text(parser.problem.cast()), copy_text(parser.context.cast()))
        };
        let place = match parser.error {
            sys::YAML_READER_ERROR => Place::Offset(parser.problem_offset as usize),
            _ => Place::Mark(mark(parser.problem_mark)),
        };
        let context = context.map(|context| (context, mark(parser.context_mark)));
        SyntaxError { problem: problem.unwrap_or_default(), place, context }
    }
}

#[allow(unsafe_code)]
impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated and initialised it, and nothing uses it after this.
        unsafe {
            sys::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<sys::yaml_parser_t>>()));
        }
    }
}

fn mark(raw: sys::yaml_mark_t) -> Mark {
    Mark { line: raw.line as u32 + 1, column: raw.column as u32 + 1 }
}

/// # Safety
/// `raw` must come from the parser and not yet be deleted: its type then says which field of the union is live.
#[allow(unsafe_code)]
unsafe fn copy_event(raw: &sys::yaml_event_t) -> Event {
    unsafe {
        let properties = |anchor, tag| Properties { anchor: copy_text(anchor), tag: copy_text(tag) };
        match raw.type_ {
            sys::YAML_STREAM_START_EVENT => Event::StreamStart,
            sys::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            sys::YAML_ALIAS_EVENT => Event::Alias(copy_text(raw.data.alias.anchor).unwrap_or_default()),
            sys::YAML_SCALAR_EVENT => {
                let scalar = raw.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                Event::Scalar {
                    text: String::from_utf8_lossy(bytes).into_owned(),
                    plain: scalar.style == sys::YAML_PLAIN_SCALAR_STYLE,
                    properties: properties(scalar.anchor, scalar.tag),
                }
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                Event::SequenceStart(properties(raw.data.sequence_start.anchor, raw.data.sequence_start.tag))
            }
            sys::YAML_MAPPING_START_EVENT => {
                Event::MappingStart(properties(raw.data.mapping_start.anchor, raw.data.mapping_start.tag))
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT | sys::YAML_DOCUMENT_END_EVENT => Event::End,
            _ => Event::StreamEnd,
        }
    }
}

/// # Safety
/// `text` must be null or a C string.
#[allow(unsafe_code)]
unsafe fn copy_text(text: *const u8) -> Option<String> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast::<c_char>()) }.to_string_lossy().into_owned())
}
