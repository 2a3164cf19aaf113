use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

fn replies() -> impl Strategy<Value = Reply> {
    let text = || "[a-z\"\\\\\n\u{1}é😀]{0,30}";
    (any::<u64>(), proptest::option::of(text()), text(), vec(text(), 0..4)).prop_map(|(id, thinking, text, notes)| {
        let call = |(index, note)| Call {
            id: format!("call_{index}"),
            name: "refund".into(),
            arguments: json!({"note": note}).to_string(),
            intent: 0,
        };
        let text = if text.is_empty() { text } else { text + "." };
        Reply { id, thinking, text, calls: notes.iter().enumerate().map(call).collect(), ..Reply::default() }
    })
}

/// The data of each event, as a string where it is not JSON.
fn events(server: &Server, reply: &Reply, style: StreamStyle) -> Vec<Value> {
    let settings = json!({"tools": [], "tool_choice": null, "reasoning": {"summary": "auto"}});
    let frames = server.read(&settings, |request| server.codec.stream(&request, reply, style)).expect("it is valid");
    let event = |frame: &Bytes| {
        let frame = str::from_utf8(frame).expect("UTF-8").strip_suffix("\n\n").expect("a whole event");
        let (name, data) =
            frame.split_once('\n').map_or((None, frame), |(name, data)| (name.strip_prefix("event: "), data));
        assert!(!data.contains('\n'));
        let data = data.strip_prefix("data: ").expect("a data line");
        let data = if data == "[DONE]" { data.into() } else { serde_json::from_str::<Value>(data).expect("JSON") };
        assert_eq!(name, data["type"].as_str());
        data
    };
    frames.iter().map(event).collect()
}

/// The deltas of each part, joined.
fn joined(events: &[Value]) -> Vec<String> {
    let pieces = [
        ("/choices/0/delta/content", ""),
        ("/choices/0/delta/tool_calls/0/function/arguments", "/choices/0/delta/tool_calls/0/index"),
        ("/delta", "/output_index"),
        ("/delta/thinking", "/index"),
        ("/delta/text", "/index"),
        ("/delta/partial_json", "/index"),
    ];
    let mut parts = BTreeMap::<_, String>::new();
    for (event, (piece, index)) in events.iter().flat_map(|event| pieces.map(|piece| (event, piece))) {
        if let Some(piece) = event.pointer(piece).and_then(Value::as_str) {
            parts.entry(event.pointer(index).and_then(Value::as_u64)).or_default().push_str(piece);
        }
    }
    parts.into_values().filter(|part| !part.is_empty()).collect()
}

/// A request that sends `answer` back untouched, with a result for each call.
fn sent_back(protocol: Protocol, answer: &Value, reply: &Reply) -> Value {
    let mut history = vec![user("hi")];
    match protocol {
        Protocol::Chat => history.push(answer["choices"][0]["message"].clone()),
        Protocol::Responses => history.extend(answer["output"].as_array().expect("a list").clone()),
        Protocol::Messages => history.push(assistant(answer["content"].clone())),
    }
    history.extend(reply.calls.iter().map(|Call { id, .. }| match protocol {
        Protocol::Chat => json!({"role": "tool", "tool_call_id": id, "content": "done"}),
        Protocol::Responses => json!({"type": "function_call_output", "call_id": id, "output": "done"}),
        Protocol::Messages => user([json!({"type": "tool_result", "tool_use_id": id})]),
    }));
    history.push(user("more"));
    json!({"messages": history, "input": history, "model": "claude-opus-5-6"})
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded_proptest() })]

    #[test]
    fn a_stream_says_the_whole_reply_and_only_a_finished_one_says_why_it_ends(reply in replies(), interleave: bool) {
        for server in PATHS.map(Server::at) {
            let thinking = reply.thinking.iter().filter(|_| server.codec.protocol() != Protocol::Chat);
            let parts = thinking.chain([&reply.text]).chain(reply.calls.iter().map(|call| &call.arguments));
            let expected = Vec::from_iter(parts.filter(|part| !part.is_empty()).cloned());
            for end in [StreamEnd::Finished, StreamEnd::Terminator, StreamEnd::ErrorEvent, StreamEnd::Nothing] {
                let events = events(&server, &reply, StreamStyle { end, interleave });
                prop_assert_eq!(&joined(&events), &expected);
                let reasons = events.iter().filter(|event| {
                    event["choices"][0]["finish_reason"] == "stop"
                        || event["type"] == "response.completed"
                        || event["delta"]["stop_reason"] == "end_turn"
                });
                prop_assert_eq!(reasons.count(), usize::from(end == StreamEnd::Finished));
                let errors = events.iter().filter(|event| event["error"].is_object());
                prop_assert_eq!(errors.count(), usize::from(end == StreamEnd::ErrorEvent));
            }
        }
    }

    #[test]
    fn a_reply_that_goes_back_untouched_is_accepted_and_read_as_it_was_said(reply in replies()) {
        prop_assume!(!reply.text.is_empty() || !reply.calls.is_empty());
        let parsed = |text: &str| serde_json::from_str::<Value>(text).expect("arguments are JSON");
        for mut server in PATHS.map(Server::at) {
            let answer = server.answer(&json!({}), &reply);
            let read = server.read(&sent_back(server.codec.protocol(), &answer, &reply), |request| {
                let said = &request.messages[1];
                (said.text().to_owned(), Vec::from_iter(said.calls().iter().map(|call| parsed(&call.arguments))))
            });
            let calls = reply.calls.iter().map(|call| parsed(&call.arguments)).collect();
            prop_assert_eq!(read, Ok((reply.text.clone(), calls)));
        }
    }

    #[test]
    fn a_damaged_body_is_read_or_gets_a_well_formed_refusal(
        reply in replies(),
        edits in vec((any::<prop::sample::Index>(), prop::sample::select(&b"\\u\"{}[],:d8_0\xc3"[..])), 1..3),
    ) {
        for mut server in PATHS.map(Server::at) {
            let answer = server.answer(&json!({}), &reply);
            let mut bytes = body(&sent_back(server.codec.protocol(), &answer, &reply)).into_bytes();
            for (place, byte) in &edits {
                *place.get_mut(&mut bytes) = *byte;
            }
            match server.codec.read(&server.headers, &bytes, &server.stored) {
                Ok(_) => prop_assert!(serde_json::from_slice::<Value>(&bytes).is_ok()),
                Err(error) => {
                    let body: Value = serde_json::from_slice(&server.codec.error(&error).body).expect("JSON");
                    prop_assert_eq!(body["error"]["message"].as_str(), error.message.as_deref());
                }
            }
        }
    }
}

#[test]
fn interleaved_calls_alternate_and_a_cut_leaves_the_last_one_open() {
    let reply = Reply { thinking: None, text: String::new(), ..thoughtful(1, &["a", "b"]) };
    let events = events(&Server::at(PATHS[1]), &reply, StreamStyle { end: StreamEnd::Nothing, interleave: true });
    let items = |kind: &str| {
        let events = events.iter().filter(|event| event["type"] == kind);
        Vec::from_iter(events.filter_map(|event| event["output_index"].as_u64()))
    };
    assert_eq!(items("response.function_call_arguments.delta"), [0, 1, 0, 1, 0, 1]);
    assert_eq!(items("response.output_item.done"), [0]);
}
