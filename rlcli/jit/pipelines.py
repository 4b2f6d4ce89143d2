"""Numba's compiler, doing each piece of its work once.

Left alone it optimises every small method three times and makes machine code of it, and does all
that again in each caller. Here a method is left as it is until it is part of a kernel.
"""

from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Part(_Library):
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


class ForCalling(Compiler):  # type: ignore[misc]
    library: type[_Library] = _Whole

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class ForInlining(ForCalling):
    library = _Part
