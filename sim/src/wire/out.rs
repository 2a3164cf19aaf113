//! Writes JSON and server-sent events from templates, into one buffer.

use bytes::Bytes;

/// Writes string literals as they are, and each `{value}` as JSON.
macro_rules! put {
    ($out:expr; $($piece:tt)*) => {{ $(put!(@ $out, $piece);)* }};
    (@ $out:expr, $text:literal) => { $out.raw($text) };
    (@ $out:expr, {$value:expr}) => { $out.value(&$value) };
}
pub(super) use put;

pub(crate) struct Out {
    bytes: Vec<u8>,
    event_ends: Vec<usize>,
}

impl Out {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), event_ends: Vec::new() }
    }

    pub(crate) fn raw(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    /// Valid JSON text, kept on one line so that it can stand in an event.
    pub(super) fn json(&mut self, text: &str) {
        self.bytes.extend(text.bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }));
    }

    pub(crate) fn value(&mut self, value: &impl serde::Serialize) {
        serde_json::to_writer(&mut self.bytes, value).expect("strings and numbers can be written to memory");
    }

    pub(super) fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl FnMut(&mut Self, T)) {
        self.separated(["[", "]"], items, write);
    }

    pub(crate) fn separated<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.raw(open);
        for (index, item) in items.into_iter().enumerate() {
            self.raw(if index == 0 { "" } else { "," });
            write(self, item);
        }
        self.raw(close);
    }

    /// Opens an event whose name repeats its `type`, and leaves its object open.
    pub(super) fn named_event(&mut self, name: &str) {
        for text in ["event: ", name, "\ndata: {\"type\":\"", name, "\""] {
            self.raw(text);
        }
    }

    pub(super) fn end_event(&mut self) {
        self.raw("\n\n");
        self.event_ends.push(self.bytes.len());
    }

    pub(crate) fn into_text(self) -> String {
        String::from_utf8(self.bytes).expect("only strings were written")
    }

    pub(super) fn into_body(self) -> Bytes {
        self.bytes.into()
    }

    pub(super) fn into_events(self) -> Vec<Bytes> {
        let mut rest = Bytes::from(self.bytes);
        let mut start = 0;
        self.event_ends.into_iter().map(|end| rest.split_to(end - std::mem::replace(&mut start, end))).collect()
    }
}
