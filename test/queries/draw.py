"""The random choices behind one query, and what its parts have to tell each other."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

# Draws the text of a value, without quotes or a cast.
Sampler = Callable[[random.Random], object]


def literal(value: object, sql_type: str) -> str:
    return f"NULL::{sql_type}" if value is None else f"'{value}'::{sql_type}"


@dataclass(frozen=True)
class Parameter:
    type: str
    sample: Sampler


class Draw(random.Random):
    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self.aliases = 0
        self.parameters: list[Parameter] = []
        # What the way of running the query allows and needs.
        self.prepared = False
        self.scrolled = False
        # Settings that the query wants, whatever else is chosen for it.
        self.settings: dict[str, str] = {}
        # Statements that both sides run first, in the query's transaction.
        self.preamble: list[str] = []

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, *choices: T) -> T:
        return self.choice(choices)

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def alias(self) -> str:
        self.aliases += 1
        return f"t{self.aliases}"

    def argument(self, sql_type: str, sample: Sampler) -> str:
        """A constant, or something whose value the planner cannot know."""
        if self.prepared and self.chance(0.7):
            self.parameters.append(Parameter(sql_type, sample))
            return f"${len(self.parameters)}"
        constant = literal(sample(self), sql_type)
        return f"(SELECT {constant})" if self.chance(0.1) else constant
