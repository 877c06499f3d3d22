import errno
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas
import polars
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import undrift
from undrift import (
    CameraMark,
    Drift,
    InputError,
    Jump,
    LeftOut,
    Localizations,
    Spot,
    Stage,
    estimate,
    simulate,
)
from undrift.report import held_out_resolution, methods_paragraph, plot_trace, write_report
from undrift.report.channels import channel_changes
from undrift.report.crop import richest_crop
from undrift.report.field import Field, _beside
from undrift.report.inputs import open_field
from undrift.report.trace import outline
from undrift.simulation import Camera

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def movie():
    return simulate("origami", frames=1000, field=3000, precision=4, on_frames=3)


@pytest.fixture
def page(monkeypatch, tmp_path):
    """Writes a report, and gives its figure and all of its text."""
    figures, save = [], Figure.savefig

    def keep(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    def write(locs, drift, **options):
        write_report(tmp_path / "report.png", locs, drift, **options)
        texts = [text.get_text() for text in figures[-1].findobj(Text)]
        return SimpleNamespace(figure=figures[-1], text=" ".join(texts))

    monkeypatch.setattr(Figure, "savefig", keep)
    return write


def test_the_page_says_what_was_done(page, movie):
    drift = replace(
        movie.drift,
        verdict="unreliable",
        reasons=["The halves disagree."],
        jumps=[Jump(400, (30.0, -20.0))],
        spots=[Spot("hot pixel", (1.0, 1.0), 900, False)],
        left_out=LeftOut(bad_position=1234),
        method="correlation",
        settings={"bin_size": 12.5},
        details=SimpleNamespace(qq=lambda: (np.arange(5.0), np.ones((5, 2)))),
    )
    text = page(movie.locs, drift, title="cell $x^$ <b>.csv").text
    for words in (
        "cell $x^$ <b>.csv",
        "After the unreliable trace",
        "The halves disagree.",
        "frame 400 (30, −20 nm)",
        "1 hot pixel left out",
        "1,234 with a bad position",
        "correlation; report by undrift 0.",
        "bin_size=12.5",
        "q–q",
        f"{len(movie.locs):,} localizations in 1,000 frames",
    ):
        assert words in text


def test_the_picture_after_is_the_sharper(page, movie):
    _, before, after = pictures(page(movie.locs, movie.drift).figure)
    assert 0 < after < before / 1.5


def test_z_and_channels_are_shown(page):
    sim = simulate("pores", frames=300, field=2000, precision=(5, 5, 12), channels=2)
    locs = replace(sim.locs, channel=np.array(["$red", "green"], object)[sim.locs.channel])
    text = page(locs, sim.drift).text
    assert all(words in text for words in ("z (nm)", "from the side", "channel $red"))


@pytest.mark.parametrize(
    ("frame", "position", "stderr"),
    [
        ([7], [[1, 2]], 0),
        ([0, 0, 0], [[1, 2], [1, 2], [1, 2]], np.inf),
        ([0, 1], [[np.nan, 2], [np.inf, np.nan]], np.nan),
        ([10**9, 10**9 + 5], [[1e30, 2, np.nan], [-1e300, 5, np.nan]], 1),
    ],
)
def test_hardly_any_data_still_give_a_page(page, frame, position, stderr):
    frames = np.arange(min(frame), max(frame) + 1)
    zeros = np.zeros((len(frames), np.shape(position)[1]))
    report = page(Localizations(frame, position), Drift(frames, zeros, zeros + stderr))
    assert "too few localizations" in report.text


def test_long_text_stays_on_the_page(page, movie):
    drift = replace(
        movie.drift, reasons=["Far too many words. " * 99] * 9, settings={"a": "b" * 9999}
    )
    figure = page(movie.locs, drift, title="細胞\udcff\0" + "long_name_" * 25).figure
    # As the page is drawn: hinting would change the width of the letters.
    unhinted = matplotlib.rc_context({"text.hinting": "no_hinting"})
    with unhinted, pytest.warns(UserWarning, match="Glyph"):
        box = figure.get_tightbbox()
    assert (box.min >= 0).all()
    assert (box.max <= figure.get_size_inches()).all()


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_a_report_is_the_same_in_any_thread_and_style(tmp_path, movie, kind, start):
    paths = [tmp_path / f"{number}.{kind}" for number in range(3)]
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        write_report(paths[0], movie.locs, movie.drift)
        assert matplotlib.rcParams["text.usetex"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda path: write_report(path, movie.locs, movie.drift), paths[1:]))
    (content,) = {path.read_bytes() for path in paths}
    assert content.startswith(start)


def test_an_unknown_format_is_refused(tmp_path, movie):
    with pytest.raises(InputError, match="png, pdf, svg"):
        write_report(tmp_path / "report.doc", movie.locs, movie.drift)
    assert not list(tmp_path.iterdir())


def test_a_report_needs_no_display_and_prints_nothing(tmp_path):
    script = """import sys, undrift, undrift.report
sim = undrift.simulate(frames=50)
undrift.report.write_report("r.png", sim.locs, sim.drift, title="細胞")
assert "matplotlib.pyplot" not in sys.modules"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_crop_finds_a_small_cell_and_passes_over_a_bead():
    sim = simulate("origami", frames=2000, field=1500, precision=4, per_frame=5)
    rng = np.random.default_rng(0)
    bead = sim.drift.values + rng.normal(30_000, 2, (2000, 2))
    position = np.concatenate([sim.locs.position + 1e5, bead, rng.uniform(0, 2e5, (50_000, 2))])
    position[::97] = np.nan
    frame = np.concatenate([sim.locs.frame, sim.drift.frames, rng.integers(2000, size=50_000)])
    crop = crop_of(Localizations(frame, position, 4), sim.drift)
    np.testing.assert_allclose(crop.centre, 100_750, atol=900)
    assert crop.side < 2000


def crop_of(locs, drift):
    return richest_crop(Field(locs, drift))


def pictures(figure):
    """The share of each picture that is lit."""
    images = [axes.images[0].get_array() for axes in figure.axes if axes.images]
    return [np.mean(image[..., :3].sum(axis=2) > 30) for image in images]


def test_beads_alone_give_a_crop_that_a_bead_fills(page):
    sim = simulate("sites", frames=500, field=30_000, per_frame=0, beads=8, stage=Stage(ramp=30))
    drift = estimate(sim.locs)
    report = page(sim.locs, drift)
    _, before, after = pictures(report.figure)
    assert before > after > 0.02
    assert "too few localizations beside the beads" in report.text


def test_sparse_picks_give_a_crop_that_a_pick_fills(page):
    rng = np.random.default_rng(0)
    grid = 20.0 * np.array(list(np.ndindex(4, 3)))
    places = (rng.uniform(0, 40_000, (10, 1, 2)) + grid).reshape(-1, 2)
    sim = simulate(places, frames=2000, per_frame=3, precision=3, stage=Stage(settle=30))
    assert crop_of(sim.locs, sim.drift).side < 150
    assert min(pictures(page(sim.locs, sim.drift).figure)[1:]) > 0.1


def test_the_user_chooses_the_crop(page, movie):
    x, y = movie.drift.apply(movie.locs).position[0]
    report = page(movie.locs, movie.drift, crop=(x, y, 250))
    after = [axes for axes in report.figure.axes if axes.images][2]
    assert after.get_xlim() == (-125, 125)
    assert after.images[0].get_array()[165:175, 165:175, :3].max() > 50
    assert f"crop {x:.0f}, {y:.0f}, 250 nm" in report.text


@pytest.mark.parametrize(
    ("crop", "words"),
    [
        ((1, 2), "x, y, side"),
        ((1, 2, 0), "positive side"),
        ((1, np.nan, 9), "x, y, side"),
        ("middle", "crop must be"),
        ((-9000, 0, 500), "holds no localizations; they lie within x = "),
    ],
)
def test_a_bad_crop_is_refused(tmp_path, movie, crop, words):
    with pytest.raises(InputError, match=words):
        write_report(tmp_path / "report.png", movie.locs, movie.drift, crop=crop)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("library", [pandas, polars])
def test_a_data_frame_gives_the_page_of_its_arrays(tmp_path, movie, library):
    x, y = movie.locs.position.T / 128
    table = library.DataFrame({"frame": movie.locs.frame, "x": x, "y": y})
    write_report(tmp_path / "table.png", table, movie.drift, unit="px", pixel_size=128)
    arrays = Localizations(movie.locs.frame, movie.locs.position)
    write_report(tmp_path / "arrays.png", arrays, movie.drift)
    assert (tmp_path / "table.png").read_bytes() == (tmp_path / "arrays.png").read_bytes()


def test_a_trace_that_does_not_cover_the_table_is_refused(tmp_path, movie):
    with pytest.raises(InputError, match="frame"):
        write_report(tmp_path / "report.png", movie.locs, Drift([0, 1], np.zeros((2, 2))))
    with pytest.raises(InputError, match="must be a Drift"):
        write_report(tmp_path / "report.png", movie.locs, movie.drift.values)


def test_a_trace_that_counts_frames_from_one_is_shifted_as_apply_shifts_it(movie):
    locs = replace(movie.locs, frame_base=0)
    drift = Drift(movie.drift.frames + 1, movie.drift.values, frame_base=1)
    corrected = open_field(locs, drift, {}).sample.corrected
    np.testing.assert_allclose(corrected, drift.apply(locs).position)


def test_a_table_is_matched_to_its_trace_as_apply_matches_it(tmp_path, movie):
    locs = replace(movie.locs, frame=movie.locs.frame + 500, frame_base=None, frame_count=None)
    drift = estimate(locs)
    imported = Localizations(movie.locs.frame, movie.locs.position[:, ::-1])
    corrected = open_field(imported, drift, {}).sample.corrected
    np.testing.assert_allclose(corrected[:, ::-1], drift.apply(imported).position)
    with pytest.raises(InputError, match="corrected by this trace already"):
        write_report(tmp_path / "report.png", drift.apply(locs), drift)


def test_a_failed_write_leaves_the_earlier_report(tmp_path, movie, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "report.png").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match=r"cannot write .*report\.png: No space"):
        write_report(tmp_path / "report.png", movie.locs, movie.drift)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_page_quotes_the_one_error_figure(page, movie):
    stderr = np.ones((1000, 2))
    stderr[-100:] = 66
    drift = replace(movie.drift, stderr=stderr, rms_stderr=(1.19, 1.02))
    errors = re.findall(r"standard error (?:was )?([\d.]+ nm in \w)", page(movie.locs, drift).text)
    assert errors == [str(drift.quoted_error)] * 2


def test_an_error_that_means_nothing_sets_no_scale(page, movie):
    drift = Drift(movie.drift.frames, movie.drift.values, np.full((1000, 2), 942504.55))
    report = page(movie.locs, replace(drift, verdict="unreliable"))
    assert "9425" not in report.text
    assert "not known" in report.text
    assert max(np.ptp(axes.get_ylim()) for axes in report.figure.axes[:3]) < 1000


def test_a_blind_z_is_shown_as_uncorrected(page):
    sim = simulate("pores", frames=300, field=2000, precision=(5, 5, 12))
    stderr = np.tile([0.5, 0.5, 1e5], (300, 1))
    drift = Drift(sim.drift.frames, sim.drift.values * [1, 1, 0], stderr, blind_z=True)
    report = page(sim.locs, drift)
    _, _, z, errors = report.figure.axes[:4]
    assert not z.collections
    assert "z is not corrected" in z.texts[0].get_text()
    assert errors.get_ylim()[1] < 1
    assert "left uncorrected" in report.text


def test_the_vendor_s_trace_is_drawn_on_ours(page, movie):
    ours = replace(movie.drift, frame_base=0)
    vendor = Drift(ours.frames + 1, ours.values + 700, frame_base=1)
    report = page(movie.locs, ours, vendor=vendor)
    for panel in report.figure.axes[:2]:
        np.testing.assert_allclose(*(line.get_xydata() for line in panel.lines), atol=1e-9)
    assert "the vendor's trace (rISE " in report.text


def marked(figure, label):
    """Where the field's picture has markers of that kind, from its middle."""
    field = next(axes for axes in figure.axes if axes.images)
    return next(line for line in field.lines if line.get_label() == label).get_xydata()


def test_a_bead_is_marked_where_it_lies_however_early_it_bleached(page):
    sim = simulate("sites", frames=2000, stage=Stage(ramp=(1500, 0)))
    early = np.arange(400)
    bead = [5000, 4000] + sim.drift.values[early]
    locs = Localizations(np.r_[sim.locs.frame, early], np.r_[sim.locs.position, bead], 10)
    drift = replace(sim.drift, spots=[Spot("bead", tuple(bead.mean(axis=0)), 400, True)])
    field = Field(locs, drift)
    (place,) = marked(page(locs, drift).figure, "bead") + field.extent.centre
    np.testing.assert_allclose(place, [5000, 4000], atol=1)
    assert field.molecules(field.sample).index.max() < len(sim.locs)


def test_rows_beside_places_are_those_that_distances_give():
    rng = np.random.default_rng(0)
    points, places = rng.uniform(-500, 500, (20_000, 2)), rng.uniform(-500, 500, (30, 2))
    distance = np.abs(points[:, None] - places).max(axis=2).min(axis=1)
    beside = _beside(points, places, 20)
    assert beside[distance <= 20].all()
    assert not beside[distance > 30].any()


def test_camera_marks_are_named_with_their_share_and_drawn(page):
    sim = simulate("pores", frames=1000, camera=Camera(pixel=80, false_fits=0.25))
    places = ((1000.0, 2000.0), (3000.0, 500.0))
    marks = [
        CameraMark("false fits", 0.25, 80),
        CameraMark("noisy pixels", 0.004, places=places),
        CameraMark("rim", 0.031),
    ]
    report = page(sim.locs, replace(sim.drift, camera_marks=marks))
    for words in (
        "false fits on a grid of 80 nm, 25% of the localizations",
        "Noisy pixels: 0.4%",
        "Rim: 3.1%",
    ):
        assert words in report.text
    folded, noisy, rim = [axes for axes in report.figure.axes if axes.images][3:]
    brightness = np.asarray(folded.images[0].get_array())[..., :3].sum(axis=2)
    assert brightness[85, 85] > 2 * np.median(brightness)  # the centre of the first pixel
    for drawn in (noisy.lines[-1].get_xydata(), marked(report.figure, "noisy pixel")):
        np.testing.assert_allclose(drawn[1] - drawn[0], [2000, -1500])
    assert rim.collections


@pytest.mark.parametrize(("in_turn", "changes"), [(True, [1000, 2000]), (False, [])])
def test_changes_of_channel_are_found_despite_mislabelled_rows(page, in_turn, changes):
    sim = simulate("sites", frames=3000, channels=3, in_turn=in_turn, mislabelled=0.02)
    assert channel_changes(Field(sim.locs, sim.drift).sample) == changes
    report = page(sim.locs, sim.drift)
    lines = report.figure.axes[0].collections[1:]
    assert [ends[0, 0] + 0.5 for drawn in lines for ends in drawn.get_segments()] == changes
    assert ("begins at frames 1,000 and 2,000" in report.text) == in_turn


def test_the_page_and_the_paragraph_give_the_public_resolution(page, movie):
    drift = estimate(movie.locs)
    resolution = held_out_resolution(movie.locs, drift)
    paragraph = methods_paragraph(drift, resolution)
    text = page(movie.locs, drift).text
    assert f"after: {resolution.after:.0f} nm" in text
    assert resolution.procedure in text
    assert paragraph in text
    for words in (
        f"undrift {undrift.__version__}",
        f"{resolution.before:.0f} nm before and {resolution.after:.0f} nm after",
        f"standard error was {drift.quoted_error}",
        "did not inform",
        "Nieuwenhuizen",
    ):
        assert words in paragraph


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        ({"method": "basdi"}, "Elmokadem", "Geisler"),
        ({"method": "correlation"}, "Geisler", "Elmokadem"),
        ({"method": "external"}, "outside undrift", "was estimated"),
        ({"method": "auto", "verdict": "unreliable"}, "does not support a correction", "spanned"),
        ({"method": "auto", "verdict": "no-drift"}, "left unchanged", "spanned"),
    ],
)
def test_the_paragraph_claims_only_what_was_done(movie, changes, said, unsaid):
    paragraph = methods_paragraph(replace(movie.drift, **changes))
    assert said in paragraph
    assert unsaid not in paragraph
    assert "resolution" not in paragraph


def test_a_long_trace_keeps_its_spikes():
    values = np.zeros(1_000_003)
    values[[12_345, 987_654]] = [5, -5]
    shown = outline(values)
    assert len(shown) < 2000
    assert {0, 12_345, 987_654, 1_000_002} <= set(shown)


def test_traces_are_laid_on_each_other_with_their_rise(movie):
    wiggle = np.outer((-1) ** movie.drift.frames, [3, 4])
    other = Drift(movie.drift.frames, movie.drift.values + wiggle + 500)
    figure = plot_trace(movie.drift, other, labels=["_ours", "$beads"])
    ours, theirs = (line.get_ydata() for line in figure.axes[0].lines)
    assert theirs.mean() == pytest.approx(ours.mean(), abs=0.1)
    entries = [text.get_text() for text in figure.legends[0].get_texts()]
    assert entries == ["_ours", "$beads (rISE 3, 4 nm)"]
    pyplot.close(figure)


def test_a_trace_is_drawn_into_the_user_s_axes(movie):
    figure = Figure()
    one, *each = figure.subplots(3)
    opened = pyplot.get_fignums()
    assert plot_trace(movie.drift, ax=one) is figure
    assert plot_trace(movie.drift, movie.drift, ax=np.array(each)) is figure
    assert pyplot.get_fignums() == opened
    for axis, panel in enumerate(each):
        for line in (one.lines[axis], *panel.lines):
            frames, values = line.get_data()
            np.testing.assert_allclose(values, movie.drift.at(frames)[:, axis])
    assert [text.get_text() for text in one.get_legend().get_texts()] == ["x", "y"]
    low, high = one.get_ylim()
    assert low < movie.drift.values.min() < movie.drift.values.max() < high


def test_the_wrong_axes_are_refused(movie):
    panels = Figure().subplots(3)
    with pytest.raises(InputError, match="one matplotlib Axes, or 2"):
        plot_trace(movie.drift, ax=panels)
    with pytest.raises(InputError, match="ax="):
        plot_trace(movie.drift, panels[0])
