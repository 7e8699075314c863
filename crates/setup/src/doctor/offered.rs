//! The models and efforts that `doctor --ui` found in the account's picker.

use probridge_core::driver::OfferedModel;
use probridge_core::text::excerpt;

/// A line for each model under a heading, or nothing if the picker was not read.
pub fn describe_offered(offered: &[OfferedModel]) -> String {
    // The names come from the page.
    let list = |names: &[String]| excerpt(&names.join(", "), 200);
    let lines = offered.iter().map(|OfferedModel { model, efforts, disabled }| {
        let disabled =
            (!disabled.is_empty()).then(|| format!("not available now: {}", list(disabled)));
        let parts: Vec<_> =
            (!efforts.is_empty()).then(|| list(efforts)).into_iter().chain(disabled).collect();
        format!("{}\n", format!("  {:<13} {}", excerpt(model, 100), parts.join("; ")).trim_end())
    });
    let heading = (!offered.is_empty()).then(|| "Models and efforts on this account:\n".into());
    heading.into_iter().chain(lines).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_model_is_one_line_with_its_efforts() {
        let model = |model: &str, efforts: &[&str], disabled: &[&str]| OfferedModel {
            model: model.into(),
            efforts: efforts.iter().map(|&name| name.into()).collect(),
            disabled: disabled.iter().map(|&name| name.into()).collect(),
        };
        assert_eq!(describe_offered(&[]), "");
        let offered = [
            model("6.2", &["Instant", "High"], &["Pro"]),
            model("6", &["Pro"], &[]),
            model("Two\nlines", &[], &[]),
        ];
        assert_eq!(
            describe_offered(&offered),
            "Models and efforts on this account:\n  6.2           Instant, High; not available now: Pro\n  \
             6             Pro\n  Two lines\n"
        );
    }
}
