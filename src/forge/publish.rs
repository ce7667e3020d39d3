//! Brings a pull request in line with a review: reads what is there, and writes only what differs.
//!
//! Nothing is remembered in the clone. So any clone can post, and the next run makes good a failure midway.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::marker::{self, Kind};
use super::{Comment, CommitStatus, Forge, Place, Placed, Project, PullRequest, STATUS_NAME};
use crate::hint::{hint, tool};
use crate::report::{PostedReview, Thread};
use crate::string_enum::string_enum;

/// All that a pull request should show.
pub struct Post<'a> {
    pub status: CommitStatus,
    /// What the gate says of the head, as Markdown.
    pub verdict: String,
    /// None in a clone without the loop, which leaves the findings there as they are.
    pub review: Option<&'a PostedReview>,
    /// By the first name of each thread that has a line.
    pub places: HashMap<String, Place>,
}

string_enum! {
    pub enum Subject {
        Status = "status",
        Finding = "finding",
        Summary = "summary",
    }
}

string_enum! {
    pub enum Action {
        Added = "added",
        Updated = "updated",
        Unchanged = "unchanged",
        /// A finding with no line, or with one that the forge refuses.
        InSummary = "in-summary",
    }
}

#[derive(Debug, Serialize)]
pub struct Item {
    pub kind: Subject,
    /// The ids of the findings, or the name of the status.
    pub name: String,
    pub action: Action,
    pub place: Option<Place>,
    pub body: String,
}

#[derive(Default)]
pub struct Published {
    pub items: Vec<Item>,
    pub warnings: BTreeSet<String>,
}

struct Publisher<'a> {
    forge: &'a dyn Forge,
    pull: &'a PullRequest,
    is_dry_run: bool,
    /// The marked comments that no thread has claimed yet, the user's own first.
    comments: Vec<Comment>,
    done: Published,
}

pub fn publish(project: &Project<'_>, pull: &PullRequest, post: &Post<'_>, is_dry_run: bool) -> Result<Published> {
    let forge = &*project.forge;
    let mut publisher = Publisher { forge, pull, is_dry_run, comments: Vec::new(), done: Published::default() };
    // The status is what blocks a merge, so it goes first. Who may not set it can still comment.
    let status = publisher.status(&post.status);
    let comments = publisher.comments(post);
    status.and(comments).map(|()| publisher.done)
}

/// Anyone can write a marker, so only those of this user and of the repository's writers count.
fn trusted_comments(forge: &dyn Forge, pull: &PullRequest) -> Result<Vec<Comment>> {
    let marked: Vec<Comment> =
        forge.comments(pull)?.into_iter().filter(|found| marker::is_marked(&found.body)).collect();
    let user = if marked.is_empty() { None } else { forge.user()? };
    let (mut trusted, mut is_trusted) = (Vec::new(), HashMap::<String, bool>::from_iter(user.clone().zip(Some(true))));
    for comment in marked {
        let is_trusted = match is_trusted.entry(comment.author.clone()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(!comment.author.is_empty() && forge.can_write(&comment.author)?),
        };
        // An edit in the browser changes the line ends.
        trusted
            .extend(is_trusted.then(|| Comment { body: comment.body.replace("\r\n", "\n").trim().into(), ..comment }));
    }
    trusted.sort_by_key(|comment| Some(&comment.author) != user.as_ref());
    Ok(trusted)
}

impl Publisher<'_> {
    fn status(&mut self, status: &CommitStatus) -> Result<()> {
        let action = match self.forge.status(self.pull)? {
            Some(there) if there == *status => Action::Unchanged,
            Some(_) => Action::Updated,
            None => Action::Added,
        };
        if action != Action::Unchanged && !self.is_dry_run {
            self.forge.set_status(self.pull, status)?;
        }
        let (name, body) = (STATUS_NAME.to_owned(), status.description.clone());
        self.done.items.push(Item { kind: Subject::Status, name, action, place: None, body });
        Ok(())
    }

    fn comments(&mut self, post: &Post<'_>) -> Result<()> {
        self.comments = trusted_comments(self.forge, self.pull)?;
        let summaries = self.claim(|body| marker::words(Kind::Summary, body).is_some());
        let (old_verdict, old_review) = marker::split_at(Kind::Loop, summaries.first().map_or("", |first| &first.body));
        let review = post.review.filter(|review| !summaries.iter().any(|summary| knows_more(&summary.body, review)));
        if review.is_none() && post.review.is_some() {
            let warning =
                hint!("the pull request shows more of this loop than this clone has; get it with ", tool!(Sync));
            self.done.warnings.insert(warning.to_string());
        }

        let mut unplaced = Vec::new();
        for thread in review.iter().flat_map(|review| &review.threads) {
            if self.thread(thread, post.places.get(&thread.names[0]))? == Some(Action::InSummary) {
                unplaced.push(thread);
            }
        }

        let judged = [self.pull.head.to_string(), post.status.is_success.to_string()];
        let verdict = marker::marked(Kind::Summary, &judged, &post.verdict);
        let body = match review {
            Some(review) => {
                let words = [review.id.clone(), review.events.to_string()];
                marker::joined(&verdict, &marker::marked(Kind::Loop, &words, &review.summary(&unplaced)))
            }
            // The clone that has the loop knew better why the gate refuses.
            None if !post.status.is_success && old_verdict.lines().next() == verdict.lines().next() => {
                marker::joined(old_verdict, old_review)
            }
            None => marker::joined(&verdict, old_review),
        };
        let action = self.update(&summaries, &body, false)?.unwrap_or(Action::Added);
        if action == Action::Added && !self.is_dry_run {
            self.forge.add_comment(self.pull, &body)?;
        }
        self.done.items.push(Item { kind: Subject::Summary, name: String::new(), action, place: None, body });
        Ok(())
    }

    /// None for a thread that has no comment and needs none.
    fn thread(&mut self, thread: &Thread, place: Option<&Place>) -> Result<Option<Action>> {
        let body = marker::marked(Kind::Finding, &[thread.names.as_slice(), &thread.aliases].concat(), &thread.text);
        let known = marker::marked(Kind::Finding, &[thread.names.as_slice(), &thread.former_aliases].concat(), "");
        let known = marker::words(Kind::Finding, &known).unwrap_or_default();
        let is_known =
            |body: &str| marker::words(Kind::Finding, body).iter().flatten().any(|name| known.contains(name));
        let existing = self.claim(is_known);
        let action = match (self.update(&existing, &body, thread.is_settled)?, place) {
            (Some(action), _) => action,
            // The summary says what became of it, and a second comment would repeat the first.
            (None, _) if !existing.is_empty() || !thread.needs_comment => return Ok(None),
            (None, None) => Action::InSummary,
            (None, Some(_)) if self.is_dry_run => Action::Added,
            (None, Some(place)) => self.add(thread, place, &body)?,
        };
        self.done.items.push(Item {
            kind: Subject::Finding,
            name: thread.ids.clone(),
            action,
            place: place.cloned(),
            body,
        });
        Ok(Some(action))
    }

    fn add(&mut self, thread: &Thread, place: &Place, body: &str) -> Result<Action> {
        let (action, warning) = match self.forge.add_comment_at(self.pull, place, body)? {
            Placed::AtLine => (Action::Added, None),
            Placed::Linked(why) => (Action::Added, Some(why.to_owned())),
            Placed::Refused(why) => (Action::InSummary, Some(format!("{} cannot go at its line: {why}", thread.ids))),
        };
        self.done.warnings.extend(warning);
        Ok(action)
    }

    fn claim(&mut self, is_wanted: impl Fn(&str) -> bool) -> Vec<Comment> {
        self.comments.extract_if(.., |comment| is_wanted(&comment.body)).collect()
    }

    /// Gives each of these comments this text. None if not one of them has it afterwards.
    ///
    /// There are several after two findings were found to be one, or two clones posted at the same time.
    fn update(&mut self, comments: &[Comment], body: &str, is_settled: bool) -> Result<Option<Action>> {
        let mut action = None;
        for comment in comments {
            let body = marker::joined(body, marker::split_at(Kind::Link, &comment.body).1);
            if comment.body == body {
                action = action.or(Some(Action::Unchanged));
            } else if self.is_dry_run || self.forge.edit(comment, &body, is_settled)? {
                action = Some(Action::Updated);
            } else {
                self.done.warnings.insert("the forge does not let you edit a comment that another user posted".into());
            }
        }
        Ok(action)
    }
}

/// Whether a summary was posted from a later state of the same loop. Posting over it would reopen what was fixed.
fn knows_more(summary: &str, review: &PostedReview) -> bool {
    match marker::words(Kind::Loop, marker::split_at(Kind::Loop, summary).1).as_deref() {
        Some([id, events]) => *id == review.id && events.parse().is_ok_and(|events: usize| events > review.events),
        Some(_) | None => false,
    }
}
