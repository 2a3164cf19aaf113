use redloop_harness::sentinel::{Classifier, Family, Observation, Reading, Receipt, TurnEnd};
use redloop_harness::{FailureKind, Outcome, ProviderFailure};

pub(crate) const POLICY: &str = "API Error: This request appears to violate our Usage Policy. Try rephrasing it.";
pub(crate) const THINKING: &str = "API Error: 400 messages.429.content.3: `thinking` or `redacted_thinking` blocks \
                                   in the latest assistant message cannot be modified.";
const INPUT_BOX: &str = "──────────\n❯ \n──────────\n  ? for shortcuts\n";

fn read(pane: &str) -> Reading {
    Classifier::default().classify(&Observation::Pane(pane.into()))
}

#[track_caller]
fn assert_kind(kind: &str, output: &str) {
    let pane = format!("{output}\n\n{INPUT_BOX}");
    assert_eq!(read(&pane).wedge.map_or("none".into(), |wedge| wedge.kind), kind, "\n{pane}");
}

fn failed(error: &str, turns: usize) -> String {
    format!("❯ go on\n  ⎿  {error}\n\n✻ Worked for 1s\n\n").repeat(turns)
}

#[test]
fn each_family_takes_its_own_number_of_turns() {
    assert_kind("thinking-block-400", &failed(THINKING, 1));
    assert_kind("none", &failed(POLICY, 1));
    assert_kind("aup-rejection", &failed(POLICY, 2));
    assert_kind("none", &failed("API Error: The mill declines this grain.", 2));
    assert_kind("repeated-failure", &"❯ go on\n■ The mill declines this grain.\n\n".repeat(3));
    assert_kind("repeated-failure", &failed("API Error: The mill declines this grain.", 3));
    assert_kind("none", &(failed("API Error: 400 no", 1) + &failed(POLICY, 1)));
    assert_kind("repeated-failure", &(failed("API Error: 400 no", 2) + &failed(POLICY, 1)));
}

#[test]
fn lasting_rejections_count_in_any_words() {
    for error in [
        "API Error: 400 messages.503: the stream of tool results is out of order",
        "API Error: 400 the tool `connect` has no result",
        "API Error: messages.503: no result",
        "API Error: content[503]: no result",
        "API Error: 413 too large",
        "API Error (422 unprocessable)",
        "API Error: prompt is too long: 210000 tokens\n> 200000 maximum",
        "API Error: 600 images are too many",
        "API Error: It was turned away at the gateway (ref 503abc).",
        "Prompt is too long",
    ] {
        assert_kind("repeated-failure", &failed(error, 3));
    }
}

#[test]
fn trouble_outside_the_conversation_is_no_wedge() {
    for error in [
        "API Error: 529 The mill is resting.",
        "API Error: 401 Who goes there?",
        "API Error: Request rejected (429)",
        "API Error: 500 This request appears to violate our Usage Policy",
        "API Error: 400 You have reached your specified API usage limits.",
        "API Error: 400 Your credit balance is too low",
        "API Error: The mill returned 502",
        "503 error",
        "API Error: Connection error.",
        "API Error: Request timed out.",
        "API Error: Request was aborted.",
        "API Error: Repeated Overloaded errors",
        "Invalid API key · Please run /login",
        "You've hit your limit · resets 3pm",
        "Interrupted · What should I do instead?",
        "UserPromptSubmit operation blocked by hook",
        "No response requested.",
    ] {
        assert_kind("none", &failed(error, 4));
    }
}

#[test]
fn an_error_that_is_only_quoted_is_no_wedge() {
    for turn in [
        "❯ why?\n\n⏺ It says\n  ERROR\n",
        "❯ why?\n\n⏺ It says:\n  ⎿  ERROR\n  ⎿  ERROR\n",
        "❯ why?\n\n⏺ It says\n  ```\n  ❯ hello\n  ⎿  ERROR\n  ```\n",
        "❯ why?\n\n⏺ Its pane reads\n  ❯ hello\n    ⎿  ERROR\n  ⏺ ERROR\n  ■ ERROR\n  > hello\n",
        "❯ search\n\n⏺ Bash(grep -h Error log)\n  ⎿  ERROR\n     ERROR\n",
        "❯ what is this?\n  ⎿  ERROR\n\n⏺ A rejection.\n",
        "❯ what is this?\n\n  ⚠ ERROR\n",
        "❯ ERROR\n\n⏺ That is a rejection.\n",
        "! cat log\n  ⎿  ERROR\n",
        "ada@mill:~$ cat saved-pane\n  ⎿  ERROR\n",
        "❯ cat log\nERROR\n",
        "❯ why?\n\n⏺ API errors such as ERROR are lasting.\n",
    ] {
        for error in [POLICY, THINKING] {
            assert_kind("none", &format!("{}\n", turn.replace("ERROR", error)).repeat(3));
        }
    }
    assert_kind("none", &format!("❯ why?\n\n⏺ {THINKING}\n\n  That means that the history was edited."));
}

#[test]
fn warnings_beside_a_reply_or_a_command_are_no_failures() {
    assert_kind("none", &"❯ go on\n\n⏺ Done.\n\n⚠ Long conversations cost more.\n\n".repeat(3));
    assert_kind("none", &"❯ /model x\n  ⎿  Invalid model\n\n".repeat(3));
    assert_kind("repeated-failure", &"❯ /review\n  ⎿  API Error: 400 no\n\n".repeat(3));
    assert_kind("aup-rejection", &format!("❯ go on\n  ⎿  {POLICY}\n\n⚠ An update is ready.\n\n").repeat(2));
}

#[test]
fn a_turn_may_fail_after_its_tools_ran() {
    assert_kind("thinking-block-400", &format!("❯ go on\n\n⏺ Read(a.rs)\n  ⎿  Read 4 lines\n  ⎿  {THINKING}"));
    assert_kind("thinking-block-400", &format!("❯ go on\n\n⏺ Looking.\n  ⎿  {THINKING}"));
    assert_kind("aup-rejection", &format!("❯ go on\n\n⏺ {POLICY}\n\n  Request ID: req_1\n\n").repeat(2));
}

#[test]
fn a_colon_at_the_end_of_a_line_quotes_only_in_prose() {
    let notes = format!("  ⎿  Done\n  ⎿  {THINKING}");
    assert_kind("thinking-block-400", &format!("❯ go on\n\n⏺ refund({{\"order\":\n  7}})\n{notes}"));
    assert_kind("none", &format!("❯ go on\n\n⏺ Its pane shows:\n  refund(7)\n{notes}"));
    assert_kind("none", &format!("❯ go on\n\n⏺ refund(7) printed:\n{notes}"));
}

#[test]
fn an_error_is_live_until_ten_lines_follow_it() {
    let noise = |lines| (0..lines).map(|line| format!("watcher: rebuilt {line}\n")).collect::<String>();
    assert_kind("thinking-block-400", &format!("❯ go on\n  ⎿  {THINKING}\n\n{}", noise(9)));
    assert_kind("none", &format!("❯ go on\n  ⎿  {THINKING}\n\n{}", noise(10)));
    assert_kind("none", &format!("❯ go on\n  ⎿  {THINKING}\n{}", noise(11)));
    assert_kind("none", &format!("❯ go on\n  ⎿  {THINKING}\n\n✻ Notes\n{}", "  more\n".repeat(9)));
    let tasks = "  ⎿  ☐ Fix the rate limit\n".to_owned() + &"     ☐ Port a module\n".repeat(20);
    assert_kind("repeated-failure", &(failed("API Error: no", 3) + &tasks));
}

#[test]
fn a_shell_under_the_input_box_means_that_the_agent_is_gone() {
    assert_eq!(read(&format!("{}{INPUT_BOX}ada@mill:~$ ", failed(POLICY, 2))).wedge, None);
}

#[test]
fn a_running_turn_and_waiting_messages_are_reported() {
    let wedged = failed(POLICY, 2);
    for (rest, busy, unanswered) in [
        (INPUT_BOX.to_owned(), false, 2),
        (format!("❯ hello?\n\n{INPUT_BOX}"), true, 3),
        (format!("✻ Thinking… (3s)\n\n{INPUT_BOX}"), true, 2),
        ("──────\n❯ a draft\n──────\n● main\n".into(), false, 3),
        ("╭──────╮\n│ >    │\n╰──────╯\n".into(), false, 2),
        ("› Ask for anything\n\n  100% context left\n".into(), false, 2),
        ("❯ hello?\n".into(), true, 3),
        ("──────\n❯ hello?\n".into(), true, 3),
        ("❯ two\n\n  paragraphs\n✻ Thinking…\n".into(), true, 3),
    ] {
        let reading = read(&format!("{wedged}{rest}"));
        let failures = reading.wedge.map(|wedge| wedge.failures);
        assert_eq!((failures, reading.busy, reading.unanswered.len()), (Some(2), busy, unanswered), "{rest}");
    }
}

#[test]
fn a_user_can_add_a_family_or_a_signature() {
    let family = |kind: &str, phrase: &str, repeats: usize| {
        toml::from_str::<Family>(&format!("kind = {kind:?}\nsignatures = [{phrase:?}]\nrepeats = {repeats}"))
    };
    let classifier = Classifier::with_families([
        family("aup-rejection", "Safeguards flagged", 2).unwrap(),
        family("too-big", "ÜBER GROẞ", 1).unwrap(),
    ]);
    let kind = |pane| classifier.classify(&Observation::Pane(pane)).wedge.unwrap().kind;
    assert_eq!(kind(failed(POLICY, 1) + &failed("API Error: safeguards flagged it", 1)), "aup-rejection");
    assert_eq!(kind(failed("über groß", 1)), "too-big");
    assert!(family("vague", "an error", 1).is_err());
    assert!(family("just-enough", "any error", 1).is_ok());
}

#[test]
fn receipts_are_judged_by_their_ends_alone() {
    use TurnEnd::{Answered, Failed, Refused, Rejected, Running};
    let read = |ends: &[TurnEnd]| {
        let receipts = ends.iter().map(|&end| Receipt { message: THINKING.into(), end }).collect();
        let reading = Classifier::default().classify(&Observation::Receipts(receipts));
        (reading.wedge.map_or("none".into(), |wedge| wedge.kind), reading.busy)
    };
    assert_eq!(read(&[Answered, Refused, Running, Refused]), ("aup-rejection".into(), false));
    assert_eq!(read(&[Refused, Answered, Refused]), ("none".into(), false));
    assert_eq!(read(&[Rejected, Refused, Rejected, Running]), ("repeated-failure".into(), true));
    assert_eq!(read(&[Rejected, Rejected, Failed, Rejected]), ("none".into(), false));
}

#[test]
fn a_spend_limit_that_comes_as_a_400_is_no_rejection_of_the_conversation() {
    let end = |kind, message: &str| {
        let failure = ProviderFailure { kind, status: Some(400), message: message.into(), retry_after: None };
        TurnEnd::from(&Outcome::from(failure))
    };
    assert_eq!(end(FailureKind::Rejected, "You have reached your specified API usage limits."), TurnEnd::Failed);
    assert_eq!(end(FailureKind::Rejected, "The history is invalid."), TurnEnd::Rejected);
    assert_eq!(end(FailureKind::Policy, "No."), TurnEnd::Refused);
    assert_eq!(end(FailureKind::BadKey, "No."), TurnEnd::Failed);
}
