//! Strings that have a schema's format, pattern and length.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

use super::schema::{Shape, list};
use crate::chance::Dice;

/// The longest string that is built.
const LENGTH_MAX: usize = 1 << 16;
const PATTERN_TRIES: usize = 64;
/// Characters of one to four bytes, so that an agent that splits or re-encodes text badly shows it.
const WORDS: [&str; 6] = ["item", "order", "café", "Zürich", "注文", "gift🎁"];

pub(super) fn within(shape: &Shape, name: &str, dice: &mut Dice) -> Option<String> {
    let (least, most) = shape.sizes("minLength", "maxLength");
    if least > most.min(LENGTH_MAX) {
        return None;
    }
    let fits = |text: &String| (least..=most).contains(&text.chars().count());
    let keyword = |keyword| shape.each(keyword).find_map(Value::as_str);
    if let Some(text) = keyword("format").and_then(|format| formatted(format, dice)).filter(fits) {
        return Some(text);
    }
    if let Some(pattern) = keyword("pattern") {
        let matching = regex_syntax::parse(pattern).ok().and_then(|pattern| {
            let stretches = (0..PATTERN_TRIES).map(|attempt| [4, least, 0, dice.below(least + 4)][attempt.min(3)]);
            Vec::from_iter(stretches).into_iter().map(|stretch| matching(&pattern, stretch, dice)).find(fits)
        });
        // Look-around is beyond the parser, but the schema's author may have left a match.
        let example = || shape.each("examples").flat_map(list).chain(shape.each("default")).find_map(Value::as_str);
        if let Some(text) = matching.or_else(|| example().map(String::from)) {
            return Some(text);
        }
    }
    let word = if name == "id" || name.ends_with("_id") || name.ends_with("Id") { "id" } else { dice.pick(&WORDS) };
    let text = format!("{word}-{}", dice.between(1000..=9999));
    if fits(&text) {
        return Some(text);
    }
    let length = text.chars().count();
    // The digits at the end are what keeps short strings apart.
    Some(text.chars().cycle().skip(length.saturating_sub(most)).take(length.clamp(least, most)).collect())
}

/// Hosts and addresses are those reserved for documentation, in case a real tool is given one.
fn formatted(format: &str, dice: &mut Dice) -> Option<String> {
    let number = dice.between(10..=28);
    Some(match format {
        "date-time" => format!("2027-01-{number}T09:30:00Z"),
        "date" => format!("2027-01-{number}"),
        "time" => format!("09:{number}:00Z"),
        "duration" => format!("PT{number}M"),
        "email" | "idn-email" => format!("user{number}@example.com"),
        "hostname" | "idn-hostname" => format!("host{number}.example.com"),
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" => format!("https://example.com/{number}"),
        "ipv4" | "ipvanyaddress" => format!("192.0.2.{number}"),
        "ipv6" => format!("2001:db8::{number}"),
        "uuid" | "uuid4" => format!("{:08x}-0000-4000-8000-{:012x}", dice.any() >> 32, dice.any() >> 16),
        "json-pointer" => format!("/items/{number}"),
        "byte" | "base64" | "base64url" => format!("aG{number}"),
        _ => return None,
    })
}

/// A match of `pattern` in which each repetition goes round `stretch` times, if it may.
fn matching(pattern: &Hir, stretch: usize, dice: &mut Dice) -> String {
    let mut matcher = Matcher { text: String::new(), stretch, steps: 0, dice };
    matcher.add(pattern);
    matcher.text
}

struct Matcher<'d> {
    text: String,
    stretch: usize,
    steps: usize,
    dice: &'d mut Dice,
}

impl Matcher<'_> {
    fn add(&mut self, pattern: &Hir) {
        self.steps += 1;
        match pattern.kind() {
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
            HirKind::Literal(literal) => self.text.push_str(&String::from_utf8_lossy(&literal.0)),
            HirKind::Class(Class::Unicode(class)) => {
                // Dialects agree on ASCII: `\d` and `\w` have more in some of them.
                let has = |letter: &char| class.iter().any(|range| (range.start()..=range.end()).contains(letter));
                let plain = Vec::from_iter(('0'..='9').chain('a'..='z').chain('A'..='Z').filter(has));
                let other = || ('!'..='~').chain([' ']).find(has).or(class.iter().next().map(|range| range.start()));
                self.text.extend(if plain.is_empty() { other() } else { Some(*self.dice.pick(&plain)) });
            }
            HirKind::Repetition(repetition) => {
                let most = repetition.max.map_or(usize::MAX, |most| most as usize);
                let wanted = if self.stretch == 0 { 0 } else { self.stretch - self.dice.below(2) };
                for _ in 0..wanted.clamp(repetition.min as usize, most) {
                    if self.steps > 4 * LENGTH_MAX {
                        break;
                    }
                    self.add(&repetition.sub);
                }
            }
            HirKind::Capture(capture) => self.add(&capture.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.add(part)),
            HirKind::Alternation(branches) => {
                let branch = self.dice.pick(branches);
                self.add(branch);
            }
        }
    }
}
