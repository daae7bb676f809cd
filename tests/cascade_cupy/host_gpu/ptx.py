"""Reading the PTX that NVRTC writes: functions, variables and instructions."""

import re
from typing import NamedTuple

VARIABLE = re.compile(
    r"(?P<extern>\.extern )?\.(?P<space>shared|global|const|local|param) (?:\.align \d+ )?"
    r"\.[busf](?P<bits>\d+) (?:\.ptr (?:\.\w+ )*\d+ )?(?P<name>[\w$]+)"
    r"(?:\[(?P<count>\d*)\])?(?: = \{?(?P<values>[^;}]*))?"
)
FUNCTION = re.compile(
    r"\.(?:entry|func) +(?:\((?P<result>[^)]*)\) )?(?P<name>[\w$]+)\s*"
    r"(?:\((?P<parameters>[^)]*)\))?(?P<directives>[^{;]*)\n\{\n(?P<body>.*?)\n\}\n\s*(?=\.|\Z)",
    re.DOTALL,
)
STATEMENT = re.compile(r"[\w$]+:(?!:)|[@.a-z][^;]*;")
INSTRUCTION = re.compile(r"(?:@(\S+) )?([^\s;]+) ?(.*);")
OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s]+")
TYPE = re.compile(r"[busf](8|16|32|64)|pred")


class Variable(NamedTuple):
    space: str
    name: str
    size: int  # in bytes; 0 for dynamic shared memory
    initial: bytes


class Instruction(NamedTuple):
    """`@%p1 add.rn.f32 a, b, c` has guard %p1, name add, modifiers [rn] and types [f32]."""

    guard: str | None
    name: str
    modifiers: list[str]
    types: list[str]
    operands: list[str]


class Function(NamedTuple):
    parameters: list[Variable]  # a device function's result comes first
    most_threads: int
    variables: list[Variable]
    body: list[Instruction | str]  # a string is a label


class Module:
    def __init__(self, text):
        text = re.sub(r"[ \t]+", " ", re.sub(r"//.*", "", text))
        self._functions = {found["name"]: found for found in FUNCTION.finditer(text)}
        self.variables = [v for v in _variables(FUNCTION.sub("", text)) if v.space != "param"]

    def function(self, name):
        found = self._functions[name]
        bound = re.search(r"\.maxntid (\d+)", found["directives"])
        statements = [" ".join(s.split()) for s in STATEMENT.findall(found["body"])]
        return Function(
            _variables(f"{found['result']} {found['parameters']}"),
            int(bound[1]) if bound else 1024,
            _variables(found["body"]),
            [_statement(s) for s in statements if not s.startswith(".")],
        )


def _variables(text):
    variables = []
    for found in VARIABLE.finditer(text):
        width = int(found["bits"]) // 8
        size = 0 if found["extern"] else width * int(found["count"] or 1)
        # An initial value that is another variable's address is left out: only printf uses one.
        words = re.findall(r"(?<![\w$])-?\d\w*", found["values"] or "")
        initial = b"".join((literal(w) % 256**width).to_bytes(width, "little") for w in words)
        variables.append(Variable(found["space"], found["name"], size, initial))
    return variables


def _statement(text):
    if text.endswith(":"):
        return text[:-1]
    guard, opcode, operands = INSTRUCTION.fullmatch(text).groups()
    name, *suffixes = opcode.split(".")
    modifiers = [s for s in suffixes if not TYPE.fullmatch(s)]
    types = [s for s in suffixes if TYPE.fullmatch(s)]
    return Instruction(guard, name, modifiers, types, OPERAND.findall(operands))


def literal(text):
    """An integer, or the bits of a float such as 0f3F800000."""
    return int(text[2:], 16) if text[:2] in ("0f", "0d") else int(text.rstrip("U"), 0)


def members(operand):
    """The parts of `{a, b}` or `(a, b)`. Any other operand is its own only part."""
    return operand.strip("{}()").replace(",", " ").split()
