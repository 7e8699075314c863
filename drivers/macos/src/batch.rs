//! Reading many nodes, where one that fails must not fail the rest.

/// Each timeout takes seconds, so a batch gives up after this many.
const MAX_TIMEOUTS: usize = 3;

/// Why an accessibility call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallError {
    /// We have no Accessibility permission.
    NotPermitted,
    /// No answer came, from a slow node or from an app that has hung or quit.
    NoAnswer,
    /// The app answered with this error code, which is about that node or request alone.
    Refused(i32),
}

/// Calls `read` on each item. An item that fails gives `None`, which a snapshot reads again and
/// then shows as a gap. The batch fails only when no read could succeed.
pub(crate) fn read_each<T, R>(
    items: &[T],
    read: impl Fn(&T) -> Result<R, CallError>,
    app_answers: impl Fn() -> bool,
) -> Result<Vec<Option<R>>, CallError> {
    let mut timeouts = 0;
    let read_one = |item| match read(item) {
        Ok(found) => Ok(Some(found)),
        Err(CallError::Refused(_)) => Ok(None),
        Err(CallError::NoAnswer) if timeouts < MAX_TIMEOUTS && app_answers() => {
            timeouts += 1;
            Ok(None)
        }
        Err(error) => Err(error),
    };
    items.iter().map(read_one).collect()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::CallError::{NoAnswer, NotPermitted, Refused};
    use super::*;

    /// The batch's result, and how many reads it made.
    fn run(
        answers: &[Result<u8, CallError>],
        app_answers: bool,
    ) -> (Result<Vec<Option<u8>>, CallError>, usize) {
        let reads = Cell::new(0);
        let read = |answer: &Result<u8, CallError>| {
            reads.set(reads.get() + 1);
            *answer
        };
        (read_each(answers, read, || app_answers), reads.get())
    }

    #[test]
    fn an_unreadable_or_slow_node_leaves_the_others() {
        let answers = [Ok(1), Err(Refused(-25200)), Ok(2), Err(NoAnswer), Ok(3)];
        assert_eq!(run(&answers, true).0, Ok(vec![Some(1), None, Some(2), None, Some(3)]));
    }

    #[test]
    fn a_hung_app_or_a_revoked_permission_fails_at_once() {
        assert_eq!(run(&[Ok(1), Err(NoAnswer), Ok(2)], false), (Err(NoAnswer), 2));
        assert_eq!(run(&[Err(NotPermitted), Ok(2)], true), (Err(NotPermitted), 1));
    }

    #[test]
    fn many_slow_nodes_end_the_batch() {
        assert_eq!(run(&[Err(NoAnswer); 500], true), (Err(NoAnswer), MAX_TIMEOUTS + 1));
    }
}
