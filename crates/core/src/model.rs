//! Comparing the names of models and efforts. No model's name is built in.

/// The `model` that stands for the newest one: the row that ChatGPT calls Latest, or else the
/// highest version that has the wanted effort.
pub const LATEST: &str = "latest";

/// Whether `name` asks for the newest model.
pub fn is_latest(name: &str) -> bool {
    same_name(name, LATEST)
}

/// Whether two names mean one model or effort. The picker shows "GPT-6" as "6" on some days.
pub fn same_name(a: &str, b: &str) -> bool {
    normalize(a) == normalize(b)
}

/// The version that a name starts with, and the rest of the name in lower case.
pub fn split_version(name: &str) -> Option<(Vec<u32>, String)> {
    let name = normalize(name);
    let end = name.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(name.len());
    let version = name[..end].split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    Some((version, name[end..].trim().into()))
}

fn normalize(name: &str) -> String {
    let name = name.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    // Pages keep a name on one line with a no-break hyphen.
    let name = name.replace('\u{2011}', "-");
    let bare = name.strip_prefix("gpt").map(|rest| rest.trim_start_matches(['-', ' ']));
    bare.filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(&name).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_case_spacing_and_the_family_prefix_make_no_difference() {
        for (a, b) in [("GPT-6", "6"), ("gpt 5.6  sol", "GPT\u{2011}5.6\u{a0}Sol"), ("PRO", "Pro")]
        {
            assert!(same_name(a, b), "{a} and {b}");
        }
        for (a, b) in [("GPT-6", "6.2"), ("5.6", "GPT-5.6 Sol"), ("High", "Extra High")] {
            assert!(!same_name(a, b), "{a} and {b}");
        }
    }

    #[test]
    fn versions_compare_as_numbers() {
        let version = |name| split_version(name).unwrap().0;
        assert!(version("6.10") > version("6.2") && version("6.2") > version("GPT-6"));
        assert_eq!(split_version("GPT-5.6 Sol"), Some((vec![5, 6], "sol".into())));
        assert_eq!((split_version("Latest"), split_version("o3")), (None, None));
    }
}
