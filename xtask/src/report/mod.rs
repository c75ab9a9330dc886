//! A report in each of its forms.

pub mod terminal;
