import rlcli


def rows(outcome, first, count):
    """The cells of a drawn grid, from the line that begins with `first`."""
    lines = [line.split() for line in outcome.stdout.splitlines()]
    start = next(number for number, line in enumerate(lines) if line[: len(first)] == first)
    return ["".join(line) for line in lines[start : start + count]]


def test_the_latest_runs_commonest_path_is_drawn(cli):
    rlcli.train(env="gridworld")
    rlcli.train(env="cliff")
    assert rows(cli("show-path"), ["→"], 2) == ["→" * 11 + "↓", "S↑" + "C" * 10 + "G"]
    path = cli("show-path", "--json").json
    assert path["states"] == [36, *range(24, 36), 47]
    assert path["actions"] == ["up", *["right"] * 11, "down"]
    assert (path["steps"], path["end"], path["share"]) == (13, "goal", 1)


def test_every_path_follows_the_argmax_of_its_table_and_a_loop_is_marked(cli):
    run = rlcli.train(env="cliff", algorithm="sarsa")
    paths = [run.greedy_path(seed) for seed in range(100)]
    for table, path in zip(run.q_tables, paths, strict=True):
        names = [
            ("up", "right", "down", "left")[table[state].argmax()] for state in path["states"][:-1]
        ]
        assert path["actions"] == names
        assert (path["end"] == "loop") == (path["states"][-1] in path["states"][:-1])
    looping = next(seed for seed, path in enumerate(paths) if path["end"] == "loop")
    drawn = cli("show-path", "--seed", looping)
    assert "loops after" in drawn.said
    assert drawn.stdout.count("↺") == 2  # on the grid, and in the sentence about it
    usual = cli("show-path", "--json").json
    assert (
        usual["share"]
        == paths.count(paths[usual["seed"]]) / 100
        == max(map(paths.count, paths)) / 100
    )


def test_policy_and_values_cover_every_cell(cli):
    rlcli.train(env={"map": ["S..G", ".#.."]}, gamma=0.5, alpha=1, epsilon=1, seeds=1)
    drawn = cli("show-path", "--policy", "--values")
    assert rows(drawn, ["→", "→", "→"], 2) == ["→→→G", "↑#↑↑"]
    assert rows(drawn, ["-1.50"], 2) == ["-1.50-10G", "-1.75#-10"]


def test_a_slippery_grid_gives_the_chance_of_success(cli):
    rlcli.train(env="frozenlake", seeds=5)
    said = cli("show-path").said
    assert "likeliest outcome" in said
    assert "74.0%" in said


def test_without_a_grid_the_steps_are_listed_by_name(cli):
    rlcli.train(env="inspect")
    assert "1 start inspect 2 ready finish" in cli("show-path").said
    rlcli.train(env="taxi", seeds=2)
    said = cli("show-path").said
    assert "passenger aboard" in said
    assert "dropoff" in said


def test_a_missing_run_or_seed_is_refused(refused):
    assert "no run in runs/" in refused("show-path")
    assert "does not exist" in refused("show-path", "runs/xyz")
    run = rlcli.train(env="inspect", seeds=[3, 7])
    assert "seed 5 is not in" in refused("show-path", run.path, "--seed", 5)


def test_a_move_that_usually_fails_is_not_drawn_as_a_loop(cli, write):
    outcomes = "[{p: 0.6, to: a}, {p: 0.4, end: true, success: true}]"
    rlcli.train(env=write("m.yaml", f"transitions: {{a: {{try: {outcomes}}}}}"))
    assert cli("show-path", "--json").json["end"] == "goal"
