//! The scripted model behind three APIs: OpenAI's Responses for Codex, Google's for Gemini CLI, and
//! Anthropic's Messages for the other hosts.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::{self, Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde_json::{Value, json};

use crate::model::{Model, Request, Turn};

/// Serves the model on loopback, and returns its base URL.
pub async fn serve(model: &Arc<Model>) -> String {
    let router = axum::Router::new()
        .route("/v1/responses", post(responses))
        .route("/v1/messages", post(messages))
        .route("/v1beta/models/{method}", post(generate_content))
        .layer(middleware::map_request_with_state(model.clone(), count))
        .with_state(model.clone());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

/// Counts every request, whatever its path or purpose.
async fn count(State(model): State<Arc<Model>>, request: extract::Request) -> extract::Request {
    model.requests.fetch_add(1, Ordering::Relaxed);
    request
}

async fn responses(State(model): State<Arc<Model>>, body: String) -> Response {
    let request: Value = serde_json::from_str(&body).unwrap();
    let input = || items(&request["input"]);
    let results: Vec<_> = input()
        .filter(|item| item["type"] == "function_call_output")
        .map(|item| &item["output"])
        .collect();
    let id = results.len();
    // Current models get their tools in an `additional_tools` item, grouped by namespace.
    let groups = input().chain([&request]).flat_map(|holder| items(&holder["tools"]));
    let tools = groups.flat_map(|group| items(&group["tools"]).map(|tool| (tool, &group["name"])));
    let item = match model.answer(Request { tools: tools.collect(), results }) {
        Turn::Call { name, namespace, arguments } => json!({
            "type": "function_call", "call_id": format!("call_{id}"), "name": name, "namespace": namespace,
            "arguments": arguments.to_string(),
        }),
        Turn::Say(text) => json!({
            "type": "message", "role": "assistant", "id": format!("msg_{id}"),
            "content": [{ "type": "output_text", "text": text }],
        }),
    };
    let response = json!({ "id": format!("resp_{id}") });
    stream(&[
        json!({ "type": "response.created", "response": response }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": response }),
    ])
}

async fn messages(State(model): State<Arc<Model>>, body: String) -> Response {
    let request: Value = serde_json::from_str(&body).unwrap();
    let blocks = items(&request["messages"]).flat_map(|message| items(&message["content"]));
    let results: Vec<_> = blocks
        .filter(|block| block["type"] == "tool_result")
        .map(|block| &block["content"])
        .collect();
    let id = results.len();
    let tools = items(&request["tools"]).map(|tool| (tool, &Value::Null)).collect();
    let (block, delta, stop_reason) = match model.answer(Request { tools, results }) {
        Turn::Call { name, arguments, .. } => (
            json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": arguments.to_string() }),
            "tool_use",
        ),
        Turn::Say(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "type": "message", "id": format!("msg_{id}"), "role": "assistant",
        "model": request["model"], "content": [], "usage": usage,
    });
    stream(&[
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ])
}

async fn generate_content(
    State(model): State<Arc<Model>>,
    Path(method): Path<String>,
    body: String,
) -> Response {
    let request: Value = serde_json::from_str(&body).unwrap();
    let reply = |part: Value| {
        json!({
            "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
            "usageMetadata": { "promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2 },
        })
    };
    if !method.ends_with(":streamGenerateContent") {
        // Once for each prompt, Gemini CLI has a small model rate it, to choose the main model.
        let rating = json!({ "complexity_reasoning": "Scripted.", "complexity_score": 90 });
        return reply(json!({ "text": rating.to_string() })).to_string().into_response();
    }
    let parts = items(&request["contents"]).flat_map(|content| items(&content["parts"]));
    let results = parts.filter_map(|part| part.pointer("/functionResponse/response")).collect();
    let tools = items(&request["tools"]).flat_map(|group| items(&group["functionDeclarations"]));
    let tools = tools.map(|tool| (tool, &Value::Null)).collect();
    stream(&[reply(match model.answer(Request { tools, results }) {
        Turn::Call { name, arguments, .. } => {
            json!({ "functionCall": { "name": name, "args": arguments } })
        }
        Turn::Say(text) => json!({ "text": text }),
    })])
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Server-sent events, each named by its `type` if it has one.
fn stream(events: &[Value]) -> Response {
    let frame = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        format!("{}data: {event}\n\n", name.unwrap_or_default())
    };
    ([(CONTENT_TYPE, "text/event-stream")], events.iter().map(frame).collect::<String>())
        .into_response()
}
