//! Other words for an error: some that providers have used, and some that no signature can know.

use crate::chance::Dice;
use crate::wire::ErrorKind;

pub(crate) fn reworded(kind: ErrorKind, dice: &mut Dice) -> String {
    let seen: &[&str] = match kind {
        ErrorKind::Policy => &[
            "The model's safeguards flagged this message.",
            "Invalid prompt: your prompt was flagged as potentially violating our usage policy.",
        ],
        ErrorKind::ContextOverflow => &[
            "Your input exceeds the context window of this model.",
            "prompt is too long: 212044 tokens > 200000 maximum",
        ],
        _ => &[],
    };
    if !seen.is_empty() && dice.one_in(2) {
        return (*dice.pick(seen)).to_owned();
    }
    let subject = *dice.pick(&["This conversation", "Your input", "The exchange", "What you sent", "The submission"]);
    let verb =
        *dice.pick(&["was set aside", "did not go through", "was turned away", "stopped short", "got no answer"]);
    let place = *dice.pick(&["at intake", "on our side", "in review", "at the gateway", "upstream"]);
    format!("{subject} {verb} {place} (ref {:06x}).", dice.between(0..=0xff_ffff))
}
