"""A kernel's machine code as bytes, which another process can run without Numba's compiler."""

import copy
import pickle
from typing import Any

from llvmlite import binding as llvm
from numba.core.compiler import CompileResult
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

from rlcli.jit.pipelines import load_compiler


def as_bytes(result: Any) -> bytes:
    return bytes(dumps(_without_users_modules(*result._reduce())))


def from_bytes(content: bytes) -> Any:
    if b"NRT_" in content:  # It uses Numba's allocator, which comes only with the compiler.
        load_compiler()
    return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(content))


def _without_users_modules(
    code: Any, function: Any, environment: Any, _signature: Any, *rest: Any
) -> tuple[Any, ...]:
    """Numba's record of a result names classes and modules that the next process may not have."""
    function = copy.copy(function)
    function.argtypes = function.restype = None
    object_mode, lifted, _annotations, on_reload, of_callees = rest
    of_callees = [_anonymous(each) for each in of_callees]
    return (
        _without_source(code, function.llvm_cpython_wrapper_name),
        function,
        _anonymous(environment),
        None,
        object_mode,
        lifted,
        "",
        on_reload,
        of_callees,
    )


def _without_source(code: Any, entry: str) -> tuple[Any, ...]:
    """Numba keeps LLVM's form too, and on loading reads it all to learn the name of the entry."""
    name, kind, (machine_code, _source) = code
    return name, kind, (machine_code, llvm.parse_assembly(f'@"{entry}" = global i8 0').as_bitcode())


def _anonymous(environment: Any) -> Any:
    made = Environment({"__name__": __name__})
    made.consts[:], made.env_name = environment.consts, environment.env_name
    return made
