"""Hand agents, worlds and tables from one compiled method to the next in one piece.

Numba takes a tuple apart at each call and puts it together again, which for ours means hundreds of
numbers. That changes nothing once the calls are inlined, but it was most of what LLVM had to read.
"""

from typing import Any

from numba import types
from numba.core.boxing import unbox_tuple
from numba.core.datamodel.models import TupleModel, UniTupleModel
from numba.extending import NativeValue, register_model, unbox

from rlcli.jit.dependencies import package_of


def _is_ours(kind: Any) -> bool:
    """Other code in this process may use Numba too."""
    return package_of(kind.instance_class) == "rlcli"


class _InOnePiece:
    def get_argument_type(self: Any) -> Any:
        return self.get_value_type()

    def as_argument(self, _builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


def _model_of(usual: type) -> Any:
    ours = type(usual.__name__, (_InOnePiece, usual), {})
    return lambda models, kind: (ours if _is_ours(kind) else usual)(models, kind)


def _unbox(kind: Any, boxed: Any, wrapper: Any) -> Any:
    """Numba's own way copies each tuple through memory, and so each field once for every level."""
    if not _is_ours(kind):
        return unbox_tuple(kind, boxed, wrapper)
    item = wrapper.pyapi.tuple_getitem
    fields = [wrapper.unbox(each, item(boxed, place)) for place, each in enumerate(kind)]
    cleanups = [field.cleanup for field in fields if field.cleanup]
    value = wrapper.context.make_tuple(wrapper.builder, kind, [field.value for field in fields])
    return NativeValue(value, wrapper.pyapi.c_api_error(), lambda: [each() for each in cleanups])


def pass_in_one_piece() -> None:
    for kind, usual in ((types.NamedTuple, TupleModel), (types.NamedUniTuple, UniTupleModel)):
        register_model(kind)(_model_of(usual))
        unbox(kind)(_unbox)
