"""What each PTX instruction means, as LLVM's text. `out` is a translate.Writer.

Only what CuPy's kernels and ours use is here, and anything else is refused by name. Approximate
instructions are computed exactly, and subnormal numbers are not flushed to zero.
"""

from . import threads
from .ptx import members

FLOATS = {"f16": "half", "f32": "float", "f64": "double"}
ROUNDINGS = {"rni": "roundeven", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
UNSIGNED_TESTS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}


def bits(kind):
    return 1 if kind == "pred" else int(kind[1:])


def llvm(kind):
    return FLOATS.get(kind) or f"i{bits(kind)}"


def widened(kind):
    return f"{kind[0]}{2 * bits(kind)}"


def translate(out, instruction):
    if instruction.name in EFFECTS:
        EFFECTS[instruction.name](out, instruction)
    elif instruction.name in VALUES and not {"cc", "sat"} & set(instruction.modifiers):
        kind = instruction.types[-1]
        target, *sources = instruction.operands
        values = [out.read(source, kind) for source in sources]
        out.write(target, VALUES[instruction.name](out, instruction, kind, *values), kind)
    else:
        raise NotImplementedError(f"no translation for {instruction}")


# Instructions whose operands and result are all of one type.


def _operator(for_integers, for_floats=None):
    def operate(out, instruction, kind, a, b):
        return out.apply(for_floats if kind in FLOATS else for_integers, kind, a, b)

    return operate


def _divide(out, instruction, kind, a, b):
    if kind in FLOATS:
        return out.apply("fdiv", kind, a, b)
    # The host traps on a zero divisor, where a card gives an arbitrary value.
    divisor = out.select(out.apply("icmp eq", kind, b, 0), kind, 1, b)
    return out.apply(kind[0] + instruction.name, kind, a, divisor)


def _extreme(out, instruction, kind, a, b):
    if kind not in FLOATS:
        return out.intrinsic(kind[0] + instruction.name, kind, a, b)
    suffix = "imum" if "NaN" in instruction.modifiers else "num"
    return out.intrinsic(instruction.name + suffix, kind, a, b)


def _fused(out, instruction, kind, a, b, c):
    if "rm" not in instruction.modifiers:
        return out.intrinsic("fma", kind, a, b, c)
    # Rounding down, by which expf finds an exponent. Its results are positive.
    exact = out.intrinsic("fma", "f64", *(out.cast("fpext", v, kind, "f64") for v in (a, b, c)))
    kept = out.apply("and", "b64", out.convert(exact, "f64", "b64"), -1 << (52 - 23))
    return out.cast("fptrunc", out.convert(kept, "b64", "f64"), "f64", kind)


def _negate(out, instruction, kind, a):
    return out.value(f"fneg {llvm(kind)} {a}") if kind in FLOATS else out.apply("sub", kind, 0, a)


def _absolute(out, instruction, kind, a):
    if kind in FLOATS:
        return out.intrinsic("fabs", kind, a)
    return out.intrinsic("smax", kind, a, out.apply("sub", kind, 0, a))


VALUES = {
    "add": _operator("add", "fadd"),
    "sub": _operator("sub", "fsub"),
    "and": _operator("and"),
    "or": _operator("or"),
    "xor": _operator("xor"),
    "not": lambda out, _, kind, a: out.apply("xor", kind, a, -1),
    "div": _divide,
    "rem": _divide,
    "min": _extreme,
    "max": _extreme,
    "fma": _fused,
    "neg": _negate,
    "abs": _absolute,
    "rcp": lambda out, _, kind, a: out.apply("fdiv", kind, 1.0, a),
    "copysign": lambda out, _, kind, sign, size: out.intrinsic("copysign", kind, size, sign),
    "sqrt": lambda out, _, kind, a: out.intrinsic("sqrt", kind, a),
    "ex2": lambda out, _, kind, a: out.intrinsic("exp2", kind, a),
    "popc": lambda out, _, kind, a: out.intrinsic("ctpop", kind, a),
}


# The rest read and write their own operands.


def _multiply(out, instruction):
    """mul, and mad, which adds its last operand."""
    (kind,), (target, a, b, *added) = instruction.types, instruction.operands
    a, b = out.read(a, kind), out.read(b, kind)
    if kind in FLOATS:
        assert not added, instruction
        product = out.apply("fmul", kind, a, b)
    elif "lo" in instruction.modifiers:
        product = out.apply("mul", kind, a, b)
    else:
        wide = widened(kind)
        product = out.apply("mul", wide, out.convert(a, kind, wide), out.convert(b, kind, wide))
        if "hi" in instruction.modifiers:
            product = out.convert(out.apply("lshr", wide, product, bits(kind)), wide, kind)
        else:
            kind = wide
    if added:
        product = out.apply("add", kind, product, out.read(added[0], kind))
    out.write(target, product, kind)


def _shifted(out, left, kind, value, count):
    """A count past the width shifts everything out, where LLVM leaves the result undefined."""
    limited = out.convert(out.intrinsic("umin", "u32", count, bits(kind) - 1), "u32", kind)
    if kind[0] == "s" and not left:
        return out.apply("ashr", kind, value, limited)
    moved = out.apply("shl" if left else "lshr", kind, value, limited)
    return out.select(out.apply("icmp ult", "u32", count, bits(kind)), kind, moved, 0)


def _shift(out, instruction):
    (kind,), (target, a, count) = instruction.types, instruction.operands
    left = instruction.name == "shl"
    out.write(target, _shifted(out, left, kind, out.read(a, kind), out.read(count, "u32")), kind)


def _insert_field(out, instruction):
    (kind,), (target, a, b, *field) = instruction.types, instruction.operands
    start, length = (out.read(operand, "u32") for operand in field)
    ones = out.apply("sub", kind, _shifted(out, True, kind, 1, length), 1)
    mask, base = _shifted(out, True, kind, ones, start), out.read(b, kind)
    changes = out.apply("xor", kind, base, _shifted(out, True, kind, out.read(a, kind), start))
    out.write(target, out.apply("xor", kind, base, out.apply("and", kind, changes, mask)), kind)


def _compare(out, instruction):
    (kind,), (test, *_) = instruction.types, instruction.modifiers
    target, a, b = instruction.operands
    if kind in FLOATS:  # a final u makes the test true of NaN
        ordered = f"u{test[:2]}" if test.endswith("u") else f"o{test}"
        operation = "fcmp " + {"nan": "uno", "num": "ord"}.get(test, ordered)
    elif test in ("eq", "ne"):
        operation = f"icmp {test}"
    else:
        operation = f"icmp {kind[0]}{UNSIGNED_TESTS.get(test, test)}"
    out.write(target, out.apply(operation, kind, out.read(a, kind), out.read(b, kind)), "pred")


def _select(out, instruction):
    (kind,), (target, a, b, test) = instruction.types, instruction.operands
    chosen = out.select(out.read(test, "pred"), kind, out.read(a, kind), out.read(b, kind))
    out.write(target, chosen, kind)


def _move(out, instruction):
    """A copy. Either side may be a list of the value's pieces, lowest first."""
    (kind,), (targets, sources) = instruction.types, map(members, instruction.operands)
    if len(targets) == len(sources):
        out.write(targets[0], out.read(sources[0], kind), kind)
        return
    piece = f"b{bits(kind) // max(len(targets), len(sources))}"
    if len(sources) > 1:
        out.write(targets[0], out.join([out.read(s, piece) for s in sources], piece), kind)
        return
    whole = out.read(sources[0], kind)
    for i, target in enumerate(targets):
        moved = out.apply("lshr", kind, whole, i * bits(piece))
        out.write(target, out.convert(moved, kind, piece), piece)


def _convert(out, instruction):
    (new, old), (target, source) = instruction.types, instruction.operands
    value = out.read(source, old)
    for rounding in ROUNDINGS.keys() & instruction.modifiers:
        value = out.intrinsic(ROUNDINGS[rounding], old, value)
    if old in FLOATS and new not in FLOATS:
        value = out.call(f"llvm.fpto{new[0]}i.sat.{llvm(new)}.{old}", new, (old, value))
    elif new in FLOATS and old not in FLOATS:
        value = out.cast(f"{old[0]}itofp", value, old, new)
    elif new in FLOATS and new != old:
        value = out.cast("fpext" if bits(new) > bits(old) else "fptrunc", value, old, new)
    else:
        value = out.convert(value, old, new)
    if "sat" in instruction.modifiers:
        value = out.intrinsic("minnum", new, out.intrinsic("maxnum", new, value, 0.0), 1.0)
    out.write(target, value, new)


def _convert_address(out, instruction):
    """Shared addresses count from the block's memory. Every other kind is the host's own."""
    target, source = instruction.operands
    address = out.read(source, "u64")
    if "shared" in instruction.modifiers:
        operation = "sub" if "to" in instruction.modifiers else "add"
        address = out.apply(operation, "u64", address, out.word(threads.SHARED))
    out.write(target, address, "u64")


def _load(out, instruction):
    (kind,), (targets, place) = instruction.types, instruction.operands
    pointers = out.pointers(place, instruction.modifiers, kind, len(members(targets)))
    for target, pointer in zip(members(targets), pointers, strict=True):
        out.write(target, out.value(f"load {llvm(kind)}, ptr {pointer}"), kind)


def _store(out, instruction):
    (kind,), (place, sources) = instruction.types, instruction.operands
    pointers = out.pointers(place, instruction.modifiers, kind, len(members(sources)))
    for source, pointer in zip(members(sources), pointers, strict=True):
        out.line(f"store {llvm(kind)} {out.read(source, kind)}, ptr {pointer}")


def _shuffle(out, instruction):
    """A lane reads another's value, or its own if that lane lies past the end of its segment."""
    targets, value, distance, segment, _ = instruction.operands
    mode, segment = instruction.modifiers[1], out.read(segment, "u32")
    lane, distance = out.lane(), out.apply("and", "u32", out.read(distance, "u32"), 31)
    fixed = out.apply("and", "u32", out.apply("lshr", "u32", segment, 8), 31)
    free, first = out.apply("xor", "u32", fixed, 31), out.apply("and", "u32", lane, fixed)
    end = out.apply("or", "u32", first, out.apply("and", "u32", segment, free))
    other = out.apply({"up": "sub", "bfly": "xor"}[mode], "u32", lane, distance)
    inside = out.apply("icmp sge" if mode == "up" else "icmp sle", "u32", other, end)
    offered, (target, *flags) = out.read(value, "b32"), targets.split("|")
    for flag in flags:
        out.write(flag, inside, "pred")
    out.write(target, out.exchange(offered, out.select(inside, "u32", other, lane)), "b32")


def _barrier(out, instruction):
    if "warp" in instruction.modifiers:
        out.exchange(0, out.lane())
    elif instruction.operands == ["0"] and "sync" in instruction.modifiers:
        out.pause(threads.AT_BARRIER)
    else:
        raise NotImplementedError(instruction)


EFFECTS = {
    "mul": _multiply,
    "mad": _multiply,
    "shl": _shift,
    "shr": _shift,
    "bfi": _insert_field,
    "setp": _compare,
    "selp": _select,
    "mov": _move,
    "cvt": _convert,
    "cvta": _convert_address,
    "ld": _load,
    "st": _store,
    "shfl": _shuffle,
    "bar": _barrier,
    "bra": lambda out, instruction: out.jump(instruction.operands[0]),
    "call": lambda out, instruction: out.inline(*instruction.operands),
    "ret": lambda out, _: out.leave(),
}
