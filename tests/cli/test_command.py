import json
import sys
from unittest import mock

import numpy as np
import pytest
import tifffile

import gpuint
from gpuint._cli import demo
from gpuint._cli.command import main
from tests.helpers import assert_within
from tests.reference import psf

SMALL = "psf --NA 1.4 --wvl 0.6 --z 3 --nx 5 --device cpu -o psf.tif"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            code = main(line.split())
        except SystemExit as exit:
            code = exit.code
        return code, *capsys.readouterr()

    return run


def record():
    with tifffile.TiffFile("psf.tif") as file:
        return json.loads(file.imagej_metadata["Info"])


@pytest.mark.parametrize("command", ["", "info", "demo", "psf"])
def test_help(run, command):
    code, said, _ = run(f"{command} --help")
    assert code == 0
    assert f"usage: gpuint {command}" in said


def test_info_and_version(run):
    assert ["numpy", np.__version__] in map(str.split, run("info")[1].splitlines())
    assert run("--version")[:2] == (0, f"gpuint {gpuint.__version__}\n")


def test_a_psf(run, device):
    code, said, _ = run(
        f"{SMALL} --center paraxial --dz 0.2 --oversample-factor 1 --device {device}"
    )
    assert (code, said) == (0, "Wrote psf.tif: 5 x 5 pixels of 0.05 um, in 3 planes 0.2 um apart\n")
    row = psf.intensity([0, 0.05, 0.1], [-0.2, 0, 0.2], psf.Optics())
    assert_within(tifffile.imread("psf.tif")[:, 2, 2:], row / row.max(), 1e-6)
    assert record()["optics"]["ns"] == 1.47  # defaults are stored too


def test_a_confocal_psf_with_aberrations(run):
    aberrations = "--zernike 2 -2 0.1 --zernike 4 0 -0.05"
    assert run(f"{SMALL} --ex-wvl 0.5 {aberrations} --normalize sum")[0] == 0
    optics = record()["optics"]
    assert (optics["ex_wvl"], optics["em_wvl"], optics["pinhole_au"]) == (0.5, 0.6, 1)
    assert optics["zernike"] == [[2, -2, 0.1], [4, 0, -0.05]]
    assert tifffile.imread("psf.tif").sum() == pytest.approx(1)


def test_no_file_is_replaced_unasked(run, tmp_path):
    for name in "psf.tif", "psf.png":
        (tmp_path / name).write_text("mine")
    assert run(SMALL) == (1, "", "gpuint psf: error: psf.tif exists. Pass --force to replace it\n")
    with mock.patch.object(demo, "run", return_value=(np.arange(3072), np.ones((3072, 3072)))):
        assert run("demo")[:2] == (
            0,
            "\nDrew nothing: psf.png exists. Pass --force to replace it\n",
        )
    assert {path.read_text() for path in tmp_path.iterdir()} == {"mine"}
    assert run(f"{SMALL} --force")[0] == 0
    assert record()["shape"] == [3, 5, 5]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("", 2, "required: command"),
        ("psf --NA 1.4 -o psf.tif", 2, "required: --wvl"),
        (f"{SMALL} --NA 1.4oil", 2, "Type one alone, as in 1.4"),
        (f"{SMALL} --z 5um", 2, "Type a whole number"),
        (f"{SMALL} --wvl green", 2, "as in 520nm"),
        (f"{SMALL} --wvl 1,064nm", 2, "Type 1.064nm or 1064nm"),
        (f"{SMALL} --wvl 520", 2, "--wvl is 520, which looks like nanometres. Type 520nm"),
        (f"{SMALL} --ex-wvl 488", 2, "Type 488nm"),
        (f"{SMALL} --dxy 65", 2, "Type 65nm"),
        (f"{SMALL} --dxy 16", 2, "the camera's, over the magnification"),
        (f"{SMALL} --pz -2um", 2, "cannot be negative"),
        (f"{SMALL} --dz 200", 2, "Type 200nm"),
        (f"{SMALL} --tg 0.17", 2, "Type 0.17mm"),
        (f"{SMALL} --wvl 5.2e-7", 2, "Type 0.52,"),
        (f"{SMALL} --NA 1.6", 2, "must be below the immersion index"),
        (f"{SMALL} --z 0", 2, "z is 0"),
        (f"{SMALL} --zernike 2.5 0 1", 2, "whole numbers"),
        (f"{SMALL} --zernike 2 0 1 --zernike 2 0 2", 2, "twice"),
        (f"{SMALL} --pinhole-au 2", 2, "needs --ex-wvl"),
        (f"{SMALL} --device cuda:99", 1, "error: "),
        (f"{SMALL} -o nowhere/psf.tif", 1, "there is no folder nowhere"),
        (f"{SMALL} -o psf.png", 2, "must end in .tif"),
        ("demo --picture nowhere/psf.png", 1, "there is no folder nowhere"),
        (f"{SMALL} -o . --force", 1, "is a folder"),
    ],
)
def test_plain_errors(run, tmp_path, line, code, message):
    got, said, complaint = run(line)
    assert (got, said) == (code, "")
    assert message in complaint
    assert not list(tmp_path.iterdir())


def test_the_planes_are_centred_on_the_brightest(run):
    assert run(f"{SMALL} --ns 1.33 --pz 20")[::2] == (0, "")
    assert tifffile.imread("psf.tif").max((1, 2)).argmax() == 1
    assert (record()["optics"]["center"], record()["optics"]["oversample_factor"]) == ("peak", None)


def test_decimal_commas_and_units(run):
    typed = "--NA 1,4 --ni 1,518 --wvl 520nm --dxy 65 nm --dz 20\u00b5m --tg 0,17MM --pz 0,125"
    assert run(f"{SMALL} {typed} --center paraxial --zernike 2 0 -0,01")[::2] == (0, "")
    stored = record()["optics"] | record()
    names = "NA", "ni", "wvl", "dxy", "dz", "tg", "pz", "zernike"
    expected = [1.4, 1.518, 0.52, 0.065, 20, 170, 0.125, [[2, 0, -0.01]]]
    assert [stored[name] for name in names] == expected


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize(
    ("options", "start"),
    [
        ("--ex-wvl 650nm", "--ex-wvl is 0.65 and --wvl 0.6, but"),
        ("--dxy 6.5", "pixels of 6.5 um are far wider than the spot"),
        ("--pz 200 --ns 1.515", "--pz is 200 um, which is too deep for a working distance of 150"),
        ("--pz 20 --ns 1.33 --center paraxial", "the planes miss the focus"),
    ],
)
def test_a_warning_is_one_plain_line(run, options, start):
    code, _, complaint = run(f"{SMALL} {options}")
    assert (code, complaint.count("\n")) == (0, 1)
    assert complaint.startswith(f"gpuint psf: warning: {start}")


def test_a_missing_library_and_ctrl_c(run):
    with mock.patch.dict(sys.modules, tifffile=None):
        assert 'pip install "gpuint[tiff]"' in run(SMALL)[2]
    with mock.patch.object(gpuint.psf, "save", side_effect=KeyboardInterrupt):
        assert run(SMALL) == (130, "", "")
