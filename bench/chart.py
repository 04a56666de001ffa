"""The times as an SVG dot plot: a line for each query, on a logarithmic axis."""

import math

from compare import Results

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {
    "heap": "#999999",
    "brin": "#cc79a7",
    "indexed": "#009e73",
    "parquet": "#f0c442",
    "duckdb": "#d55e00",
    "zoned_auto": "#56b4e9",
    "zoned_text": "#000000",
    "stored": "#e69f00",
    "zoned": "#0072b2",
}
WIDTH, LEFT, RIGHT, TOP, LINE = 860, 150, 820, 64, 22


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{content}</text>'


def dot(x: float, y: float, system: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="5" fill="{COLOURS[system]}" stroke="white"/>'


def chart(results: Results) -> str:
    logs = [math.log10(ms) for times in results.times.values() for ms in times.values()]
    low, high = math.floor(min(logs)), math.floor(max(logs)) + 1
    bottom = TOP + LINE * len(results.times)

    def x_of(log: float) -> float:
        return LEFT + (RIGHT - LEFT) * (log - low) / (high - low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 24}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 14, f"{results.dataset.title}: median time, faster to the left"),
    ]
    for i, system in enumerate(results.sizes):
        parts += [dot(18 + 104 * i, 38, system), text(28 + 104 * i, 38, system)]
    for log in range(low, high + 1):
        parts.append(f'<path d="M{x_of(log):.0f} {TOP - 10}V{bottom - 6}" stroke="#ccc"/>')
        parts.append(text(x_of(log), bottom + 6, f"{10.0**log:,g} ms", "middle"))
    for i, (query, times) in enumerate(results.times.items()):
        y = TOP + LINE * i
        parts += [text(12, y, query), f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#eee"/>']
        parts += [dot(x_of(math.log10(times[s])), y, s) for s in COLOURS if s in times]
    return "\n".join([*parts, "</svg>\n"])
