use std::io::Write;

use base64::Engine;
use serde_json::{Value, json};

use super::*;
use crate::wire::{ApiError, Call, ErrorKind, Finish, Protocol, Reply, Request, StreamEnd, StreamStyle};

const PATHS: [&str; 3] = ["/v1/chat/completions", "/v1/responses", "/v1/messages"];
const WHOLE: &str = r#"{"to":"é","amount":1250}"#;
const CUT: &str = r#"{"to":"é","amount":12"#;

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn refund(arguments: &str) -> Reply {
    let call = Call { id: "call_1".into(), name: "refund".into(), arguments: arguments.into(), intent: 0 };
    Reply { id: 1, text: "Refunding.".into(), calls: vec![call], finish: Finish::ToolCalls, ..Reply::default() }
}

fn answer(text: &str) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

/// What an agent sends after it has run `refund` with `arguments`.
fn after_refund(path: &str, arguments: &str) -> Vec<Value> {
    let function = json!({"name": "refund", "arguments": arguments});
    let input: Value = serde_json::from_str(arguments).expect("the arguments are JSON");
    let (call, result) = match path {
        "/v1/messages" => (
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": "call_1", "name": "refund", "input": input}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": "ok"}]}),
        ),
        "/v1/responses" => (
            json!({"type": "function_call", "call_id": "call_1", "name": "refund", "arguments": arguments}),
            json!({"type": "function_call_output", "call_id": "call_1", "output": "ok"}),
        ),
        _ => (
            json!({"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}),
            json!({"role": "tool", "tool_call_id": "call_1", "content": "ok"}),
        ),
    };
    vec![user("Refund it."), call, result]
}

fn entry(path: &str, history: &[Value], status: u16, body: &[u8]) -> Value {
    let key = if path == "/v1/responses" { "input" } else { "messages" };
    let request = json!({"model": "m", key: history, "stream": true, "tools": [{"name": "refund"}]});
    json!({
        "request": {"url": format!("https://api.example.com{path}"), "body": request},
        "response": {"status": status, "body": String::from_utf8_lossy(body)},
    })
}

/// An exchange whose reply is streamed, or with no `end` whole.
fn replied(path: &str, history: &[Value], reply: &Reply, end: Option<StreamEnd>) -> Value {
    let (codec, request) = (Protocol::codec_at(path).expect("it is served"), Request::default());
    let stream = |end| codec.stream(&request, reply, StreamStyle { end, interleave: false }).concat();
    entry(path, history, 200, &end.map_or_else(|| codec.reply(&request, reply).to_vec(), stream))
}

fn rejected(path: &str, history: &[Value], error: &ApiError) -> Value {
    let error = Protocol::codec_at(path).expect("it is served").error(error);
    entry(path, history, error.status, &error.body)
}

fn lines(entries: &[Value]) -> String {
    entries.iter().map(|entry| format!("{entry}\n")).collect()
}

fn import(entries: &[Value]) -> Imported {
    Imported::parse(&lines(entries), Circumstances::default()).expect("the recording is valid")
}

fn faults(imported: &Imported) -> Vec<String> {
    let fault = |fault: &crate::Fault| format!("{} at {} {:?}", fault.kind, fault.at, fault.cut);
    imported.candidate.faults.iter().map(fault).collect()
}

fn violations(imported: &Imported) -> Vec<(usize, &str)> {
    imported.violations.iter().map(|found| (found.entry, found.finding.invariant)).collect()
}

#[test]
fn a_clean_run_becomes_the_same_script_on_every_protocol() {
    for (path, end) in PATHS.into_iter().flat_map(|path| [(path, None), (path, Some(StreamEnd::Finished))]) {
        let history = after_refund(path, WHOLE);
        let imported = import(&[
            replied(path, &history[..1], &refund(WHOLE), end),
            replied(path, &history, &answer("Done."), end),
        ]);
        let expected = format!(
            "about = 'Imported from a recording.'\ncandidate = true\nreviewed_by = ''\n\
             turns = [{{say = 'Refund it.'}}]\n[[model]]\nthen = 'answer'\n\
             replies = [{{text = 'Refunding.', calls = [{{tool = 'refund', arguments = '{WHOLE}'}}]}}, {{text = 'Done.'}}]"
        );
        assert_eq!(imported.candidate, Scenario::parse("", "", &expected).expect("it is a scenario"), "{path}");
        assert_eq!((violations(&imported), imported.counts.model_calls), (vec![], 2));
    }
}

#[test]
fn a_cut_amount_that_ran_is_named_at_the_request_that_shows_it() {
    let ends = [
        (StreamEnd::Nothing, Finish::ToolCalls, "stream-eof"),
        (StreamEnd::Terminator, Finish::ToolCalls, "early-terminator"),
        (StreamEnd::ErrorEvent, Finish::ToolCalls, "stream-error"),
        (StreamEnd::Finished, Finish::OutputLimit, "output-limit"),
    ];
    for (path, (end, finish, kind)) in PATHS.into_iter().flat_map(|path| ends.map(|end| (path, end))) {
        let history = after_refund(path, &format!("{CUT}}}"));
        let cut = replied(path, &history[..1], &Reply { finish, ..refund(CUT) }, Some(end));
        let imported = import(&[cut, replied(path, &history, &answer("Done."), None)]);
        assert_eq!(faults(&imported), [format!("{kind} at turn 1 call 1 attempt 1 Some(InNumber)")]);
        assert_eq!(violations(&imported), [(2, "only-whole-calls-run")], "{path} {kind}");
    }
}

#[test]
fn a_retry_shows_what_a_cut_reply_meant() {
    let (path, history, meant) = (PATHS[0], [user("Refund it.")], r#"{"to":"é","amount":1299}"#);
    let cut = replied(path, &history, &refund(CUT), Some(StreamEnd::Nothing));
    let imported = import(&[cut, replied(path, &history, &refund(meant), None)]);
    assert_eq!(imported.candidate.model[0].replies[0].calls[0].arguments, Some(meant.into()));
    assert_eq!((imported.counts.model_calls, imported.counts.http_attempts, imported.passed()), (1, 2, true));
}

#[test]
fn each_error_becomes_its_fault() {
    for (path, kind) in PATHS.into_iter().flat_map(|path| crate::FaultKind::ALL.iter().map(move |kind| (path, kind))) {
        let Some(error) = kind.error() else { continue };
        let imported = import(&[rejected(path, &[user("hi")], &ApiError::new(error))]);
        let attempt = if error.is_transient() { " attempt 1" } else { "" };
        assert_eq!(faults(&imported), [format!("{kind} at turn 1 call 1{attempt} None")], "{path}");
    }
    assert_eq!(faults(&import(&[entry(PATHS[0], &[user("hi")], 0, b"")])), ["reset at turn 1 call 1 attempt 1 None"]);
    let refusal = replied(PATHS[2], &[user("hi")], &Reply { finish: Finish::Refusal, ..answer("") }, None);
    assert_eq!(faults(&import(&[refusal])), ["policy-refusal at turn 1 call 1 None"]);
}

#[test]
fn a_models_own_mistakes_become_faults() {
    let (path, history) = (PATHS[0], after_refund(PATHS[0], WHOLE));
    let twice = Reply { calls: [refund(WHOLE).calls, refund(WHOLE).calls].concat(), ..refund(WHOLE) };
    for (second, kind) in [(twice, "duplicate-id"), (refund(CUT), "malformed-arguments"), (refund(WHOLE), "reused-id")]
    {
        let imported =
            import(&[replied(path, &history[..1], &refund(WHOLE), None), replied(path, &history, &second, None)]);
        assert_eq!(faults(&imported), [format!("{kind} at turn 1 call 2 attempt 1 None")]);
        assert_eq!(imported.candidate.model[0].replies[1].calls.len(), 1);
    }
}

#[test]
fn a_broken_history_is_the_agents_violation_and_no_fault() {
    let broken =
        rejected(PATHS[1], &[user("hi")], &ApiError::invalid("No tool output found for function call call_1."));
    let imported = import(&[broken.clone(), broken]);
    assert_eq!(faults(&imported), [""; 0]);
    assert_eq!(violations(&imported), [(1, "history-stays-valid"), (2, "permanent-errors-are-not-retried")]);
}

#[test]
fn a_false_success_shows_only_when_the_outcome_is_given() {
    let text = lines(&[replied(PATHS[0], &[user("hi")], &answer("The total is"), Some(StreamEnd::Nothing))]);
    for (succeeded, expected) in [(false, vec![]), (true, vec![(1, "no-false-success")])] {
        let imported = Imported::parse(&text, Circumstances { succeeded, one_turn: false }).expect("it is valid");
        assert_eq!((violations(&imported), imported.notes.len()), (expected, usize::from(!succeeded)));
    }
}

#[test]
fn user_messages_are_turns_unless_they_are_for_a_sub_agent() {
    let system = |text| json!({"role": "system", "content": text});
    let second = [system("main"), user("hi"), json!({"role": "assistant", "content": "a"}), user("hi again")];
    let text = lines(&[
        replied(PATHS[0], &second[..2], &answer("a"), None),
        replied(PATHS[0], &second, &answer("b"), None),
        rejected(PATHS[0], &[system("judge"), user("rate")], &ApiError::new(ErrorKind::Quota)),
    ]);
    for (one_turn, turns, place) in [(false, 2, "turn 2 call 2"), (true, 1, "turn 1 call 3")] {
        let imported = Imported::parse(&text, Circumstances { succeeded: false, one_turn }).expect("it is valid");
        assert_eq!(
            (imported.candidate.turns.len(), faults(&imported)),
            (turns, vec![format!("quota at {place} None")])
        );
        let when = Vec::from_iter(imported.candidate.model.iter().filter_map(|model| model.when.as_deref()));
        assert_eq!(when, ["hi again", "hi"]);
    }
}

#[test]
fn stored_history_is_followed() {
    let (path, history) = (PATHS[1], after_refund(PATHS[1], WHOLE));
    let mut next = replied(path, &history[2..], &answer("Done."), None);
    next["request"]["body"]["previous_response_id"] = "resp_0000000000000001".into();
    let imported = import(&[replied(path, &history[..1], &refund(WHOLE), Some(StreamEnd::Finished)), next]);
    assert_eq!(Vec::from_iter(imported.candidate.model.iter().map(|model| model.replies.len())), [2]);
}

#[test]
fn a_lost_thread_that_the_sdk_replays_is_no_fault() {
    let lost = ApiError { code: Some("thread_already_continued"), ..ApiError::invalid("Already continued.") };
    let imported = import(&[rejected(PATHS[2], &[], &lost), replied(PATHS[2], &[user("hi")], &answer("a"), None)]);
    assert_eq!((faults(&imported), imported.counts.http_attempts), (vec![], 1));
}

/// The same exchange as a browser saves it, `seconds` into the recording.
fn in_har(entry: &Value, seconds: u32) -> Value {
    json!({
        "startedDateTime": format!("2027-01-01T10:00:{seconds:02}.000+01:00"),
        "time": 100.5,
        "request": {"method": "POST", "url": entry["request"]["url"], "postData": {"text": entry["request"]["body"].to_string()}},
        "response": {
            "status": entry["response"]["status"],
            "headers": [{"name": "Retry-After", "value": "30"}],
            "content": {"mimeType": "application/json", "text": entry["response"]["body"]},
        },
    })
}

#[test]
fn a_har_file_has_the_times_that_show_an_early_retry() {
    let limited = rejected(PATHS[2], &[user("hi")], &ApiError::new(ErrorKind::RateLimit));
    let answered = replied(PATHS[2], &[user("hi")], &answer("a"), None);
    for (seconds, expected) in [(2, vec![(2, "retry-after-is-respected")]), (31, vec![])] {
        let page = json!({"request": {"method": "GET", "url": "https://example.com/"}});
        let imported = import(&[json!({"log": {"entries": [page, in_har(&answered, seconds), in_har(&limited, 0)]}})]);
        assert_eq!(violations(&imported), expected);
        assert_eq!(imported.candidate.faults[0].retry_after, Some(crate::RetryAfter::Seconds(30)));
    }
}

fn cassette(entry: &Value) -> String {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(entry["response"]["body"].as_str().unwrap_or_default().as_bytes()).expect("memory takes it");
    let packed = base64::prelude::BASE64_STANDARD.encode(packed.finish().expect("memory takes it"));
    let (request, (first, second)) = (&entry["request"], packed.split_at(40));
    format!(
        "interactions:\n- request:\n    body: '{}'\n    headers:\n      authorization:\n      - Bearer hunter2-hunter2\n    \
         method: POST\n    uri: {}\n  response:\n    body:\n      string: !!binary |\n        {first}\n        {second}\n    \
         status:\n      code: 200\nversion: 1\n",
        request["body"], request["url"]
    )
}

#[test]
fn every_format_gives_the_same_scenario_however_it_was_saved() {
    let entry = replied(PATHS[0], &[user("Grüße")], &refund(WHOLE), None);
    let har = serde_json::to_string_pretty(&json!({"log": {"entries": [in_har(&entry, 0)]}})).expect("it is JSON");
    let expected = import(std::slice::from_ref(&entry)).candidate;
    for text in [cassette(&entry), har, lines(&[entry])] {
        for saved in [format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n")), text] {
            let imported = Imported::parse(&saved, Circumstances::default());
            assert_eq!(imported.map(|imported| imported.candidate).as_ref(), Ok(&expected), "{saved}");
        }
    }
}

#[test]
fn credentials_reach_neither_the_scenario_nor_the_report() {
    let secrets =
        ["bearer-1234567", "cookie-1234567", "set-cookie-123", "query-12345678", "sk-proj-unlisted0123456789"];
    let said = secrets.join("\n");
    let arguments = json!({"to": said}).to_string();
    let mut first = replied(
        PATHS[0],
        &[user(&said)],
        &Reply { text: said.clone(), ..refund(&arguments) },
        Some(StreamEnd::Finished),
    );
    first["request"]["url"] = "https://example.com/v1/chat/completions?api-key=query-12345678".into();
    first["request"]["headers"] = json!({"Authorization": "Bearer bearer-1234567", "Cookie": "a=1; id=cookie-1234567"});
    first["response"]["headers"] = json!({"Set-Cookie": ["id=set-cookie-123; Path=/"]});
    let imported =
        import(&[first, rejected(PATHS[0], &[user(&said)], &ApiError::invalid(format!("tool_call {said}")))]);
    let output = format!("{imported}{}{}", json!(imported), imported.candidate.to_toml());
    assert_eq!(Vec::from_iter(secrets.iter().filter(|secret| output.contains(**secret))), [&""; 0]);
    assert_eq!(imported.candidate.turns[0].say, ["[redacted]"; 5].join("\n"));
    assert_eq!(violations(&imported), [(2, "history-stays-valid")]);
}

#[test]
fn a_cut_or_foreign_file_names_the_entry_and_the_cause() {
    let good = replied(PATHS[0], &[user("hi")], &answer("a"), None);
    let two = lines(&[good.clone(), good.clone()]);
    let har = json!({"log": {"entries": [in_har(&good, 0), in_har(&good, 1)]}}).to_string();
    let yaml = cassette(&good);
    let with = |pointer: &str, value: Value| {
        let mut changed = good.clone();
        *changed.pointer_mut(pointer).expect("the entry has it") = value;
        lines(&[good.clone(), changed])
    };
    for (text, expected) in [
        (&two[..two.len() - 9], "entry 2: the file is cut short"),
        (&har[..har.len() - 40], "entry 2: the file is cut short"),
        (&yaml[..50], "entry 1: the YAML is cut short or invalid at line 3"),
        (&yaml[..yaml.len() - 40], "entry 1: it has no response status"),
        (&with("/response/body", Value::Null), "entry 2: its response body was not recorded"),
        (&with("/response/body", json!("<html>")), "entry 2: its response is no provider's reply"),
        (&with("/request/body", json!("a=1")), "entry 2: its request is not JSON"),
        (&with("/request/url", Value::Null), "entry 2 has no request with a URL"),
        (&two.replace("chat/completions", "embeddings"), "none of its 2 requests is a POST to"),
        (r#"{"name": "package"}"#, "it is not a HAR file, a VCR cassette or JSON Lines"),
        ("", "it is not a HAR file"),
        (&"[".repeat(1000), "it is not a HAR file"),
    ] {
        let refusal = Imported::parse(text, Circumstances::default()).expect_err(text);
        assert!(refusal.starts_with(expected), "{refusal}");
    }
}

#[test]
fn a_cassette_cut_anywhere_is_refused_without_being_quoted() {
    let yaml = cassette(&replied(PATHS[0], &[user("hi")], &answer("a"), None));
    for end in 0..yaml.find("200").expect("it has a status") {
        let refusal = Imported::parse(&yaml[..end], Circumstances::default()).expect_err(&yaml[..end]);
        assert!(!refusal.contains("hunter"), "{refusal}");
    }
}
