"""Error and time beside other programs, each at its default window and at its best."""

from pathlib import Path

import numpy as np

import undrift

from ..measure import RESULTS, table
from ..rivals import RIVALS, Rival
from ..scenes import SCENES
from ..trials import Runner, Trial

FRAMES, ROWS = 6000, 20_000
LIMIT = 35.0  # seconds for one trial

Results = dict[str, dict[str, list[Trial]]]
"""By method and scene. A list starts with the default window's trial."""


def default(locs: undrift.Localizations, window: None) -> np.ndarray:
    return undrift.estimate(locs).values


def run() -> str:
    movies = {name: scene.simulate(FRAMES, ROWS) for name, scene in SCENES.items()}
    present = [rival for rival in RIVALS.values() if rival.version]
    ours = Rival("undrift", default, None, (None,))
    results = {method.name: compete(method, movies) for method in (ours, *present)}
    plot(results, RESULTS / "peers.png")
    skipped = [
        f"{rival.name} was skipped: `{rival.package}` is not installed."
        for rival in RIVALS.values()
        if not rival.version
    ]
    setups = [(r.name, r.version, ", ".join(map(str, r.windows))) for r in present]
    scenes = [(name, scene.description, len(movies[name].locs)) for name, scene in SCENES.items()]
    return f"""
# Beside other programs

![Error against time in each scene](peers.png)

The error is the RMS per axis over the localizations, offset removed. undrift has no window to
choose. A peer's best window is picked by its error against the truth, which no user can do; its
other settings are the defaults, so each searches only as far as it does by default. Each figure
is from one movie and one run on the processor, after imports and compilation. The movies are
small, {FRAMES:,} frames and about {ROWS:,} localizations each, so that the slowest peers finish.
[Speed](speed.md) has large ones.

{figures(results)}

A cell holds the error in nm at the default window, that at the best in brackets, and the seconds
at the default.

## Where undrift loses

{losses(results)}

## What was run

{table(["Peer", "Version", "Windows in frames, the default first"], setups)}

{" ".join(skipped)}

{table(["Scene", "Sample", "Localizations"], scenes)}

To add a method, write one function in `bench/rivals.py`.
"""


def compete(method: Rival, movies: dict[str, undrift.Simulation]) -> dict[str, list[Trial]]:
    trials: dict[str, list[Trial]] = {name: [] for name in movies}
    with Runner(method.estimate, LIMIT) as runner:
        for name, movie in movies.items():
            for window in method.windows:
                trials[name].append(runner.trial(movie, window))
                # A peer's time hardly depends on its window.
                if trials[name][-1].failure.startswith("over"):
                    break
    return trials


def best(trials: list[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.error)


def figures(results: Results) -> str:
    def cell(trials: list[Trial]) -> str:
        usual, tuned = trials[0], best(trials)
        if usual.failure:
            return usual.failure
        brackets = "" if usual.window is None else f" ({tuned.error:.3g})"
        return f"{usual.error:.3g}{brackets}{', no z' if usual.flat else ''}; {usual.seconds:.2g} s"

    rows = [
        [scene, *(cell(trials[scene]) for trials in results.values())]
        for scene in results["undrift"]
    ]
    return table(["Scene", *results], rows)


def losses(results: Results) -> str:
    """A peer that is closer at any window, or faster at its default."""
    lines = []
    for method, trials in results.items():
        closer, faster = [], []
        for scene, (ours,) in results["undrift"].items():
            closest, usual = best(trials[scene]), trials[scene][0]
            if closest.error < ours.error and not closest.flat:
                closer.append(f"{scene} (at {closest.window:,} frames)")
            if usual.seconds < ours.seconds:
                faster.append(scene)
        lines += [
            f"- {method} is {how} on: {', '.join(scenes)}."
            for how, scenes in (("closer", closer), ("faster", faster))
            if scenes
        ]
    return "\n".join(lines) or "In none of these scenes is a peer closer or faster."


def plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    from undrift.report.trace import COLOURS

    scenes = list(results["undrift"])
    figure = Figure(figsize=(9, 5.8), layout="constrained")
    panels = figure.subplots(2, -(-len(scenes) // 2), sharex=True, squeeze=False).ravel()
    for panel, scene in zip(panels, scenes, strict=False):
        for number, (method, trials) in enumerate(results.items()):
            colour = COLOURS[(number - 1) % len(COLOURS)] if number else "black"
            ends = (trials[scene][0], best(trials[scene]))
            x, y = [trial.seconds for trial in ends], [trial.error for trial in ends]
            panel.plot(x, y, "o-", color=colour, mfc="white", linewidth=0.8)
            panel.plot(x[1], y[1], "o" if number else "D", color=colour, label=method)
        if missing := [name for name, trials in results.items() if best(trials[scene]).failure]:
            panel.set_title(f"no result: {', '.join(missing)}", loc="right", size=7, color="0.4")
        panel.set_title(scene, loc="left")
        panel.set(xscale="log", yscale="log")
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
        panel.spines[["top", "right"]].set_visible(False)
    for spare in panels[len(scenes) :]:
        spare.remove()
    figure.supxlabel("seconds (open: default window; filled: best window)", size=10)
    figure.supylabel("error (nm per axis)", size=10)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)
    figure.savefig(path, dpi=110)
