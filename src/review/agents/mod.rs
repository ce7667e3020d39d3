//! One adapter per agent.
