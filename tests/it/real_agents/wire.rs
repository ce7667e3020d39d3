//! A turn as server-sent events, in the three providers' formats.
//!
//! Every whole answer reports 120 tokens of input, 20 of them cached, and 30 of output.

use serde_json::{Value, json};

use super::server::{Request, Turn};

type Format = fn(&Request, &Turn, usize) -> Vec<Value>;

fn format(path: &str) -> Option<Format> {
    let formats: [(_, Format); 3] =
        [("/v1/responses", openai), ("/v1/messages", anthropic), (":streamGenerateContent", google)];
    formats.into_iter().find_map(|(end, format)| path.ends_with(end).then_some(format))
}

pub fn speaks(path: &str) -> bool {
    format(path).is_some()
}

/// `id` tells this answer's messages and calls from all others.
pub fn stream(request: &Request, turn: &Turn, id: usize) -> String {
    let events = format(&request.path).expect("a known path")(request, turn, id);
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.iter().map(frame).collect()
}

fn openai(_: &Request, turn: &Turn, id: usize) -> Vec<Value> {
    let call = format!("call_{id}");
    let item = match turn {
        Turn::Say(text) | Turn::BreakOff(text) | Turn::RunOut(text) => {
            let content = json!([{"type": "output_text", "text": text}]);
            json!({"type": "message", "role": "assistant", "id": format!("msg_{id}"), "content": content})
        }
        Turn::Call(tool, Value::String(input)) => {
            json!({"type": "custom_tool_call", "call_id": call, "name": tool, "input": input})
        }
        Turn::Call(tool, input) => {
            json!({"type": "function_call", "call_id": call, "name": tool, "arguments": input.to_string()})
        }
        Turn::SayAndCall(..) | Turn::Refuse(..) => return Vec::new(),
    };
    let usage = json!({
        "input_tokens": 120, "input_tokens_details": {"cached_tokens": 20}, "output_tokens": 30, "total_tokens": 150,
    });
    let mut response = json!({"id": format!("resp_{id}")});
    let mut events = vec![
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
    ];
    response["usage"] = usage;
    match turn {
        Turn::Say(_) | Turn::Call(..) => events.push(json!({"type": "response.completed", "response": response})),
        Turn::RunOut(_) => {
            response["incomplete_details"] = json!({"reason": "max_output_tokens"});
            events.push(json!({"type": "response.incomplete", "response": response}));
        }
        Turn::SayAndCall(..) | Turn::BreakOff(_) | Turn::Refuse(..) => {}
    }
    events
}

fn anthropic(request: &Request, turn: &Turn, id: usize) -> Vec<Value> {
    let text = |text: &str| (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}));
    let call = |tool: &str, input: &Value| {
        let block = json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": tool, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}))
    };
    let (blocks, stop) = match turn {
        Turn::Say(said) => (vec![text(said)], Some("end_turn")),
        Turn::RunOut(said) => (vec![text(said)], Some("max_tokens")),
        Turn::BreakOff(said) => (vec![text(said)], None),
        Turn::Call(tool, input) => (vec![call(tool, input)], Some("tool_use")),
        Turn::SayAndCall(said, tool, input) => (vec![text(said), call(tool, input)], Some("end_turn")),
        Turn::Refuse(..) => return Vec::new(),
    };
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": request.model(), "content": [],
        "usage": {"input_tokens": 100, "cache_read_input_tokens": 20, "output_tokens": 1},
    });
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, delta)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    if let Some(stop) = stop {
        events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 30}}));
        events.push(json!({"type": "message_stop"}));
    }
    events
}

fn google(_: &Request, turn: &Turn, _: usize) -> Vec<Value> {
    let (part, stop) = match turn {
        Turn::Say(text) => (json!({"text": text}), Some("STOP")),
        Turn::RunOut(text) => (json!({"text": text}), Some("MAX_TOKENS")),
        Turn::BreakOff(text) => (json!({"text": text}), None),
        Turn::Call(tool, input) => (json!({"functionCall": {"name": tool, "args": input}}), Some("STOP")),
        Turn::SayAndCall(..) | Turn::Refuse(..) => return Vec::new(),
    };
    let usage = json!({
        "promptTokenCount": 120, "cachedContentTokenCount": 20, "candidatesTokenCount": 30, "totalTokenCount": 150,
    });
    let end = stop.map(|stop| {
        let candidate = json!({"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": stop});
        json!({"candidates": [candidate], "usageMetadata": usage})
    });
    [json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]})].into_iter().chain(end).collect()
}
