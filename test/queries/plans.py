"""Which of our special paths a plan takes, read from EXPLAIN (FORMAT JSON)."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

Node = dict[str, Any]

JOINS = ("Hash Join", "Merge Join", "Nested Loop")


@dataclass(frozen=True)
class Scan:
    node: Node
    outer: frozenset[str]  # the relations on the outer sides of the nested loops above it
    above: tuple[str, ...]  # the types of the nodes above it, the nearest first


def parent_alias(alias: str) -> str:
    """EXPLAIN calls the partitions of t1 t1_1, t1_2 and so on."""
    return re.sub(r"(_\d+)+$", "", alias)


def aliases(node: Node) -> frozenset[str]:
    own = frozenset([parent_alias(node["Alias"])] if "Alias" in node else [])
    return own.union(*map(aliases, node.get("Plans", [])))


def zoned_scans(
    node: Node, outer: frozenset[str] = frozenset(), above: tuple[str, ...] = ()
) -> Iterator[Scan]:
    if "Zone Maps" in node:
        yield Scan(node, outer, above)
    children = {child["Parent Relationship"]: child for child in node.get("Plans", [])}
    for child in node.get("Plans", []):
        looped = node["Node Type"] == "Nested Loop" and child is children["Inner"]
        beside = outer | aliases(children["Outer"]) if looped else outer
        kind: str = node.get("Custom Plan Provider") or node["Node Type"]
        yield from zoned_scans(child, beside, (kind, *above))


def is_below_join(scan: Scan) -> bool:
    """Does it aggregate, with a join before the step that finalizes its groups?"""
    before = takewhile(lambda kind: kind != "Aggregate", scan.above)
    return "Partial Group Key" in scan.node and any(kind in JOINS for kind in before)


def is_parameterised(scan: Scan) -> bool:
    conditions = " ".join(scan.node.get(key, "") for key in ("Pruning Cond", "Unmapped Cond"))
    return any(parent_alias(name) in scan.outer for name in re.findall(r"(\w+)\.\w", conditions))


@dataclass(frozen=True)
class Path:
    taken_by: Callable[[Scan], bool]
    # About half of the share measured, so that costs can be tuned but a path cannot get lost.
    least_share: float


PATHS = {
    "ordered": Path(lambda scan: "Zone Order" in scan.node, 0.10),
    "aggregating": Path(
        lambda scan: "Partial Aggregates" in scan.node or "Partial Group Key" in scan.node, 0.10
    ),
    "completing": Path(lambda scan: "Zoned Aggregate" in scan.above, 0.01),
    "below-join": Path(is_below_join, 0.004),
    "join-keys": Path(lambda scan: "Join Keys" in scan.node, 0.02),
    "first-rows": Path(lambda scan: "First Rows Of" in scan.node, 0.004),
    "parameterised": Path(is_parameterised, 0.07),
    "parallel": Path(lambda scan: bool(scan.node["Parallel Aware"]), 0.02),
}


def paths_taken(plan: Node) -> set[str]:
    scans = list(zoned_scans(plan))
    return {name for name, path in PATHS.items() if any(map(path.taken_by, scans))}
