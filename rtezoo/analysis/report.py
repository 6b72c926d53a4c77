"""A comparison as a table, and as one self-contained HTML page."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rtezoo import formatting, tasks
from rtezoo.analysis import pages
from rtezoo.formats.writers import writing


def table(comparison: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """Returns a header, and a row for each model and for the baseline."""
    metric = formatting.TITLES[comparison["metric"]]
    form = functools.partial(formatting.figure, comparison["metric"])
    header = ["model", metric, "95% interval", "p against best", "parameters", "MB", "pairs/s"]
    rows = []
    for model in (*comparison["models"], comparison["baseline"]):
        name, score, p = model["name"], form(model["score"]), model["p_value"]
        if model.get("spread") is not None:
            name += f" ({len(model['runs'])} seeds)"
            score += f" ± {form(model['spread'])}"
        costs = ["–"] * 3
        if "parameters" in model:
            size = f"{model['bytes'] / 1e6:.1f}" if model["bytes"] else "–"
            costs = [f"{model['parameters']:,}", size, f"{model['pairs_per_second']:,.0f}"]
        chance = "best" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
        rows.append([name, score, " to ".join(map(form, model["interval"])), chance, *costs])
    return header, rows


def subject(comparison: Mapping[str, Any]) -> str:
    unit = tasks.find(comparison["task"]).display.unit
    return f"{comparison['units']:,} {unit} of {comparison['data']}"


def write(comparison: Mapping[str, Any], path: Path) -> None:
    header, rows = table(comparison)
    plots = {"Score against speed": _speed_plot(comparison)}
    if any(model["history"] for model in comparison["models"]):
        plots["Learning curves"] = _curves(comparison)
    shown: dict[str, Any] = {
        "header": header,
        "rows": rows,
        "plots": plots,
        "subject": subject(comparison),
    }
    shown["display"] = tasks.find(comparison["task"]).display
    with writing(path) as file:
        file.write(pages.render("report.html", models=comparison["models"], **shown))


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number % 10}", "marker": "osD^v<>"[number % 7]}


def _speed_plot(comparison: Mapping[str, Any]) -> str:
    from matplotlib import ticker

    models = comparison["models"]
    with pages.figure(8, 3.6) as figure:
        axes, marks = figure.subplots(), []
        for number, model in enumerate(models):
            speed = model["pairs_per_second"]
            axes.vlines(speed, *model["interval"], color=_style(number)["color"])
            marks += axes.plot(speed, model["score"], linestyle="", **_style(number))
        speeds = [model["pairs_per_second"] for model in models]
        axes.set(xscale="log", xlim=(min(speeds) / 2, max(speeds) * 2))
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter(ticker.NullFormatter())
        axes.set(xlabel="pairs/s", ylabel=formatting.TITLES[comparison["metric"]])
        names = [model["name"] for model in models]
        figure.legend(marks, names, loc="outside right upper", frameon=False)
        return pages.inline(figure)


def _curves(comparison: Mapping[str, Any]) -> str:
    trained = [(n, model) for n, model in enumerate(comparison["models"]) if model["history"]]
    titles = {"loss": "training loss", "dev": f"dev {formatting.TITLES[comparison['metric']]}"}
    with pages.figure(8, 3) as figure:
        for axes, (key, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
            for number, model in trained:
                points = ([epoch[name] for epoch in model["history"]] for name in ("epoch", key))
                axes.plot(*points, markersize=4, **_style(number))
            axes.set(xlabel="epoch", ylabel=title)
            axes.xaxis.get_major_locator().set_params(integer=True)
        names = [model["name"] for _, model in trained]
        figure.legend(axes.lines, names, loc="outside right upper", frameon=False)
        return pages.inline(figure)
