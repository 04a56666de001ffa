"""Whether two answers agree, as far as their query decides them."""

from collections import Counter
from itertools import groupby

from .ordering import Query

# Values are in the server's text form.
Row = tuple[bytes | None, ...]

ROWS_SHOWN = 5


def show(row: Row) -> str:
    return " | ".join("NULL" if value is None else value.decode(errors="replace") for value in row)


def unmatched(heap: list[Row], zoned: list[Row]) -> list[str]:
    lines = []
    for side, ours, theirs in (("heap", heap, zoned), ("zoned", zoned, heap)):
        extra = list((Counter(ours) - Counter(theirs)).elements())
        lines += [f"only {side}: {show(row)}" for row in extra[:ROWS_SHOWN]]
        if len(extra) > ROWS_SHOWN:
            lines.append(f"only {side}: {len(extra) - ROWS_SHOWN} more")
    return lines


def differences(query: Query, heap: list[Row], zoned: list[Row]) -> list[str]:
    """Lines that describe how the answers differ.  There are none if both can be right."""
    if heap == zoned:
        return []
    if len(heap) != len(zoned):
        return [f"heap has {len(heap)} rows, zoned has {len(zoned)}", *unmatched(heap, zoned)]

    def key(row: Row) -> Row:
        return tuple(row[index] for index in query.keys)

    misplaced = [index for index in range(len(heap)) if key(heap[index]) != key(zoned[index])]
    if misplaced:
        return [f"the sort keys differ in {len(misplaced)} of {len(heap)} rows"] + [
            f"row {index + 1}: heap {show(heap[index])}, zoned {show(zoned[index])}"
            for index in misplaced[:ROWS_SHOWN]
        ]

    # The keys agree, so both sides have their groups of ties in the same places.
    ties = [len(list(rows)) for _, rows in groupby(heap, key)]
    start = ties[0] if query.open_start else 0
    end = len(heap) - (ties[-1] if query.open_end else 0)
    lines = unmatched(heap[start:end], zoned[start:end])
    return ["the rows differ", *lines] if lines else []
