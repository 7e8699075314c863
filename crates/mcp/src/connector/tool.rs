//! One row of the tool table: what clients are told, the grant that it needs, and its code.

use probridge_core::Problem;
use probridge_policy::Grant;
use rmcp::model::{JsonObject, ToolAnnotations};
use rmcp::schemars::JsonSchema;
use rmcp::schemars::generate::SchemaSettings;
use rmcp::schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Call, ConnectorError, Output, Shared};

/// What a tool does, from which its four annotations follow.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// Changes nothing.
    Reads,
    /// Adds something, and takes nothing away.
    Adds,
    /// May overwrite or remove something on this machine.
    Overwrites,
    /// Adds something on another machine.
    Publishes,
    /// Runs project code, which may do anything that its sandbox allows.
    Runs,
}

type Code<Context> = Box<dyn Fn(&Context, JsonObject) -> Result<Output, Problem> + Send + Sync>;

pub(super) enum Handler {
    /// Takes no `workspace`.
    Global(Code<Shared>),
    InWorkspace(Grant, Code<Call>),
}

pub(super) struct Tool {
    pub definition: rmcp::model::Tool,
    pub handler: Handler,
    effect: Effect,
}

impl Tool {
    /// A tool that takes `workspace` beside the fields of `A`, and needs `grant` there.
    pub fn new<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        grant: Grant,
        effect: Effect,
        run: fn(&Call, A) -> Result<Output, Problem>,
    ) -> Self {
        let mut schema = schema_of::<A>();
        schema["properties"]["workspace"] = json!({ "type": "string" });
        let others = schema["required"].as_array().into_iter().flatten().cloned();
        schema["required"] = [json!("workspace")].into_iter().chain(others).collect();
        Self::with(name, description, effect, schema, Handler::InWorkspace(grant, parsing(run)))
    }

    /// A tool that takes no `workspace`.
    pub fn global<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        run: fn(&Shared, A) -> Result<Output, Problem>,
    ) -> Self {
        Self::with(name, description, effect, schema_of::<A>(), Handler::Global(parsing(run)))
    }

    fn with(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        schema: Value,
        handler: Handler,
    ) -> Self {
        let annotations = ToolAnnotations::new()
            .read_only(effect == Effect::Reads)
            .destructive(matches!(effect, Effect::Overwrites | Effect::Runs))
            .idempotent(effect != Effect::Runs)
            .open_world(matches!(effect, Effect::Publishes | Effect::Runs));
        let definition = rmcp::model::Tool::new(name, description, rmcp::model::object(schema));
        Self { definition: definition.with_annotations(annotations), handler, effect }
    }

    pub fn reads_only(&self) -> bool {
        self.effect == Effect::Reads
    }

    /// Models fill in optional arguments with `null` or `""`, which mean the same as leaving them out.
    pub fn drop_blanks(&self, arguments: &mut JsonObject) {
        let required = self.definition.input_schema.get("required").and_then(Value::as_array);
        let is_required =
            |name: &str| required.is_some_and(|names| names.iter().any(|other| other == name));
        arguments.retain(|name, value| is_required(name) || !(value.is_null() || value == ""));
    }
}

fn parsing<Context: 'static, A: DeserializeOwned + 'static>(
    run: fn(&Context, A) -> Result<Output, Problem>,
) -> Code<Context> {
    Box::new(move |context, arguments| {
        let parsed = serde_json::from_value(arguments.into());
        run(context, parsed.map_err(|cause| ConnectorError::InvalidArguments(cause.to_string()))?)
    })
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

/// Declares a tool's arguments: camel case on the wire, and a misspelt name is an error.
macro_rules! arguments {
    ($(struct $name:ident { $($fields:tt)* })+) => {$(
        #[derive(serde::Deserialize, rmcp::schemars::JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        #[schemars(crate = "rmcp::schemars")]
        struct $name { $($fields)* }
    )+};
}
pub(super) use arguments;
