//! The contract that every window driver keeps, whatever it drives.

use probridge::driver::async_trait;
use probridge_testkit::contract::{self, App, Received};
use serde_json::json;

use crate::site::Site;
use crate::{Case, Rig, cases};

pub const CASES: &[Case] = cases![the_driver_contract_is_kept];

#[async_trait]
impl App for Site {
    async fn received(&self) -> Vec<Received> {
        let messages = self.messages().into_iter().map(|message| Received {
            chat: message.chat.to_string(),
            text: message.text,
            model: message.model.unwrap_or_default(),
            effort: message.effort.unwrap_or_default(),
        });
        messages.collect()
    }

    /// The page ends them by itself.
    async fn end_replies(&self) {}
}

fn the_driver_contract_is_kept(rig: &mut Rig) {
    rig.begin(json!({ "oldChats": 0 }));
    rig.block_on(contract::window(&*rig.driver, &rig.site));
}
