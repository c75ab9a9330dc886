//! Tests of ai.
