use super::*;

fn server() -> Server {
    Server::at("/v1/chat/completions")
}

fn calls(ids: &[&str]) -> Value {
    let call = |id| json!({"id": id, "type": "function", "function": {"name": "refund", "arguments": "{\"cut\":1"}});
    json!({"role": "assistant", "content": null, "tool_calls": Vec::from_iter(ids.iter().map(call))})
}

fn result(id: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": ""})
}

fn tool(name: &str) -> Value {
    json!({"type": "function", "function": {"name": name}})
}

#[test]
fn each_history_rule_has_its_400() {
    let long = "x".repeat(41);
    for (messages, expected) in [
        (json!([calls(&["a", "b", "c"]), result("b")]), "did not have response messages: a, c"),
        (json!([calls(&["a"]), user("hi"), result("a")]), "400 messages -: An assistant message with 'tool_calls'"),
        (json!([result("a")]), "400 messages.[0].role -: Invalid parameter: messages with role 'tool' must be"),
        (json!([user("hi"), assistant("ok"), result("a")]), "400 messages.[2].role"),
        (json!([calls(&["a"]), result("b")]), "messages.[1].tool_call_id -: Invalid parameter: 'tool_call_id' of 'b'"),
        (json!([calls(&["a"]), result("a"), result("a")]), "Duplicate value for 'tool_call_id'"),
        (json!([calls(&["a", "a"]), result("a"), result("a")]), "Duplicate value for 'tool_call_id'"),
        (json!([user("hi"), calls(&[])]), "400 messages[1].tool_calls empty_array"),
        (json!([assistant(Value::Null)]), "messages.[0].content -: Invalid value for 'content': expected a string"),
        (json!([calls(&[&long]), result(&long)]), "string too long. Expected a string with maximum length 40"),
        (json!([]), "400 messages empty_array"),
        (json!([{"role": "tool", "content": "x"}]), "messages[0].tool_call_id missing_required_parameter"),
        (json!([{"role": "robot", "content": "x"}]), "messages[0].role invalid_value"),
        (json!([user(json!([{"type": "input_text", "text": "x"}]))]), "messages[0].content[0].type invalid_value"),
        (json!([user(json!({"text": "x"}))]), "expected a string or an array"),
    ] {
        server().assert_refuses(&json!({"messages": messages}), expected);
    }
}

#[test]
fn odd_histories_that_the_api_takes_are_taken() {
    let longest = "x".repeat(40);
    for messages in [
        json!([calls(&["a", "b"]), result("b"), result("a")]),
        json!([calls(&["a"]), result("a"), calls(&["a"]), result("a")]),
        json!([calls(&[&longest]), result(&longest)]),
        json!([user(""), assistant(""), assistant("twice")]),
        json!([{"role": "assistant", "content": null, "refusal": "no", "tool_calls": null, "audio": null}]),
    ] {
        server().assert_accepts(&json!({"messages": messages}));
    }
}

#[test]
fn content_parts_become_text() {
    let parts =
        json!([{"type": "text", "text": "a"}, {"type": "image_url", "image_url": {}}, {"type": "text", "text": "b"}]);
    let settings = json!({"messages": [{"role": "developer", "content": "rules"}, user(parts)]});
    assert_eq!(server().conversation(&settings), ["system rules", "user a\nb"]);
}

#[test]
fn settings_that_are_invalid_or_not_simulated_are_refused() {
    for (settings, expected) in [
        (json!({"model": null}), "400 model missing_required_parameter"),
        (json!({"tools": [tool("shop.refund")]}), "tools[0].function.name invalid_value"),
        (json!({"tools": [tool(&"x".repeat(65))]}), "maximum length 64"),
        (json!({"tools": [tool("a")], "tool_choice": tool("b")}), "400 tool_choice"),
        (json!({"tool_choice": "required"}), "400 tool_choice"),
        (json!({"tool_choice": "any"}), "400 tool_choice invalid_value"),
        (json!({"n": 2}), "does not simulate more than one choice"),
        (json!({"functions": [{"name": "a"}]}), "does not simulate the deprecated"),
        (json!({"tools": [{"type": "custom", "custom": {"name": "a"}}]}), "does not simulate tools of type"),
    ] {
        server().assert_refuses(&settings, expected);
    }
}

#[test]
fn tool_choice_narrows_what_the_model_may_call() {
    let allowed = json!({"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [tool("b")]}});
    for (choice, expected) in [
        (json!("none"), (ToolChoice::None, 2)),
        (tool("b"), (ToolChoice::Named("b".into()), 2)),
        (allowed, (ToolChoice::Required, 1)),
    ] {
        let settings = json!({"tools": [tool("a"), tool("b")], "tool_choice": choice});
        assert_eq!(server().read(&settings, |request| (request.tool_choice, request.tools.len())), Ok(expected));
    }
}

proptest::proptest! {
    #![proptest_config(crate::seeded_proptest())]

    #[test]
    fn a_growing_conversation_reads_as_it_would_afresh(steps in proptest::collection::vec((0..6usize, 0..4usize), 1..8)) {
        let (codec, stored) = (Protocol::codec_at("/v1/chat/completions").unwrap(), Stored::default());
        let headers = hyper::HeaderMap::from_iter([(hyper::header::AUTHORIZATION, "Bearer key".parse().unwrap())]);
        let mut request = json!({"model": "m", "messages": [user("hi")], "tools": [tool("refund")], "stream": true});
        for (added, twist) in steps {
            let body = request.to_string();
            let read = |stored: &Stored| format!("{:?}", codec.read(&headers, body.as_bytes(), stored));
            let afresh = Stored::default();
            proptest::prop_assert_eq!(read(&stored), read(&afresh));
            let choices = [vec![calls(&["a"]), result("a")], vec![assistant("é"), user("\"]")], vec![calls(&["b"])], vec![result("b")], vec![result("a")], vec![]];
            let list = if twist == 0 && added == 1 { "tools" } else { "messages" };
            request[list].as_array_mut().unwrap().extend(choices[added].clone());
        }
    }
}
