import numpy as np
import pytest

from cascade_tools.raman.reading import read_named_spectra, read_spectra

AXIS = 900 - 12.25 * np.arange(12)
SPECTRA = np.random.default_rng(0).integers(100, 999, (3, 12)) + 0.5
A, B, C = SPECTRA
PIXELS = np.arange(12)


def lines(*columns, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in zip(*columns, strict=True))


def rows(*parts):
    return "".join(",".join(map(str, part)) + "\n" for part in parts)


TABBED = lines(AXIS, A, separator="\t")
EXPORTS = {
    "bare": TABBED,
    "doubled tabs": "#Wave\t\t#Intensity\n" + TABBED,
    "comments": "#Time (s)=\t30\n#Unit (cm-¹)=\tCnt\n#Temp (°C)=\t-60\n" + TABBED,
    "sections": "//Export\n[Header]\nSize = 12\n\n[Data]\nX-Axis,One\nnm,cts\n" + lines(AXIS, A),
    "settings": "Laser,532\nUser,me\nWavenumber,Counts\n" + lines(AXIS, A),
    "markers": "Spectrum\nTime: 3\n>>>>>Begin<<<<<\n" + TABBED + ">>>>>End<<<<<\n",
    "spaces": "Raman shift (cm-1)  Intensity\n" + lines(AXIS, A, separator="  "),
    "swapped": "Intensity,Raman shift (cm-1)\n" + lines(A, AXIS),
    "decimal commas": TABBED.replace(".", ","),
    "pixels beside": "Pixel,wl,cm-1,Intensity\n" + lines(PIXELS, 800 + PIXELS, AXIS, A),
    "axis row": rows(AXIS, A),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **choice):
        path = tmp_path / ("s.txt" if isinstance(content, str) else "s.npy")
        path.write_text(content, "cp1252") if isinstance(content, str) else np.save(path, content)
        axis, spectra, names = read_named_spectra(path, **choice)
        assert axis.dtype == spectra.dtype == np.float64
        np.testing.assert_array_equal(read_spectra(path, **choice)[1], spectra)
        return axis.tolist(), spectra.tolist(), names

    return read


@pytest.mark.parametrize("export", EXPORTS)
def test_one_spectrum(read, export):
    assert read(EXPORTS[export])[:2] == (AXIS.tolist(), [A.tolist()])


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (lines(AXIS, A, B, C), "column 3"),
        ("shift,quartz,calcite,gypsum\n" + lines(AXIS, A, B, C), "gypsum"),
        ("x,raw 1,raw 2,raw 3\n" + lines(AXIS, A, B, C), "raw 3"),
        ("wavenumber,0,10,20\n" + lines(AXIS, A, B, C), "20"),
        (",0,1,2\n" + lines(AXIS, A, B, C), "2"),
        (np.vstack([AXIS, SPECTRA]).T, "column 3"),
        (np.vstack([AXIS, SPECTRA]), "spectrum 2"),
        (rows(["sample", *AXIS], ["p", *A], ["q", *B], ["r", *C]), "r"),
        (rows(["", "", *AXIS], [0, 0, *A], [0, 1, *B], [1, 0, *C]), "1 0"),
        (rows(["X", "Y", *AXIS], [0, 5, *A], [1, 5, *B], [2, 5, *C]), "2 5"),
        (
            "#X\t\t#Y\t\t#Wave\t\t#Intensity\n"
            + "".join(
                lines([k] * 12, [7] * 12, AXIS, s, separator="\t") for k, s in enumerate(SPECTRA)
            ),
            "X=2 Y=7",
        ),
        ("".join(lines(AXIS, s) for s in SPECTRA), "spectrum 2"),
        (rows([*AXIS, "conc"], [*A, 0.1], [*B, 0.5], [*C, 0.2]), "0.2"),
    ],
    ids=range(13),
)
def test_many_spectra(read, content, name):
    axis, spectra, names = read(content)
    assert (axis, spectra, names[2]) == (AXIS.tolist(), SPECTRA.tolist(), name)


@pytest.mark.parametrize("content", [A, A[None], lines(A), rows(A)], ids=range(4))
def test_without_an_axis_the_points_are_numbered(read, content):
    assert read(content)[:2] == (PIXELS.tolist(), [A.tolist()])


def test_rows_with_no_axis(read):
    assert read(SPECTRA)[:2] == (PIXELS.tolist(), SPECTRA.tolist())
    with pytest.raises(ValueError, match="--x none"):
        read(rows(A, B, C))
    assert read(rows(A, B, C), x="none")[1] == SPECTRA.tolist()


def test_an_unsorted_axis_keeps_its_order(read):
    order = np.random.default_rng(1).permutation(12)
    assert read(lines(AXIS[order], A[order]))[:2] == (AXIS[order].tolist(), [A[order].tolist()])


@pytest.mark.parametrize(
    ("header", "first", "x", "y"),
    [
        ("Shift (cm-1),Raman Shift,one,two\n", PIXELS, "raman shift", ["one", "two"]),
        ("", PIXELS, 1, "2-3"),
        ("dark,shift,scan 1,scan 2\n", C, None, [2, "3"]),
    ],
)
def test_it_asks_rather_than_guesses(read, header, first, x, y):
    text = header + lines(first, AXIS, A, B)
    with pytest.raises(ValueError, match=r"--x and --y.*columns 0.*, 3"):
        read(text)
    assert read(text, x=x, y=y)[:2] == (AXIS.tolist(), [A.tolist(), B.tolist()])


def test_edge_pixels_are_left_out_aloud(read, caplog):
    axis, signal = ["  ", *AXIS[1:]], [*A[:-2], "NA", "NA"]
    text = "Gain;2\nPixel;Shift;Raw;\n" + lines(PIXELS, axis, signal, separator=";", end=";\n")
    assert read(text.replace(".", ","), x=1, y=2)[:2] == (AXIS[1:-2].tolist(), [A[1:-2].tolist()])
    assert "first 1 and last 2 rows" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines([*AXIS[:5], "", *AXIS[6:]], A), "line 6, column 0: the cell is empty"),
        (lines([3050, 2900, 1602, 1450, 1180, 1155, 1031, 1002, 795], A[:9]), "list of peaks"),
        (lines(AXIS, [*A[:-1], "high"]), "line 12, column 1: 'high'"),
        (lines(AXIS, [*A[:3], "low", *A[4:]]), "line 4, column 1"),
        (np.c_[AXIS, [*A[:3], np.inf, *A[4:]]], "row 3, column 1"),
        (lines(AXIS, A) + lines(AXIS + 1, B), "axes differ"),
        ("shift,counts\n" + lines(AXIS, [""] * 12), "no intensities"),
    ],
    ids=range(7),
)
def test_refusals(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("gap", ["", "nan", "NA"])
def test_a_gap_is_nan(read, gap):
    (found,) = read(lines(AXIS, [*A[:5], gap, *A[6:]]))[1]
    np.testing.assert_array_equal(found, [*A[:5], np.nan, *A[6:]])


def test_an_aborted_map_keeps_its_last_part(read):
    text = "#X,#Wave,#Intensity\n" + lines([0] * 12 + [1] * 9, [*AXIS, *AXIS[:9]], [*A, *B[:9]])
    _, spectra, names = read(text)
    np.testing.assert_array_equal(spectra, [A, [*B[:9], np.nan, np.nan, np.nan]])
    assert names == ["X=0", "X=1"]


@pytest.mark.parametrize("turned", [False, True])
def test_times_beside_the_spectra_are_not_the_axis(read, turned):
    spectra = np.random.default_rng(2).integers(100, 999, (10, 12)) + 0.5
    table = [["", *AXIS], *([30.2 * i, *row] for i, row in enumerate(spectra))]
    found = read(lines(*table) if turned else rows(*table))
    assert found[:2] == (AXIS.tolist(), spectra.tolist())


def test_a_cube_is_a_map(read):
    assert read(SPECTRA[None]) == (
        PIXELS.tolist(),
        SPECTRA.tolist(),
        [f"row 0 column {j}" for j in range(3)],
    )


def test_a_comma_as_both_decimal_mark_and_separator_is_refused(read, rng):
    rows = list(zip(np.arange(200.3, 400, 0.9), rng.uniform(900, 999, 300), strict=False))
    with pytest.raises(ValueError, match="both its decimal mark and its separator"):
        read("".join(f"{x:.1f},{y:.3f}\n".replace(".", ",") for x, y in rows))
    counts = "".join(f"{int(1.5 * x)},{y:.0f},{y + 7:.0f},{y - 5:.0f}\n" for x, y in rows)
    assert len(read(counts)[1]) == 3
