use crate::workspace::*;

fn five_mutants(name: &str) -> Workspace {
    Workspace::new(
        name,
        &[
            WITH_ORACLE,
            &mutant("budget-in-macro", ">= BUDGET", "> BUDGET", BUDGET_HOLDS),
            &mutant("budget-is-free", "u32 { calls }", "u32 { 0 }", BUDGET_HOLDS),
            &mutant("budget-const", "= 10", "= 128", BUDGET_HOLDS),
            &mutant("refund", "{ paid } else", "{ asked } else", REFUND_IS_CAPPED),
            &mutant(
                "delays-other-type",
                "(0..retries).map(|retry| 2 << retry)",
                "return 0..retries",
                "test = 'delays_double'",
            ),
        ],
    )
}

#[test]
#[ignore = "invokes cargo"]
fn woven_and_rebuilt_mutants_get_the_same_verdicts() {
    let workspace = five_mutants("same-verdicts");
    let before = workspace.contents();
    let woven = workspace.campaign("--named", 0);
    assert_eq!(
        each(&woven, "/killed_by/invariant"),
        ["budget-holds", "budget-holds", "budget-holds", "refund-is-capped", "delays_double"]
    );
    assert_eq!(woven["mutants"][0]["killed_by"]["seed"], 11);
    let is_woven: Vec<_> = each(&woven, "/built_alone").into_iter().map(|why| why == "-").collect();
    assert_eq!(is_woven, [true, true, false, true, false]);

    let rebuilt = workspace.campaign("--rebuild", 0);
    assert_eq!((&woven["builds"], &rebuilt["builds"]), (&4.into(), &6.into()));
    for field in ["/outcome", "/killed_by/invariant", "/killed_by/scenario", "/killed_by/case"] {
        assert_eq!(each(&woven, field), each(&rebuilt, field));
    }
    assert_eq!(workspace.contents(), before);
}

#[test]
#[ignore = "invokes cargo"]
fn a_mutant_that_is_built_alone_is_not_blamed_for_the_arms_of_other_files() {
    let in_other_file = mutant("uses-spare", "{ 2 }", "{ crate::SPARE }", "test = 'is_two'");
    let workspace = Workspace::new(
        "among-woven",
        &[
            WITH_ORACLE,
            &in_other_file.replace(AGENT, "agent/src/two.rs"),
            &mutant("keeps-spare", "= 10", "= 128", BUDGET_HOLDS),
            &mutant("drops-spare", "= 10; const SPARE: u32 = 3", "= 128", BUDGET_HOLDS),
        ],
    );
    workspace.edit(AGENT, "= 10;", "= 10; const SPARE: u32 = 3; mod two;");
    workspace.write("agent/src/two.rs", "fn two() -> u32 { 2 }\n#[test]\nfn is_two() { assert_eq!(two(), 2) }");
    let report = workspace.campaign("--named", 0);
    assert_eq!(each(&report, "/killed_by/invariant"), ["two::is_two", "budget-holds", "budget-holds"]);
    assert_eq!(report["builds"], 4, "one woven, one for keeps-spare, and two for drops-spare");
}

#[test]
#[ignore = "invokes cargo"]
fn the_printed_command_replays_the_kill() {
    let workspace = five_mutants("replay");
    let campaign = workspace.run("redloop mutate --named budget-in-macro");
    let printed = campaign.stdout.lines().find(|line| line.contains("redloop replay")).unwrap();
    for command in [printed, "redloop mutate --show budget-in-macro"] {
        let replayed = workspace.run(&format!("cd agent && {command}"));
        assert_eq!(replayed.status, i32::from(command == printed));
        assert!(replayed.stdout.contains("+            unless!(self.0.cost(calls) > BUDGET => calls += 1);"));
        assert!(replayed.stdout.ends_with("Some((\"budget-holds\", \"11 calls\"))\n"));
    }
    assert_eq!(workspace.run(&printed.replace("--mutant budget-in-macro", "--mutant refund")).status, 0);
}

#[test]
#[ignore = "invokes cargo"]
fn a_second_campaign_compiles_only_what_changed() {
    let workspace = five_mutants("reuse");
    let compiled = || {
        workspace.campaign("--named refund", 0);
        let libraries = workspace.root.join("target/redloop-mutate/target/debug/deps").read_dir().unwrap();
        libraries.map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap()).max()
    };
    workspace.write("agent/tests/gone.rs", "");
    let first = compiled();
    assert_eq!(compiled(), first);

    std::fs::remove_file(workspace.root.join("agent/tests/gone.rs")).unwrap();
    workspace.edit(AGENT, "= 10", "= 5 + 5");
    assert!(compiled() > first);
    assert!(!workspace.root.join("target/redloop-mutate/source/agent/tests").exists());
}

#[test]
#[ignore = "invokes cargo"]
fn shards_of_a_prefix_merge_into_every_format() {
    let workspace = five_mutants("shards");
    workspace.edit("mutants.toml", "guarantee = 'g'", "guarantee = '<script>'");
    workspace.edit(AGENT, "The code under test", "<script>");
    for shard in 1..=2 {
        let line = format!("redloop mutate --named budget-i --shard {shard}/2 --format json > target-{shard}.json");
        assert_eq!(workspace.run(&line).status, 0);
    }
    assert_eq!(workspace.campaign("--merge target-1.json", 1)["problems"][0], "shard 2/2 is missing");
    assert_eq!(each(&workspace.campaign("--merge target-*.json", 0), "/name"), ["budget-in-macro", "budget-is-free"]);

    let junit = workspace.run("redloop mutate --merge target-*.json --format junit --html page.html").stdout;
    assert_eq!(junit.matches("<testcase").count(), 2);
    let page = workspace.read("page.html");
    assert_eq!((page.matches("class=\"mutant killed\"").count(), page.matches("<script").count()), (2, 0));
    let stryker = workspace.run("redloop mutate --merge target-*.json --format stryker").stdout;
    let file = &serde_json::from_str::<serde_json::Value>(&stryker).unwrap()["files"][AGENT];
    assert_eq!((each(file, "/status"), file["source"].as_str()), (vec!["Killed"; 2], Some(&*workspace.read(AGENT))));
}

#[test]
#[ignore = "invokes cargo"]
fn a_search_finds_the_first_seed_in_scenarios_that_the_mutant_does_not_name() {
    let workspace = Workspace::new(
        "search",
        &[
            WITH_ORACLE,
            &mutant("rare", "asked > paid", "asked > paid && asked < 70", BUDGET_HOLDS),
            &mutant("elsewhere", ">= BUDGET", "> BUDGET", BUDGET_HOLDS),
            &mutant("left-out", "2 << retry", "retry", "test = 'delays_double'"),
        ],
    );
    let report = workspace.campaign("--search ref --seeds 71", 1);
    assert_eq!(each(&report, "/killed_by/invariant"), ["refund-is-capped", "-"]);
    assert_eq!((&report["mutants"][0]["killed_by"]["seed"], &report["builds"]), (&70.into(), &1.into()));
    assert_eq!(workspace.run(each(&report, "/replay")[0]).status, 1);
    assert_eq!(each(&workspace.campaign("--search ref --seeds 70", 1), "/outcome"), ["survived"; 2]);
    assert!(
        workspace
            .run("redloop mutate --search ''")
            .stdout
            .contains("100.0% within 10000 seeds\nthe median case has 1 fault;")
    );
    assert!(workspace.refusal("--search none", 2).contains("no scenario's name starts with `none`"));
}
