"""The sizes at which the code changes course: see THRESHOLD in include/format/host.h.

Lowering them makes small inputs take the paths of large ones.  Only a build with CHECKS=1 looks
at these settings.  Those named "limit_..." are left out, since to reach one is an error.
"""

import random
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent

NAMES = sorted(
    {
        name
        for path in [*ROOT.glob("src/*/*.c"), *ROOT.glob("include/*/*.h")]
        for name in re.findall(r'THRESHOLD\("(?!limit_)(\w+)"', path.read_text())
    }
)


def exponents(name: str) -> tuple[int, int]:
    """A file for each row would only make the tests slow."""
    if name == "file_rows":
        return 6, 12
    return 0, 17 if "bytes" in name else 9


def lowered_thresholds(rng: random.Random, share: float) -> dict[str, str]:
    """Settings for about that share of them."""
    return {
        f"zoned_test.{name}": str(int(2 ** rng.uniform(*exponents(name))))
        for name in NAMES
        if rng.random() < share
    }


def set_commands(settings: dict[str, str]) -> list[str]:
    return [f"SET {name} = '{value}'" for name, value in settings.items()]
