//! Which workspace this client's jobs belong to.
#![allow(deprecated, reason = "hosts still offer roots, which the newest revision deprecates")]

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use probridge::{Problem, RootRules, StateDir, WorkspaceRoot};
use rmcp::RoleServer;
use rmcp::model::{
    InputRequest, InputRequiredResult, InputResponses, ListRootsRequest, ListRootsResult,
    ProtocolVersion,
};
use rmcp::service::RequestContext;
use url::Url;

const ROOTS_KEY: &str = "roots";
/// A host that declares roots and does not answer is treated as having none.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(5);
/// Cursor's headless agent passes this variable on without expanding it.
const PROJECT_VARIABLE: &str = "${workspaceFolder}";

pub(super) enum RootLookup {
    Found(WorkspaceRoot),
    /// From revision 2026-07-28, the roots are requested with an `input_required` result.
    AskHost(InputRequiredResult),
    Refused(Problem),
}

pub(super) struct RootFinder {
    state: StateDir,
    /// A folder that is used whatever the host's roots are.
    pinned: Option<PathBuf>,
    /// What followed [`PROJECT_VARIABLE`] in `--workspace`.
    subfolder: Option<PathBuf>,
    /// Cached, so that jobs can still be queried after their workspace is deleted.
    found: Mutex<Option<WorkspaceRoot>>,
}

impl RootFinder {
    pub fn new(state: StateDir, workspace: Option<PathBuf>) -> Self {
        let subfolder =
            workspace.as_ref().and_then(|path| path.strip_prefix(PROJECT_VARIABLE).ok());
        let subfolder = subfolder.map(PathBuf::from);
        let pinned = workspace.filter(|_| subfolder.is_none());
        Self { state, pinned, subfolder, found: Mutex::default() }
    }

    pub fn forget(&self) {
        *self.found() = None;
    }

    pub async fn find(
        &self,
        answers: Option<InputResponses>,
        context: &RequestContext<RoleServer>,
    ) -> RootLookup {
        if let Some(root) = self.found().clone() {
            return RootLookup::Found(root);
        }
        let has_roots = context.client_capabilities().is_some_and(|client| client.roots.is_some());
        let uses_input_required = context
            .protocol_version()
            .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str());
        let roots = match (&self.pinned, answers) {
            (Some(pinned), _) => vec![pinned.clone()],
            _ if !has_roots => Vec::new(),
            (None, Some(mut answers)) => folders(
                answers.remove(ROOTS_KEY).and_then(|answer| serde_json::from_value(answer).ok()),
            ),
            (None, None) if uses_input_required => {
                let question =
                    (ROOTS_KEY.into(), InputRequest::ListRoots(ListRootsRequest::default()));
                return RootLookup::AskHost(InputRequiredResult::from_input_requests(
                    [question].into(),
                ));
            }
            (None, None) => folders(
                tokio::time::timeout(ROOTS_TIMEOUT, context.peer.list_roots())
                    .await
                    .ok()
                    .and_then(Result::ok),
            ),
        };
        let rules = RootRules::for_user(self.state.path());
        let root = rules.choose(&roots, ".".as_ref()).and_then(|root| match &self.subfolder {
            Some(subfolder) => rules.check(&root.path().join(subfolder)),
            None => Ok(root),
        });
        match root {
            Ok(root) => RootLookup::Found(self.found().insert(root).clone()),
            Err(error) => RootLookup::Refused(Problem::of(&error)),
        }
    }

    fn found(&self) -> MutexGuard<'_, Option<WorkspaceRoot>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn folders(answer: Option<ListRootsResult>) -> Vec<PathBuf> {
    let urls = answer
        .into_iter()
        .flat_map(|answer| answer.roots)
        .filter_map(|root| Url::parse(&root.uri).ok());
    urls.filter(|url| url.scheme() == "file").filter_map(|url| url.to_file_path().ok()).collect()
}
