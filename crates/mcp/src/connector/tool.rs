//! Translates between MCP and one of the connector's typed tools.

use probridge_connector::{Connector, Effect, JobId, Tool};
use probridge_core::Problem;
use rmcp::model::{CallToolResult, JsonObject, ToolAnnotations};
use rmcp::schemars::JsonSchema;
use rmcp::schemars::generate::SchemaSettings;
use rmcp::schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{ServerError, output};

type Handler = dyn Fn(&Connector, Result<JsonObject, Problem>) -> CallToolResult + Send + Sync;

pub(super) struct McpTool {
    pub definition: rmcp::model::Tool,
    pub handler: Box<Handler>,
}

/// The MCP form of `T`, whose result `present` turns into content.
pub(super) fn tool<T: Tool + DeserializeOwned + JsonSchema>(
    present: fn(&T::Output) -> CallToolResult,
    description: &'static str,
) -> McpTool {
    let mut schema = schema_of::<T>();
    // A job's message says to pass `workspace` in every call, so every tool accepts it.
    schema["properties"]["workspace"] = json!({ "type": "string" });
    if T::GRANT.is_some() {
        let others = schema["required"].as_array().into_iter().flatten().cloned();
        schema["required"] = [json!("workspace")].into_iter().chain(others).collect();
    }
    let annotations = ToolAnnotations::new()
        .read_only(T::EFFECT == Effect::Reads)
        .destructive(matches!(T::EFFECT, Effect::Overwrites | Effect::Runs))
        .idempotent(T::EFFECT != Effect::Runs)
        .open_world(matches!(T::EFFECT, Effect::Publishes | Effect::Runs));
    let definition =
        rmcp::model::Tool::new(T::NAME, description, rmcp::model::object(schema.clone()));
    let handler = move |connector: &Connector, arguments: Result<JsonObject, Problem>| {
        let (workspace, request) =
            arguments.map_or_else(|problem| (None, Err(problem)), |it| parse(it, &schema));
        let result = connector.call_parsed::<T>(workspace.as_deref(), request);
        result.map_or_else(output::error, |result| present(&result))
    };
    McpTool { definition: definition.with_annotations(annotations), handler: Box::new(handler) }
}

/// Splits a call's arguments into its workspace and its request.
fn parse<T: DeserializeOwned>(
    mut arguments: JsonObject,
    schema: &Value,
) -> (Option<String>, Result<T, Problem>) {
    let workspace =
        arguments.remove("workspace").and_then(|given| given.as_str().map(String::from));
    // Models fill in optional arguments with `null` or `""`, which mean the same as leaving them out.
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
    arguments.retain(|name, value| is_required(name) || !(value.is_null() || value == ""));
    let job = workspace.as_ref().and_then(|given| given.parse::<JobId>().ok());
    if let Some(job) = job.filter(|_| schema["properties"]["jobId"].is_object()) {
        arguments.entry("jobId").or_insert(json!(job));
    }
    let request = serde_json::from_value(arguments.into());
    (workspace, request.map_err(|cause| ServerError::InvalidArguments(cause.to_string()).into()))
}

/// A schema with no references, unions with null, or other words that a model pays for in vain.
fn schema_of<A: JsonSchema>() -> Value {
    let plain = RecursiveTransform(|schema: &mut rmcp::schemars::Schema| {
        for keyword in ["title", "format", "default"] {
            schema.remove(keyword);
        }
        if let Some(Value::Array(types)) = schema.get("type") {
            schema.insert("type".into(), types[0].clone());
        }
    });
    let mut settings = SchemaSettings::draft2020_12().with_transform(plain);
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert(json!({}));
    schema.into()
}
