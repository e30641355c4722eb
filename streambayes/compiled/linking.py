"""Keeps the first compile short.

Numba optimises each function together with all that it calls, and makes machine code for it. A kernel is only ever
linked into an entry, so here that work is done once, for the entry. Numba's passes that no kernel needs are left out.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager
from numba.core.types import Function, unliteral

from streambayes.compiled.ranges import PlainRanges

_LONG = 250
"""In instructions. LLVM would optimise a longer kernel once more in each caller that took it in, and gain little."""
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    PlainRanges,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Library(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("optsize")  # Loops are short. Unrolling gains nothing, and compiles slowly.
                length = sum(len(block.instructions) for block in function.blocks)
                if length > _LONG and "alwaysinline" not in function.attributes:
                    function.attributes.add("noinline")
        self._final_module.link_in(binding.parse_assembly(str(module)))


class _KernelLibrary(_Library):
    """Holds LLVM code to link, and no machine code."""

    codegen: Any = SimpleNamespace(set_env=lambda *_: None)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _EntryLibrary(_Library):
    def finalize(self) -> None:
        """Kernels become private to the entry, so LLVM may drop their unused arguments and their tests for errors."""
        module = self._final_module
        self._public = {function.name for function in module.functions if not function.is_declaration}
        kernels: list[_Library] = [self]
        of_numba: dict[Any, None] = {}
        for library in kernels:
            for callee in library._linking_libraries:
                if not isinstance(callee, _KernelLibrary):
                    of_numba[callee] = None
                elif callee not in kernels:
                    kernels.append(callee)
                    module.link_in(callee._final_module, preserve=True)
        for library in of_numba:
            module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.name not in self._public:
                function.linkage = "internal"
        module.data_layout = self._codegen._data_layout
        module.verify()
        builder = self._codegen._pass_builder()
        builder.getModulePassManager().run(module, builder)
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        """The cache keeps this beside the machine code, and parses it at each start. Only the names are needed."""
        return binding.parse_assembly("".join(f'define void @"{name}"() {{ ret void }}' for name in self._public))


class KernelCompiler(Compiler):
    library: type[_Library] = _KernelLibrary

    def define_pipelines(self) -> list[PassManager]:
        self.state.library = self.library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        passes = PassManager("kernel")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class EntryCompiler(KernelCompiler):
    library = _EntryLibrary

    def compile_extra(self, function: Any) -> Any:
        """Numba tries dozens of templates each time that it meets an operator. While we compile, it remembers them."""
        resolve, known = Function.get_call_type, {}

        def remembering(called: Any, typing: Any, args: Any, keywords: Any) -> Any:
            if (key := (called, *args, *dict(keywords).items())) not in known:
                known[key] = resolve(called, typing, args, keywords)
            return known[key]

        Function.get_call_type = remembering  # type: ignore[method-assign, assignment]
        try:
            return super().compile_extra(function)
        finally:
            del Function.get_call_type


def ignore_constants(dispatcher: Any) -> Any:
    """Numba would compile the function once more for each constant that it is called with."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: template(tuple(map(unliteral, args)), keywords)
    return dispatcher
