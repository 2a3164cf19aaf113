//! A deterministic simulated world for LLM agents.
