//! The decisions that the rules allow, and the refusal of those that they forbid.

use super::{
    Action, Amendment, Approval, Candidate, Finding, FindingKey, FindingRef, FindingState, FindingText, Ledger, Mark,
    NewFinding, OWNER, Proof, RecordedReview, Replacement, ReviewerSpec, Severity, Share, TakeOver,
};
use crate::error::{UserError, refuse};
use crate::hint::tool;
use crate::util::Paths;

/// Lines that may change under one review's approval.
pub const CARRY_LIMIT: u64 = 200;

/// Files that instruct agents or CI: an edit to them is behaviour, whatever it looks like.
const INSTRUCTIONS: &[&str] = &[
    "agents.md",
    "agents.override.md",
    "claude.md",
    "claude.local.md",
    "gemini.md",
    "review.md",
    "skill.md",
    "copilot-instructions.md",
    "*.instructions.md",
    "*.prompt.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".mcp.json",
    "opencode.json",
    "opencode.jsonc",
    ".claude",
    ".codex",
    ".agents",
    ".gemini",
    ".opencode",
    ".cursor",
    "**/.github/workflows",
    "**/.github/actions",
    "**/.github/agents",
    "**/.gitea/workflows",
    "**/.forgejo/workflows",
    ".gitlab-ci.yml",
    ".circleci",
    ".buildkite",
    ".ci",
    "jenkinsfile",
    "azure-pipelines.yml",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".husky",
    ".review-loop.toml",
];

/// What the author asks of `mark`.
#[derive(Debug, Clone, Default)]
pub struct MarkRequest {
    pub ids: Vec<String>,
    pub state: Option<FindingState>,
    pub of: Option<String>,
    pub severity: Option<Severity>,
    pub category: Option<String>,
    pub has_reason: bool,
    pub by_fixer: bool,
    pub proof: Option<Box<Proof>>,
    /// The user, as `Name <address>`.
    pub by: String,
}

pub fn require_live(ledger: &Ledger) -> Result<(), UserError> {
    if ledger.abandoned.is_some() {
        refuse!("this loop was abandoned, and takes no more moves", "start a new one with ", tool!(Run));
    }
    Ok(())
}

pub fn mark(ledger: &Ledger, request: &MarkRequest, candidate: Option<&Candidate>) -> Result<Action, UserError> {
    require_live(ledger)?;
    let findings = each_once(ledger, &request.ids)?;
    for finding in &findings {
        let id = &finding.id;
        if candidate.is_some_and(|candidate| finding.is_stuck(candidate)) {
            refuse!(
                "{id} was upheld twice on this very code, so only an edit or a person can move it",
                "have a person run ",
                tool!(Accept, id, "-m WHY"),
                ", or fix it and run ",
                tool!(Round)
            );
        }
        allow_mark(finding, request)?;
    }
    let of = request.of.as_ref().map(|id| original(ledger, id, &findings)).transpose()?;
    Ok(Action::Mark(Mark {
        findings: findings.iter().map(|finding| finding.key.clone()).collect(),
        state: request.state,
        of: of.map(|finding| finding.key.clone()),
        severity: request.severity,
        category: request.category.as_deref().map(category),
        by_fixer: request.by_fixer,
        proof: request.proof.clone(),
    }))
}

/// The finding that `duplicates` are to be shown under.
fn original<'a>(ledger: &'a Ledger, id: &str, duplicates: &[&Finding]) -> Result<&'a Finding, UserError> {
    let original = ledger.finding(id)?;
    let mut chain =
        std::iter::successors(Some(original), |finding| ledger.finding_by_key(finding.duplicate_of.as_ref()?))
            .take(ledger.findings.len());
    if let Some(Finding { id: duplicate, .. }) = chain.find(|link| duplicates.iter().any(|f| f.key == link.key)) {
        refuse!(
            "{duplicate} would be a duplicate of itself",
            "name another finding after --of; ",
            tool!(Status),
            " lists them"
        );
    }
    Ok(original)
}

pub fn each_once<'a>(ledger: &'a Ledger, ids: &[String]) -> Result<Vec<&'a Finding>, UserError> {
    let mut findings: Vec<&Finding> = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for id in ids {
        let finding = ledger.finding(id)?;
        if seen.insert(&finding.key) {
            findings.push(finding);
        }
    }
    Ok(findings)
}

pub fn raise(ledger: &Ledger, claim: FindingText, outside_snapshot: bool) -> Result<Action, UserError> {
    require_live(ledger)?;
    let id = format!("{OWNER}-{}", next_number(ledger, OWNER));
    let claim = FindingText { category: claim.category.as_deref().map(category), ..claim };
    Ok(Action::Raise {
        finding: NewFinding { id, text: claim, outside_snapshot, caused_by_fix: false },
        personal: true,
    })
}

/// What `ledger` records to take over a finding of `source`. Ids are numbered by loop, so it gets a new one.
pub fn take_over(ledger: &Ledger, source: &Ledger, finding: &Finding, from: FindingRef) -> TakeOver {
    let new_id = || format!("{}-{}", finding.reviewer, next_number(ledger, &finding.reviewer));
    let (key, id) = match (ledger.copy_of(finding), ledger.finding_by_key(&finding.key)) {
        (Some(known), _) => (known.key.clone(), known.id.clone()),
        (None, Some(_)) => (finding.key.with_title(&finding.text.title), new_id()),
        (None, None) => (finding.key.clone(), new_id()),
    };
    TakeOver {
        key,
        from,
        finding: NewFinding { id, text: finding.text.clone(), outside_snapshot: false, caused_by_fix: false },
        blocking: finding.blocking,
        reviewer: source.reviewer(&finding.reviewer).map(ReviewerSpec::without_backup),
        raised_by: finding.history.first().filter(|_| finding.is_from_raise()).map(|raised| raised.by.clone()),
        owner: finding.owner.clone(),
    }
}

pub fn accept(ledger: &Ledger, ids: &[String]) -> Result<Action, UserError> {
    require_live(ledger)?;
    let findings = each_once(ledger, ids)?;
    if let Some(finding) = findings.iter().find(|finding| !finding.is_unresolved()) {
        let (id, state) = (&finding.id, finding.state());
        refuse!(
            "{id} is already {state}, and only an unresolved finding can be accepted",
            tool!(Status),
            " lists the unresolved ones"
        );
    }
    Ok(Action::Accept { findings: findings.iter().map(|finding| finding.key.clone()).collect() })
}

pub fn extend(ledger: &Ledger, rounds: u32) -> Result<Action, UserError> {
    require_live(ledger)?;
    if ledger.settled().is_some() {
        refuse!(
            "this loop is settled, so its next round starts a new budget and a grant would lapse",
            "run ",
            tool!(Round),
            " when there is more to review"
        );
    }
    Ok(Action::Extend { rounds })
}

pub fn amend(ledger: &Ledger, amendment: Amendment) -> Result<Action, UserError> {
    require_live(ledger)?;
    if amendment == Amendment::default() {
        refuse!(
            "nothing to amend",
            "give --base REV, --add NAME, --replace OLD=NEW or paths after --; see ",
            tool!(Amend, "-h")
        );
    }
    let mut panel: Vec<&str> = ledger.contract.reviewers.iter().map(|spec| spec.name.as_str()).collect();
    for ReviewerSpec { name, .. } in &amendment.add {
        if panel.contains(&name.as_str()) {
            refuse!("{name} already reviews this loop", "run ", tool!(Round), ", or add another reviewer");
        }
        panel.push(name);
    }
    for Replacement { old, new } in &amendment.replace {
        let names = panel.join(", ");
        if !panel.contains(&old.as_str()) && !ledger.is_backup(old) {
            refuse!("{old} does not review this loop", "replace one of: {names}; ", tool!(Status), " shows them");
        }
        if amendment.replace.iter().any(|other| other.new.name == *old) {
            refuse!(
                "{old} cannot both leave the loop and replace another",
                "name another reviewer, or ask again with ",
                tool!(Round)
            );
        }
        panel.retain(|name| name != old);
        panel.push(&new.name);
    }
    Ok(Action::Amend(amendment))
}

/// The approval that `carry` would extend to `candidate`, and the reviews that it rests on.
pub fn approval_to_carry<'a>(
    ledger: &'a Ledger,
    candidate: &Candidate,
) -> Result<(&'a Approval, Vec<&'a RecordedReview>), UserError> {
    require_live(ledger)?;
    let Some(approval) = ledger.settled().filter(|approval| ledger.rules_are_met(&approval.snapshot.candidate)) else {
        refuse!(
            "only an approval that stands can be carried, and no round may have begun since",
            "have the change reviewed with ",
            tool!(Round),
            "; ",
            tool!(Status),
            " says more"
        );
    };
    if candidate.counts_as(&approval.snapshot) {
        refuse!("nothing changed since the approval, so there is nothing to carry", "see ", tool!(Status));
    }
    if candidate.change.paths != approval.snapshot.change().paths {
        refuse!("the owned paths changed since the approval", "have the change reviewed with ", tool!(Round));
    }
    let was_backed_up = |name: &String| approval.backups.iter().any(|review| review.reviewer == *name);
    let is_new = |share: &&Share| {
        share.touched && !approval.reviewers.contains(&share.reviewer) && !was_backed_up(&share.reviewer)
    };
    if let Some(Share { reviewer, .. }) = candidate.coverage.shares.iter().find(is_new) {
        refuse!(
            "the edit reaches the files of {reviewer}, which had no part in the approval",
            "have the change reviewed with ",
            tool!(Round)
        );
    }
    let reviews = approval.reviewers_and_backups().flat_map(|name| ledger.newest_reviews(name));
    let reviews = reviews.filter(|review| review.covers(&approval.snapshot.candidate));
    Ok((approval, reviews.collect()))
}

pub(super) fn next_number(ledger: &Ledger, reviewer: &str) -> u32 {
    let number = |finding: &Finding| {
        finding.id.rsplit('-').next()?.trim_end_matches(|c: char| c.is_ascii_lowercase()).parse::<u32>().ok()
    };
    let raised = ledger.findings.iter().filter(|finding| finding.raised_by == reviewer);
    raised.filter_map(number).max().unwrap_or(0).saturating_add(1)
}

pub fn instructs_agents_or_ci(path: &str) -> bool {
    static FILES: std::sync::LazyLock<Paths> = std::sync::LazyLock::new(|| Paths::patterns(INSTRUCTIONS));
    FILES.contains(&path.to_lowercase())
}

/// Refuses a carry over these changed paths, with the lines changed in each; none for a file without lines.
pub fn allow_carry<'a>(delta: impl IntoIterator<Item = (&'a str, Option<u64>)>) -> Result<(), UserError> {
    let mut total = 0;
    for (path, lines) in delta {
        if instructs_agents_or_ci(path) {
            refuse!(
                "{path} instructs agents or CI, so a change to it is behaviour and cannot be carried",
                "have it reviewed with ",
                tool!(Round)
            );
        }
        let Some(lines) = lines else {
            refuse!(
                "the change to {path} is not one of comments, docs or formatting, so it cannot be carried",
                "have it reviewed with ",
                tool!(Round)
            );
        };
        total += lines;
    }
    if total > CARRY_LIMIT {
        refuse!(
            "{total} lines changed since the last review, and at most {CARRY_LIMIT} can be carried",
            "have them reviewed with ",
            tool!(Round)
        );
    }
    Ok(())
}

fn allow_mark(finding: &Finding, request: &MarkRequest) -> Result<(), UserError> {
    let (id, reviewer, is_own) = (&finding.id, finding.resolver(), finding.may_be_closed_by(&request.by));
    let severity = finding.text.severity;
    let dispute = tool!(Mark, id, "declined -m WHY");
    if finding.state() == FindingState::Resolved && request.state != Some(FindingState::Open) {
        refuse!("{id} is already resolved", "to reopen it, run ", tool!(Mark, id, "open -m WHY"));
    }
    match request.state {
        None if request.severity.is_none() && request.category.is_none() => refuse!(
            "no state was given for {id}",
            "end with open, fix-applied, declined, out-of-scope or duplicate, as in ",
            dispute
        ),
        Some(FindingState::Resolved) if !is_own && finding.is_from_raise() => refuse!(
            "{id} is a {severity} of {reviewer}, and nobody else can resolve it",
            "fix it and say so with ",
            tool!(Mark, id, "fix-applied"),
            ", or dispute it with ",
            dispute
        ),
        Some(FindingState::Resolved) if !is_own => refuse!(
            "{id} is a {severity} of {reviewer}, and only its reviewer can resolve it",
            "fix it and run ",
            tool!(Round),
            ", or dispute it with ",
            dispute
        ),
        Some(FindingState::AcceptedRisk) => {
            refuse!("the author cannot take the risk of {id}", "have a person run ", tool!(Accept, id, "-m WHY"))
        }
        Some(state @ (FindingState::Declined | FindingState::OutOfScope)) if !request.has_reason => {
            refuse!("a finding is marked {state} only with a reason", "run ", tool!(Mark, id, state, "-m WHY"))
        }
        Some(FindingState::Duplicate) if request.of.is_none() => refuse!(
            "a duplicate needs the finding that it repeats",
            "add --of ID; ",
            tool!(Status),
            " lists the findings"
        ),
        None | Some(_) => {}
    }
    if request.of.is_some() && request.state != Some(FindingState::Duplicate) {
        let of = request.of.as_deref().unwrap_or_default();
        refuse!("--of goes only with the state duplicate", "run ", tool!(Mark, id, "duplicate --of", of));
    }
    if let Some(lower) = request.severity.filter(|&to| finding.is_material() && to < finding.blocking && !is_own) {
        if !request.has_reason {
            refuse!(
                "lowering {id} to {lower} is a dispute, which needs a reason",
                "run ",
                tool!(Mark, id, "--severity", lower, "-m WHY")
            );
        }
        if request.state.is_none() && finding.is_risk_taken() {
            refuse!(
                "the risk of {id} was taken as a {severity}",
                "to dispute its grade, run ",
                tool!(Mark, id, "open --severity", lower, "-m WHY")
            );
        }
    }
    Ok(())
}

fn category(text: &str) -> String {
    text.trim().to_lowercase().replace([' ', '_'], "-")
}

/// The findings from `raise` that `old` stands for in `amend --replace`: by their owner's address or name, or by an id.
pub fn raised_findings_of(ledger: &Ledger, old: &str) -> Vec<FindingKey> {
    let is_named = |finding: &&Finding| {
        finding.id.eq_ignore_ascii_case(old)
            || finding.owner.as_ref().is_some_and(|owner| owner.is(old) || owner.name() == old)
    };
    ledger.findings_of(OWNER).filter(is_named).map(|finding| finding.key.clone()).collect()
}
