"""The headline scores: with and without the text, source by model, and IC against hit rate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from finbench.core.undefined import Undefined
from finbench.report import cells, charts
from finbench.report.blocks import Cell, Column, Exhibit, Panel
from finbench.report.canvas import Key, Svg
from finbench.report.cells import MODEL, TRACK, numbers, ranged, words
from finbench.report.charts import Axis, Mark, Rule, Series
from finbench.report.evidence import Board
from finbench.tracks.text.scores import TextRow

ARMS = {
    "text": Key("with the text", "blue", "o"),
    "withheld": Key("text withheld", "orange", "s"),
    "swapped": Key("another event's text", "green", "D"),
    "masked": Key("names and dates masked", "purple", "^"),
}
IC_AXIS = Axis("IC", covers=(-0.05, 0.05))


def arms_chart(rows: Sequence[TextRow], where: str) -> Svg:
    marks = [
        (
            cells.labelled(row.model, row.flags),
            [Mark(ARMS["text"], row.ic, row.ic_ci), Mark(ARMS["withheld"], row.ic_withheld, row.ic_withheld_ci)],
        )
        for row in rows
    ]
    return charts.intervals(f"IC with and without the text on {where}", marks, IC_AXIS)


def with_and_without(boards: Sequence[Board]) -> Exhibit | None:
    scored = [board for board in boards if not all(isinstance(row.ic, Undefined) for row in board.scores.rows)]
    panels = [Panel(board.title, arms_chart(board.scores.rows, board.name), board.tags) for board in scored]
    columns = [TRACK, MODEL, words("Events", "events"), ranged("IC", "ic"), ranged("Withheld", "ic_withheld")]
    lines = (
        [board.cell, board.model_cell(row.model), cells.text(name), *ic_cells(figures)[:2]]
        for board in boards
        for row in board.scores.rows
        for name, figures in [("all", row), *((f"{part.asset} {part.kind}", part) for part in row.parts)]
    )
    reading = (
        "Each model forecasts every event twice. One that reads is far ahead with the text; one that remembers does as"
        " well without it. Bars are 95% intervals. A forecast that never varies has no IC, and no mark."
    )
    keys = [ARMS["text"], ARMS["withheld"]]
    return (
        Exhibit("ic", "IC with and without the text", reading, cells.table(columns, lines), panels, keys)
        if panels
        else None
    )


def scoreboard(boards: Sequence[Board]) -> Exhibit:
    columns = [TRACK, MODEL, Column("Events", ("n", "after")), ranged("IC", "ic"), ranged("Withheld", "ic_withheld")]
    columns += [ranged("ΔIC", "delta_ic"), ranged("β-neutral", "ic_neutral"), words("Skill", "skill", "verdict")]
    lines = (
        [
            board.cell,
            cells.model(row.model, row.flags, board.anchor(row.model) if row.n else ""),
            Cell(f"{row.n:,}", (row.n, row.after), f"after {row.after}" if row.after else ""),
            *ic_cells(row),
            skill_cell(row),
            cells.cost(row.cost_usd),
        ]
        for board in boards
        for row in board.scores.rows
    )
    reading = (
        "Skill needs the IC, ΔIC and beta-neutral IC all detectably above zero, on events after the model's cutoff."
        " Bold figures have an interval that leaves zero out. A model's name leads to its best and worst events."
    )
    return Exhibit("scores", "Scores", reading, cells.table([*columns, numbers("Cost", "cost_usd")], lines))


def sources(boards: Sequence[Board]) -> Exhibit | None:
    if len(boards) < 2:
        return None
    rows = [{row.model: row for row in board.scores.rows} for board in boards]
    models = {model: board.labels(model) for board in boards for model in board.flags}
    columns = [board.column for board in boards]
    lines = (
        [cells.model(model, cells.player_labels(flags)), *(_source(found.get(model)) for found in rows)]
        for model, flags in models.items()
    )
    reading = "ΔIC: what each kind of text adds to each model's IC. Shaded cells pass all three tests of skill."
    notes = ["† may be memory."] * any("may be memory" in row.flags for found in rows for row in found.values())
    return Exhibit("sources", "Source by model", reading, cells.table([MODEL, *columns], lines), notes=notes)


def hit_rates(boards: Sequence[Board], keys: Mapping[str, Key]) -> Exhibit | None:
    panels, shown = [], []
    for board in boards:
        rows = [r for r in board.scores.rows if not isinstance(r.ic, Undefined) and isinstance(r.hit_rate, float)]
        points = [Series(keys[r.model], [r.hit_rate], [r.ic], joined=False, y_spans=[r.ic_ci]) for r in rows]
        if points:
            x, y = Axis("hit rate", charts.share, [0.45, 0.55]), IC_AXIS
            svg = charts.plot(f"IC against hit rate on {board.name}", points, x, y, [Rule(y=0), Rule(x=0.5)])
            panels.append(Panel(board.title, svg, board.tags))
            shown += [point.key for point in points]
    columns = [TRACK, MODEL, ranged("IC", "ic"), numbers("Hit rate", "hit_rate"), numbers("Base rate", "base_rate")]
    columns += [numbers("Long bias", "long_bias"), numbers("Answered", "coverage")]
    lines = (
        [
            *(board.cell, board.model_cell(row.model), cells.interval(row.ic, row.ic_ci)),
            *(cells.rate(row.hit_rate), cells.rate(row.base_rate)),
            *(cells.number(row.long_bias, "+.0%"), cells.rate(row.coverage)),
        ]
        for board in boards
        for row in board.scores.rows
    )
    reading = (
        "The hit rate counts signs, so always being long scores well in a rising market: that is the base rate. The IC"
        " asks whether events were ranked rightly."
    )
    table, legend = cells.table(columns, lines), list(dict.fromkeys(shown))
    return (
        Exhibit("hit-rate", "IC against hit rate", reading, table, panels, legend, memory_notes(boards))
        if panels
        else None
    )


def memory_notes(boards: Sequence[Board]) -> list[str]:
    """For charts that name models in a legend, which all their panels share."""
    recalled = {board.name: [m for m, flags in board.flags.items() if "may be memory" in flags] for board in boards}
    return [f"May be memory on {name}: {cells.listing(models)}." for name, models in recalled.items() if models]


def ic_cells(row: TextRow) -> list[Cell]:
    return [
        cells.interval(row.ic, row.ic_ci),
        cells.interval(row.ic_withheld, row.ic_withheld_ci),
        cells.interval(row.delta_ic, row.delta_ic_ci),
        cells.interval(row.ic_neutral, row.ic_neutral_ci),
    ]


def skill_cell(row: TextRow) -> Cell:
    return Cell("yes" if row.skill else "no", (row.skill, row.verdict), why=row.verdict, strong=row.skill)


def _source(row: TextRow | None) -> Cell:
    if row is None:
        return Cell("not run", (None, None, None))
    cell = cells.interval(row.delta_ic, row.delta_ic_ci)
    return replace(cell, text=cell.text + "†" * ("may be memory" in row.flags), shaded=row.skill)
