//! The browser's own consent, with a person who answers its real dialog.

use probridge_e2e::{Case, cases};

pub const CASES: &[Case] = cases![];
