import pytest

import rlcli
from rlcli.views.sheets import Sheet
from rlcli.views.terminal.console import console
from rlcli.views.terminal.tables import table
from rlcli.wording import brief, number

NAME = "<b>[red]=1+1"
COMMANDS = [
    "train --env taxi --seeds 3 --set starts.holdout=0.2",
    "show-path --policy",
    "train --env frozenlake --set env.map_name=8x8",
    "show-path --values",
    "compare qlearning sarsa expected-sarsa --env cliff --alpha 0.25",
    "sweep --env cliff --seeds 5 --set sweep.alpha=[0.1,0.5] --set sweep.gamma=[0.9,1]",
    "evaluate random --env cliff",
    "list algorithms",
]


def test_output_fits_80_columns_with_no_trailing_spaces(cli):
    for command in COMMANDS:
        outcome = cli(*command.split())
        assert outcome.status == 0
        for line in outcome.stdout.splitlines():
            assert len(line) <= 80 or line.startswith(("Saved", "Next")), line
            assert line == line.rstrip()
            assert "…" not in line


def test_an_ascii_terminal_gets_ascii_and_no_color_gets_no_colour(process):
    environment = {"PYTHONIOENCODING": "ascii", "FORCE_COLOR": "1", "NO_COLOR": "1"}
    outcome = process("compare", "qlearning", "sarsa", "--env", "cliff", **environment)
    assert outcome.stdout.isascii()
    assert "alpha 0.5" in outcome.stdout
    assert "S^" in outcome.stdout
    assert "\\u" not in outcome.stdout
    assert "\x1b[3" not in outcome.stdout


def test_names_are_printed_as_text(cli, write, refused):
    model = write("m.yaml", f'transitions: {{"{NAME}": {{"\\e[2Jgo": {{reward: 1, end: true}}}}}}')
    rlcli.train(env=model)
    for outcome in (cli("show-path", "--policy"), cli("solve", "--env", model)):
        assert NAME in outcome.stdout
        assert "\\x1b[2Jgo" in outcome.stdout
        assert "\x1b" not in outcome.stdout
    assert NAME in refused("train", "--env", model, "--set", "starts.eval=nowhere")


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (-13.0, "-13"),
        (-50.194, "-50.2"),
        (0.74016, "0.740"),
        (10311.3, "10,311"),
        (2.5e-7, "2.50e-7"),
        (-0.0, "0"),
        (None, "–"),
    ],
)
def test_numbers_have_about_three_digits(value, shown):
    assert number(value) == shown


def test_a_narrow_terminal_cuts_no_number_and_no_name(capsys, monkeypatch):
    monkeypatch.setattr(console(), "width", 30)
    name = "expected-sarsa epsilon=0.05"
    table(Sheet(["", "mean", "interval"], [[name, "-2,079", "-66.3 to -36.2"]]))
    assert capsys.readouterr().out.splitlines() == [
        "          mean        interval",
        name,
        "        -2,079  -66.3 to -36.2",
    ]
    table(Sheet(["", "interval", "variance"], [["sarsa", "-66.3 to -36.2", "4,977,000"]]))
    assert capsys.readouterr().out.splitlines() == [
        "             interval",
        "sarsa  -66.3 to -36.2",
        "",
        "        variance",
        "sarsa  4,977,000",
    ]


@pytest.mark.parametrize(
    ("value", "shown"),
    [(2**-14, "2^-14"), (0.125, "0.125"), (1 / 3, "0.333333"), (0.9999999, "0.9999999")],
)
def test_a_setting_is_not_rounded_into_another(value, shown):
    assert brief(value) == shown


def test_an_unknown_option_points_to_set_unless_it_is_a_typo(refused):
    assert "env.KEY=VALUE" in refused("solve", "--env", "cliff", "--slip", 0.2)
    assert "--gamma" in refused("solve", "--env", "cliff", "--gama", 0.2)
