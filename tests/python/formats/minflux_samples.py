"""One small MINFLUX run with a known drift, in each layout and kind of file that holds such."""

import json
from dataclasses import dataclass
from functools import partial

import h5py
import numpy as np
import polars as pl
import scipy.io
from format_samples import Sample

ITERATIONS = 4
Z_FACTOR = 0.7
FLAT_Z = 2.84e-13
_ITERATION = [
    ("itr", "<i4"),
    ("tic", "<u8"),
    *((name, "<f8", 3) for name in ("loc", "lnc", "ext")),
    *((name, "<i4") for name in ("eco", "ecc", "sta")),
    *((name, "<f8") for name in ["efo", "efc", "cfr", "dcr", "fbg"]),
    *((name, "<f8") for name in ["gvy", "gvx", "eoy", "eox", "dmz", "lcy", "lcx", "lcz"]),
]
_ATTEMPT = [("sqi", "<u4"), ("gri", "<u4"), ("tim", "<f8"), ("tid", "<i4"), ("vld", "?")]
_ATTEMPT += [("act", "?"), ("dos", "<i4"), ("sky", "<i4")]
_FLAT = [(name, "?") for name in ("vld", "fnl", "bot", "eot")]
_FLAT += [("sta", "u1"), ("tim", "<f8"), ("tid", "<u4"), ("gri", "<u4"), ("thi", "u1")]
_FLAT += [("sqi", "u1"), ("itr", "<i4"), ("loc", "<f8", 3), ("lnc", "<f8", 3), ("eco", "<u4")]
_FLAT += [("ecc", "<u4"), ("efo", "<f4"), ("efc", "<f4"), ("fbg", "<f4"), ("cfr", "<f2")]
_FLAT += [("dcr", "<f2", 2)]


@dataclass(frozen=True)
class Run:
    """Seconds and nm. `drift` is part of `position`, and `cfr` is the same within a visit."""

    time: np.ndarray
    visit: np.ndarray
    position: np.ndarray
    drift: np.ndarray
    cfr: np.ndarray


def run(visits=15, dims=3, seed=0, sites=40):
    """Runs of any seed are of the same sites."""
    places = np.random.default_rng(1).uniform([-900, 3000, -80], [600, 4500, 80], (sites, 3))
    rng = np.random.default_rng(seed)
    visit = np.arange(visits).repeat(4)
    time = np.cumsum(1 + rng.exponential(3, visits))[visit] + np.tile(np.arange(4) / 64, visits)
    drift = np.sin(np.outer(time / time[-1], [2, 3, 4])) * [20, -12, 8]
    seen = places[rng.integers(sites, size=visits)] + rng.normal(0, 1.5, (visits, 3))
    position = seen[visit] + rng.normal(0, 2, (len(visit), 3)) + drift
    cfr = (1 + rng.integers(15, size=visits))[visit] / 16
    return Run(time, 10 * visit + 100, position[:, :dims], drift[:, :dims], cfr)


RUN = run()


def nested(r=RUN, iterations=ITERATIONS, bead_shift=0.0):
    """The layout before 24.10. After every other visit comes an attempt that fails."""
    count, dims = r.position.shape
    records = np.zeros(count, [("itr", _ITERATION, (iterations,)), *_ATTEMPT])
    records["tim"], records["tid"], records["vld"] = r.time, r.visit, True
    itr = records["itr"]
    itr["itr"], itr["eco"], itr["efo"], itr["dcr"] = np.arange(iterations), 150, 5e4, 0.5
    itr["cfr"][:, max(0, iterations - 2)] = r.cfr
    creep = 30.0 * np.arange(iterations)[::-1, None]
    itr["loc"][..., :dims] = 1e-9 * (r.position[:, None] + creep)
    itr["loc"][1:][np.diff(r.visit) == 0, :-2] = np.nan  # Only a visit's first has all.
    if iterations > 1:
        itr["lnc"] = itr["loc"] + [1e-9 * bead_shift, 0, 0]
    ends = np.flatnonzero(np.diff(r.visit))[::2]
    failed = records[ends - 3]
    failed["vld"], failed["tid"], failed["tim"] = False, r.visit[ends] + 1, r.time[ends] + 0.5
    failed["itr"]["loc"][:, 1:] = np.nan
    return np.insert(records, ends + 1, failed)


def flat(r=RUN, bead_shift=0.0):
    """The layout since 24.10, with the same iterations as `nested`."""
    old = nested(r, bead_shift=bead_shift)
    attempt, iteration = np.nonzero(np.isfinite(old["itr"]["loc"][..., 0]))
    records = np.zeros(len(attempt), _FLAT)
    for name in ("vld", "tim", "tid"):
        records[name] = old[name][attempt]
    for name in ("itr", "loc", "lnc", "eco", "efo", "cfr"):
        records[name] = old["itr"][name][attempt, iteration]
    records["tim"] -= (ITERATIONS - 1 - iteration) / 512
    records["dcr"], records["fnl"], records["bot"] = (
        0.5,
        iteration == ITERATIONS - 1,
        iteration == 0,
    )
    records["eot"] = np.append(records["bot"][1:], True)
    if r.position.shape[1] == 2:
        records["loc"][:, 2] = FLAT_Z
    return records


def iterations_of(records):
    """`loc` in nm, as (records, iterations, 3)."""
    return 1e9 * (
        records["loc"][:, None] if "fnl" in records.dtype.names else records["itr"]["loc"]
    )


def table(r=RUN):
    """What pyMINFLUX makes of the records, before it scales z."""
    z = r.position[:, 2] if r.position.shape[1] == 3 else 1e9 * FLAT_Z
    columns = {"tid": r.visit, "tim": r.time, "x": r.position[:, 0], "y": r.position[:, 1], "z": z}
    columns |= {"efo": 5e4, "cfr": r.cfr, "eco": 150, "dcr": 0.5, "dwell": 3.0, "fluo": 1}
    return pl.DataFrame({k: np.broadcast_to(v, len(r.time)).copy() for k, v in columns.items()})


def npy(path, records):
    with path.open("wb") as file:
        np.save(file, records)


def mat(path, records, **options):
    def variables(array):
        fields = {name: array[name] for name in array.dtype.names}
        return {k: variables(v) if v.dtype.names else v for k, v in fields.items()}

    scipy.io.savemat(path, variables(records), appendmat=False, **options)


def as_json(path, records, **options):
    def plain(value):
        if not value.dtype.names:
            return value.tolist()
        return (
            list(map(plain, value))
            if value.ndim
            else {k: plain(value[k]) for k in value.dtype.names}
        )

    path.write_text(json.dumps(plain(records), **options))


def pmx(path, records, r=RUN):
    """Version 2.0 for nested records, and 3.0 for flat ones. It holds only the valid."""

    def store(name, frame):
        data = file.create_dataset(name, data=frame.to_numpy(), compression="gzip")
        data.attrs["column_names"] = frame.columns
        data.attrs["column_types"] = [str(column.to_numpy().dtype) for column in frame]
        file[f"{name}_index"] = np.arange(len(frame))

    records = records[records["vld"]]
    with h5py.File(path, "w") as file:
        file["parameters/z_scaling_factor"] = Z_FACTOR
        store("paraview/dataframe", table(r).with_columns(pl.col("z") * Z_FACTOR))
        if "fnl" not in records.dtype.names:
            file.attrs["file_version"] = "2.0"
            saved = np.ones(len(records), [*records.dtype.descr, ("fluo", "u1")])
            saved[list(records.dtype.names)] = records
            file.create_dataset("raw/npy", data=saved, compression="gzip")
            return
        file.attrs.update(file_version="3.0", reader_version=2)
        columns = {k: records[k] for k in records.dtype.names if records[k].ndim == 1}
        columns |= dict(zip("xyz", records["loc"].T, strict=True))
        columns |= dict(zip(("lncx", "lncy", "lncz"), records["lnc"].T, strict=True))
        columns |= {"cfr": records["cfr"].astype("f4"), "dcr": records["dcr"][:, 0].astype("f4")}
        columns |= {"fluo": np.ones(len(records), "u1"), "iid": np.cumsum(records["fnl"])}
        store("raw/df", pl.DataFrame({k: v.copy() for k, v in columns.items()}))


def pyminflux_csv(path, r=RUN):
    path.write_text("# Fluorophore Names:\n# fluo_1=AF647\n" + table(r).write_csv())


def _make(save, layout, path, r=RUN, **options):
    save(path, layout(r, **options), *([r] if save is pmx else []))


SAVERS = {"npy": npy, "mat": mat, "json": as_json, "pmx": pmx}
EXPORTS = {
    f"minflux_{layout.__name__}_{kind}": partial(_make, save, layout)
    for layout in (nested, flat)
    for kind, save in SAVERS.items()
}
SAMPLES = {name: Sample(make, "MINFLUX", None, 3) for name, make in EXPORTS.items()}
SAMPLES["pyminflux_csv"] = Sample(pyminflux_csv, "pyMINFLUX", None, 3)
BINARY = tuple(name for name in EXPORTS if not name.endswith("json"))
