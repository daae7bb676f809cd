import importlib
import os
import struct

import numpy as np
import pytest

from cascade_tools.raman.reading import read_named_spectra

AXIS, Y = [100.0 + 2 * i for i in range(8)], [10, 12, 12, 12, 9, 30, 31, 32]
HEAD = "##TITLE=t\n##JCAMP-DX=5.01\n##DATA TYPE=RAMAN SPECTRUM\n"
EVEN = HEAD + "##YFACTOR=0.5\n##FIRSTX=100\n##LASTX=114\n##NPOINTS=8\n##XYDATA=(X++(Y..Y))\n"
PLAIN = "100 10 12 12 12\n108 9 30 31 32\n"
PAIRS = "; ".join(f"{x}, {y}" for x, y in zip(AXIS, Y, strict=True))
NTUPLES = (
    "##DATA CLASS=NTUPLES\n##NTUPLES=RAMAN SPECTRUM\n##SYMBOL=X,Y,T\n##VAR_DIM=8,8,2\n"
    "##FIRST=100,5,0\n##LAST=114,16,1\n##FACTOR=1,0.5,1\n"
)
PAGE = "##PAGE=T={}\n##DATA TABLE=(X++(Y..Y)), XYDATA\n" + PLAIN
FORMS = {
    "plain": (EVEN + PLAIN, 1),
    "packed": (EVEN + "100+10+12+12+12\n108+9+30+31+32\n", 1),
    "squeezed": (EVEN + "100A0A2A2A2\n108IC0C1C2\n", 1),
    "differences": (EVEN + "100A0K%Tl\n108IK1JT\n114C2\n", 1),
    "pairs": (HEAD + f"##YFACTOR=0.5\n##XYPOINTS=(XY..XY)\n{PAIRS}\n", 1),
    "a pair a line": (
        "##TITLE=t\n##JCAMP-DX=4.24\n##YFACTOR=0.5\n##XYDATA=(X++(Y..Y))\n"
        + PAIRS.replace("; ", "\n").replace(",", "")
        + "\n",
        1,
    ),
    "blocks": ("##TITLE=l\n##JCAMP-DX=5\n##DATA TYPE=LINK\n" + 2 * (EVEN + PLAIN + "##END=\n"), 2),
    "pages": (HEAD + NTUPLES + PAGE.format(0) + PAGE.format(1) + "##END NTUPLES=\n", 2),
}


def need(package):
    (importlib.import_module if os.environ.get("CI") == "true" else pytest.importorskip)(package)


def read(path, content):
    path.write_bytes(content)
    return read_named_spectra(path)


@pytest.mark.parametrize("form", FORMS)
def test_jcamp(tmp_path, form):
    need("nmrglue")
    text, count = FORMS[form]
    axis, spectra, _ = read(tmp_path / "s.dx", f"{text}##END=\n".encode())
    assert (axis.tolist(), (2 * spectra).tolist()) == (AXIS, [Y] * count)


def test_spc(tmp_path):
    need("spcfile")
    header = struct.pack("<BBBbIddI", 0, 0x4B, 0, -128, 8, 100, 114, 1).ljust(512, b"\0")
    content = header + struct.pack("<Bb", 0, -128).ljust(32, b"\0") + struct.pack("<8f", *Y)
    axis, spectra, _ = read(tmp_path / "s.SPC", content)
    assert (axis.tolist(), spectra.tolist()) == (AXIS, [Y])


def test_wdf(tmp_path):
    need("renishawWiRE")

    def block(name, body):
        return name + struct.pack("<IQ", 0, 16 + len(body)) + body

    counts = struct.pack("<IQQIIII", 8, 2, 2, 1, 1, 8, 1)
    places = struct.pack("<III16s2d", 1, 5, 5, b"Z", -1, 1.5)  # one list: depths, in micrometres
    content = (
        block(b"WDF1", (bytes(44) + counts).ljust(140, b"\0") + struct.pack("<f", 18797).ljust(356))
        + block(b"DATA", struct.pack("<16f", *Y, *Y[::-1]))
        + block(b"XLST", struct.pack("<II8f", 1, 1, *AXIS))
        + block(b"YLST", struct.pack("<IIf", 4, 16, 0))
        + block(b"ORGN", places)
        + block(b"WMAP", struct.pack("<ii6f3i", 0, 0, 10.5, 5, 0, 1, 1, 1, 2, 1, 1))  # elsewhere
    )
    axis, spectra, names = read(tmp_path / "s.wdf", content)
    assert (axis.tolist(), spectra.tolist(), names) == (AXIS, [Y, Y[::-1]], ["Z=-1", "Z=1.5"])


@pytest.mark.parametrize(
    ("package", "name", "content", "message"),
    [
        ("nmrglue", "s.jdx", f"{HEAD}##PEAK TABLE=(XY..XY)\n{PAIRS}\n##END=\n", "list of peaks"),
        ("nmrglue", "s.jdx", EVEN + "100 10 12 12 12\n##END=\n", "promises 8 points"),
        ("spcfile", "s.spc", "\0K", "not a usable .spc"),
        ("renishawWiRE", "s.wdf", "WDF1\0\0", "not a usable .wdf"),
        ("numpy", "s.l6s", "LabSpec6\0\0", "export it as text"),
    ],
    ids=range(5),
)
def test_refusals(tmp_path, package, name, content, message):
    need(package)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name, content.encode())


def test_a_missing_reader_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(importlib.sys.modules, "spcfile", None)
    with pytest.raises(ValueError, match="needs spcfile, from the extra `spectra`"):
        read(tmp_path / "s.spc", np.zeros(9).tobytes())
