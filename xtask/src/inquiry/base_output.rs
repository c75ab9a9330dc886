//! What a failing test printed on the base.

use super::docket::Docket;
use super::subject::Subject;
use crate::model::Version;

/// Empty if no trial of the base kept any.
pub fn of(docket: &Docket, subject: &Subject) -> String {
    let entries = docket.ledger.entries().iter().rev();
    let mut on_base = entries.filter(|entry| entry.is_plain_run_of(&Version::Base));
    let failure = on_base.find_map(|entry| entry.case(&subject.test)?.failure.as_ref());
    failure.map(|it| it.text().to_owned()).unwrap_or_default()
}
