"""The chart of docs/performance.md: each proxy's rate, to the better of nginx and HAProxy."""

from html import escape

from benchmarks.proxy import rounds
from benchmarks.proxy.rounds import FLOOR, OURS, RATE
from benchmarks.report import Result

WIDTH, LEFT, TOP, ROW = 760, 190, 58, 30
COLOURS = {
    OURS: "#0969da",
    "nginx": "#1a7f37",
    "haproxy": "#bc4c00",
    "traefik": "#8250df",
    FLOOR: "#57606a",
}


def ratios_of(result: Result) -> dict[str, float]:
    rates = {name: row[RATE] for name, row in result.rows.items() if name.split()[0] in COLOURS}
    best = min(rounds.rivals(rates), key=lambda name: rates[OURS].to(rates[name]).median)
    return {name.split()[0]: rate.to(rates[best]).median for name, rate in rates.items()}


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#1f2328") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def mark(name: str, x: float, y: float) -> str:
    colour = COLOURS[name]
    if name == FLOOR:
        return f'<path d="M{x:.0f} {y - 10}v20" stroke="{colour}" stroke-width="2"/>'
    radius = 7 if name == OURS else 4
    return f'<circle cx="{x:.0f}" cy="{y}" r="{radius}" fill="{colour}"/>'


def draw(results: list[Result]) -> str:
    rows = {
        result.conditions.split(";")[0]: ratios_of(result)
        for result in results
        if RATE in result.rows.get(OURS, {})
    }
    most = max((max(row.values()) for row in rows.values()), default=1)
    scale, bottom = (WIDTH - LEFT - 80) / most, TOP + ROW * len(rows)
    parts = [f'<rect width="{WIDTH}" height="{bottom + 30}" fill="white"/>']
    parts.append(text(12, 20, "Requests a CPU-second, to the better of nginx and HAProxy"))
    for place, name in enumerate(COLOURS):
        parts += [mark(name, LEFT + 110 * place, 40), text(LEFT + 110 * place + 12, 44, name)]
    for halves in range(int(2 * most) + 1):
        x, colour = LEFT + scale * halves / 2, "#1f2328" if halves == 2 else "#d1d9e0"
        parts.append(f'<path d="M{x:.0f} {TOP}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x, bottom + 18, f"{halves / 2:g}×", "middle"))
    for number, (title, row) in enumerate(rows.items()):
        y = TOP + ROW * number + ROW // 2
        parts.append(f'<path d="M{LEFT} {y}H{WIDTH - 70}" stroke="#eff2f5"/>')
        parts.append(text(LEFT - 12, y + 4, title, "end"))
        parts += [mark(name, LEFT + scale * ratio, y) for name, ratio in row.items()]
        parts.append(text(WIDTH - 12, y + 4, f"{row[OURS]:.2f}×", "end", COLOURS[OURS]))
    size = f'viewBox="0 0 {WIDTH} {bottom + 30}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
