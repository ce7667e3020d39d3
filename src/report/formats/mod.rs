//! A [`Report`](super::Report) in each of its formats. Each makes others' text harmless for where it is going.

pub mod comments;
mod html;
mod markdown;
mod pr_line;
mod quickfix;
mod rdjson;
mod sarif;
mod text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For the terminal
    Text,
    /// For a pull request's description or a comment
    #[value(alias = "md")]
    Markdown,
    /// Everything, for programs
    Json,
    /// SARIF 2.1.0, for code scanning and editors
    Sarif,
    /// For reviewdog
    Rdjson,
    /// One self-contained page, with each finding at its line of the diff
    Html,
    /// `file:line:col: message`, for Vim and Emacs
    Quickfix,
    /// One sentence for a pull request
    PrLine,
}

const TOOL: &str = "git-review-loop";
const NO_CHECKS: &str = "this loop has none";
