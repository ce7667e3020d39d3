//! The tool as its users meet it: the real binary, real repositories and real child processes.

mod first_look;
mod real_agents;
mod support;
