"""Numba's compiler, doing each piece of its work once.

Left alone it optimises every small method three times and makes machine code of it, and does all
that again in each caller. Here a method is left as it is until it is part of a kernel.
"""

from collections import Counter
from functools import cache
from importlib import import_module
from itertools import chain
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.ir import Assign
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering

# Passes for what rlcli's own compiled code does not use: `with`, closures, array expressions, ...
_NOT_NEEDED = {
    "WithLifting",
    "InlineClosureLikes",
    "MakeFunctionToJitFunction",
    "InlineInlinables",
    "FindLiterallyCalls",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "InlineOverloads",
    "NopythonRewrites",
}


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class Part(_Library):
    def restore(self, module: Any) -> None:
        self._final_module = module
        self._finalize_final_module()

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Of all its symbols, Numba needs an address only for the one that holds its constants.
        variables = self._final_module.global_variables
        needed = [str(each) for each in variables if each.name.startswith("_ZN08NumbaEnv")]
        self._codegen._add_module(llvm.parse_assembly("\n".join(needed)))
        self._finalized = True


class _Whole(_Library):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # It unpacks the arguments, once a call.
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        # Most loops here go over a handful of actions or outcomes. Unrolled, they are no quicker.
        options.loop_unrolling = options.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _Lower(Lower):  # type: ignore[misc]
    def _find_singly_assigned_variable(self) -> None:
        """A tuple or array that is set only at the top of a function needs no place in memory."""
        super()._find_singly_assigned_variable()
        assigned = {
            label: [each.target.name for each in block.find_insts(Assign)]
            for label, block in self.blocks.items()
        }
        times = Counter(chain(*assigned.values()))
        for name in assigned[self.firstblk]:
            if times[name] == 1 and isinstance(self.typeof(name), types.BaseTuple | types.Array):
                self._singly_assigned_vars.add(name)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "rlcli_lowering"
    lowering_class = _Lower


class ForCalling(Compiler):  # type: ignore[misc]
    library: type[_Library] = _Whole

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        [pipeline] = super().define_pipelines()
        is_users = state.flags.error_model == "python"
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, description)
            for step, description in pipeline.passes
            if is_users or step.__name__ not in _NOT_NEEDED
        ]
        return [pipeline]


class ForInlining(ForCalling):
    library = Part


@cache
def load_compiler() -> None:
    """Load the parts of Numba that are not needed to run machine code from the cache."""
    from numba.np import linalg

    from rlcli.jit.aggregates import pass_in_one_piece

    pass_in_one_piece()
    # Numba would import scipy.linalg just to see that it is there, which takes a fifth of a second.
    check, linalg.ensure_blas = linalg.ensure_blas, lambda: None
    try:
        import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = check
    cpu_target.target_context.refresh()
