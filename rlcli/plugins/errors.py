"""Turn what goes wrong in a user's algorithm into one short message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numba.core.errors import NumbaError, UnsupportedBytecodeError

from rlcli.errors import InputError, RunFailed
from rlcli.jit import compiling_is_off
from rlcli.plugins.code import UserCode

_DEBUGGING = "To run it as plain Python, with tracebacks and breakpoint(), set NUMBA_DISABLE_JIT=1."

# Numba's words for the commonest mistakes, and ours.
_CAUSES = {
    r"etitem\(QTable": "a QTable takes no [ ]; use its get, best, update and set",
    r"Unknown attribute '(\w+)' of type QTable": (
        r"a QTable has no '\1'; it has get, best, mean, greedy, random, update and set"
    ),
    r"Unknown attribute '(\w+)' of type Step": (
        r"a step has no '\1'; it has state, action, reward, next_state, next_action, terminated "
        "and last"
    ),
    r">>> clip\((float|int)": "clip takes only arrays; use min(max(x, low), high)",
    r"getiter with parameters \(u?int": "this loops over a number; write range() around it",
    r"etitem\(BoundFunction": "a method is called with ( ), not indexed with [ ]",
    r"Unknown attribute '(\w+)' of type (\w+)": r"\2 has no field or plain method '\1'",
    r"Cannot bind .*TypeError: ([^\"\n]+)": r"a call has the wrong arguments (\1)",
    r"Unknown attribute 'append' of type array": "an array cannot grow; fill it by index",
    r"setitem\(readonly": "a global array cannot be changed; make it a field, in build",
    r"etitem\(array\(.*?\), (Tuple\([^)]*)?float": "an index must be a whole number",
    r"opcode \(IMPORT_NAME\)": "imports must be at the top of the file",
    r"Untyped global name '(\w+)'": r"it cannot use \1; keep to NumPy, math and your own functions",
    r"No implementation of function .*\s+>>> (.+)": r"there is no \1",
}


class BrokenTable(Exception):
    """The algorithm changed the Q-table in a way that would make its results wrong."""


@contextmanager
def blaming(code: UserCode) -> Iterator[None]:
    try:
        yield
    except (InputError, RunFailed, MemoryError):
        raise
    except (NumbaError, UnsupportedBytecodeError, NotImplementedError) as error:
        raise InputError(_compile_error(code, str(error))) from None
    except BrokenTable as error:
        raise RunFailed(f"the algorithm in {code.path.name} {error}.") from None
    except Exception as error:
        hint = "" if compiling_is_off() else f" {_DEBUGGING}"
        cause = code.explain(error).rstrip(".")
        raise RunFailed(f"the algorithm in {code.path.name} failed. {cause}.{hint}") from None


def _compile_error(code: UserCode, report: str) -> str:
    """Numba's report runs to pages. Keep the cause, and the line of the user's file."""
    report = _without_type_details(re.sub(r"\x1b\[[0-9;]*m", "", report))
    # Numba writes `File "PATH", line 3` or `at PATH (3)`, and may shorten the path.
    ours = {Path(file).name: code.name_of(file) for file in code.origins}
    ours = ours or {Path(name).name: Path(name).name for name, _ in code.sources}
    for file, line in re.findall(r'([^\s"/\\]+)(?:", line | \()(\d+)', report):
        if file in ours:
            place = f"{ours[file]}, line {line}"
            return f"{place}: Numba cannot compile this: {_cause(report)}. {_DEBUGGING}"
    if "def act(" in report:  # The engine could not use what the user's `act` gave it.
        return f"{code.path.name}: act must always return an action, as a whole number."
    return f"{code.path.name}: Numba cannot compile this: {_cause(report)}. {_DEBUGGING}"


def _cause(report: str) -> str:
    # What goes wrong in a user's helper function is reported inside the failure of its call.
    report = re.split(r"(?s)ov_wrap'.*?raised a specific error:\s+\w+: ", report)[-1]
    for pattern, wording in _CAUSES.items():
        if found := re.search(pattern, report):
            return found.expand(wording)
    lines = [line.strip() for line in report.splitlines()]
    lines = [line for line in lines if line and not line.startswith(("Failed in", "- Resolution"))]
    cause = " ".join(lines[:2]) if lines and lines[0].endswith(":") else "".join(lines[:1])
    return cause[:240].rstrip(".")


def _without_type_details(report: str) -> str:
    """Numba names a class with all its fields' types: `QTable(array(...), ...)` is `QTable`."""
    kept, depth = "", 0
    for piece in re.split(r"(\b(?!Tuple|Function|Literal)[A-Z]\w*\(|[()\n])", report):
        if piece == "\n":
            kept, depth = kept + piece, 0
        elif depth:
            depth += piece.endswith("(") - (piece == ")")
        elif re.fullmatch(r"(?!Tuple|Function)[A-Z]\w*\(", piece):
            kept, depth = kept + piece[:-1], 1
        else:
            kept += piece
    return re.sub(r"_[0-9a-f]{16}\b", "", kept)
