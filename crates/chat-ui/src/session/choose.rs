//! Selecting the model and the effort, and reading both back.

use probridge_core::driver::{DriverError, OfferedModel, Verified};
use probridge_core::model::same_name;
use probridge_core::text::excerpt;

use super::Session;
use super::picker::{AfterRow, Walk};
use crate::profile::Label;
use crate::screen::picker::{Picker, Row, Rows, Stop};
use crate::{Result, Tree};

/// How often to select before giving up on a choice that does not hold.
const SELECTIONS: usize = 2;

impl<T: Tree> Session<T> {
    /// Gives the choice as one fresh opening of the picker shows it. A choice that was just made
    /// proves nothing, since it may not outlast the menu.
    pub(super) fn choose(&mut self, model: &str, effort: &str) -> Result<Verified> {
        let profile = self.profile();
        let (mut model, mut selections) = (model.to_owned(), 0);
        loop {
            let overlays = self.open_picker()?;
            let mut stop = Picker { overlays: &overlays, profile: &profile }.stop();
            let rows = self.show_rows()?;
            let candidates = self.candidates(&rows, &model)?;
            let best = &candidates[0];
            let selected = rows.checked();
            if selected == Some(best) {
                if let Some(locked) =
                    Some(best).filter(|it| it.disabled).or(rows.locked_effort(effort))
                {
                    return Err(self.usage_limit(locked));
                }
                // At a limit the menu opens on its rows.
                if stop.is_none() {
                    stop = self.show_slider(best, effort)?;
                }
                let read = stop.map(|stop| stop.effort_of(&best.name, &profile));
                match read {
                    Some(read) if same_name(&read, effort) => {
                        self.close_picker()?;
                        return Ok(Verified { model: best.name.clone(), effort: read });
                    }
                    _ if selections == SELECTIONS => {
                        return Err(self.not_selected("effort", effort, read));
                    }
                    _ => {}
                }
            } else if selections == SELECTIONS {
                let read = selected.map(|row| row.name.clone());
                return Err(self.not_selected("model", &best.name, read));
            }
            model = self.select(&candidates, effort)?;
            self.close_picker()?;
            selections += 1;
        }
    }

    /// At least one row that `model` may stand for, best first.
    fn candidates(&mut self, rows: &Rows, model: &str) -> Result<Vec<Row>> {
        let profile = self.profile();
        match rows.candidates(model, &profile) {
            Some(candidates) if !candidates.is_empty() => Ok(candidates),
            Some(_) => {
                let offered = rows.models.iter().map(|row| row.name.clone()).collect();
                Err(self
                    .keep_failure(DriverError::ModelUnavailable { wanted: model.into(), offered }))
            }
            None => Err(self.unknown_layout(&format!(
                "{} or a version as the first model",
                profile.describe(Label::Latest)
            ))),
        }
    }

    /// Selects the first candidate that has the effort, and gives its name. One that has lost the
    /// effort to a limit ends the search, so that a limit never moves a job to another model.
    fn select(&mut self, candidates: &[Row], effort: &str) -> Result<String> {
        let profile = self.profile();
        let mut offered = None;
        for Row { name, .. } in candidates {
            let row = self.model_row(name)?;
            if row.disabled {
                return Err(self.usage_limit(&row));
            }
            let start = self.show_slider(&row, effort)?;
            let efforts = match self.walk_slider(name, start, |it| same_name(it, effort))? {
                Walk::Found => return Ok(name.clone()),
                Walk::Stuck(read) => return Err(self.not_selected("effort", effort, read)),
                Walk::Exhausted(efforts) => efforts,
            };
            let rows = self.show_rows()?;
            let selected = rows.checked().map(|row| row.name.clone());
            if selected.as_ref() != Some(name) {
                return Err(self.not_selected("model", name, selected));
            }
            // A locked row of unknown name may be the effort in another language.
            let unknown = rows.locked.iter().find(|row| !profile.is(Label::Efforts, &row.name));
            if let Some(locked) = rows.locked_effort(effort).or(unknown) {
                return Err(self.usage_limit(locked));
            }
            offered.get_or_insert(efforts);
        }
        let (wanted, offered) = (effort.into(), offered.unwrap_or_default());
        Err(self.keep_failure(DriverError::ModelUnavailable { wanted, offered }))
    }

    /// Chooses a model's row, and gives what its slider announces.
    fn show_slider(&mut self, row: &Row, effort: &str) -> Result<Option<Stop>> {
        match self.press_row(row)? {
            AfterRow::Slider(stop) => Ok(stop),
            AfterRow::Locked(rows) => {
                Err(self.usage_limit(rows.locked_effort(effort).unwrap_or(&rows.locked[0])))
            }
        }
    }

    /// A model's row as it is now. Rows are drawn anew each time that they are shown.
    fn model_row(&mut self, name: &str) -> Result<Row> {
        let row = self.show_rows()?.models.into_iter().find(|row| row.name == name);
        row.ok_or_else(|| self.unknown_layout(&format!("the model \"{name}\" to stay listed")))
    }

    /// Every model with its efforts. This selects each in turn, since only then do they show.
    pub(super) fn list_models(&mut self) -> Result<Vec<OfferedModel>> {
        self.open_picker()?;
        let mut offered = Vec::new();
        for Row { name: model, disabled, .. } in self.show_rows()?.models {
            let (mut efforts, mut locked) = (Vec::new(), Vec::new());
            if !disabled {
                let row = self.model_row(&model)?;
                if let AfterRow::Slider(start) = self.press_row(&row)?
                    && let Walk::Exhausted(all) = self.walk_slider(&model, start, |_| false)?
                {
                    efforts = all;
                }
                locked = self.show_rows()?.locked.into_iter().map(|row| row.name).collect();
            }
            offered.push(OfferedModel { model, efforts, disabled: locked });
        }
        self.close_picker()?;
        Ok(offered)
    }

    fn usage_limit(&mut self, row: &Row) -> DriverError {
        let notice = match self.note_of(row) {
            Ok(Some(note)) => format!("{}: {note}", row.name),
            Ok(None) | Err(_) => format!("{} is disabled in the model picker", row.name),
        };
        DriverError::UsageLimit { notice: excerpt(&notice, 200) }
    }

    fn not_selected(&mut self, what: &str, wanted: &str, read: Option<String>) -> DriverError {
        self.keep_failure(DriverError::NotVerified {
            what: what.into(),
            wanted: wanted.into(),
            read: read.unwrap_or_else(|| "nothing".into()),
        })
    }
}
