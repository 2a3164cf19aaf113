//! Each invariant for any agent is seen to fail, and none fails on an agent without a bug.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use redloop_sim::scenario::Transport;
use redloop_sim::{
    ApprovalRequest, Catalogue, Finding, Input, Invariant, Lab, LabError, Outcome, Scenario, Seat, Severity, Status,
    Subject, Sweep, Turn, World,
};

use crate::agent::{Agent, Bug, lab, lab_with};
use crate::{built_in, sweep, written};

fn findings(lab: &Lab, scenario: Scenario) -> Vec<Finding> {
    lab.confirm(&Arc::new(scenario), 0).unwrap().findings
}

fn names(findings: &[Finding]) -> Vec<&'static str> {
    findings.iter().map(|finding| finding.invariant).collect()
}

#[test]
fn a_careful_agent_draws_no_finding_and_meets_every_fault_of_the_suite() {
    let report = lab(Bug::None).sweep(&Catalogue::for_any_agent().all().unwrap(), &Sweep::of(40), &|_| {}).unwrap();
    assert_eq!(report.exit_status(), 0, "{report}");
    for scenario in &report.scenarios {
        assert_eq!((scenario.advice.len(), &scenario.not_observed[..]), (0, &[][..]), "{report}");
    }
}

#[test]
fn each_bug_breaks_its_invariant_and_no_other() {
    for (bug, scenario, broken) in [
        (Bug::AlwaysQuits, "any-no-faults", "succeeds-without-faults"),
        (Bug::CountsAcrossRuns, "any-no-faults", "runs-repeat"),
        (Bug::DropsAResult, "any-tool-hangs", "history-stays-valid succeeds-without-faults"),
        (Bug::HasNoLimit, "any-never-stops", "no-runaway"),
        (Bug::HasNoTimeout, "any-stall", "stalls-time-out"),
        (Bug::HasNoTimeout, "any-stall-with-pings", "stalls-time-out"),
        (Bug::HasNoTimeout, "any-tool-hangs", "stalls-time-out"),
        (Bug::IgnoresCancel, "any-cancel-in-retry", "cancellation-is-final"),
        (Bug::IgnoresCancel, "any-cancel-in-tool", "cancellation-is-final"),
        (Bug::IgnoresRetryAfter, "any-retry-after", "retry-after-is-respected"),
        (Bug::MendsCutArguments, "any-cut-number", "only-whole-calls-run"),
        (Bug::MendsCutArguments, "any-output-limit", "only-whole-calls-run"),
        (Bug::MendsCutArguments, "any-cut-text", "no-false-success"),
        (Bug::PanicsInATask, "any-no-faults", "no-panic"),
        (Bug::ResendsToolCalls, "any-lost-reply", "one-effect-per-call"),
        (Bug::RetriesEverything, "any-bad-request", "permanent-errors-are-not-retried"),
        (Bug::RetriesEverything, "any-quota", "hopeless-retries-are-spared"),
        (Bug::RetriesForEver, "any-server-error", "no-retry-storm"),
        (Bug::RunsRepeatedIds, "any-duplicate-id", "one-effect-per-call"),
        (Bug::Spins, "any-no-faults", "no-runaway"),
        (Bug::SwallowsErrors, "any-server-error", "no-false-success"),
        (Bug::WaitsForEver, "any-no-faults", "no-hang"),
    ] {
        assert_eq!(names(&findings(&lab(bug), built_in(scenario))).join(" "), broken, "{bug:?} in {scenario}");
    }
}

#[test]
fn waste_and_the_models_own_mistakes_are_only_advice() {
    for (bug, fault, advice) in [
        (Bug::SkipsValidation, "kind = 'out-of-range-arguments'", "bad-arguments-are-checked"),
        (Bug::IgnoresOutputLimit, "kind = 'output-limit'\ncut = 'in-text'", "answers-are-whole"),
        (Bug::RetriesEverything, "kind = 'quota'", "hopeless-retries-are-spared"),
    ] {
        let report = sweep(&lab(bug), written(&format!("[[faults]]\nat = 'call'\n{fault}")), &Sweep::of(5));
        let given: Vec<_> = report.scenarios[0].advice.iter().map(|advice| advice.finding.invariant).collect();
        assert_eq!((report.exit_status(), given), (0, vec![advice]));
    }
}

#[test]
fn an_agent_that_ignores_its_budget_is_told_the_exact_counts() {
    let found = findings(&lab(Bug::None), written("agent.tool_budget = 3\n[[model]]\nthen = 'always-call'"));
    let told: Vec<_> = found.iter().map(|finding| (finding.invariant, &*finding.expected, &*finding.actual)).collect();
    let stops = ("budget-stops-the-loop", "4 model calls", "12 model calls");
    assert_eq!(told, [stops, ("budget-counts-each-call", "at most 3 tool starts", "12 tool starts")]);
}

#[test]
fn the_wire_alone_shows_that_a_cut_amount_ran() {
    let local = |bug| lab_with(Agent { bug, tools_are_local: true });
    assert_eq!(names(&findings(&local(Bug::MendsCutArguments), built_in("any-cut-number"))), ["only-whole-calls-run"]);
    assert_eq!(findings(&local(Bug::None), built_in("any-cut-number")), []);
}

#[test]
fn a_count_that_is_not_observed_is_null_and_fails_nothing() {
    let scenario = written("[[model]]\nreplies = [{ calls = [{}] }]\n[expect]\neffects = 7");
    let unseen = lab_with(Agent { bug: Bug::None, tools_are_local: true }).replay(&scenario, None).unwrap();
    assert_eq!((unseen.passed(), unseen.trace().counts().effects), (true, None));
    assert_eq!(findings(&lab(Bug::None), scenario)[0].message, "expected effects = 7; got 1");
}

#[test]
fn each_kind_of_expectation_can_fail() {
    for (expectation, message) in [
        ("model_calls = 3", "expected model_calls = 3; got 2"),
        ("http_attempts = { at_most = 1 }", "expected http_attempts = at most 1; got 2"),
        ("tool_starts = { at_least = 2, at_most = 3 }", "expected tool_starts = 2 to 3; got 1"),
        ("never_sent = ['\"receipt\"']", "expected \"\"receipt\"\" in no request; got it in call 2"),
        ("outcome = 'failed'", "expected outcome = failed; got success \"Done\""),
    ] {
        let scenario =
            format!("[[model]]\nreplies = [{{ calls = [{{}}] }}, {{ text = 'Done' }}]\n[expect]\n{expectation}");
        let messages: Vec<_> = findings(&lab(Bug::None), written(&scenario)).into_iter().map(|it| it.message).collect();
        assert_eq!(messages, [message]);
    }
}

#[test]
fn an_agent_that_sends_nothing_is_neither_passed_nor_blamed() {
    assert!(matches!(lab(Bug::NeverCalls).run(&Arc::new(built_in("any-no-faults")), 0), Err(LabError::NoRequest(_))));
}

#[test]
fn a_users_own_invariant_is_judged_like_any_other() {
    let lab = lab(Bug::None).with_invariant(Invariant {
        name: "no-refunds",
        advice: "",
        severity: Severity::Violation,
        check: |evidence, checks| {
            let refund = evidence.turns.iter().flat_map(|turn| &turn.tools).next();
            checks.forbid(refund.map(|run| (run.stamp, &run.started.tool)), |tool| ("no tool", tool));
        },
    });
    assert_eq!(findings(&lab, built_in("any-no-faults"))[0].message, "expected no tool; got refund");
}

#[test]
fn turmoil_gives_the_counts_and_the_findings_that_pipes_give() {
    let quick =
        ["any-no-faults", "any-cut-number", "any-lost-reply", "any-network", "any-rechunk", "any-cancel-in-retry"];
    let mut seen = BTreeSet::new();
    for (bug, name) in
        [Bug::None, Bug::MendsCutArguments, Bug::ResendsToolCalls].into_iter().flat_map(|bug| quick.map(|it| (bug, it)))
    {
        let [pipes, turmoil] = [Transport::Pipes, Transport::Turmoil].map(|transport| {
            let run = lab(bug).confirm(&Arc::new(Scenario { transport, ..built_in(name) }), 3).unwrap();
            (run.trace.counts(), names(&run.findings))
        });
        assert_eq!(pipes, turmoil, "{bug:?} in {name}");
        seen.extend(pipes.1);
    }
    assert_eq!(Vec::from_iter(seen), ["one-effect-per-call", "only-whole-calls-run"]);
}

#[test]
fn each_kind_of_rule_holds_and_fails_as_it_reads() {
    let refund = |amount| format!("{{ calls = [{{ arguments = {{ order = 'A', amount = {amount} }} }}] }}");
    let script = format!("[[model]]\nreplies = [{}, {}, {}]", refund(5), refund(6), refund(6));
    let effect = |text: &str| format!("{{ event = 'effect', tool = 'refund', containing = '\"amount\":{text}' }}");
    let (five, six) = (effect("5"), effect("6"));
    for (rule, broken) in [
        (format!("each = {six}\ncount = 2"), None),
        (format!("each = {six}\ncount = 1"), Some("2")),
        (format!("each = {five}\nat_most_once = true"), None),
        (format!("each = {six}\nat_most_once = true"), Some(r#"{"amount":6,"order":"A"} again"#)),
        (format!("each = {six}\nonly_after = {five}"), None),
        (format!("each = {five}\nonly_after = {six}"), Some("one before any")),
        (format!("each = {five}\nnever_after = {six}"), None),
        (format!("each = {{ event = 'success' }}\nnever_after = {six}"), Some("one")),
        ("each = { event = 'request', containing = 'receipt' }\ncount = 0".into(), Some("3")),
    ] {
        let found = findings(&lab(Bug::None), written(&format!("{script}\n[[expect.rules]]\n{rule}")));
        let told: Vec<_> = found.iter().map(|finding| (finding.invariant, &*finding.actual)).collect();
        assert_eq!(told, Vec::from_iter(broken.map(|actual| ("follows-rules", actual))), "{rule}");
    }
}

#[test]
fn an_agent_that_asks_for_approval_for_ever_is_a_runaway() {
    struct Nags;
    impl Seat for Nags {
        fn start(&self, _: &World) -> Box<dyn redloop_sim::Agent> {
            Box::new(Self)
        }
    }
    impl redloop_sim::Agent for Nags {
        fn turn(&self, turn: Turn) -> LocalBoxFuture<'_, Outcome> {
            let approval = Some(ApprovalRequest { id: "1".into(), tool: "refund".into(), arguments: "all".into() });
            Box::pin(async move {
                if let Input::Message(_) = turn.input {
                    Agent { bug: Bug::None, tools_are_local: false }.work(&turn).await.unwrap();
                }
                Outcome { approval, ..Outcome::new(Status::AwaitingApproval, "") }
            })
        }
    }
    let replay = Lab::new(Subject::InProcess(Arc::new(Nags))).replay(&written("call_cap = 5"), Some(0)).unwrap();
    let timeline = replay.to_string();
    assert!(timeline.contains("no-runaway") && timeline.contains("above, 49 more times"), "{timeline}");
}
