"""Seeded `__host__ __device__` programs with no undefined behaviour, one statement to a line."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

THREADS = 4
INTEGERS = ("int", "int", "int", "unsigned", "long long", "short", "unsigned char")
TYPES = (*INTEGERS, "float", "double", "bool")
QUALIFIERS = ("__noinline__", "__forceinline__", "")

MAIN = f"""
__global__ void kernel(unsigned* out) {{
  out[threadIdx.x] = top(threadIdx.x * 7 + 1, 2);
  __syncthreads();
  out[threadIdx.x] += 1;  // @end
}}

int main() {{
  unsigned expected[{THREADS}], *out;
  for (int i = 0; i < {THREADS}; ++i) expected[i] = top(i * 7 + 1, 2) + 1;
  cudaMallocManaged(&out, sizeof expected);
  kernel<<<1, {THREADS}>>>(out);
  cudaDeviceSynchronize();
  return memcmp(out, expected, sizeof expected) != 0;
}}
"""


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    is_assignable: bool = True


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = ["#include <cstring>"]
        self.scopes: list[list[Variable]] = []
        self.callees: list[str] = []
        self.names = 0
        self.loops = 0
        self.calls_left = 0

    def line(self, text: str) -> None:
        self.lines.append("  " * len(self.scopes) + text)

    @contextmanager
    def block(self, opening: str, *variables: Variable, closing: str = "}") -> Iterator[None]:
        self.line(f"{opening} {{".strip())
        self.scopes.append(list(variables))
        yield
        self.scopes.pop()
        self.line(closing)

    def visible(self) -> list[Variable]:
        return list({each.name: each for scope in self.scopes for each in scope}.values())

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def word(self, depth: int = 2) -> str:
        """An unsigned expression."""
        choice = self.random.random()
        if depth == 0 or choice < 0.35:
            variable = self.random.choice(self.visible())
            return variable.name if variable.type == "unsigned" else f"(unsigned){variable.name}"
        if choice < 0.45:
            return f"{self.random.randrange(100)}u"
        if choice < 0.55:
            return f"({self.test(0)} ? {self.word(depth - 1)} : {self.word(depth - 1)})"
        return f"({self.word(depth - 1)} {self.random.choice('+-*^&|')} {self.word(depth - 1)})"

    def test(self, depth: int = 1) -> str:
        flags = [each.name for each in self.visible() if each.type == "bool"]
        choice = self.random.random()
        if depth and choice < 0.25:
            return f"({self.test(0)} {self.random.choice(['&&', '||'])} {self.test(0)})"
        if flags and choice < 0.45:
            return self.random.choice(["", "!"]) + self.random.choice(flags)
        relation = self.random.choice(["==", "!=", ">"])
        return f"{self.word(depth)} % {self.random.randint(2, 5)} {relation} 1"

    def value(self, type: str) -> str:
        alike = [each.name for each in self.visible() if each.type == type]
        choice = self.random.random()
        if alike and choice < 0.15:
            return self.random.choice(alike)
        if type == "bool":
            return self.random.choice(["true", "false"]) if choice < 0.35 else self.test()
        if choice < 0.3:
            return str(self.random.randrange(50))
        if alike and choice < 0.4:
            return f"{self.test(0)} ? {self.random.choice(alike)} : {self.random.choice(alike)}"
        if type not in INTEGERS:
            return f"{self.word()} % 64 * 0.25f"
        if self.callees and self.calls_left and not self.loops and choice < 0.6:
            self.calls_left -= 1
            return f"{self.random.choice(self.callees)}({self.word(1)} % 100, {self.word(0)} % 3)"
        return f"{self.word()} % 1000"

    def declaration(self) -> None:
        type = self.random.choice(TYPES)
        outer = [each for scope in self.scopes[1:-1] for each in scope if each.is_assignable]
        name, value = self.fresh("v"), self.value(type)
        # A shadowing name must come first in its block: gdb takes it for declared from the start.
        if (
            outer
            and not self.scopes[-1]
            and self.lines[-1].endswith("{")
            and self.random.random() < 0.3
        ):
            name, value = self.random.choice(outer).name, "1"
        if self.random.random() < 0.1:
            self.line(f"{type} {name};")
            self.line(f"{name} = {value};")
        else:
            self.line(f"{type} {name} = {value};")
        self.scopes[-1].append(Variable(name, type))

    def assignment(self) -> None:
        variable = self.random.choice([each for each in self.visible() if each.is_assignable])
        choice = self.random.random()
        if variable.type != "bool" and choice < 0.15:
            self.line(self.random.choice(["{}++;", "++{};"]).format(variable.name))
        elif variable.type != "bool" and choice < 0.3:
            self.line(f"{variable.name} += {self.word(1)} % 10;")
        else:
            self.line(f"{variable.name} = {self.value(variable.type)};")

    def branch(self, depth: int) -> None:
        with self.block(f"if ({self.test()})"):
            self.statements(depth)
            if self.random.random() < (0.3 if self.loops else 0.1):
                self.line(
                    self.random.choice(["break;", "continue;"])
                    if self.loops
                    else f"return {self.word()};"
                )
        if self.random.random() < 0.5:
            self.lines.pop()
            with self.block("} else"):
                self.statements(depth)

    def loop(self, depth: int) -> None:
        counter = Variable(self.fresh("i"), "int", False)
        name, trips, choice = counter.name, self.random.randint(2, 3), self.random.random()
        self.loops += 1
        if choice < 0.5:
            with self.block(f"for (int {name} = 0; {name} < {trips}; {name}++)", counter):
                self.statements(depth)
        else:
            self.line(f"int {name} = 0;")
            self.scopes[-1].append(counter)
            test = f"while ({name} < {trips})"
            with self.block(test) if choice < 0.8 else self.block("do", closing=f"}} {test};"):
                self.line(f"{name}++;")
                self.statements(depth)
        self.loops -= 1

    def switch(self) -> None:
        with self.block(f"switch ({self.word(1)} % 3)"):
            for label in ("case 0:", "case 1:", "default:"):
                self.line(label)
                self.assignment()
                if self.random.random() < 0.7:
                    self.line("break;")

    def statements(self, depth: int, count: int = 0) -> None:
        for _ in range(count or self.random.randint(1, 3)):
            choice = self.random.random()
            if choice < 0.25:
                self.declaration()
            elif depth == 0 or choice < 0.6:
                self.assignment()
            elif choice < 0.8:
                self.branch(depth - 1)
            elif choice < 0.95:
                self.loop(depth - 1)
            else:
                self.switch()

    def function(self, name: str, qualifier: str, size: int) -> None:
        heading = f"__host__ __device__ {qualifier} unsigned {name}(int first, unsigned levels)"
        self.calls_left = 2
        with self.block(heading, Variable("first", "int"), Variable("levels", "unsigned", False)):
            for _ in range(3):
                self.declaration()
            self.statements(2, size)
            if qualifier == "__noinline__" and name != "top":
                with self.block("if (levels > 1)"):
                    self.line(f"first = {name}({self.word(1)} % 100, levels - 1) % 100;")
            # Most values are used in the end, as in real code.
            used = [each.name for each in self.visible() if self.random.random() < 0.85]
            self.line(f"return {' + '.join(['1u', *(f'(unsigned){each}' for each in used)])};")
        self.callees.append(name)


def random_program(seed: int) -> str:
    writer = Writer(seed)
    for qualifier in writer.random.sample(QUALIFIERS, 2):
        writer.function(writer.fresh("f"), qualifier, 3)
    writer.function("top", "__noinline__", 20)
    return "\n".join(writer.lines) + MAIN
