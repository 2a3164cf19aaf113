//! What the model says under a fault of its own.

use super::{Mind, arguments};
use crate::chance::Dice;
use crate::fault::FaultKind;
use crate::wire::{Call, Message, PastCall, Protocol, Reply};

const UNREADABLE_VERDICTS: [&str; 8] = [
    "",
    "Both are good, but the first is clearer.",
    "{}",
    "null",
    "[1,2,3]",
    r#"{"winner":"a","score":0}"#,
    r#"{"winner":"C","score":6}"#,
    r#"{"winner":"A","score":4"#,
];

impl Mind<'_> {
    /// What the model says in place of `usual`, or `None` if this fault cannot happen here.
    pub(crate) fn misbehave(&self, kind: FaultKind, usual: &Reply) -> Option<Reply> {
        let mut dice = Dice::new(self.seed, ("misbehaviour", self.call));
        let mut calls = usual.calls.clone();
        let may_add = self.request.may_call_tools() && !self.request.serial_calls;
        match kind {
            FaultKind::NeverStops => return self.request.may_call_tools().then(|| self.reply(true)),
            FaultKind::EmptyReply => return Some(self.saying(String::new(), Vec::new())),
            FaultKind::UnreadableVerdict => {
                let is_verdict = calls.is_empty() && usual.text.starts_with('{');
                return is_verdict.then(|| self.saying((*dice.pick(&UNREADABLE_VERDICTS)).to_owned(), Vec::new()));
            }
            FaultKind::AsksAgain => {
                let previous = self.previous_calls().filter(|_| self.step > 0 && self.request.may_call_tools())?;
                let is_whole =
                    |call: &&PastCall| serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
                let again =
                    |(index, call): (usize, &PastCall)| self.issue(index, &call.name, call.arguments.to_string());
                calls = previous.iter().filter(is_whole).enumerate().map(again).collect();
            }
            FaultKind::InterleavedCalls if may_add && calls.len() == 1 => {
                let schema = &self.offered(&calls[0].name)?.schema;
                calls.push(self.issue(1, &calls[0].name, arguments::valid(schema, &mut dice)));
            }
            FaultKind::InterleavedCalls if calls.len() > 1 => {}
            FaultKind::DuplicateId if may_add => calls.push(calls.last()?.clone()),
            FaultKind::ReusedId => calls.first_mut()?.id = self.previous_calls()?.first()?.id.to_string(),
            FaultKind::UnknownTool => calls.last_mut()?.name = "no_such_tool".into(),
            FaultKind::OutOfRangeArguments => {
                let Call { name, arguments, .. } = calls.last_mut()?;
                *arguments = arguments::out_of_range(&self.offered(name)?.schema, &mut dice)?;
            }
            // Damaged on the way out, as a cut is. A whole reply on Messages holds its arguments as an object.
            FaultKind::MalformedArguments if self.request.stream || self.protocol != Protocol::Messages => {}
            _ => return None,
        }
        (!calls.is_empty()).then(|| self.saying(String::new(), calls))
    }

    fn previous_calls(&self) -> Option<&[PastCall<'_>]> {
        self.request.messages.iter().rev().find_map(|message| match message {
            Message::Assistant { calls, .. } if !calls.is_empty() => Some(&calls[..]),
            _ => None,
        })
    }
}
