use super::*;

const MODIFIED: &str = "blocks in the latest assistant message cannot be modified";

fn server() -> Server {
    Server::at("/v1/messages")
}

fn call(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "refund", "input": {}})
}

fn result(id: &str) -> Value {
    json!({"type": "tool_result", "tool_use_id": id})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn tool(name: &str) -> Value {
    json!({"name": name, "input_schema": {"type": "object"}})
}

/// A question, the assistant's blocks, and the user's.
fn exchange(said: impl Into<Value>, answered: impl Into<Value>) -> Value {
    json!({"messages": [user("hi"), assistant(said), user(answered)]})
}

fn blocks(reply: &Reply) -> Vec<Value> {
    server().answer(&json!({}), reply)["content"].as_array().expect("content is a list").clone()
}

#[test]
fn each_history_rule_has_its_400() {
    let missing = "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: a.";
    let with = |block, settings| merged(block, &settings);
    for (settings, expected) in [
        (exchange([call("a"), call("b")], [result("b")]), missing),
        (exchange([call("a")], [text("first"), result("a")]), missing),
        (exchange([call("a")], [json!({"type": "image"}), result("a")]), missing),
        (json!({"messages": [user("hi"), assistant([call("a")])]}), missing),
        (
            exchange("ok", [result("a")]),
            "messages.2.content.0: unexpected `tool_use_id` found in `tool_result` blocks: a.",
        ),
        (exchange([call("a")], [result("a"), result("b")]), "messages.2.content.1: unexpected `tool_use_id`"),
        (exchange([call("a")], [result("a"), result("a")]), "Found multiple `tool_result` blocks with id: a"),
        (exchange([call("a"), call("a")], [result("a")]), "messages.1.content.1: `tool_use` ids must be unique"),
        (
            json!({"messages": [assistant([call("a")]), user([result("a")]), assistant([call("a")]), user([result("a")])]}),
            "messages.2.content.0: `tool_use` ids must be unique",
        ),
        (exchange([call("a:1")], [result("a:1")]), "messages.1.content.0.tool_use.id: String should match pattern"),
        (exchange([with(call("a"), json!({"input": "{}"}))], [result("a")]), "input: Input should be an object"),
        (exchange([text("")], "hi"), "text content blocks must be non-empty"),
        (exchange(" \n", "hi"), "text content blocks must contain non-whitespace text"),
        (exchange(json!([]), "hi"), "messages.1: all messages must have non-empty content"),
        (exchange("ok", ""), "messages.2: all messages must have non-empty content"),
        (
            exchange([call("a")], [with(result("a"), json!({"is_error": true}))]),
            "content cannot be empty if `is_error`",
        ),
        (exchange([call("a")], [with(result("a"), json!({"is_error": false, "status": "failed"}))]), "cannot both"),
        (json!({"messages": [user("hi"), assistant("{")]}), "does not support assistant message prefill"),
        (exchange([json!({"type": "redacted_thinking", "data": "x"})], "hi"), "Invalid `data` in `redacted_thinking`"),
        (exchange([result("a")], "hi"), "`tool_result` blocks can only be in `user` messages"),
        (json!({"messages": []}), "at least one message is required"),
    ] {
        server().assert_refuses(&settings, expected);
    }
}

#[test]
fn odd_histories_that_the_api_takes_are_taken() {
    let split = [assistant([call("a")]), assistant([call("b")]), user([result("b")]), user([result("a"), text("and")])];
    let settings = json!({"system": [text("one"), text("two")], "messages": split});
    let expected = ["system one\ntwo", "assistant [a][b]", "result b ", "result a ", "user and"];
    assert_eq!(server().conversation(&settings), expected);
    let failed = merged(result("a"), &json!({"status": "failed", "content": [text("no"), {"type": "image"}]}));
    assert_eq!(server().conversation(&exchange([call("a")], [failed]))[2], "error a no");
    for model in ["claude-sonnet-4-5-20250929", "claude-3-7-sonnet-latest", "claude-opus-4-20250514"] {
        server().assert_accepts(&json!({"model": model, "messages": [user("hi"), assistant("")]}));
    }
}

#[test]
fn the_newer_version_refuses_what_the_older_takes() {
    for (settings, expected) in [
        (json!({"temperature": 0}), "temperature: not supported"),
        (json!({"top_k": 5}), "top_k: not supported"),
        (exchange([json!({"type": "document"})], "hi"), "`document` blocks can only be in `user`"),
        (exchange("ok", [merged(text("hi"), &json!({"citations": [{}]}))]), "`citations` are not permitted"),
    ] {
        server().assert_refuses(&settings, expected);
        server().with("anthropic-version", "2023-06-01").assert_accepts(&settings);
    }
    server().with("anthropic-version", "v1").assert_refuses(&json!({}), "is not a valid version");
    let mut unversioned = server();
    unversioned.headers.remove("anthropic-version");
    unversioned.assert_refuses(&json!({}), "anthropic-version: header is required");
}

#[test]
fn settings_that_are_invalid_or_not_simulated_are_refused() {
    for (settings, expected) in [
        (json!({"max_tokens": null}), "max_tokens: Field required"),
        (json!({"tools": [tool("a"), tool("a")]}), "Tool names must be unique"),
        (json!({"tools": [tool("a b")]}), "tools.0.custom.name: String should match pattern"),
        (json!({"tools": [{"name": "a"}]}), "tools.0.custom.input_schema: Field required"),
        (json!({"tools": [tool("a")], "tool_choice": {"type": "tool", "name": "b"}}), "Tool not found"),
        (json!({"thinking": {"type": "enabled", "budget_tokens": 1023}}), "greater than or equal to 1024"),
        (json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}), "does not simulate tools of type"),
        (exchange([json!({"type": "server_tool_use"})], "hi"), "does not simulate blocks of type"),
        (exchange([call("a")], [merged(result("a"), &json!({"status": "running"}))]), "does not simulate tool results"),
    ] {
        server().assert_refuses(&settings, expected);
    }
}

#[test]
fn a_signed_turn_must_go_back_as_it_was_issued() {
    let issued = blocks(&thoughtful(1, &["a", "b"]));
    let edited = |edit: &dyn Fn(&mut Vec<Value>)| {
        let mut blocks = issued.clone();
        edit(&mut blocks);
        let results = Vec::from_iter(blocks.iter().filter_map(|block| block["id"].as_str()).map(result));
        exchange(blocks, [results, vec![text("go on")]].concat())
    };
    server().assert_accepts(&edited(&|_| {}));
    server().assert_accepts(&edited(&|blocks| blocks[2]["input"]["amount"] = json!(1250.0)));
    server().assert_accepts(&edited(&|blocks| drop(blocks.remove(0))));
    server().assert_refuses(&edited(&|blocks| blocks.truncate(3)), MODIFIED);
    server().assert_refuses(&edited(&|blocks| blocks.truncate(2)), MODIFIED);
    server().assert_refuses(&edited(&|blocks| blocks.rotate_left(1)), MODIFIED);
    server().assert_refuses(&edited(&|blocks| blocks[2]["input"]["amount"] = json!(12)), MODIFIED);
    server().assert_refuses(&edited(&|blocks| blocks[3]["id"] = json!("c")), MODIFIED);
    server().assert_refuses(&edited(&|blocks| blocks[0]["thinking"] = json!("")), MODIFIED);
    let damaged = edited(&|blocks| blocks[0]["signature"] = json!("0".repeat(64)));
    server().assert_refuses(&damaged, "messages.1.content.0: Invalid `signature` in `thinking` block");
}

#[test]
fn calls_that_could_not_go_back_as_issued_are_not_bound() {
    let mut malformed = thoughtful(1, &["a"]);
    malformed.calls[0].arguments.pop();
    for reply in [malformed, thoughtful(1, &["a", "a"]), Reply { finish: Finish::OutputLimit, ..thoughtful(1, &["a"]) }]
    {
        server().assert_accepts(&exchange(&blocks(&reply)[..2], "go on"));
    }
}

#[test]
fn an_earlier_turn_may_lose_its_calls_but_not_change_its_thinking() {
    let mut said = blocks(&thoughtful(1, &["a"]))[..2].to_vec();
    let history =
        |said: &[Value]| json!({"messages": [user("hi"), assistant(said), user("a"), assistant("b"), user("c")]});
    server().assert_accepts(&history(&said));
    said[0]["thinking"] = json!("other");
    server().assert_refuses(&history(&said), "Invalid `signature`");
}

#[test]
fn newer_models_bind_thinking_to_the_conversation_before_it() {
    let unchanged = exchange(blocks(&thoughtful(1, &["a"])), [result("a")]);
    let newer = merged(unchanged.clone(), &json!({"model": "claude-fable-5-1"}));
    server().assert_accepts(&newer);
    let mut reworded = unchanged.clone();
    reworded["messages"][0] = user("hello");
    let dropping =
        json!({"thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}});
    for edit in [json!({"system": "new"}), json!({"tools": [tool("a")]}), reworded] {
        server().assert_refuses(&merged(newer.clone(), &edit), "bound to a different conversation");
        server().assert_accepts(&merged(merged(newer.clone(), &edit), &dropping));
        server().assert_accepts(&merged(merged(unchanged.clone(), &edit), &json!({"model": "claude-opus-5"})));
    }
}

#[test]
fn a_thread_holds_its_history_and_tools_and_continues_once() {
    let mut server = server();
    let create = json!({"thread": {"type": "create"}, "system": "rules", "tools": [tool("refund")]});
    let id = server.answer(&create, &thoughtful(1, &["a"]))["id"].clone();
    let next = |id: &Value, blocks: &[Value]| json!({"thread": {"type": "continue", "previous_message_id": id}, "messages": [user(blocks)]});
    server.assert_refuses(&next(&id, &[text("hi")]), "without `tool_result` blocks immediately after: a");
    let answered = next(&id, &[result("a")]);
    assert_eq!(server.conversation(&answered), ["system rules", "user hi", "assistant ok[a]", "result a "]);
    assert_eq!(server.read(&answered, |request| request.may_call_tools()), Ok(true));
    server.assert_accepts(&merged(create.clone(), &answered));
    for change in [json!({"system": "other"}), json!({"tools": [tool("other")]})] {
        server.assert_refuses(&merged(change, &answered), "400 - thread_fingerprint_mismatch");
    }

    server.answer(&answered, &thoughtful(2, &[]));
    server.assert_accepts(&answered);
    server.assert_refuses(&next(&id, &[result("a"), text("more")]), "400 - thread_already_continued");
    let unthreaded = server.answer(&json!({}), &thoughtful(3, &[]))["id"].clone();
    server.assert_refuses(&next(&unthreaded, &[text("hi")]), "404 - thread_not_found");
    server.with("anthropic-beta", "other").assert_refuses(&create, "thread: Extra inputs are not permitted");
}
