"""A few lines of PyTorch, drawn from a seed, and what eager PyTorch makes of them."""

import linecache
import random
import re
import string
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F

import random_steps

FLOATS = [torch.float32] * 6 + [torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.int64, torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8]
NUMBERS = ["0", "1", "2", "-1", "3", "0.5", "-2.5", "0.1", "1.0", "7"]
EXTREMES = [
    "1e30",
    "-1e30",
    "1e-30",
    "1e20",
    "70000.0",
    "1e-7",
    "float('inf')",
    "-float('inf')",
    "300",
    "2**31",
]
MAX_ELEMENTS = 2000
ORDERED = re.compile(r" @ |\.(sum|prod|linear|conv\dd)\(")
NAME = re.compile(r"\b[xwv]\d+\b")


def is_representable(x, dtype):
    """C++ leaves the cast of a float that an integer type cannot hold undefined."""
    if not x.is_floating_point() or dtype.is_floating_point or dtype == torch.bool:
        return True
    return bool((x.double().abs() < 2.0**31).all())


def with_marked_uses(line):
    made, equals, expression = line.partition(" = ")
    return made + equals + NAME.sub(r"use(\g<0>)", expression) if NAME.fullmatch(made) else line


def with_jittered_gradient(x, jitter):
    """Each use of a value gives it a rounded gradient, and those may cancel."""
    if not x.requires_grad:
        return x
    alias = torch.ops.aten.alias(x)
    alias.register_hook(lambda gradient: gradient if gradient is None else jitter(gradient))
    return alias


@dataclass(frozen=True)
class Source:
    """An input, xN, or a buffer, wN."""

    name: str
    shape: tuple
    dtype: torch.dtype
    seed: int
    values: str = "normal"  # or "ties", which has many zeros and equal values, or "extreme"
    dynamic: bool = False  # in its first dimension

    def make(self, rows=None):
        shape = (rows, *self.shape[1:]) if self.dynamic and rows is not None else self.shape
        generator = torch.Generator().manual_seed(self.seed)
        values = torch.randn(shape, generator=generator, dtype=torch.float64)
        if self.dtype == torch.bool:
            return values > 0
        if not self.dtype.is_floating_point:
            return (values * 4).long().to(self.dtype)
        if self.values == "extreme":
            values *= 10.0 ** torch.randint(-12, 13, (), generator=generator)
        return ((values * 2).round() / 2 + 0.0 if self.values == "ties" else values).to(self.dtype)


@dataclass(frozen=True)
class Step:
    line: str
    rounds: bool


@dataclass(frozen=True)
class Program:
    seed: int
    sources: tuple
    steps: tuple
    outputs: tuple
    other_rows: int  # the dynamic size in a second call

    def text(self):
        names = ", ".join(source.name for source in self.sources)
        body = [step.line for step in self.steps] + [f"return {', '.join(self.outputs)},"]
        return f"def forward({names}):\n" + "".join(f"    {line}\n" for line in body)

    def describe(self):
        notes = (
            f"# {s.name}: {s.dtype}{list(s.shape)}, {s.values}"
            + (f", dynamic (then {self.other_rows})" if s.dynamic else "")
            for s in self.sources
        )
        return "\n".join([*notes, self.text()])

    def function(self):
        """Its file's name is how errors, PyTorch's and taper's, tell it from the others of an export."""
        path, text, scope = f"program_{self.seed}.py", self.text(), {"torch": torch, "F": F}
        linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
        exec(compile(text, path, "exec"), scope)
        return scope["forward"]

    def tensors(self, rows=None):
        return {source.name: source.make(rows) for source in self.sources}

    def run(self, tensors, jitter=None):
        """Gives all its variables. `jitter` changes the operands and the result of each step that rounds."""
        scope = {"torch": torch, "F": F} | {name: tensor.clone() for name, tensor in tensors.items()}
        scope["use"] = lambda x: with_jittered_gradient(x, jitter)
        for step in self.steps:
            if not (jitter and step.rounds):
                exec(with_marked_uses(step.line) if jitter else step.line, scope)
                continue
            result, *operands = NAME.findall(step.line)
            own = scope | {name: jitter(scope[name]) for name in set(operands)}
            exec(with_marked_uses(step.line), own)
            scope[result] = jitter(own[result])
        return {name: value for name, value in scope.items() if NAME.fullmatch(name)}

    def simplifications(self):
        """Programs with a step, an output or a source less. Some of them do not run."""
        for at, step in reversed(list(enumerate(self.steps))):
            rest = self.steps[:at] + self.steps[at + 1 :]
            made, *operands = NAME.findall(step.line)
            if not step.line.startswith(f"{made} = "):
                yield replace(self, steps=rest)
                continue
            for operand in dict.fromkeys(operands):
                steps = tuple(replace(s, line=re.sub(rf"\b{made}\b", operand, s.line)) for s in rest)
                outputs = tuple(dict.fromkeys(operand if name == made else name for name in self.outputs))
                yield replace(self, steps=steps, outputs=outputs)
        for name in self.outputs if len(self.outputs) > 1 else ():
            yield replace(self, outputs=(name,))
        used = set(NAME.findall(self.text().partition("\n")[2]))
        if any(source.name not in used for source in self.sources):
            yield replace(self, sources=tuple(source for source in self.sources if source.name in used))


class Writer:
    """Draws a program, and runs each line as it goes to learn what the next may use."""

    def __init__(self, seed, dynamic):
        self.random = random.Random(seed)
        self.seed, self.sources, self.steps, self.scope = seed, [], [], {}
        self.extreme = self.random.random() < 0.2
        sizes = [1, 2, 2, 3, 3, 4, 4, 5, 8, 17] + [0] * (self.random.random() < 0.2)
        shape = self.random.choices(sizes, k=self.random.choice([1, 2, 2, 2, 3, 3, 4]))
        if dynamic:
            shape[0] = self.random.choice([4, 6])
        dtypes = FLOATS * 2 + INTEGERS + [torch.bool]
        dtype = self.random.choice(dtypes)
        self.add_source("x", shape, dtype, dynamic)
        for _ in range(self.random.randrange(3)):
            kind = self.random.choice("xxw")
            dropped = self.random.choice([0, 0, 1, len(shape)])
            if dynamic and kind == "w":
                dropped = max(dropped, 1)
            own = dtype if self.random.random() < 0.6 else self.random.choice(dtypes)
            self.add_source(kind, shape[dropped:], own, dynamic and not dropped)

    def add_source(self, kind, shape, dtype, dynamic=False):
        values = self.random.choice(["normal", "normal", "ties"] + ["extreme"] * self.extreme)
        name = f"{kind}{len(self.sources)}"
        self.sources.append(Source(name, tuple(shape), dtype, self.random.getrandbits(31), values, dynamic))
        self.scope[name] = self.sources[-1].make()
        return name

    def fill(self, field, a):
        choose, x = self.random.choice, self.scope[a]
        width = x.shape[-1] if x.dim() else 1
        fields = {
            "a": lambda: a,
            "b": lambda: choose(list(self.scope)),
            "c": lambda: choose(list(self.scope)),
            "d": lambda: self.random.randrange(-1, max(x.dim(), 1)),  # a dimension
            "i": lambda: choose([0, 1, -1]),
            "n": lambda: choose([1, 2, 3]),
            "m": lambda: choose(["2", "3", "-3", "0.75"]),  # a divisor
            "k": lambda: choose(NUMBERS + EXTREMES * self.extreme),
            "float": lambda: choose(FLOATS[5:]),
            "integer": lambda: choose(INTEGERS),
            "slice": lambda: choose(["1:", ":-1", "::2", "1::2", ":1", "-2:", "1:1", "1:3"]),
            "index": lambda: choose(["torch.tensor([0])", "torch.tensor([1, 0])"]),
            "size": lambda: choose(random_steps.SIZES).format(a=a),
            "vector": lambda: self.add_source("w", [width], x.dtype),
            "matrix": lambda: self.add_source("w", [width, width], x.dtype),
            "filters": lambda: self.add_source("w", [3, x.shape[1] if x.dim() > 1 else 1, 3, 3], x.dtype),
        }
        return str(fields[field]())

    def try_step(self):
        kinds, weights = zip(*random_steps.KINDS, strict=True)
        kind = self.random.choices(kinds, weights)[0]
        names = list(self.scope)
        a = names[-1] if self.random.random() < 0.6 else self.random.choice(names)
        known = len(self.sources)
        parts = string.Formatter().parse(self.random.choice(kind))
        line = "".join(text + (self.fill(field, a) if field else "") for text, field, _, _ in parts)
        made = None if kind is random_steps.WRITES else f"v{len(self.steps)}"
        line = f"{made} = {line}" if made else line
        scope = {"torch": torch, "F": F} | self.scope
        try:
            if not made and self.is_undefined(a, NAME.findall(line)):
                raise RuntimeError
            exec(line, scope)
            if ".type_as(" in line and made and not is_representable(self.scope[a], scope[made].dtype):
                raise RuntimeError
            if ORDERED.search(line) and self.may_overflow(line, made):
                raise RuntimeError
            if made and not (scope[made].numel() <= MAX_ELEMENTS and scope[made].dim() <= 6):
                raise RuntimeError
        except (RuntimeError, IndexError, ValueError, TypeError, OverflowError, ZeroDivisionError):
            for source in self.sources[known:]:
                del self.scope[source.name]
            del self.sources[known:]
            return
        self.steps.append(Step(line, kind is random_steps.ROUNDED))
        if made:
            self.scope[made] = scope[made]

    def may_overflow(self, line, made):
        """Whether some order of a sum or a product of finite numbers overflows, so that the order decides."""
        operands = {name: self.scope[name] for name in NAME.findall(line)[1:]}
        if not all(x.dtype == torch.float32 and x.isfinite().all() for x in operands.values()):
            return False
        scope = {"torch": torch, "F": F} | {name: x.abs().clamp(min=1) for name, x in operands.items()}
        exec(line, scope)
        return bool(scope[made].isinf().any())

    def is_undefined(self, target, names):
        """Whether a write's result would depend on the order in which PyTorch visits the elements."""
        x, reach = self.scope[target], 0
        for stride, size in sorted(zip(x.stride(), x.shape, strict=True)):
            if size > 1 and 0 < stride <= reach:
                return True
            reach += stride * (size - 1)
        memory = x.untyped_storage().data_ptr()
        return any(n != target and self.scope[n].untyped_storage().data_ptr() == memory for n in names)

    def program(self):
        length = self.random.randint(3, 8)
        for _ in range(20 * length):
            if len(self.steps) < length:
                self.try_step()
        # A result that is no output may be fused away, and one that is shows the writes that have reached it.
        read = {name for step in self.steps for name in NAME.findall(step.line)[1:]}
        outputs = [n for n in self.scope if n not in read or self.random.random() < 0.3] or list(self.scope)
        rows = self.random.choice([0, 1, 1, 2, 3, 8, 10])
        return Program(self.seed, tuple(self.sources), tuple(self.steps), tuple(outputs), rows)


def draw(seed, dynamic):
    return Writer(seed, dynamic).program()
