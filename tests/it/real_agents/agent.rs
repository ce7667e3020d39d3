//! The copies installed from npm, set up to talk to a [`Server`] and to nothing else.

use std::path::Path;
use std::{env, fs};

use serde_json::json;

use super::server::Server;
use crate::support::{World, skip};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Codex,
    Claude,
    Gemini,
    Opencode,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Codex => "codex",
            Kind::Claude => "claude",
            Kind::Gemini => "gemini",
            Kind::Opencode => "opencode",
        }
    }

    /// Its place in `node_modules`, whether or not npm ran install scripts.
    fn program(self) -> String {
        let os = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
        let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        match self {
            Kind::Codex | Kind::Gemini => format!(".bin/{}", self.name()),
            Kind::Claude => format!("@anthropic-ai/claude-code-{os}-{arch}/claude"),
            Kind::Opencode => format!("opencode-{os}-{arch}/bin/opencode"),
        }
    }
}

/// One agent on a world's `PATH`, with a dummy key and a server of its own.
pub struct RealAgent {
    pub kind: Kind,
    pub server: Server,
}

impl RealAgent {
    /// Nothing if the test must skip.
    pub fn install(kind: Kind, world: &World) -> Option<Self> {
        let Some(installed) = env::var_os("REVIEW_LOOP_TEST_AGENTS").filter(|dir| !dir.is_empty()) else {
            skip("set REVIEW_LOOP_TEST_AGENTS=$(.ci/install-agents) to run it");
            return None;
        };
        let program = Path::new(&installed).join("node_modules").join(kind.program());
        let program = program.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", program.display()));
        if !world.path("bin/node").exists() {
            world.link("node", which::which("node").expect("node is on the PATH"));
        }
        let agent = RealAgent { kind, server: Server::start() };
        agent.write_settings(&world.path("home"));
        let program = shlex::try_quote(program.to_str().unwrap()).unwrap();
        world.script(kind.name(), &format!("export {}\nexec {program} \"$@\"", agent.variables()));
        Some(agent)
    }

    fn variables(&self) -> String {
        let url = self.server.url();
        let own = match self.kind {
            Kind::Codex => "MOCK_API_KEY=dummy".into(),
            Kind::Claude => format!(
                "ANTHROPIC_BASE_URL={url} ANTHROPIC_API_KEY=dummy CLAUDE_CODE_MAX_RETRIES=0 \
                 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"
            ),
            Kind::Gemini => format!("GOOGLE_GEMINI_BASE_URL={url} GEMINI_API_KEY=dummy"),
            Kind::Opencode => "OPENCODE_DISABLE_MODELS_FETCH=1".into(),
        };
        format!("{own} HTTPS_PROXY={url} HTTP_PROXY={url} NO_PROXY=127.0.0.1")
    }

    fn write_settings(&self, home: &Path) {
        let api = format!("{}/v1", self.server.url());
        let (file, settings) = match self.kind {
            Kind::Codex => (".codex/config.toml", include_str!("codex.toml").replace("{api}", &api)),
            Kind::Claude => (".claude/settings.json", "{}".into()),
            Kind::Gemini => {
                // With no model named, it would first ask one to choose.
                let settings = json!({
                    "model": {"name": "gemini-2.5-flash"},
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                    "general": {"enableAutoUpdate": false},
                });
                (".gemini/settings.json", settings.to_string())
            }
            Kind::Opencode => {
                let provider = json!({
                    "npm": "@ai-sdk/anthropic",
                    "options": {"baseURL": api, "apiKey": "dummy"},
                    "models": {"small": {}, "large": {"variants": {"high": {"effort": "high"}}}},
                });
                let settings = json!({"autoupdate": false, "model": "mock/small", "provider": {"mock": provider}});
                (".config/opencode/opencode.json", settings.to_string())
            }
        };
        let file = home.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, settings).unwrap();
    }
}
