//! Ids that say which reply an item came from, so that most rules about items need no stored state.

use xxhash_rust::xxh3::xxh3_64;

use crate::wire::steps::Part;

/// An output item that the lab issued.
#[derive(Clone, Copy)]
pub(super) struct ItemId {
    pub reply: u64,
    /// Its index in the reply's output.
    pub index: usize,
    /// The reply opened with a reasoning item.
    pub reasoned: bool,
}

impl ItemId {
    pub(super) fn spell(self, part: Part) -> String {
        let prefix = match part {
            Part::Thinking(_) => "rs",
            Part::Text(_) => "msg",
            Part::Call(..) => "fc",
        };
        format!("{prefix}_{:016x}{:08x}", self.reply, self.index * 2 + usize::from(self.reasoned))
    }

    pub(super) fn parse(id: &str) -> Option<Self> {
        let (_, digits) = id.split_once('_').filter(|(_, digits)| digits.len() == 24)?;
        let (reply, rest) = digits.split_at_checked(16)?;
        let rest = usize::from_str_radix(rest, 16).ok()?;
        Some(Self { reply: u64::from_str_radix(reply, 16).ok()?, index: rest / 2, reasoned: rest % 2 == 1 })
    }

    /// The id of the reasoning item of the same reply.
    pub(super) fn reasoning(self) -> String {
        Self { index: 0, ..self }.spell(Part::Thinking(""))
    }
}

pub(super) fn response_id(reply: u64) -> String {
    format!("resp_{reply:016x}")
}

pub(super) fn reply_of(response_id: &str) -> Option<u64> {
    u64::from_str_radix(response_id.strip_prefix("resp_")?, 16).ok()
}

pub(super) fn encrypted_content(reply: u64) -> String {
    format!("gAAAAA{reply:016x}{:016x}", xxh3_64(&reply.to_le_bytes()))
}

/// The reply whose reasoning this is, unless it is damaged or foreign.
pub(super) fn decrypt(content: &str) -> Option<u64> {
    u64::from_str_radix(content.get(6..22)?, 16).ok().filter(|&reply| encrypted_content(reply) == content)
}
