use super::*;

fn server() -> Server {
    Server::at("/v1/responses")
}

fn call(id: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": "refund", "arguments": "{}"})
}

fn result(id: &str) -> Value {
    json!({"type": "function_call_output", "call_id": id, "output": [{"type": "input_text", "text": "done"}]})
}

/// A server that has replied once, with that reply's reasoning, message and call.
fn after_a_reply(store: bool) -> (Server, [Value; 3]) {
    let mut server = server();
    let output = server.answer(&json!({"store": store}), &thoughtful(1, &["a"]))["output"].take();
    (server, serde_json::from_value(output).expect("three items"))
}

#[test]
fn each_history_rule_has_its_error() {
    let (server, [reasoning, message, issued]) = after_a_reply(false);
    let encrypted = |content| merged(reasoning.clone(), &json!({"encrypted_content": content}));
    for (input, expected) in [
        (json!([call("a"), call("b"), result("a")]), "400 input -: No tool output found for function call b."),
        (json!([call("a"), result("a"), call("a")]), "No tool output found for function call a."),
        (json!([result("a"), call("a")]), "400 input -: No tool call found for function call output with call_id a."),
        (json!([message, user("hi"), message]), "Duplicate item found with id msg_"),
        (json!([reasoning, user("hi")]), "of type 'reasoning' was provided without its required following item."),
        (json!([user("hi"), reasoning]), "of type 'reasoning' was provided without its required following item."),
        (
            json!([issued, result("a")]),
            "of type 'function_call' was provided without its required 'reasoning' item: 'rs_",
        ),
        (json!([encrypted(Value::Null), message]), "not found. Items are not persisted when `store` is set to false."),
        (json!([{"type": "item_reference", "id": message["id"]}]), "404 input"),
        (json!([encrypted(json!("gAAAAAforged")), message]), "400 - invalid_encrypted_content"),
        (json!([{"type": "function_call_output", "output": ""}]), "input[0].call_id missing_required_parameter"),
        (json!([{"role": "tool", "content": ""}]), "input[0].role invalid_value"),
        (json!([]), "400 input missing_required_parameter"),
    ] {
        server.assert_refuses(&json!({"input": input}), expected);
    }
    server.assert_refuses(&json!({"previous_response_id": "resp_0000000000000001"}), "previous_response_not_found");
}

#[test]
fn odd_histories_that_the_api_takes_are_taken() {
    let (server, [reasoning, message, issued]) = after_a_reply(false);
    for input in [
        json!([reasoning, message, issued, result("a")]),
        json!([call("a"), result("a")]),
        json!([call("a"), user("meanwhile"), result("a")]),
        json!([call("a"), call("a"), result("a"), result("a")]),
        json!([user(json!([{"type": "input_image"}])), assistant("")]),
    ] {
        server.assert_accepts(&json!({"input": input}));
    }
}

#[test]
fn stored_items_can_be_sent_by_reference() {
    let (server, items) = after_a_reply(true);
    let [reasoning, message, call] = items.map(|item| json!({"id": item["id"]}));
    let input = json!({"input": [user("hi"), reasoning, message, call, result("a")]});
    assert_eq!(server.conversation(&input), ["user hi", "assistant ok[a]", "result a done"]);
    server.assert_refuses(&json!({"input": [call, result("a")]}), "without its required 'reasoning' item");
}

#[test]
fn a_previous_response_brings_its_history_but_not_its_instructions() {
    let mut server = server();
    let first = server.answer(&json!({"instructions": "old"}), &thoughtful(1, &["a"]));
    let next = |input| json!({"previous_response_id": first["id"], "instructions": "new", "input": input});
    server.assert_refuses(&next(json!("hi")), "No tool output found for function call a.");
    server.assert_refuses(&next(json!([first["output"][1], result("a")])), "Duplicate item found");
    let second = server.answer(&next(json!([result("a")])), &thoughtful(2, &[]));
    let conversation = server.conversation(&json!({"previous_response_id": second["id"], "input": "more"}));
    assert_eq!(conversation, ["user hi", "assistant ok[a]", "result a done", "assistant ok", "user more"]);
}

#[test]
fn what_is_not_simulated_is_refused() {
    for settings in [
        json!({"background": true}),
        json!({"conversation": "conv_1"}),
        json!({"tools": [{"type": "web_search"}]}),
        json!({"tools": [{"type": "function", "name": "a", "async": true}]}),
        json!({"input": [{"type": "computer_call"}]}),
    ] {
        server().assert_refuses(&settings, "does not simulate");
    }
}
