import threading

import numpy as np
import pytest

import undrift
from undrift import InputError, Stage, Tracker
from undrift.simulation import Camera

THERMAL = {"settle": 100, "bend": 10, "walk": 0.2}
SAMPLES = {
    "paint": {"structure": "origami", "on_frames": 4, "precision": 3.5},
    "storm": {"structure": "filaments", "on_frames": 2, "blinks": 4},
    "palm": {"structure": "clusters", "blinks": 1, "precision": 20},
    "sites": {"structure": "origami", "precision": 4},
    "3d": {"structure": "pores", "on_frames": 3, "precision": (7, 7, 18)},
}


def film(sample="paint", **settings):
    return undrift.simulate(
        **{
            "frames": 2500,
            "per_frame": 30,
            "stage": Stage(**THERMAL),
            **SAMPLES[sample],
            **settings,
        }
    )


def frames_of(movie):
    """Position and precision, frame by frame."""
    locs = movie.locs
    cuts = np.searchsorted(locs.frame, movie.drift.frames[1:])
    return list(zip(np.split(locs.position, cuts), np.split(locs.precision, cuts), strict=True))


class Run:
    def __init__(self, movie, frames=None, first=0):
        self.tracker = Tracker(movie.drift.dims)
        pushed = enumerate(frames or frames_of(movie), first)
        readings = [self.tracker.push(number, *arrays) for number, arrays in pushed]
        self.last = readings[-1]
        self.values = np.array([now.value for now in readings])
        self.stderr = np.array([now.stderr for now in readings])
        self.ok = np.array([now.verdict == "ok" for now in readings])
        self.miss = self.values - movie.drift.values
        self.miss -= np.median(self.miss[800:1000], axis=0)

    def error(self, start=1000):
        return np.sqrt(np.mean(self.miss[start:] ** 2, axis=0))


@pytest.fixture(scope="module")
def paint():
    movie = film()
    return movie, Run(movie)


@pytest.mark.parametrize("sample", SAMPLES)
def test_it_follows_the_drift_within_its_error_bars(sample):
    movie = film(sample)
    run = Run(movie)
    assert not run.ok[:10].any()
    assert run.ok[1000:].all()
    assert (run.error() < np.array(SAMPLES[sample].get("precision", 10)) / 4).all()
    ratio = run.miss[1000:].std(axis=0) / np.sqrt(np.mean(run.stderr[1000:] ** 2, axis=0))
    assert ratio == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize("factor", [None, 0.25])
def test_a_missing_or_hopeful_precision_is_learned(paint, factor):
    movie, stated = paint
    run = Run(movie, [(xy, factor and factor * sigma) for xy, sigma in frames_of(movie)])
    assert (run.error() < 1.4 * stated.error()).all()
    assert run.tracker.trace().precision[0] == pytest.approx(3.5, rel=0.25)


def test_a_still_stage_reads_as_still():
    run = Run(film(stage=Stage()))
    assert run.ok[1000:].all()
    assert np.abs(run.values[1000:]).max() < 5
    assert run.values[1000:].std(axis=0).max() < 0.3


def test_jitter_is_followed_frame_by_frame():
    assert Run(film(stage=Stage(**THERMAL, jitter=3))).error().max() < 1.2


@pytest.mark.parametrize(
    "settings", [{"on_frames": 1}, {"on_frames": 8, "field": 3000}, {"precision": (8, 8, 20)}]
)
@pytest.mark.parametrize("stated", [True, False])
def test_uniform_points_are_never_ok(settings, stated):
    movie = film("palm", structure="uniform", **settings)
    run = Run(movie, [(xy, sigma if stated else None) for xy, sigma in frames_of(movie)])
    assert not run.ok.any()
    assert "structure" in run.last.reason
    assert run.tracker.trace().verdict == "unreliable"


def test_parallel_lines_cannot_tell_the_drift_along_them():
    random = np.random.default_rng(0)
    tracker = Tracker()
    across = random.uniform(-10_000, 10_000, 40)
    for frame in range(1500):
        x = random.uniform(0, 10_000, 60)
        position = np.column_stack([x, x + random.choice(across, 60)])
        position = position[(position[:, 1] > 0) & (position[:, 1] < 10_000)]
        now = tracker.push(frame, random.normal(position, 10), 10)
        assert now.verdict == "unreliable"
    assert "axis" in now.reason


@pytest.mark.parametrize(
    ("sample", "size"),
    [("paint", (-270, 360)), ("storm", (450, 0)), ("palm", (0, 450)), ("3d", (30, 0, -250))],
)
def test_it_finds_the_sample_after_a_jump(sample, size):
    run = Run(film(sample, stage=Stage(**THERMAL, jumps=[(1500, size)])))
    assert not run.ok[1501]
    assert run.ok[1550:].all()
    assert run.error(1550).max() < 4
    (jump,) = run.tracker.trace().jumps
    assert jump.frame == 1500
    assert jump.size == pytest.approx(size, abs=12)


def test_it_finds_the_sample_after_it_moved_in_the_dark():
    movie = film(stage=Stage(**THERMAL, jumps=[(1400, (150, 80))]))
    frames = frames_of(movie)
    frames[1200:1800] = [([], None)] * 600
    run = Run(movie, frames)
    assert not run.ok[1220:1801].any()
    assert run.ok[1850:].all()
    assert run.error(1850).max() < 1

    skipping = Tracker()
    for number, (position, precision) in enumerate(frames):
        if len(position):
            now = skipping.push(number, position, precision)
    assert now.value.tolist() == run.last.value.tolist()


def test_another_sample_is_never_taken_for_the_first(paint):
    movie, _ = paint
    run = Run(movie, frames_of(movie)[:1000] + frames_of(film(seed=5))[1000:])
    assert not run.ok[1001:].any()
    assert run.tracker.trace().verdict == "unreliable"


def test_it_goes_on_when_most_localizations_become_noise(paint):
    movie, _ = paint
    random = np.random.default_rng(0)
    frames = [(xy, None) for xy, _ in frames_of(movie)]
    frames[1500:] = [
        (np.vstack([xy, random.uniform(0, 10_000, (90, 2))]), None) for xy, _ in frames[1500:]
    ]
    run = Run(movie, frames)
    assert run.ok[1700:].mean() > 0.95
    assert run.error(1700).max() < 1


@pytest.mark.parametrize("wander", [0.3, 10])
def test_hot_pixels_and_a_loose_bead_do_not_capture_it(wander):
    movie = film("storm", per_frame=15)
    random = np.random.default_rng(1)
    hot = random.uniform(1000, 9000, (8, 2))
    bead = 5000 + movie.drift.values + random.normal(0, wander, (2500, 2)).cumsum(axis=0)
    frames = []
    for (position, precision), loose in zip(frames_of(movie), bead, strict=True):
        spots = random.normal(np.vstack([hot[random.random(8) < 0.6], loose]), 2)
        precisions = np.full((len(spots), *precision.shape[1:]), 2.0)
        frames.append((np.vstack([position, spots]), np.concatenate([precision, precisions])))
    run = Run(movie, frames)
    assert run.ok[1000:].all()
    assert (run.error() < 1.5 * Run(movie).error()).all()
    assert run.last.left_out.spots > 0.9 * 2500 * 8 * 0.6


def test_hot_pixels_in_the_dark_are_not_followed(paint):
    movie, _ = paint
    random = np.random.default_rng(2)
    hot = random.uniform(1000, 9000, (8, 2))
    frames = frames_of(movie)
    for t, (position, _) in enumerate(frames):
        spots = random.normal(hot[random.random(8) < 0.6], 3)
        frames[t] = (np.vstack([position, spots]) if t >= 300 else spots, None)
    run = Run(movie, frames)
    assert not run.ok[:300].any()
    assert run.ok[1200:].all()
    assert run.miss[1200:].std(axis=0).max() < 1


@pytest.mark.parametrize(("pixels", "share"), [(20, 0.1), (300, 0.3)])
@pytest.mark.parametrize("sample", SAMPLES)
def test_noisy_pixels_do_not_hold_it_back_and_are_reported(sample, pixels, share):
    movie = film(sample, camera=Camera(noisy_pixels=pixels, noisy_share=share))
    run, clean = Run(movie), Run(film(sample))
    assert run.ok[1000:].all()
    assert run.miss[500:, :2].std() < 1.5 * clean.miss[500:, :2].std()
    assert not clean.tracker.trace().camera_marks

    trace = run.tracker.trace()
    (mark,) = trace.camera_marks
    assert (trace.verdict, mark.kind) == ("ok", "noisy pixels")
    assert mark.share == pytest.approx(share, rel=0.3)
    assert np.median(np.abs(np.asarray(mark.places) % 100 - 50)) < 5  # the pixels' centres
    assert "Noisy pixels" in trace.reasons[-1]


@pytest.mark.parametrize("sample", ["paint", "sites", "palm"])
def test_noisy_pixels_do_not_spoil_a_stage_that_is_held_still(sample):
    movie = film(sample)
    random = np.random.default_rng(4)
    pixels = random.uniform(0, 10_000, (100, 2))

    def error(rate):
        tracker, stage, miss = Tracker(), np.zeros(2), []
        for frame, (position, precision) in enumerate(frames_of(movie)):
            noise = random.normal(pixels[random.random(100) < rate], 10)
            now = tracker.push(frame, np.vstack([position + stage, noise]), np.median(precision))
            miss.append(now.value - movie.drift.values[frame] - stage)
            assert now.verdict == "ok" or frame < 1000
            if now.verdict == "ok":
                stage -= now.value / 2
                tracker.move_stage(-now.value / 2)
        return np.std(miss[500:], axis=0).mean()

    assert error(0.12) < 1.5 * error(0)


def test_still_sites_that_do_not_blink_are_not_taken_for_noisy_pixels():
    run = Run(film("sites", structure="sites", precision=10, stage=Stage()))
    assert run.ok[1000:].all()
    assert run.error().max() < 1
    assert not run.tracker.trace().camera_marks


def test_beads_alone_are_not_followed(paint):
    movie, _ = paint
    random = np.random.default_rng(3)
    beads = random.uniform(1000, 9000, (5, 2))
    run = Run(movie, [(random.normal(beads + drift, 2), 2) for drift in movie.drift.values])
    assert not run.ok.any()


def test_it_holds_the_sample_still_and_goes_where_it_is_told(paint):
    movie, open_loop = paint
    tracker = Tracker()
    stage = np.zeros(2)
    places = []
    for frame, (position, precision) in enumerate(frames_of(movie)):
        now = tracker.push(frame, position + stage, precision)
        places.append(movie.drift.values[frame] + stage)
        assert now.verdict == "ok" or frame < 1000
        if now.verdict == "ok":
            shift = (600 if frame >= 1999 else 0) - now.value
            stage = stage + shift
            tracker.move_stage(shift)
    places = np.array(places)
    assert (places[1000:2000].std(axis=0) < 2 * open_loop.error()).all()
    assert places[2000:].mean(axis=0) - places[1000:2000].mean(axis=0) == pytest.approx(600, abs=1)
    trace = tracker.trace()
    assert not trace.jumps
    assert (trace.values - places)[1000:].std(axis=0).max() < 0.5


def test_the_trace_is_better_with_hindsight(paint):
    movie, run = paint
    trace = run.tracker.trace()
    assert (trace.verdict, trace.method) == ("ok", "tracker")
    assert trace.frames.tolist() == movie.drift.frames.tolist()
    assert not trace.values[0].any()
    quoted = np.sqrt(np.mean(trace.stderr[movie.locs.frame] ** 2, axis=0))
    assert trace.rms_stderr == pytest.approx(quoted, rel=0.2)
    miss = (trace.values - movie.drift.values)[1000:]
    assert (miss.std(axis=0) < 0.9 * run.miss[1000:].std(axis=0)).all()


def test_frame_numbers_and_the_origin_do_not_matter(paint):
    movie, run = paint
    moved = Run(movie, [(xy - 1e8, sigma) for xy, sigma in frames_of(movie)], first=10**9)
    assert moved.miss[1000:] == pytest.approx(run.miss[1000:], abs=0.1)
    assert moved.tracker.trace().frames[0] == 10**9


def test_bad_rows_are_left_out_and_counted(paint):
    movie, run = paint
    frames = frames_of(movie)
    position, precision = frames[700]
    bad = [[np.nan, 1], [1, np.inf], [1e12, 5], [50, 50]]
    bad_precision = np.ones((4, *precision.shape[1:]))
    bad_precision[3] = -1
    frames[700] = (np.vstack([bad, position]), np.concatenate([bad_precision, precision]))
    spoiled = Run(movie, frames)
    assert (spoiled.last.left_out.bad_position, spoiled.last.left_out.bad_precision) == (3, 1)
    assert np.array_equal(spoiled.values, run.values)


def test_positions_in_pixels_give_the_drift_in_pixels(paint):
    movie, _ = paint
    run = Run(movie, [(xy / 100, sigma) for xy, sigma in frames_of(movie)])
    assert (100 * run.values - movie.drift.values)[1000:].std(axis=0).max() < 1.5


def test_a_precision_as_wide_as_the_field_is_named():
    movie = film("palm", structure="uniform", frames=1000)
    run = Run(movie, [(xy / 1000, sigma) for xy, sigma in frames_of(movie)])
    assert not run.ok.any()
    assert "nm" in run.last.reason


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((99, [[1, 2]]), "ascending"),
        ((10**8, [[1, 2]]), "limit"),
        ((10**30, [[1, 2]]), "frame"),
        ((100.5, [[1, 2]]), "whole"),
        (([100], [[1, 2]]), "one whole"),
        ((100, [1, 2]), r"\(n, 2\)"),
        ((100, [[1, 2, 3]]), r"\(n, 2\)"),
        ((100, [[1, 2]], [1, 2, 3]), "precision has shape"),
        ((100, "text"), "numbers"),
    ],
)
def test_a_bad_push_leaves_the_tracker_as_it_was(paint, arguments, words):
    movie, run = paint
    tracker = Tracker()
    for number, arrays in enumerate(frames_of(movie)[:300]):
        if number == 100:
            with pytest.raises(InputError, match=words):
                tracker.push(*arguments)
        tracker.push(number, *arrays)
    assert tracker.latest.value.tolist() == run.values[299].tolist()


def test_other_bad_calls_are_refused():
    with pytest.raises(InputError, match="2 or 3"):
        Tracker(4)
    tracker = Tracker(3)
    assert tracker.latest.verdict == "unreliable"
    with pytest.raises(InputError, match="no frame"):
        tracker.trace()
    with pytest.raises(InputError, match=r"\(3,\)"):
        tracker.move_stage([1, 2])
    with pytest.raises(InputError, match="finite"):
        tracker.move_stage([1, 2, np.nan])


def test_another_thread_reads_the_latest_value(paint):
    movie, run = paint
    tracker = Tracker()
    frames = frames_of(movie)
    camera = threading.Thread(target=lambda: [tracker.push(t, *f) for t, f in enumerate(frames)])
    camera.start()
    while camera.is_alive():
        now = tracker.latest
        assert now.value.tolist() == run.values[now.frame].tolist()
        camera.join(0.002)
    assert tracker.latest.frame == len(frames) - 1


@pytest.mark.parametrize("pin", [0.0, 500.0])
def test_a_z_that_is_pinned_where_its_fit_failed_does_not_hold_the_drift_back(pin):
    movie = film("3d")
    frames, rng = frames_of(movie), np.random.default_rng(0)
    for number, (position, precision) in enumerate(frames):
        failed = rng.random((len(position), 1)) < 0.35
        frames[number] = np.where(failed & [False, False, True], pin, position), precision
    assert Run(movie, frames).error()[2] < 1.5 * Run(movie).error()[2]
