//! Strings that know who wrote them. Only an author's text is ever evaluated.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::origin::Origin;

#[derive(Clone)]
pub struct Text(Repr);

#[derive(Clone)]
enum Repr {
    Inert(Arc<str>),
    Sourced(Arc<Sourced>),
}

/// Behind one pointer, so that a `Text` is no larger than a `str`.
enum Sourced {
    Authored(Authored),
    /// An inline `!vault` that has been opened. It is inert.
    Revealed {
        plain: Arc<str>,
        ciphertext: Text,
    },
    /// Inert text that is not taken for the data which it spells, such as the output of `to_json`.
    Verbatim(Arc<str>),
}

struct Authored {
    text: Arc<str>,
    origin: Origin,
    has_delimiters: bool,
    compiled: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Text {
    /// Text from a playbook, an inventory or the command line. Every other constructor gives inert text.
    pub fn authored(text: impl Into<Arc<str>>, origin: Origin) -> Self {
        let text: Arc<str> = text.into();
        let has_delimiters = ["{{", "{%", "{#"].iter().any(|start| text.contains(start));
        let authored = Authored { text, origin, has_delimiters, compiled: OnceLock::new() };
        Self(Repr::Sourced(Arc::new(Sourced::Authored(authored))))
    }

    pub fn revealed(plain: impl Into<Arc<str>>, ciphertext: &Text) -> Self {
        Self(Repr::Sourced(Arc::new(Sourced::Revealed { plain: plain.into(), ciphertext: ciphertext.inert() })))
    }

    pub fn verbatim(text: impl Into<Arc<str>>) -> Self {
        Self(Repr::Sourced(Arc::new(Sourced::Verbatim(text.into()))))
    }

    pub fn is_verbatim(&self) -> bool {
        matches!(self.sourced(), Some(Sourced::Verbatim(_)))
    }

    /// How the text was written, if it is an opened inline secret and nothing that was computed from one.
    pub fn ciphertext(&self) -> Option<&Text> {
        match self.sourced()? {
            Sourced::Revealed { ciphertext, .. } => Some(ciphertext),
            _ => None,
        }
    }

    fn sourced(&self) -> Option<&Sourced> {
        match &self.0 {
            Repr::Inert(_) => None,
            Repr::Sourced(sourced) => Some(sourced),
        }
    }

    fn author(&self) -> Option<&Authored> {
        match self.sourced()? {
            Sourced::Authored(authored) => Some(authored),
            _ => None,
        }
    }

    /// A piece or rewording of this text, with the same trust and origin.
    pub fn derive(&self, text: impl Into<Arc<str>>) -> Self {
        match self.origin() {
            Some(origin) => Self::authored(text, origin.clone()),
            None => Self(Repr::Inert(text.into())),
        }
    }

    pub fn inert(&self) -> Self {
        if self.author().is_some() { Self(Repr::Inert(self.shared().clone())) } else { self.clone() }
    }

    pub fn shared(&self) -> &Arc<str> {
        match &self.0 {
            Repr::Inert(text) => text,
            Repr::Sourced(sourced) => match &**sourced {
                Sourced::Authored(Authored { text, .. })
                | Sourced::Revealed { plain: text, .. }
                | Sourced::Verbatim(text) => text,
            },
        }
    }

    pub fn as_str(&self) -> &str {
        self.shared()
    }

    /// Where the author wrote it; `None` for inert text.
    pub fn origin(&self) -> Option<&Origin> {
        Some(&self.author()?.origin)
    }

    pub fn is_template(&self) -> bool {
        self.author().is_some_and(|authored| authored.has_delimiters)
    }

    /// A slot, shared by all clones of an author's text, in which the template layer keeps what it compiled.
    pub fn compiled<T: Any + Send + Sync + Default>(&self) -> Option<&T> {
        self.author()?.compiled.get_or_init(|| Box::new(T::default())).downcast_ref()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl std::borrow::Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(Repr::Inert(text.into()))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(Repr::Inert(text.into()))
    }
}

impl From<Arc<str>> for Text {
    fn from(text: Arc<str>) -> Self {
        Self(Repr::Inert(text))
    }
}
