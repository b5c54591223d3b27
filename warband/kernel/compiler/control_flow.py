"""The control-flow graph of a function: blocks of statements over named variables."""

from dataclasses import dataclass, field
from typing import Any

CURRENT_EXCEPTION = "$raised"  # the variable that holds the exception being handled


@dataclass(eq=False, slots=True)
class Statement:
    """`target = operation(*inputs)`. A name that starts with `$` is a place on Python's stack."""

    operation: str
    target: str | None
    inputs: list[str]
    detail: Any  # its type depends on the operation
    line: int


@dataclass(eq=False, slots=True)
class Edge:
    target: "BasicBlock"
    moves: dict[str, str] = field(default_factory=dict)  # the variables that it sets, all at once, and from which


@dataclass(eq=False, slots=True)
class BasicBlock:
    """`branch` and `next` end a block with two edges: for true or another item, and for false or none.

    Within `try`, only the last statement of a block can fail, and it then takes the edge `handler`.
    """

    statements: list[Statement] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    handler: Edge | None = None

    def all_edges(self) -> list[Edge]:
        return [*self.edges, self.handler] if self.handler else self.edges


class ControlFlowGraph:
    def __init__(self, entry: BasicBlock) -> None:
        self.blocks = _reverse_postorder(entry)
        self.incoming: dict[BasicBlock, list[tuple[BasicBlock, Edge]]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for edge in block.all_edges():
                self.incoming[edge.target].append((block, edge))
        self.live_in: dict[BasicBlock, set[str]] = {block: set() for block in self.blocks}
        self.live_after: dict[Statement, set[str]] = {}
        self._find_liveness()
        self.set_in_loop = self._find_loops()

    def _find_liveness(self) -> None:
        size = -1
        while size != (size := sum(map(len, self.live_in.values()))):
            for block in reversed(self.blocks):
                live = {edge.moves.get(name, name) for edge in block.all_edges() for name in self.live_in[edge.target]}
                for statement in reversed(block.statements):
                    self.live_after[statement] = live
                    live = live - {statement.target}
                    live.update(statement.inputs)
                self.live_in[block] = live

    def _find_loops(self) -> dict[BasicBlock, set[str | None]]:
        """For the first block of each loop, the variables that the loop sets."""
        order = {block: index for index, block in enumerate(self.blocks)}
        loops: dict[BasicBlock, set[str | None]] = {}
        for header in self.blocks:
            pending = [source for source, _ in self.incoming[header] if order[source] >= order[header]]
            if not pending:
                continue
            body = {header}
            while pending:
                if (block := pending.pop()) not in body:
                    body.add(block)
                    pending += [source for source, _ in self.incoming[block]]
            statements = [statement for block in body for statement in block.statements]
            loops[header] = {each.target for each in statements}
            loops[header] |= {each.inputs[0] for each in statements if each.operation == "next"}
        return loops


def _reverse_postorder(entry: BasicBlock) -> list[BasicBlock]:
    order = []
    seen = {entry}
    path = [(entry, list(entry.all_edges()))]
    while path:
        _, edges = path[-1]
        if not edges:
            order.append(path.pop()[0])
        elif (target := edges.pop().target) not in seen:
            seen.add(target)
            path.append((target, list(target.all_edges())))
    return order[::-1]
