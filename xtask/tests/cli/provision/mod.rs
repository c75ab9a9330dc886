//! Tests of provision.
