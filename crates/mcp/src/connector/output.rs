//! A result is one block of compact JSON, with no structured copy, since ChatGPT pays for both.

use base64::Engine;
use probridge_core::Problem;
use probridge_core::limits::CONNECTOR_RESULT_BYTES;
use probridge_workspace::budget::{Budget, CONTENT_BYTES};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::json;

use super::ConnectorError;

/// What a tool gives back.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Output {
    text: String,
    images: Vec<(Vec<u8>, &'static str)>,
}

impl Output {
    /// Always `Ok`, so that a tool can end with it.
    pub fn json(value: &impl Serialize) -> Result<Self, Problem> {
        let text = sonic_rs::to_string(value).or(Err(ConnectorError::InternalError))?;
        Ok(Self { text, images: Vec::new() })
    }

    pub fn with_image(mut self, data: Vec<u8>, media_type: &'static str) -> Self {
        self.images.push((data, media_type));
        self
    }

    /// Each tool pages its own result. This is the backstop.
    pub fn within_limit(self) -> Result<Self, Problem> {
        match self.text.len() <= CONNECTOR_RESULT_BYTES {
            true => Ok(self),
            false => Err(ConnectorError::ResultTooLarge.into()),
        }
    }
}

pub(super) fn to_result(outcome: Result<Output, Problem>) -> CallToolResult {
    match outcome {
        Ok(Output { text, images }) => {
            let images = images.into_iter().map(|(data, media_type)| {
                ContentBlock::image(
                    base64::engine::general_purpose::STANDARD.encode(data),
                    media_type,
                )
            });
            CallToolResult::success([ContentBlock::text(text)].into_iter().chain(images).collect())
        }
        Err(Problem { code, message }) => {
            // A message may quote an argument, which can be of any size.
            let message = Budget::new(CONTENT_BYTES / 2).take(&message);
            let text = json!({ "error": { "code": code, "message": message } }).to_string();
            CallToolResult::error(vec![ContentBlock::text(text)])
        }
    }
}

/// A result with the position of its next page, if it has one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Paged<T> {
    #[serde(flatten)]
    page: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

impl<T> Paged<T> {
    pub fn new(page: T, next: Option<usize>) -> Self {
        Self { page, next_cursor: next.map(|position| position.to_string()) }
    }
}
