//! A safe face on libyaml's emitter, the one that Ansible writes YAML with.

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use fleetplay_value::{Error, Result};
use libyaml_rs as sys;

use crate::filters::limits;

pub struct Page {
    pub indent: c_int,
    /// Negative for no limit.
    pub width: c_int,
    pub unicode: bool,
    pub canonical: bool,
    pub line_break: sys::yaml_break_t,
}

pub enum Event<'a> {
    StreamStart,
    DocumentStart {
        marked: bool,
    },
    /// `plain` and `quoted` say whether, written in that way, it is read back rightly without its tag.
    Scalar {
        text: &'a str,
        tag: &'a CStr,
        plain: bool,
        quoted: bool,
        style: sys::yaml_scalar_style_t,
    },
    SequenceStart {
        flow: bool,
    },
    SequenceEnd,
    MappingStart {
        flow: bool,
    },
    MappingEnd,
    DocumentEnd {
        marked: bool,
    },
    StreamEnd,
}

/// Both are on the heap and behind raw pointers, since libyaml keeps pointers to them.
pub struct Emitter {
    raw: *mut sys::yaml_emitter_t,
    written: *mut Vec<u8>,
}

#[allow(unsafe_code)]
impl Emitter {
    pub fn new(page: &Page) -> Self {
        /// # Safety
        /// `written` must be the emitter's vector, and `data` must hold `size` bytes.
        unsafe fn append(written: *mut c_void, data: *mut u8, size: u64) -> c_int {
            let (written, data) =
                unsafe { (&mut *written.cast::<Vec<u8>>(), std::slice::from_raw_parts(data, size as usize)) };
            written.extend_from_slice(data);
            limits::bytes(written.len()).is_ok().into()
        }

        let raw = Box::into_raw(Box::<sys::yaml_emitter_t>::new_uninit()).cast::<sys::yaml_emitter_t>();
        let written: *mut Vec<u8> = Box::into_raw(Box::default());
        // SAFETY: `raw` has room for an emitter, and `written` lives as long as it does.
        unsafe {
            assert!(sys::yaml_emitter_initialize(raw).ok, "out of memory");
            sys::yaml_emitter_set_output(raw, append, written.cast());
            sys::yaml_emitter_set_indent(raw, page.indent);
            sys::yaml_emitter_set_width(raw, page.width);
            sys::yaml_emitter_set_unicode(raw, page.unicode);
            sys::yaml_emitter_set_canonical(raw, page.canonical);
            sys::yaml_emitter_set_break(raw, page.line_break);
        }
        Self { raw, written }
    }

    pub fn emit(&mut self, event: Event) -> Result<()> {
        let mut slot = MaybeUninit::<sys::yaml_event_t>::uninit();
        let raw = slot.as_mut_ptr();
        // SAFETY: each of these fills `slot` with copies of what it is given, which the emitter then owns.
        let emitted = unsafe {
            let made = match event {
                Event::StreamStart => sys::yaml_stream_start_event_initialize(raw, sys::YAML_UTF8_ENCODING),
                Event::DocumentStart { marked } => {
                    sys::yaml_document_start_event_initialize(raw, null_mut(), null_mut(), null_mut(), !marked)
                }
                Event::Scalar { text, tag, plain, quoted, style } => {
                    let length = limits::bytes(text.len())? as c_int;
                    sys::yaml_scalar_event_initialize(
                        raw,
                        null(),
                        tag.as_ptr().cast(),
                        text.as_ptr(),
                        length,
                        plain,
                        quoted,
                        style,
                    )
                }
                Event::SequenceStart { flow } => {
                    let style = if flow { sys::YAML_FLOW_SEQUENCE_STYLE } else { sys::YAML_BLOCK_SEQUENCE_STYLE };
                    sys::yaml_sequence_start_event_initialize(
                        raw,
                        null(),
                        c"tag:yaml.org,2002:seq".as_ptr().cast(),
                        true,
                        style,
                    )
                }
                Event::SequenceEnd => sys::yaml_sequence_end_event_initialize(raw),
                Event::MappingStart { flow } => {
                    let style = if flow { sys::YAML_FLOW_MAPPING_STYLE } else { sys::YAML_BLOCK_MAPPING_STYLE };
                    sys::yaml_mapping_start_event_initialize(
                        raw,
                        null(),
                        c"tag:yaml.org,2002:map".as_ptr().cast(),
                        true,
                        style,
                    )
                }
                Event::MappingEnd => sys::yaml_mapping_end_event_initialize(raw),
                Event::DocumentEnd { marked } => sys::yaml_document_end_event_initialize(raw, !marked),
                Event::StreamEnd => sys::yaml_stream_end_event_initialize(raw),
            };
            made.ok && sys::yaml_emitter_emit(self.raw, raw).ok
        };
        if emitted { Ok(()) } else { Err(Error::new("the value is too large to write as YAML")) }
    }

    pub fn text(&self) -> String {
        // SAFETY: the vector lives until `drop`, and libyaml touches it only during `emit`.
        String::from_utf8_lossy(unsafe { &*self.written }).into_owned()
    }
}

#[allow(unsafe_code)]
impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: `new` allocated and initialised both, and nothing uses them after this.
        unsafe {
            sys::yaml_emitter_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<sys::yaml_emitter_t>>()));
            drop(Box::from_raw(self.written));
        }
    }
}
