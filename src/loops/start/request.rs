//! What the command line asks of a new loop.

use anyhow::Result;

use crate::config::{AgentKind, Config, Flags, LoopSettings};
use crate::error::refuse;
use crate::loops::base::TargetRequest;
use crate::model::{CheckSpec, Plan};

/// What `start` was asked for. Whatever is absent comes from the config, or is left as a running loop has it.
#[derive(Debug, Clone, Default)]
pub struct StartRequest {
    pub intent: Option<String>,
    pub target: TargetRequest,
    /// The pull request that `target` is the base of.
    pub pr: Option<u64>,
    pub paths: Option<Vec<String>>,
    pub whole: bool,
    pub out_of_scope: Vec<String>,
    pub acceptance: Vec<String>,
    pub focus: Option<String>,
    pub plan: Option<(Plan, Vec<CheckSpec>)>,
    pub audit: Option<String>,
    pub flags: Flags,
}

pub(super) type Installed<'a> = &'a dyn Fn(AgentKind) -> bool;

/// Refuses a request that lacks what its preset needs.
pub(super) fn settings_for(config: &Config, request: &StartRequest, installed: Installed<'_>) -> Result<LoopSettings> {
    let settings = config.loop_settings(&request.flags, installed)?;
    let preset = &settings.preset;
    for (is_lacking, flag) in [
        (settings.needs_plan && request.plan.is_none(), "plan"),
        (settings.needs_audit && request.audit.is_none(), "audit"),
    ] {
        if is_lacking {
            refuse!("the preset {preset} needs --{flag} FILE", "give it the {flag}, or choose another --preset");
        }
    }
    Ok(settings)
}
