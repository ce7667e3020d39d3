//! What each move does, by the oracle's account.

use super::oracle::*;

/// What a reviewer was told, and when.
#[derive(Debug, Clone)]
pub struct OracleJob {
    pub name: Name,
    pub at: u32,
    pub oracle_round: usize,
    pub sight: Vec<Code>,
    pub unresolved: Vec<usize>,
    pub manner: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Say {
    Resolved,
    StillOpen,
    Again(Grade),
}

#[derive(Debug, Clone, Default)]
pub struct Script {
    pub earlier: Vec<(usize, Say)>,
    /// The grade of each new finding, and whether its category is a risky one.
    pub new: Vec<(Grade, bool)>,
}

#[derive(Debug, Clone, Copy)]
pub struct Answer {
    pub concern: usize,
    pub state: Option<&'static str>,
    pub of: Option<usize>,
    pub grade: Option<Grade>,
    pub risky: Option<bool>,
    pub has_reason: bool,
}

impl Oracle {
    /// Ends a move. One that can be an approval names the code that it would approve.
    pub fn conclude(&mut self, sight: Option<&Sight>) {
        for (_, on) in self.concerns.iter_mut().flat_map(|it| &mut it.closed).filter(|(at, _)| *at == self.now) {
            *on = sight.unwrap_or_default().to_vec();
        }
        self.now += 1;
        self.ever_blocked |= !self.in_the_way().is_empty();
        if self.abandoned || !self.in_the_way().is_empty() {
            self.grants.clear();
            self.settled = false;
        }
        if let Some(sight) = sight.filter(|sight| self.deserves_approval(sight)) {
            self.grants.push(Grant {
                code: sight[0],
                with_risk: self.concerns.iter().any(|concern| self.is_risk(concern)),
                carried: self
                    .panel
                    .iter()
                    .any(|name| self.readings(name, sight).iter().all(|it| !sight.contains(&it.covers[0]))),
            });
            self.settled = true;
        }
    }

    pub fn begin(&mut self, number: u32, sight: &Sight, asked: &[Name]) {
        let known = self
            .round_log
            .iter()
            .rposition(|oracle_round| oracle_round.number == number && sight.contains(&oracle_round.code));
        let index = known.unwrap_or(self.round_log.len());
        if known.is_none() {
            let (asked, answered, left) = Default::default();
            self.round_log.push(OracleRound { number, code: sight[0], asked, answered, left });
        }
        if self.round_log[index].answered.is_empty() && std::mem::take(&mut self.settled) {
            self.spent.clear();
            self.extensions.clear();
            self.token_extensions.clear();
            self.tokens = 0;
        }
        self.round_log[index].asked.extend(asked);
        self.latest = Some(index);
        self.conclude(None);
    }

    pub fn send(&mut self, name: Name, manner: &'static str, sight: &Sight) -> OracleJob {
        let is_asked = |concern: &Concern| concern.judge == Some(name) && self.is_unresolved(concern);
        let unresolved = (0..self.concerns.len()).filter(|&index| is_asked(&self.concerns[index])).collect();
        self.conclude(None);
        OracleJob {
            name,
            at: self.now - 1,
            oracle_round: self.latest.unwrap(),
            sight: sight.to_vec(),
            unresolved,
            manner,
        }
    }

    /// The code that a reviewer may be spared in its next brief.
    pub fn delta_start(&self, name: Name, manner: &str) -> Option<Code> {
        let [reading] = self.readings.iter().filter(|it| it.name == name).collect::<Vec<_>>()[..] else { return None };
        (manner == "delta" && reading.briefed_at >= self.scope_changed_at).then_some(reading.covers[0])
    }

    pub fn raise(&mut self, by: Option<Name>, grade: Grade, risky: bool) {
        self.concerns.push(Concern {
            judge: by.map(|name| *self.heirs.get(name).unwrap_or(&name)),
            grade,
            risky,
            resolution: Resolution::Open,
            decided_at: self.now,
            argued_at: self.now,
            decided_as: grade,
            in_question: false,
            crossed: false,
            answered_by: by.into_iter().collect(),
            disputed: Vec::new(),
            upheld_in: Default::default(),
            upheld_on: None,
            cleared: Vec::new(),
            opened_at: self.now,
            closed: Vec::new(),
        });
    }

    /// Takes a readable reply, and says whether it approves.
    pub fn hear(&mut self, job: &OracleJob, script: &Script) -> bool {
        let mut approves = script.new.iter().all(|&(grade, _)| grade < self.blocking);
        for index in 0..self.concerns.len() {
            let concern = &self.concerns[index];
            let (is_asked, is_material) = (job.unresolved.contains(&index), self.is_material(concern));
            let silence_resolves = job.manner == "linter" || (job.manner == "fresh" && is_material);
            match script.earlier.iter().find(|said| said.0 == index).map(|said| said.1) {
                _ if concern.judge != Some(job.name) => {}
                None if is_asked && silence_resolves => self.resolve(index, job),
                None => approves &= !(is_asked && is_material),
                Some(Say::Resolved) if is_asked || self.is_risk(concern) => self.resolve(index, job),
                Some(Say::Resolved) => {}
                Some(Say::StillOpen) => {
                    approves &= !is_material;
                    self.keep_open(index, job, None);
                }
                Some(Say::Again(grade)) => {
                    approves &= grade < self.blocking;
                    self.keep_open(index, job, Some(grade));
                }
            }
        }
        for &(grade, risky) in &script.new {
            self.raise(Some(job.name), grade, risky);
        }
        self.round_log[job.oracle_round].left = self.in_the_way();
        if self.round_log[job.oracle_round].answered.is_empty() {
            self.spent.push(job.oracle_round);
        }
        self.round_log[job.oracle_round].answered.insert(job.name);
        let OracleJob { name, oracle_round, at: briefed_at, .. } = *job;
        self.readings.retain(|reading| reading.name != name || reading.at > briefed_at);
        self.readings.push(Reading {
            name,
            oracle_round,
            at: self.now,
            briefed_at,
            covers: vec![job.sight[0]],
            approves,
        });
        // The author may have fixed a finding of their own meanwhile, in code that this reviewer did not read.
        let counts = |(at, on): &(u32, Vec<Code>)| {
            *at < job.at || on.contains(&job.sight[0]) || on.first().is_some_and(|on| job.sight.contains(on))
        };
        let lacks_fix = self.concerns.iter().any(|concern| {
            !concern.closed.iter().all(counts)
                && !concern.closed.iter().any(|it| it.0 >= concern.opened_at && counts(it))
        });
        self.conclude((!lacks_fix).then_some(&job.sight));
        approves
    }

    fn resolve(&mut self, index: usize, job: &OracleJob) {
        let (now, concern) = (self.now, &mut self.concerns[index]);
        if concern.argued_at <= job.at || concern.resolution == Resolution::Resolved {
            concern.resolution = Resolution::Resolved;
            if concern.grade >= self.blocking {
                concern.cleared.retain(|cleared| cleared.0 > job.at);
                concern.cleared.push((now, job.sight[0], concern.grade));
            }
        }
        (concern.decided_at, concern.in_question, concern.upheld_on) = (now, true, None);
        concern.crossed = true;
        concern.disputed.push((now, false));
        concern.answered_by.insert(job.name);
    }

    fn keep_open(&mut self, index: usize, job: &OracleJob, grade: Option<Grade>) {
        let is_set_aside = !self.is_unresolved(&self.concerns[index]);
        let (now, blocking, concern) = (self.now, self.blocking, &mut self.concerns[index]);
        let (has_seen_all, before) = (concern.decided_at <= job.at, concern.grade);
        concern.grade = grade.map_or(before, |grade| if has_seen_all { grade } else { grade.max(before) });
        let stays = is_set_aside && concern.resolution != Resolution::Resolved;
        let is_covered = grade.is_none_or(|grade| grade <= concern.decided_as);
        let stays = stays && if before >= blocking { is_covered } else { concern.grade < blocking };
        if let Some(&(_, _, grade)) = concern.cleared.last().filter(|cleared| cleared.0 > job.at && !stays) {
            concern.grade = if concern.grade < blocking { grade } else { concern.grade };
        }
        if concern.grade >= blocking {
            concern.cleared.clear();
        } else if before >= blocking {
            concern.cleared = vec![(now, job.sight[0], before)];
        }
        if stays {
            return;
        }
        let upholds = concern.disputed.iter().rfind(|(at, _)| *at <= job.at).is_some_and(|(_, is)| *is);
        if upholds {
            concern.upheld_in.insert((job.name, self.round_log[job.oracle_round].number));
        }
        concern.upheld_on = (upholds && has_seen_all).then_some((job.name, job.sight[0]));
        concern.in_question &= !has_seen_all;
        concern.crossed &= !has_seen_all;
        (concern.resolution, concern.decided_at, concern.argued_at) = (Resolution::Open, now, now);
        concern.answered_by.insert(job.name);
    }

    fn is_lowering(&self, answer: &Answer) -> bool {
        let concern = &self.concerns[answer.concern];
        concern.judge.is_some() && self.is_material(concern) && answer.grade.is_some_and(|to| to < self.blocking)
    }

    pub fn allows_mark(&self, answer: &Answer, sight: &Sight) -> bool {
        let concern = &self.concerns[answer.concern];
        let is_in_form = match answer.state {
            None => answer.grade.is_some() || answer.risky.is_some(),
            Some("resolved") => concern.judge.is_none(),
            Some("accepted-risk") => false,
            Some("declined" | "out-of-scope") => answer.has_reason,
            Some(_) => true,
        };
        let may_lower = answer.has_reason && (answer.state.is_some() || !self.is_risk(concern));
        is_in_form
            && !self.abandoned
            && !self.is_stuck(concern, sight)
            && (concern.resolution != Resolution::Resolved || answer.state == Some("open"))
            && answer.of.is_some() == (answer.state == Some("duplicate"))
            && answer.of != Some(answer.concern)
            && (may_lower || !self.is_lowering(answer))
    }

    pub fn mark(&mut self, answer: &Answer) {
        let is_lowering = self.is_lowering(answer);
        let concern = &mut self.concerns[answer.concern];
        let was_material = concern.grade >= self.blocking;
        concern.grade = answer.grade.filter(|_| !is_lowering).unwrap_or(concern.grade);
        concern.risky = answer.risky.unwrap_or(concern.risky);
        let is_closing = matches!(answer.state, Some("declined" | "out-of-scope" | "resolved"));
        if concern.judge.is_none() && was_material && (is_closing || concern.grade < self.blocking) {
            concern.closed.push((self.now, Vec::new()));
        }
        if !was_material && concern.grade >= self.blocking {
            (self.grants, self.settled, self.ever_blocked) = (Vec::new(), false, true);
        }
        let resolution = match answer.state {
            Some("declined" | "out-of-scope") => Resolution::Declined,
            Some("resolved") => Resolution::Resolved,
            Some(_) => Resolution::Open,
            None if !was_material && concern.grade >= self.blocking => Resolution::Open,
            None if is_lowering => concern.resolution,
            None => return,
        };
        self.decide(answer.concern, resolution, is_lowering || resolution == Resolution::Declined);
    }

    pub fn decide(&mut self, index: usize, resolution: Resolution, disputes: bool) {
        let concern = &mut self.concerns[index];
        (concern.resolution, concern.decided_at, concern.in_question) = (resolution, self.now, disputes);
        concern.argued_at = self.now;
        (concern.decided_as, concern.crossed) = (concern.grade, false);
        concern.opened_at = if resolution == Resolution::Open { self.now } else { concern.opened_at };
        concern.disputed.push((self.now, disputes));
        concern.upheld_on = None;
        concern.cleared.retain(|_| concern.grade < self.blocking);
    }

    pub fn spec(&mut self, name: Name) {
        self.heirs.remove(name);
        if !self.panel.contains(&name) {
            self.panel.push(name);
        }
    }

    pub fn replace(&mut self, old: Name, new: Name) {
        self.spec(new);
        self.panel.retain(|name| *name != old);
        self.heirs.insert(old, old);
        let judges = self.concerns.iter_mut().filter_map(|concern| concern.judge.as_mut());
        judges.chain(self.heirs.values_mut()).filter(|name| **name == old).for_each(|name| *name = new);
        let last = self.last_number();
        for (index, oracle_round) in self.round_log.iter_mut().enumerate() {
            let is_over = oracle_round.number < last && self.latest != Some(index);
            if !is_over && !oracle_round.answered.contains(old) && oracle_round.asked.remove(old) {
                oracle_round.asked.insert(new);
            }
        }
    }

    pub fn carry(&mut self, from: &Sight, to: Code) {
        for reading in self.readings.iter_mut().filter(|it| it.covers.iter().any(|code| from.contains(code))) {
            reading.covers.push(to);
        }
    }
}
