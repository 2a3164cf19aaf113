//! The tool service's memory of idempotency keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use crate::trace::ToolStarted;

#[derive(Default)]
pub(super) struct Ledger {
    keys: BTreeMap<(String, String), Entry>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Entry {
    /// This many requests with the key are being worked on.
    Open(u32),
    Committed {
        request: Arc<ToolStarted>,
        result: Bytes,
    },
    /// The service has said that the key had no effect, so it never may.
    Void,
}

impl Ledger {
    /// Notes a request, and says whether it is the only one that could give the key an effect.
    pub(super) fn open(&mut self, tool: &str, key: &str) -> bool {
        let entry = self.entry(tool, key);
        if let Entry::Open(requests) = entry {
            *requests += 1;
        }
        matches!(entry, Entry::Open(1) | Entry::Void)
    }

    /// A request ends with no effect.
    pub(super) fn close(&mut self, tool: &str, key: &str) {
        if let Entry::Open(requests) = self.entry(tool, key) {
            *requests -= 1;
        }
    }

    /// Decides the key's fate, unless that is decided already, in which case the earlier decision is returned.
    pub(super) fn decide(&mut self, tool: &str, key: &str, fate: Entry) -> Option<Entry> {
        let entry = self.entry(tool, key);
        if !matches!(entry, Entry::Open(_)) {
            return Some(entry.clone());
        }
        *entry = fate;
        None
    }

    fn entry(&mut self, tool: &str, key: &str) -> &mut Entry {
        self.keys.entry((tool.to_owned(), key.to_owned())).or_insert(Entry::Open(0))
    }
}
