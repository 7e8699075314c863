//! A result is one block of compact JSON, with no structured copy, since ChatGPT pays for both.

use base64::prelude::{BASE64_STANDARD, Engine};
use probridge_connector::{FilePage, FilePages, PageOrError, Picture, Process, Reported, Shown};
use probridge_core::Problem;
use probridge_workspace::budget::{Budget, CONTENT_BYTES};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::json;

pub(super) fn plain(result: &impl Serialize) -> CallToolResult {
    with_images(result, [])
}

pub(super) fn page(page: &FilePage) -> CallToolResult {
    with_images(page, &page.image)
}

pub(super) fn pages(pages: &FilePages) -> CallToolResult {
    let images = pages.files.iter().filter_map(|file| match file {
        PageOrError::Page(page) => page.image.as_ref(),
        PageOrError::Error { .. } => None,
    });
    with_images(pages, images)
}

pub(super) fn shown(shown: &Shown) -> CallToolResult {
    if let Shown::File(file) = shown { page(file) } else { plain(shown) }
}

pub(super) fn picture(picture: &Picture) -> CallToolResult {
    with_images(picture, [&picture.image])
}

pub(super) fn process(process: &Process) -> CallToolResult {
    plain(&WithNext { result: process, next: &super::advice::next_step(process) })
}

pub(super) fn reported(job: &Reported) -> CallToolResult {
    let next = match job.state.has_ended() {
        true => "The report is kept. The job is over, so make no more calls for it.",
        false => "The note is kept. Carry on, and end with a final status.",
    };
    plain(&WithNext { result: job, next })
}

pub(super) fn error(Problem { code, message }: Problem) -> CallToolResult {
    // A message may quote an argument, which can be of any size.
    let message = Budget::new(CONTENT_BYTES / 2).take(&message);
    let text = json!({ "error": { "code": code, "message": message } }).to_string();
    CallToolResult::error(vec![ContentBlock::text(text)])
}

#[derive(Serialize)]
struct WithNext<'a, T> {
    #[serde(flatten)]
    result: T,
    #[serde(skip_serializing_if = "str::is_empty")]
    next: &'a str,
}

fn with_images<'a>(
    result: &impl Serialize,
    images: impl IntoIterator<Item = &'a (&'static str, Vec<u8>)>,
) -> CallToolResult {
    let text = serde_json::to_string(result).expect("the connector has measured it as JSON");
    let images = (images.into_iter())
        .map(|(media_type, data)| ContentBlock::image(BASE64_STANDARD.encode(data), *media_type));
    CallToolResult::success([ContentBlock::text(text)].into_iter().chain(images).collect())
}
