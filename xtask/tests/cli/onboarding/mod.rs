//! Tests of onboarding.
