"""Draws size against speed as an SVG."""

import math
from html import escape
from statistics import geometric_mean

from records import Record
from tables import NAMES, megabytes

WIDTH, HEIGHT = 720, 380
LEFT, RIGHT, TOP, BOTTOM = 70, 690, 60, 320
INK, GRID, OWN, PEER = "#24292f", "#e1e4e8", "#d9480f", "#57606a"


def text(x: float, y: float, content: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def grid_line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="{GRID}"/>'


def draw(race: Record, sizes: Record) -> str:
    """Speed is the geometric mean against eager PyTorch, over the models that every runtime runs."""
    runtimes = [*race["versions"], "taper"]
    shared = [times for times in race["ms"].values() if len(times) == len(runtimes)]
    speeds = {name: geometric_mean(times["torch"] / times[name] for times in shared) for name in runtimes}
    powers = {name: math.log10(sizes["runtimes"][name]["bytes"] / 1e6) for name in runtimes}
    first_power, last_power = math.floor(min(powers.values())), math.ceil(max(powers.values()))
    top_speed = math.ceil(max(speeds.values()) * 1.15)

    def x_of(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - first_power) / (last_power - first_power)

    def y_of(speed: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * speed / top_speed

    subtitle = f"One thread, geometric mean of the {len(shared)} models that all run. {race['cpu']}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" role="img" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">',
        "<title>Size against speed</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>',
        text(LEFT, 24, "Size against speed", 'font-size="16" font-weight="bold"'),
        text(LEFT, 43, subtitle, f'font-size="12" fill="{PEER}"'),
        text((LEFT + RIGHT) / 2, HEIGHT - 16, "Size of the code (logarithmic)"),
        text(
            -(TOP + BOTTOM) / 2, 24, "Speed against PyTorch", 'text-anchor="middle" transform="rotate(-90)"'
        ),
    ]
    for power in range(first_power, last_power + 1):
        x = x_of(power)
        parts += [grid_line(x, TOP, x, BOTTOM), text(x, BOTTOM + 20, f"{10.0**power:g} MB")]
    for speed in range(0, top_speed + 1, math.ceil(top_speed / 8)):
        y = y_of(speed)
        parts += [grid_line(LEFT, y, RIGHT, y), text(LEFT - 8, y + 4, f"{speed}x", 'text-anchor="end"')]
    for name in runtimes:
        x, y, colour = x_of(powers[name]), y_of(speeds[name]), OWN if name == "taper" else PEER
        figures = f"{megabytes(sizes['runtimes'][name]['bytes'])} MB, {speeds[name]:.1f}x"
        others = ((x_of(powers[other]), y_of(speeds[other])) for other in runtimes)
        is_blocked = any(0 < other_x - x < 120 and abs(other_y - y) < 25 for other_x, other_y in others)
        side = -1 if is_blocked or x > RIGHT - 120 else 1
        style = f'text-anchor="{"start" if side > 0 else "end"}" fill="{colour}"'
        parts += [
            f'<circle cx="{x:.0f}" cy="{y:.0f}" r="7" fill="{colour}"/>',
            text(
                x + 12 * side,
                y - 3,
                "taper, compiled" if name == "taper" else NAMES[name],
                f'{style} font-weight="bold"',
            ),
            text(x + 12 * side, y + 12, figures, style),
        ]
    return "\n".join([*parts, "</svg>\n"])
