//! Tells the kind of a forge by the CLI that is signed in to its host.
//!
//! A CLI is never sent to a host that it does not know, as it would take a token from the environment along.

use std::ffi::OsString;
use std::time::Duration;

use serde_json::Value;

use super::client::{Cli, Client};
use super::gitea::Gitea;
use super::github::GitHub;
use super::gitlab::GitLab;
use super::{Forge, text};
use crate::git::address::Address;
use crate::hint::argv;
use crate::process::{self, CaptureMode, RunOptions};

pub(super) fn forge_at(address: &Address) -> Option<Box<dyn Forge>> {
    let client = signed_in_to(address).or_else(|| signed_in_to(&behind_ssh_alias(address)?))?;
    Some(match client.cli {
        Cli::Gh => Box::new(GitHub::new(client, address.owner_and_name())),
        Cli::Glab => Box::new(GitLab::new(client, &address.path)),
        Cli::Tea => Box::new(Gitea::new(client, address.owner_and_name())),
    })
}

fn signed_in_to(address: &Address) -> Option<Client> {
    let host = match address.host.as_str() {
        // These take SSH on port 443.
        "ssh.github.com" => "github.com".to_owned(),
        "altssh.gitlab.com" => "gitlab.com".to_owned(),
        _ => address.authority(),
    };
    let installed = [(Cli::Gh, "github.com"), (Cli::Glab, "gitlab.com")];
    let installed = installed.into_iter().filter(|(cli, _)| which::which(cli.to_string()).is_ok());
    // A token in the environment, as in CI, is for the CLI's own forge or for the host that is named beside it.
    let is_meant = |(cli, home): &(Cli, &str)| {
        let named = cli.host_variable().and_then(|name| std::env::var(name).ok()).unwrap_or_default();
        host == *home || authority_of(&named).is_some_and(|named| named.authority() == host)
    };
    let has_login = |(cli, _): &(Cli, &str)| {
        cli.run(&std::env::temp_dir(), argv!("auth status --hostname", host), None, b"").end.succeeded()
    };
    let client = |(cli, _)| Client::new(cli, host.clone());
    let meant = installed.clone().find(is_meant).map(client);
    meant.or_else(|| tea_login(address)).or_else(|| installed.clone().find(has_login).map(client))
}

/// Of a host that is written with or without a scheme and a path.
fn authority_of(host: &str) -> Option<Address> {
    Address::parse(&if host.contains("://") { format!("{host}/x") } else { format!("https://{host}/x") })
}

/// tea's default login if that is for this host, else its first that is.
fn tea_login(address: &Address) -> Option<Client> {
    let listed = Cli::Tea.run(&std::env::temp_dir(), argv!("logins list --output json"), None, b"");
    let mut logins: Vec<Value> = serde_json::from_slice(&listed.stdout).ok()?;
    logins.retain(|login| {
        let [web, ssh] = ["url", "ssh_host"].map(|key| authority_of(&text(&login[key])));
        if address.is_ssh {
            web.into_iter().chain(ssh).any(|known| known.host == address.host)
        } else {
            web.is_some_and(|known| known.authority() == address.authority())
        }
    });
    let login = logins.iter().find(|login| login["default"] == "true" || login["default"] == true).or(logins.first())?;
    Some(Client::new(Cli::Tea, text(&login["name"])))
}

/// `ssh -G` reads the user's config, and connects to nothing.
fn behind_ssh_alias(address: &Address) -> Option<Address> {
    let options = RunOptions { dir: std::env::temp_dir(), env: Vec::new(), timeout: Duration::from_secs(10) };
    let command = address.is_ssh.then(|| argv!("ssh -G", address.host).map(OsString::from).collect())?;
    let printed = process::run(&[command], b"", &options, CaptureMode::Stdout(1 << 20)).stdout;
    let host =
        String::from_utf8_lossy(&printed).lines().find_map(|line| Some(line.strip_prefix("hostname ")?.to_owned()))?;
    (host != address.host).then(|| Address { host, ..address.clone() })
}
