//! An LLM agent runtime whose guardrails are enforced by the host.
