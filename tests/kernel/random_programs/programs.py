"""A random program, and inputs for it, from a seed."""

import ast
import re
from random import Random
from typing import NamedTuple

import numpy as np

from tests.kernel.random_programs import grammar
from tests.kernel.random_programs.declarations import DEFAULTS, Structs
from tests.kernel.random_programs.functions import BodyGenerator, Parameter, Signature, TemplateSet
from tests.kernel.random_programs.outcomes import Inputs

INPUTS = 8  # for each program
_CONTEXT = {"whole": "Mut[Whole]", "trace": "Mut[Trace]", "store": "Mut[Store]"}
_RESULTS = [each for each in grammar.ANNOTATIONS if each != "Span"] + ["int", "int", "float", "Part", "Whole", "None"]
_METHODS = [
    ("@property\n@jit\ndef worth(self)", "Part", "worth", None),
    ("@jit\ndef scaled(self, by: int = 2)", "Part", "scaled", [Parameter("by", "int", True)]),
    ('@jit\ndef bump(self: Mut["Part"], by: int)', "MutPart", "bump", [Parameter("by", "int")]),
]


class Program(NamedTuple):
    """`main` takes `whole`, `trace` and perhaps `store`. Unless it is a system, it also takes and returns numbers."""

    source: str  # with the marks of widths
    is_system: bool
    inputs: list[Inputs]


def generate_program(seed: int) -> Program:
    random = Random(seed)
    template_set = _choose_templates(random)
    is_system = random.random() < 0.25
    context = ["whole", "trace", "store"] if random.random() < 0.4 else ["whole", "trace"]
    methods = _method(random, template_set) if random.random() < 0.3 else []
    lines = [template_set.structs.source(methods)]
    for number in range(random.choice([0, 1, 1, 2, 3])):
        lines += _helper(random, template_set, f"helper_{number}", context)
    numbers = {} if is_system else {f"a{at}": each for at, each in enumerate(random.choices(grammar.FIELD_TYPES, k=4))}
    result = "None" if is_system else random.choice(grammar.FIELD_TYPES)
    parameters = {name: _CONTEXT[name] for name in context} | numbers
    body = BodyGenerator(random, template_set, {name: name for name in context} | numbers, result)
    lines.append(f"def main({', '.join(f'{name}: {each}' for name, each in parameters.items())}) -> {result}:")
    lines += _indented(body.lines(random.randint(3, 7)))
    inputs = [_input(random, template_set.structs, numbers, "store" in context) for _ in range(INPUTS)]
    return Program(ast.unparse(ast.parse("\n".join(lines))), is_system, inputs)


def _choose_templates(random: Random) -> TemplateSet:
    is_about_structs = random.random() < 0.35

    def some(templates: list[str]) -> list[str]:
        of_structs = [each for each in templates if re.search(r"Part|[wW]hole|parts|items|_call", each)]
        if is_about_structs and of_structs:
            return [*of_structs, *random.sample(templates, len(templates) // 8)]
        return random.sample(templates, max(int(len(templates) * random.uniform(0.2, 0.8)), 1))

    expressions = {type: some(templates) for type, templates in grammar.EXPRESSIONS.items()}
    return TemplateSet(
        Structs(random), expressions, some(grammar.SIMPLE_STATEMENTS), some(grammar.COMPOUND_STATEMENTS), []
    )


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _method(random: Random, template_set: TemplateSet) -> list[str]:
    """Of `Part`: a property, a method that reads or one that writes."""
    result = random.choice(grammar.NUMBERS)
    head, receiver, name, parameters = random.choice(_METHODS)
    signature = Signature(f"${receiver}.{name}", parameters, result)
    variables = {"self": receiver} | {each.name: each.type for each in signature.parameters or ()}
    lines = BodyGenerator(random, template_set, variables, result).lines(1)
    template_set.helpers.append(signature)
    return [*f"{head} -> {result}:".split("\n"), *_indented(lines)]


def _helper(random: Random, template_set: TemplateSet, name: str, context: list[str]) -> list[str]:
    result = random.choice(_RESULTS)
    parameters = [Parameter(each, each) for each in context if random.random() < 0.6]
    parameters += [Parameter("p0", random.choice([*grammar.ANNOTATIONS, *["Part", "MutPart"] * 3]))]
    for at in range(1, random.randint(1, 4)):
        parameters.append(Parameter(f"p{at}", random.choice([*DEFAULTS, "int", "int"]), True, is_keyword_only=at == 3))
    if result == "MutPart":  # it may not return a reference into its own stack
        parameters.insert(0, Parameter("kept", "kept"))

    def annotation(type: str) -> str:
        if type == "int" and random.random() < 0.4:
            return random.choice(grammar.INT_WIDTHS)
        return (grammar.ANNOTATIONS | _CONTEXT | {"kept": "Mut[Part]"}).get(type, type)

    declared = [
        f"{'*, ' * is_keyword_only}{parameter}: {annotation(type)}" + (f" = {DEFAULTS[type]}" if has_default else "")
        for parameter, type, has_default, is_keyword_only in parameters
    ]
    variables = {each.name: each.type for each in parameters}
    lines = BodyGenerator(random, template_set, variables, "kept_variable" if result == "MutPart" else result).lines(2)
    parameters = [each._replace(type="MutPart") if each.type == "kept" else each for each in parameters]
    template_set.helpers.append(Signature(name, parameters, result))
    decorator = "@jit(inline=False)" if random.random() < 0.15 else "@jit"
    return [decorator, f"def {name}({', '.join(declared)}) -> {annotation(result)}:", *_indented(lines)]


def _input(random: Random, structs: Structs, numbers: dict[str, str], has_store: bool) -> Inputs:
    extreme_share = random.choice([0, 0.1, 0.5])

    def value(annotation: str) -> object:
        return _value(random, annotation, is_extreme=random.random() < extreme_share)

    def part() -> dict[str, object]:
        return {each.name: value(each.annotation) for each in structs.part}

    whole = {each.name: value(each.annotation) for each in structs.whole}
    whole |= {"part": part(), "parts": [part() for _ in range(3)]}
    whole |= {"numbers": [value(structs.numbers) for _ in range(4)], "reals": [value(structs.reals) for _ in range(3)]}
    arguments = {"whole": whole, "trace": {}}
    if has_store:
        arguments["store"] = {"items": [part() for _ in range(4)], "counts": [value(structs.counts) for _ in range(5)]}
    return arguments | {name: value(type) for name, type in numbers.items()}


def _value(random: Random, annotation: str, is_extreme: bool) -> object:
    match annotation:
        case "bool":
            return random.random() < 0.5
        case "Team" | "Keys":
            return random.randrange(3 if annotation == "Team" else 8)
        case "Rank":
            return random.choice([-1, 0, 5])
        case "Vec3":
            return [_value(random, "f32", is_extreme) for _ in range(3)]
        case "f32" | "float":
            usual = [0.1, 0.5, 1.0, 2.5, random.uniform(-9, 9), random.uniform(-9, 9), random.uniform(-2000, 2000)]
            number = random.choice([0.0, -0.0, 1e30, -3e-30, 16777217.0, 1e15 + 0.5] if is_extreme else usual)
            return float(np.float32(number)) if annotation == "f32" else number
    limits = np.iinfo(np.int64 if annotation == "int" else f"{annotation[0]}{int(annotation[1:]) // 8}")
    if is_extreme:
        return random.choice([limits.min, limits.max, limits.max // 2 + 2, random.randint(limits.min, limits.max)])
    return random.randint(max(limits.min, -9), 12)
