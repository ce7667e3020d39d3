//! The host and the path in a remote's URL.

use gix::url::Scheme;

use super::Repo;

/// A repository on another machine. It holds no user name or password, so it can be shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// In lower case.
    pub host: String,
    /// That of a web URL. An SSH port says nothing of where the API is.
    pub port: Option<u16>,
    pub is_ssh: bool,
    /// Without `.git`, and with no slash at either end.
    pub path: String,
}

impl Address {
    /// None for a folder, and for a remote helper's URL.
    pub fn parse(url: &str) -> Option<Self> {
        let url = gix::Url::try_from(url).ok().filter(|_| !url.starts_with('-') && !url.contains("::/"))?;
        let is_ssh = url.scheme == Scheme::Ssh;
        let is_web = url.scheme == Scheme::Https || url.scheme == Scheme::Http;
        let host = url.host_argument_safe().filter(|_| is_ssh || is_web || url.scheme == Scheme::Git)?;
        let usual_port = if url.scheme == Scheme::Https { 443 } else { 80 };
        let path = url.path.to_string();
        let path = path.trim_matches('/');
        Some(Self {
            host: host.to_ascii_lowercase(),
            port: url.port.filter(|&port| is_web && port != usual_port),
            is_ssh,
            path: path.strip_suffix(".git").unwrap_or(path).to_owned(),
        })
    }

    /// Of a remote's name or a URL: as it is written, and as `insteadOf` rewrites it, to fetch and then to push.
    pub fn all_of(repo: &Repo, remote: &str) -> Vec<Self> {
        let written = |key: &str| repo.config(&format!("remote.{remote}.{key}"));
        let rewritten = |args: &[&str]| repo.git().args(args).args(["--", remote]).stdout_if_ok().ok().flatten();
        let to_fetch = [written("url"), rewritten(&["ls-remote", "--get-url"])];
        let to_push = [written("pushurl"), rewritten(&["remote", "get-url", "--push"])];
        let mut all = Vec::new();
        for address in to_fetch.iter().chain(&to_push).flatten().filter_map(|url| Self::parse(url)) {
            if !all.contains(&address) {
                all.push(address);
            }
        }
        all
    }

    /// `host`, or `host:port`.
    pub fn authority(&self) -> String {
        self.port.map_or(self.host.clone(), |port| format!("{}:{port}", self.host))
    }

    /// `owner/name`, without the folder that a forge may be served from.
    pub fn owner_and_name(&self) -> &str {
        self.path.rmatch_indices('/').nth(1).map_or(&self.path, |(at, _)| &self.path[at + 1..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_url_gives_its_host_and_path() {
        for (url, authority, path) in [
            ("https://user:secret@Forge.example/team/app.git/", "forge.example", "team/app"),
            ("https://forge.example:443/team/app", "forge.example", "team/app"),
            ("http://127.0.0.1:3000/git/team/app.git", "127.0.0.1:3000", "git/team/app"),
            ("git@forge.example:team/sub/app.git", "forge.example", "team/sub/app"),
            ("ssh://git@forge.example:2222/team/app.git", "forge.example", "team/app"),
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!((address.authority().as_str(), address.path.as_str()), (authority, path));
        }
        assert_eq!(Address::parse("https://forge.example/git/team/app").unwrap().owner_and_name(), "team/app");
        for url in ["../origin.git", "/srv/app.git", "file:///srv/app.git", "helper::/srv/app", "--flag=a:b", ""] {
            assert_eq!(Address::parse(url), None, "{url}");
        }
    }
}
