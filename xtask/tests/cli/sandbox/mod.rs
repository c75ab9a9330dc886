//! The boundary and its teardown, on the namespace backend and with stand-ins for smolvm's faults.

mod approval;
mod clones;
mod faults;
mod hostile_tree;
mod images;
mod machine;
mod network;
mod secrets;
mod smolvm_faults;
mod staging;
mod teardown;
mod warm;

mod namespace {
    crate::behaviour_tests!(crate::support::boundary::Boundary::namespace());
}

mod unprivileged_namespace {
    crate::behaviour_tests!(crate::support::boundary::Boundary::unprivileged_namespace());
}
