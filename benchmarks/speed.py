"""nightcc beside other raw converters, in one run on the same cores: speed.py RAW [CASE...]

Cases: folder, single, formats, shrunk, sizes, sensors, small, features, rerun, planning, first, memory, workflows and
stages. The default is the first two.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
import rawpy
import tifffile
from harness import NIGHTCC, ROOT, Timing, copies, generated, timed
from PIL import Image

ONLY = os.environ.get("PEERS", "")  # a pattern for their names
CORES = os.cpu_count() or 1
FORMATS = {"tiff": [], "compressed": ["--compress"], **{name: ["--format", name] for name in ("png", "jpeg", "dng")}}
SCRIPT = [sys.executable, ROOT / "benchmarks/script_peer.py"]
API = """import sys, nightcc_cli
for number, result in enumerate(nightcc_cli.load_model().correct_files(sys.argv[2:])):
    nightcc_cli.save(result, f"{sys.argv[1]}/{number}.tif", maps=True)"""
SLOW_PEER_FILES = 8  # enough for their start-up not to count


def ours(files: list[Path], out: Path, *options: object) -> Timing:
    return timed([[*NIGHTCC, "correct", files[0].parent if files[1:] else files[0], "-o", out, *options]], out)


def peers(files: list[Path], out: Path, kind: str = "tiff", only: str = ONLY):
    """Each installed peer that writes `kind`, with one file a core: its name, timing and number of files."""
    few, many = files[:SLOW_PEER_FILES], len(files) > 1
    shares, few_shares = ([chosen[n::CORES] for n in range(min(CORES, len(chosen)))] for chosen in (files, few))
    therapee = {"tiff": ["-t", "-b16"], "compressed": ["-tz", "-b16"], "png": ["-n", "-b16"], "jpeg": ["-j92"]}
    darktable = ["--out-ext", "tif", "--core", "--conf", "plugins/imageio/format/tiff/bpp=16"]
    darktable += ["--conf", "plugins/imageio/format/tiff/compress=0", "--configdir"]
    emu = 'out=$0; for f; do dcraw_emu -w -W -6 -T -q 3 -Z "$out/${f##*/}.tif" "$f"; done'
    table = {}
    if kind in therapee:
        for library in ("rawpy", "flashraw"):
            table[f"{library} script"] = [[*SCRIPT, library, kind, out, *files]], files
        table["rawtherapee-cli"] = [["rawtherapee-cli", "-o", out, *therapee[kind], "-c", *s] for s in few_shares], few
    if kind == "tiff":
        table["dcraw_emu"] = [["sh", "-c", emu, out, *share] for share in shares], files
        imports = ([word for file in share for word in ("--import", file)] for share in few_shares)
        table["darktable-cli"] = (
            [["darktable-cli", *each, out, *darktable, out.with_name(f"dt{n}")] for n, each in enumerate(imports)],
            few,
        )
    for name, (commands, done) in table.items():
        if re.search(only, name) and (name.endswith("script") or shutil.which(name)):
            yield name, timed(commands, out, one_thread=many), len(done)


def compare(title: str, files: list[Path], work: Path, kind: str = "tiff", only: str = ONLY) -> None:
    own = ours(files, work / "out", *FORMATS[kind])
    print(f"\n{title}\n{'':18}s a photo  ours is  peak MB  MB a file")
    for name, timing, count in (("nightcc", own, len(files)), *peers(files, work / "out", kind, only)):
        each = timing.seconds / count
        ratio = each / (own.seconds / len(files))
        print(f"{name:18}{each:9.3f}{ratio:8.2f}x{timing.peak_mb:9.0f}{timing.written_mb / count:11.1f}", flush=True)


def folder(raw: Path, work: Path) -> None:
    compare("48 copies to 16-bit TIFF, start-up included", copies(raw, 48, work / "in"), work)


def formats(raw: Path, work: Path) -> None:
    files = copies(raw, 48, work / "in")
    for kind in list(FORMATS)[1:]:
        compare(f"48 copies to {kind}", files, work, kind)


def sizes(raw: Path, work: Path) -> None:
    """A peer's picture differs from ours, so here its encoders get our pixels."""
    import cv2

    from nightcc_cli import load_model

    photo = load_model().correct_file(raw).photo
    tifffile.imwrite(deflated := io.BytesIO(), photo, compression="zlib", compressionargs={"level": 1}, predictor=True)
    theirs = {"compressed": deflated.getvalue(), "png": cv2.imencode(".png", photo[..., ::-1])[1]}
    theirs["jpeg"] = cv2.imencode(
        ".jpg", np.round(photo[..., ::-1] / 257).astype("u1"), [cv2.IMWRITE_JPEG_QUALITY, 92]
    )[1]
    for kind, data in theirs.items():
        size = ours([raw], work / "out", *FORMATS[kind]).written_mb
        print(f"{kind}: ours is {size * 1e6 / len(data):.2f} times the size from the rawpy script's encoder")


def single(raw: Path, work: Path) -> None:
    files, seconds = copies(raw, 1, work / "in"), defaultdict(list)
    for _ in range(5):
        seconds["nightcc"].append(ours(files, work / "out").seconds)
        for name, timing, _ in peers(files, work / "out"):
            seconds[name].append(timing.seconds)
    print("\nOne file in a new process, median of five")
    for name, each in seconds.items():
        print(f"{name:18}{median(each):9.2f}{median(each) / median(seconds['nightcc']):8.2f}x", flush=True)


def shrunk(raw: Path, work: Path) -> None:
    files, out = copies(raw, 48, work / "in"), work / "out"
    full, own = (ours(files, out, *FORMATS["jpeg"], *options).seconds for options in ([], ["--max-size", 2048]))
    half = timed([[*SCRIPT, "rawpy", "half", out, *files]], out, one_thread=True).seconds
    print(f"--max-size 2048: {own / 48:.3f} s a photo, {full / own:.2f}x our full size, {half / own:.2f}x half_size")


def features(raw: Path, work: Path) -> None:
    files, out = copies(raw, 16, work / "in"), work / "out"
    (work / "picks.csv").write_text("file,x,y\n" + "".join(f"{file.name},0.5,0.5\n" for file in files))
    Image.linear_gradient("L").resize((6000, 4000)).save(work / "mask.png")
    tifffile.imwrite(work / "image.tif", rawpy.imread(str(raw)).postprocess(output_bps=16))
    plain, images = ours(files, out).seconds, copies(work / "image.tif", 16, work / "images")
    for options in (["--picks", work / "picks.csv"], ["--mask", work / "mask.png"], ["--report"], ["--sequence"]):
        print(f"{options[0]} takes {ours(files, out, *options).seconds / plain:.2f} times as long", flush=True)
    print(f"16-bit TIFFs as input: {ours(images, out, '--images').seconds / plain:.2f}")
    print(f"the Python API: {timed([[sys.executable, '-c', API, out, *files]], out).seconds / plain:.2f}")


def planning(_raw: Path, work: Path) -> None:
    for number in range(100):
        copies(ROOT / "examples/raws/street.dng", 1000, work / f"in/{number}")
    command, start = [*NIGHTCC, "correct", work / "in", "-o", work / "out", "--json", "--quiet"], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        print(f"the first of 100,000 raws is done after {time.perf_counter() - start:.1f} s")
        process.terminate()


def first(raw: Path, work: Path) -> None:
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(work / "kernels")):
        cold, warm = (ours([raw], work / "out").seconds for _ in range(2))
    print(f"the very first run takes {cold - warm:.0f} s more")


def sensors(_raw: Path, work: Path) -> None:
    import dngs

    for name, cfa in (("X-Trans", dngs.XTRANS), ("linear", None)):
        compare(
            f"16 {name} DNGs of 16 MP",
            copies(generated(work / "x.dng", 3264, 4896, cfa), 16, work / name),
            work,
            only="rawpy script",
        )


def small(_raw: Path, work: Path) -> None:
    files = copies(ROOT / "examples/raws/street.dng", 2000, work / "in")
    for count in (200, 2000):
        chosen = files if count == 2000 else copies(files[0], count, work / "few")
        for options in ([], ["--sequence"], ["--report"]):
            timing = ours(chosen, work / "out", *options)
            print(
                f"{count} small raws {options}: {count / timing.seconds:.0f} a second, peak {timing.peak_mb:.0f} MB",
                flush=True,
            )


def rerun(_raw: Path, work: Path) -> None:
    command = [
        *NIGHTCC,
        "correct",
        copies(ROOT / "examples/raws/street.dng", 2000, work / "in")[0].parent,
        "-o",
        work / "out",
    ]
    subprocess.run([*command, "--quiet"], check=True)
    print(f"2,000 finished raws are skipped in {timed([command], work / 'out').seconds:.1f} s")


def memory(raw: Path, work: Path) -> None:
    large = generated(work / "x.dng", 8736, 11648)
    for title, source, count, kind in (
        ("48 copies", raw, 48, "jpeg"),
        ("480 copies", raw, 480, "jpeg"),
        ("6 files of 102 MP", large, 6, "tiff"),
    ):
        timing = ours(copies(source, count, work / title), work / "out", "--jobs", 2, *FORMATS[kind])
        print(f"{title} to {kind}, 2 jobs: peak {timing.peak_mb:.0f} MB", flush=True)


def workflows(_raw: Path, work: Path) -> None:
    for count in (64, 640):
        names = [generated(work / f"{count}/{n}.dng", 256, 384, seed=n).name for n in range(count)]
        (work / f"{count}/labels.csv").write_text("file,r,g,b\n" + "".join(f"{name},0.72,1,0.36\n" for name in names))
        commands = {
            "evaluate": ["evaluate", work / str(count)],
            "adapt, 50 steps": [
                "adapt",
                "--unlabeled",
                work / str(count),
                "--steps",
                50,
                "-o",
                work / "out/m.safetensors",
            ],
        }
        commands = {name: [*NIGHTCC, *words] for name, words in commands.items()}
        commands["Python API"] = [
            sys.executable,
            ROOT / "examples/api.py",
            *(work / str(count) / name for name in names),
        ]
        for name, command in commands.items():
            timing = timed([command], work / "out")
            print(f"{name}, {count} shots: {timing.seconds:.1f} s, peak {timing.peak_mb:.0f} MB", flush=True)


def stages(raw: Path, work: Path) -> None:
    from nightcc_cli import Look, load_model
    from nightcc_cli.develop.gains import gains_for
    from nightcc_cli.develop.photo import develop
    from nightcc_cli.estimate.light import enlarge
    from nightcc_cli.raw.repair import repair_and_preview

    def stage(name, function):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            result = function()
            times.append(time.perf_counter() - start)
        print(f"{name:44}{1000 * min(times):6.0f} ms")
        return result

    def write(bands):
        with tempfile.TemporaryFile(dir=work) as file:
            file.writelines(band.data for band in bands)

    model = load_model(device="cpu")
    print("\nOne photo on one core")
    stage("floor: LibRaw's unpack", lambda: rawpy.imread(io.BytesIO(raw.read_bytes())).unpack())
    frame = stage("decode in a child process, with the unpack", lambda: model.reader.read(raw))
    preview = stage("repairs and preview", lambda: repair_and_preview(frame))
    (coarse,) = stage("network, with uncertainty", lambda: model.estimator([preview]))
    light = stage("enlarge the map", lambda: enlarge(coarse, preview))
    stage("develop", lambda: sum(1 for _ in develop(frame, preview, gains_for(light, frame, Look()), Look()).bands))
    bands = list(develop(frame, preview, gains_for(light, frame, Look()), Look()).bands)
    stage("floor: write", lambda: write(bands))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("tiff", "dng", "jpeg"):  # compile the kernels
            ours([Path(sys.argv[1])], Path(scratch) / "out", *FORMATS[kind])
    for case in sys.argv[2:] or ["folder", "single"]:
        with tempfile.TemporaryDirectory() as scratch:
            globals()[case](Path(sys.argv[1]), Path(scratch))
