//! Mutation campaigns for cargo workspaces.
