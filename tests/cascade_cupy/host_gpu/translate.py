"""Turning a PTX kernel into a host function of a thread's frame, which threads.py describes."""

import functools
import itertools
import re
from typing import NamedTuple

import llvmlite.binding as llvm_api

from . import instructions, threads
from .instructions import FLOATS, bits, llvm
from .ptx import literal, members

INDICES = {
    f"%{name}.{axis}": word + i
    for name, word in [
        ("tid", threads.THREAD),
        ("ntid", threads.BLOCK_SIZE),
        ("ctaid", threads.BLOCK),
        ("nctaid", threads.GRID_SIZE),
    ]
    for i, axis in enumerate("xyz")
} | {"%laneid": threads.OWN_LANE}
ALIGNMENT = 16  # the widest load


class Compiled(NamedTuple):
    name: str
    run: threads.Kernel
    parameters: list[tuple[int, int]]  # (offset, bytes)
    frame_words: int
    static_shared_bytes: int
    most_threads: int


def aligned(size):
    return -(-size // ALIGNMENT) * ALIGNMENT


@functools.cache
def _engine():
    llvm_api.initialize_native_target()
    llvm_api.initialize_native_asmprinter()
    machine = llvm_api.Target.from_default_triple().create_target_machine(
        features=llvm_api.get_host_cpu_features().flatten(), opt=0, jit=True
    )
    return llvm_api.create_mcjit_compiler(llvm_api.parse_assembly(""), machine)


_numbers = itertools.count()


def compile_kernel(module, name, place_constant):
    """`place_constant` puts a variable's bytes in device memory, and returns their address."""
    function, symbol = module.function(name), f"kernel{next(_numbers)}"
    out = Writer(module, function, place_constant)
    code = llvm_api.parse_assembly(out.text(symbol))
    code.verify()
    _engine().add_module(code)
    _engine().finalize_object()
    run = threads.Kernel(_engine().get_function_address(symbol))
    words = aligned(8 * out.frame_words) // 8
    return Compiled(name, run, out.parameters, words, out.shared_bytes, function.most_threads)


class Writer:
    """Writes one kernel as LLVM's text. A value is a name or a literal, and a kind is a PTX type.

    Every register is 64 bits wide. One that is read only between its assignment and the next label
    or pause, as most are, never reaches the frame.
    """

    def __init__(self, module, kernel, place_constant):
        self.frame_words, self.shared_bytes, self.parameters = threads.HEADER, 0, []
        self._module, self._declarations = module, set()
        self._lines = []  # text, or (register, value, kind) to save if the register has a word
        self._numbers, self._pauses = itertools.count(), 0
        self._words = {}  # where in the frame each register is, once something loads it
        self._held = {}  # the (value, kind) of each register since the last label
        self._symbols = {}  # (the word of the frame that holds a base address, or None; offset)
        self._scope = ""  # marks the registers and labels of an inlined function
        self._place_variables(kernel, place_constant)
        self._function(kernel)

    def text(self, symbol):
        written, self._lines = self._lines, []
        resume = self.word(threads.RESUME)
        cases = " ".join(f"i64 {n}, label %resume{n}" for n in range(1, self._pauses + 1))
        self.line(f"switch i64 {resume}, label %start [{cases}]\nstart:")
        for line in written:
            if isinstance(line, str):
                self.line(line)
            elif line[0] in self._words:
                self._set_word(self._words[line[0]], self.convert(*line[1:], "b64"))
        head, tail = f"define i64 @{symbol}(ptr %frame) {{", f"ret i64 {threads.ENDED}\n}}"
        return "\n".join([*self._declarations, head, *self._lines, tail])

    def _place_variables(self, kernel, place_constant):
        offset = 0
        for variable in kernel.parameters:
            self.parameters.append((offset, variable.size))
            self._symbols[variable.name] = threads.PARAMETERS, offset
            offset += aligned(variable.size)
        # Dynamic shared memory has no size here, and comes after the static.
        for variable in sorted(self._module.variables + kernel.variables, key=lambda v: -v.size):
            if variable.space == "shared":
                self._symbols[variable.name] = None, self.shared_bytes
                self.shared_bytes += aligned(variable.size)
            elif variable.space in ("global", "const"):
                content = variable.initial.ljust(variable.size, b"\0")
                self._symbols[variable.name] = None, place_constant(content)

    def _function(self, function):
        own = [v for v in function.variables if v.space in ("local", "param")]
        for variable in sorted(own, key=lambda v: v.size):  # of namesakes, the largest stays
            start = aligned(8 * self.frame_words)
            self._symbols[self._scope + variable.name] = threads.FRAME, start
            self.frame_words = aligned(start + variable.size) // 8
        for statement in function.body:
            if isinstance(statement, str):
                self._label(self._scope + statement)
            elif statement.guard:
                self._guarded(statement)
            else:
                instructions.translate(self, statement)
        self._label(f"{self._scope}end")

    def _guarded(self, instruction):
        test, number = self.read(instruction.guard, "pred"), next(self._numbers)
        self.line(f"br i1 {test}, label %then{number}, label %after{number}\nthen{number}:")
        instructions.translate(self, instruction)
        self._label(f"after{number}", forget=instruction.name != "bra")

    # Control

    def _label(self, name, forget=True):
        self.line(f"br label %{name}\n{name}:")
        if forget:
            self._held.clear()

    def jump(self, label):
        self.line(f"br label %{self._scope}{label}\nunreached{next(self._numbers)}:")

    def leave(self):
        self.jump("end")

    def inline(self, *operands):
        """A call, written `(result), name, (arguments)`. Either list may be missing."""
        (name,) = (operand for operand in operands if not operand.startswith("("))
        given = [m for operand in operands if operand != name for m in members(operand)]
        function, outer = self._module.function(name), self._scope
        self._scope = f"call{next(self._numbers)}_"
        for variable, actual in zip(function.parameters, given, strict=True):
            self._symbols[self._scope + variable.name] = self._symbols[outer + actual]
        self._function(function)
        self._scope = outer

    def pause(self, state):
        """Return to the scheduler, and go on from here at the next call. No value survives."""
        self._pauses += 1
        self._set_word(threads.RESUME, self._pauses)
        self.line(f"ret i64 {state}\nresume{self._pauses}:")
        self._held.clear()

    def exchange(self, offered, lane):
        """Offer 32 bits to the warp, and receive those that `lane` offered."""
        self._set_word(threads.OFFERED, self.convert(offered, "u32", "u64"))
        self._set_word(threads.LANE, self.convert(lane, "s32", "s64"))
        self.pause(threads.AT_EXCHANGE)
        return self.convert(self.word(threads.RECEIVED), "u64", "u32")

    def lane(self):
        return self.convert(self.word(threads.OWN_LANE), "u64", "u32")

    # Operands

    def read(self, operand, kind):
        if operand.startswith("!"):
            return self.apply("xor", kind, self.read(operand[1:], kind), 1)
        if operand[0] in "-0123456789":
            return self.convert(literal(operand) % (1 << bits(kind)), f"b{bits(kind)}", kind)
        if operand in INDICES:
            return self.convert(self.word(INDICES[operand]), "b64", kind)
        if operand == "WARP_SZ":
            return threads.WARP
        register = self._scope + operand
        if symbol := self._symbols.get(register) or self._symbols.get(operand):
            base, offset = symbol
            address = self.apply("add", "b64", self.word(base), offset) if base else offset
            return self.convert(address, "b64", kind)
        if register not in self._held:
            if register not in self._words:
                self._words[register] = self.frame_words
                self.frame_words += 1
            self._held[register] = self.word(self._words[register]), "b64"
        return self.convert(*self._held[register], kind)

    def write(self, register, value, kind):
        self._held[self._scope + register] = value, kind
        self._lines.append((self._scope + register, value, kind))

    def pointers(self, place, modifiers, kind, count):
        """Checked pointers to `count` values at an operand such as [%rd1+8]."""
        base, offset = re.fullmatch(r"\[([^+\]]+)(?:\+(-?\d+))?\]", place).groups("0")
        address = self.apply("add", "b64", self.read(base, "b64"), offset)
        if "shared" in modifiers:
            within = self.apply("and", "b64", address, (1 << 32) - 1)
            address = self.apply("add", "b64", self.word(threads.SHARED), within)
        if "param" not in modifiers:
            check = f"inttoptr (i64 {threads.checked_address.address} to ptr)"
            owners, size = self.word(threads.OWNERS), count * bits(kind) // 8
            address = self.value(
                f"call i64 {check}(ptr %frame, i64 {owners}, i64 {address}, i64 {size})"
            )
        first = self.value(f"inttoptr i64 {address} to ptr")
        step = f"getelementptr {llvm(kind)}, ptr {first}, i64"
        return [first, *(self.value(f"{step} {i}") for i in range(1, count))]

    def word(self, index):
        return self.value(f"load i64, ptr {self._word_pointer(index)}")

    def _set_word(self, index, value):
        self.line(f"store i64 {value}, ptr {self._word_pointer(index)}")

    def _word_pointer(self, index):
        return self.value(f"getelementptr i64, ptr %frame, i64 {index}")

    # Values

    def line(self, text):
        self._lines.append(text)

    def value(self, expression):
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name} = {expression}")
        return name

    def apply(self, operation, kind, a, b):
        return self.value(f"{operation} {llvm(kind)} {a}, {b}")

    def select(self, test, kind, a, b):
        return self.value(f"select i1 {test}, {llvm(kind)} {a}, {llvm(kind)} {b}")

    def cast(self, operation, value, old, new):
        return self.value(f"{operation} {llvm(old)} {value} to {llvm(new)}")

    def convert(self, value, old, new):
        """The same bits, cut short or extended."""
        if llvm(old) == llvm(new):
            return value
        if bits(old) == bits(new):
            return self.cast("bitcast", value, old, new)
        if old in FLOATS or new in FLOATS:
            between = f"b{bits(old if old in FLOATS else new)}"
            return self.convert(self.convert(value, old, between), between, new)
        if bits(new) < bits(old):
            return self.cast("trunc", value, old, new)
        return self.cast("sext" if old[0] == "s" else "zext", value, old, new)

    def join(self, pieces, kind):
        """One integer from its pieces, lowest first."""
        whole, joined = f"b{bits(kind) * len(pieces)}", 0
        for i, piece in enumerate(pieces):
            moved = self.apply("shl", whole, self.convert(piece, kind, whole), i * bits(kind))
            joined = self.apply("or", whole, joined, moved)
        return joined

    def intrinsic(self, name, kind, *values):
        suffix = kind if kind in FLOATS else llvm(kind)
        return self.call(f"llvm.{name}.{suffix}", kind, *((kind, value) for value in values))

    def call(self, function, kind, *arguments):
        kinds = ", ".join(llvm(k) for k, _ in arguments)
        self._declarations.add(f"declare {llvm(kind)} @{function}({kinds})")
        given = ", ".join(f"{llvm(k)} {value}" for k, value in arguments)
        return self.value(f"call {llvm(kind)} @{function}({given})")
