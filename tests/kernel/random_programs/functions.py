"""Writes the body of one function by filling in the templates of the grammar."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import NamedTuple

from tests.kernel.random_programs import grammar
from tests.kernel.random_programs.declarations import Structs

_HOLE = re.compile(r"\$(\d)(?::(\w+))?|\$(\w+)")
_NOTES = {
    "f32": "0, {}",
    "float": "0, {}",
    "u64": "i64({0}), float({0})",
    "Team": "code_of({}), 0.0",
    "Vec3": "0, {}.y",
}
_NOTES |= dict.fromkeys(["int", "bool", "Rank", "Keys"], "{}, 0.0")
_NOTES |= dict.fromkeys(["Part", "MutPart"], "{}.key, 0.0")
_NOTES |= dict.fromkeys(grammar.OPTIONALS, "{} is None, 0.0")
_NOTES |= {"Entry": "{0}.count, {0}.weight", "Parts": "{0}[-1].key, len({0})"}
_NOTES |= {"TwoParts": "{0}[0].key, {0}[1].key", "Span": "{0}[0].key, {0}[1].key"}
_NOTES |= {"whole": "{0}.part.key, {0}.parts[1].key"}
_NOTES |= {"Pair": "{0}[0], {0}[1]", "Ints": "width.int(sum({0})), len({0})", "Floats": "len({0}), {0}[0]"}


class Parameter(NamedTuple):
    name: str
    type: str
    has_default: bool = False
    is_keyword_only: bool = False


class Signature(NamedTuple):
    name: str  # of a method, it starts with the hole of its receiver
    parameters: list[Parameter] | None  # None: a property
    result: str


@dataclass
class TemplateSet:
    """What one program may use. Each has only some of the templates, so that rare ones meet more often."""

    structs: Structs
    expressions: dict[str, list[str]]
    simple_statements: list[str]
    compound_statements: list[str]
    helpers: list[Signature]


class _Unavailable(Exception):
    """Nothing here can fill a hole."""


class BodyGenerator:
    def __init__(self, random: Random, template_set: TemplateSet, variables: dict[str, str], result: str) -> None:
        self.random = random
        self.template_set = template_set
        self.result = result
        self.variables = dict(variables)  # the type of each that is sure to have a value
        self._numbers = count()
        self._nesting = 0
        self._loops = 0

    def lines(self, statements: int) -> list[str]:
        """It notes its parameters too, as a reference among them must still show the right struct at the end."""
        return [*self._block(statements, notes_all=True), self._return()]

    # Statements

    def _block(self, statements: int, notes_all: bool = False) -> list[str]:
        """It ends by noting the variables that it has set, or their values would not be seen."""
        outer = dict(self.variables)
        self._nesting += 1
        lines = [line for _ in range(statements) for line in self._statement()]
        self._nesting -= 1
        if "trace" in outer:
            noted = [
                name for name, type in self.variables.items() if (notes_all or name not in outer) and type in _NOTES
            ]
            lines += [f"note(trace, {_NOTES[self.variables[name]].format(name)})" for name in noted]
        self.variables = outer
        return lines

    def _statement(self) -> list[str]:
        is_compound = self._nesting < 3 and self.random.random() < 0.5 / self._nesting
        templates = self.template_set.compound_statements if is_compound else self.template_set.simple_statements
        before = dict(self.variables)
        for template in self.random.sample(templates, len(templates)):
            try:
                return self._fill_statement(template)
            except _Unavailable:
                self.variables = dict(before)
        return ["pass"]

    def _fill_statement(self, template: str) -> list[str]:
        lines: list[str] = []
        names: dict[str, str] = {}
        outer: list[dict[str, str]] = []  # the variables at each lesser indentation
        for line in template.split("\n"):
            text = line.lstrip()
            indentation = len(line) - len(text)
            while len(outer) > indentation:
                self.variables = outer.pop()
            declared: dict[str, str] = {}
            lines += ["    " * indentation + each for each in self._fill_line(text, names, declared)]
            if text.endswith(":"):
                outer.append(dict(self.variables))
            self.variables |= declared
        self.variables = outer[0] if outer else self.variables
        return lines

    def _fill_line(self, text: str, names: dict[str, str], declared: dict[str, str]) -> list[str]:
        if text in ("$block", "$loop_block"):
            self._loops += text == "$loop_block"
            lines = self._block(self.random.randint(1, 3))
            self._loops -= text == "$loop_block"
            return lines
        if text == "$jump" and not self._loops:
            raise _Unavailable
        if text == "$jump":
            return [self.random.choice(["break", "continue"])]
        if text == "$return":
            return [self._return()]
        return [self._fill(text, self.random.choice([1, 2, 2, 3]), names, declared)]

    def _return(self) -> str:
        return "return" if self.result == "None" else f"return {self.expression(self.result, 2)}"

    # Expressions

    def _fill(self, template: str, depth: int, names: dict[str, str], declared: dict[str, str]) -> str:
        def fill(hole: re.Match[str]) -> str:
            number, type, name = hole.groups()
            if name:
                return self.expression(name, depth)
            variable = names.setdefault(number, f"v{next(self._numbers)}")
            if type:
                declared[variable] = type
            return variable

        return _HOLE.sub(fill, template)

    def _any_of(self, templates: list[str], depth: int) -> str:
        for template in self.random.sample(templates, len(templates)):
            try:
                return self._fill(template, depth, {}, {})
            except _Unavailable:
                continue
        raise _Unavailable

    def expression(self, hole: str, depth: int) -> str:
        if depth < -3:
            raise _Unavailable
        if hole in grammar.EXPRESSIONS:
            text = self._value(hole, depth)
            return f"width.{hole}(({text}))" if hole in grammar.NUMBERS else f"({text})"
        if hole in grammar.CHOICES:
            return f"({self._any_of(grammar.CHOICES[hole], depth)})"
        if hole in grammar.LITERALS:
            text = self.random.choice(grammar.LITERALS[hole])
            return f"({text})" if text.startswith("-") and text != "-" else text
        if hole in ("whole", "store", "trace"):
            return self._variable(hole)
        if hole == "construction":
            fields = self.template_set.structs.part
            return self._call(Signature("Part", [Parameter(name, type, True) for name, type, _ in fields], ""), depth)
        if hole == "Whole":
            return self._any_of(["Whole(parts=($Part, Part($int), $construction))", "copy($whole)"], 1)
        type, kind = hole.split("_")
        fillers: dict[str, Callable[[], str]] = {
            "variable": lambda: self._variable(type),
            "field": lambda: self._field(type, depth, is_written=False),
            "place": lambda: self._field(type, depth, is_written=True),
            "call": lambda: self._helper_call(type, depth),
        }
        return fillers[kind]()

    def _value(self, type: str, depth: int) -> str:
        choices = [(f"${type}_variable", 4), (f"${type}_field", 3), (self.random.choice(grammar.LITERALS[type]), 1)]
        if depth > 0:
            choices += [(self.random.choice(self.template_set.expressions[type]), 12), (f"${type}_call", 3)]
        for template, _ in sorted(choices, key=lambda choice: self.random.expovariate(choice[1])):
            try:
                return self._fill(template, depth - 1, {}, {})
            except _Unavailable:
                continue
        raise _Unavailable

    def _variable(self, type: str) -> str:
        names = [name for name, each in self.variables.items() if each == type]
        if not names:
            raise _Unavailable
        return self.random.choice(names)

    def _field(self, type: str, depth: int, is_written: bool) -> str:
        structs = self.template_set.structs
        if type in ("Part", "MutPart"):
            parts = ["$whole.part", "$whole.parts[$index]", "$whole.parts[$index]", "$store.items[$index]"]
            parts += ["$Span_variable[$int & 1]"]
            return self._any_of(parts, depth - 1)
        owner = "$MutPart_variable" if is_written else "$Part"
        fields = [f"$whole.{each.name}" for each in structs.whole if each.type == type]
        fields += [
            f"{part}.{each.name}" for each in structs.part if each.type == type for part in (owner, "$Part_field")
        ]
        fields += ["$whole.numbers[$index]", "$store.counts[$index]"] if type == "int" else []
        fields += ["$whole.reals[$index]"] if type == structs.reals else []
        return self._any_of(fields, depth - 1)

    def _helper_call(self, type: str, depth: int) -> str:
        helpers = [each for each in self.template_set.helpers if type in (each.result, "any")]
        if not helpers:
            raise _Unavailable
        return self._call(self.random.choice(helpers), depth)

    def _call(self, signature: Signature, depth: int) -> str:
        """Some arguments by position, the rest by keyword in any order; some that have a default are left out."""
        if signature.parameters is None:
            return self._fill(signature.name, depth - 1, {}, {})
        positional = self.random.randint(0, len(signature.parameters))
        arguments, keywords = [], []
        for at, parameter in enumerate(signature.parameters):
            hole = "$by_f32" if parameter.type == "f32" and self.random.random() < 0.3 else f"${parameter.type}"
            if at < positional and not parameter.is_keyword_only:
                arguments.append(hole)
            elif not parameter.has_default or self.random.random() < 0.5:
                keywords.append(f"{parameter.name}={hole}")
        self.random.shuffle(keywords)
        return self._fill(f"{signature.name}({', '.join(arguments + keywords)})", depth - 1, {}, {})
