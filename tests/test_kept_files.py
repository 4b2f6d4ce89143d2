"""A run keeps the modules and data that a user's Python file uses from its own folder."""

import shutil
from pathlib import Path

import pytest
from long_runs import BRIEFLY_LIVE, PAYS, PLUG_IN

import rlcli

AGENT = PLUG_IN.format(target="step.reward")


def test_a_run_trains_again_from_its_own_copies(write):
    source = PAYS.replace("from params", "from no_init.params").replace('"pay.txt"', "self.file")
    write("work/pays.py", f"{source}    def __init__(self, file): self.file = file")
    write("work/no_init/params.py", "BONUS = 1")
    write("work/pay.txt", "10")
    env = {"name": "work/pays.py:Pays", "file": "pay.txt"}
    rlcli.train(env=env, out="run", workers=1, **BRIEFLY_LIVE)
    shutil.rmtree("work")
    assert rlcli.train("run/config.yaml", workers=1).returns.mean() == 11


@pytest.mark.parametrize("edited", ["work/no_init/params.py", "work/pay.txt"])
def test_resume_refuses_an_edited_helper_or_data_file(refused, write, edited, uncompiled):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    write("work/mine.py", f"import no_init.params\nDATA = 'pay.txt'{AGENT}")
    write("work/no_init/params.py", "1")
    write("work/pay.txt", "1")
    with pytest.raises(KeyboardInterrupt):
        rlcli.train(
            env="cliff", algorithm="work/mine.py:Mine", steps=1, out="run", progress=press_ctrl_c
        )
    write(edited, "2")
    assert f"{Path(edited).name}haschanged" in refused("train", "--resume", "run").replace(" ", "")


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("open(HERE / 'a.txt')", {"a.txt"}),
        ("open(HERE / f'level{n}.txt')", {"level1.txt", "level2.txt"}),
        ("(HERE / 'maps').iterdir()", {"maps/x.map", "maps/y.map"}),
        ("open(HERE / 'maps' / 'x.map')", {"maps/x.map"}),
        ("start = open(HERE / 'a.txt'); n.to_state(start)", {"a.txt"}),
        ("log = HERE / 'a.txt'; open(log, 'a')", set()),
        ("open(HERE / '.env'), open(HERE / '../outside.txt')", set()),
        ("pass\nif __name__ == '__main__': open('a.txt')", set()),
    ],
)
def test_only_the_files_that_the_code_reads_are_kept(write, line, kept, uncompiled):
    for name in ("a.txt", "level1.txt", "level2.txt", "maps/x.map", "maps/y.map", ".env"):
        write(f"work/{name}", "data")
    write("outside.txt", "data")
    write("work/mine.py", f"{AGENT}\ndef load(HERE, n): {line}")
    rlcli.train(env="cliff", algorithm="work/mine.py:Mine", steps=1, seeds=1, out="run")
    copies = Path("run/inputs/algorithm")
    files = {file.relative_to(copies).as_posix() for file in copies.rglob("*") if file.is_file()}
    assert files == {"mine.py", *kept}
