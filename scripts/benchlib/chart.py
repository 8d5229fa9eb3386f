"""One SVG bar chart: how fast each contender delivers a whole trace."""

from html import escape

WIDTH, MARGIN, BARS_LEFT, BARS_WIDTH = 760, 20, 170, 510
ROW_HEIGHT, BAR_HEIGHT = 20, 14
INK, FAINT = "#1f2328", "#59636e"
# Okabe and Ito's blue and orange, which stay apart in all common kinds of colour blindness.
OURS, MOUNTER, TOOL = "#0072b2", "#e69f00", "#b4b9bf"
LEGEND = ((OURS, "tracemount"), (MOUNTER, "other mounters"), (TOOL, "decompressors, with no mount"))


def _text(x, y, words, style=f'fill="{INK}"'):
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def _box(x, y, width, colour):
    return f'<rect x="{x}" y="{y - BAR_HEIGHT + 2}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>'


def _bars(outcome):
    """(label, failure, colour, MB/s), the fastest first."""
    bars = []
    for result in (outcome.subject, outcome.baseline, *outcome.others):
        contender = result.contender
        label = result.label + ("" if contender.form in (None, outcome.case.form) else f", on .{contender.form}")
        colour = OURS if result is outcome.subject else MOUNTER if contender.mount else TOOL
        speed = 0 if result.failure else outcome.trace_bytes / 1e6 / result.seconds
        bars.append((label, result.failure, colour, speed))
    return sorted(bars, key=lambda bar: -bar[-1])


def _bar(y, label, failure, colour, speed, scale):
    style = f'fill="{INK}"' + (' font-weight="bold"' if colour == OURS else "")
    yield _text(BARS_LEFT - 8, y, label, f'text-anchor="end" {style}')
    if failure:
        yield _text(BARS_LEFT, y, failure.partition(":")[0], f'fill="{FAINT}" font-style="italic"')
    else:
        yield _box(BARS_LEFT, y, speed * scale, colour)
        yield _text(BARS_LEFT + speed * scale + 6, y, f"{speed:,.0f}", style)


def svg(outcomes):
    groups = [(outcome, _bars(outcome)) for outcome in outcomes]
    scale = BARS_WIDTH / max(speed or 1 for _, bars in groups for *_, speed in bars)
    title = "Reading a whole compressed trace, in MB/s"
    parts = [
        _text(MARGIN, 30, title, f'fill="{INK}" font-size="17" font-weight="bold"'),
        _text(MARGIN, 50, "Mount, cat every rank and unmount, with no index. Longer is faster.", f'fill="{FAINT}"'),
    ]
    y = 76
    for column, (colour, meaning) in enumerate(LEGEND):
        x = MARGIN + column * 150
        parts += [_box(x, y, BAR_HEIGHT, colour), _text(x + BAR_HEIGHT + 6, y, meaning)]
    for outcome, bars in groups:
        y += ROW_HEIGHT + 14
        heading = f"{outcome.case.chart} ({outcome.trace_bytes / 1e6:,.0f} MB decompressed)"
        parts.append(_text(MARGIN, y, heading, f'fill="{INK}" font-size="14" font-weight="bold"'))
        for bar in bars:
            y += ROW_HEIGHT
            parts += _bar(y, *bar, scale)
    height = y + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
            ' role="img" font-family="Helvetica, Arial, sans-serif" font-size="13">',
            f"<title>{title}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
