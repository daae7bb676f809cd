"""NVRTC compiles every kernel for real cards. It needs no GPU."""

import io
import os
import re
from importlib.resources import files

import pytest

from cascade_cupy.conv import ACTIVATIONS, conv_source
from cascade_cupy.optimiser import optimiser_source
from cascade_cupy.orbit import fuses, orbit_source
from cascade_cupy.pool import pool_source
from cascade_cupy.transit import place_for, transit_source
from cascade_ref import CascadeConfig, presets
from cascade_ref.spec.layers import Conv

SHARED_KB = {"sm_75": 64, "sm_80": 163, "sm_90": 227}
CONFIGS = presets.SYNTH, presets.MNIST, presets.RAMAN, CascadeConfig()


@pytest.fixture(scope="module")
def nvrtc(oracle):
    """A function from (source, arch) to ptxas's log."""
    core = oracle("cuda.core")
    try:
        oracle("cuda.bindings.nvrtc").nvrtcVersion()
    except RuntimeError:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip("NVRTC is not installed")

    def compile_for(source, arch):
        log = io.StringIO()
        as_cupy_does = {"std": "c++17", "ftz": True, "device_as_default_execution_space": True}
        # A cached result has no log.
        options = core.ProgramOptions(arch=arch, ptxas_options="-v", no_cache=True, **as_cupy_does)
        core.Program(source, "c++", options).compile("cubin", logs=log)
        assert log.getvalue().count("Used ") == source.count("\nKERNEL(")
        return log.getvalue()

    return compile_for


def preset_sources(arch):
    sources = {optimiser_source(), pool_source("max")}
    for c in CONFIGS:
        k, depth = c.exciter.subcube_dim, c.reservoir.history_depth
        sources.add(transit_source(c.dim, k, place_for(k, SHARED_KB[arch] << 10)))
        sources.add(orbit_source(c.dim, depth, fuses(c.dim, depth, c.T)))
        sources |= {
            conv_source(c.dim, v.activation) for v in c.readout.layers if isinstance(v, Conv)
        }
    return sources


def extreme_sources(arch):
    """Every choice of kernel, at the ends of the range of shapes that it is chosen for."""
    faces = (5, 1), (5, 5), (16, 5), (6, 6), (16, 7), (8, 8), (9, 9), (16, 16)
    deepest = {d: max(h for h in range(1, 65) if fuses(d, h, 1)) for d in (5, 8, 9, 10)}
    return {
        *(transit_source(d, k, place_for(k, SHARED_KB[arch] << 10)) for d, k in faces),
        *(orbit_source(d, h, True) for d, h in [(5, 1), *deepest.items()]),
        *(orbit_source(d, h, False) for d, h in [(5, 1), (5, 64), (16, 1), (16, 64)]),
        *(conv_source(d, a) for d, a in zip((3, 24, 5, 16), ACTIVATIONS, strict=True)),
        pool_source("average"),
    }


@pytest.mark.parametrize("arch", SHARED_KB)
def test_the_presets_kernels_stay_in_registers(nvrtc, arch):
    for source in preset_sources(arch):
        sizes = re.findall(r"(\d+) bytes (?:stack frame|spill)", nvrtc(source, arch))
        assert set(sizes) == {"0"}, source[:150]


@pytest.mark.parametrize("arch", SHARED_KB)
def test_every_other_specialisation_compiles(nvrtc, arch):
    for source in extreme_sources(arch):
        assert f"for '{arch}'" in nvrtc(source, arch)


def test_no_file_is_left_out():
    sources = extreme_sources("sm_90") | preset_sources("sm_90")
    texts = [f.read_text() for f in files("cascade_cupy").iterdir() if ".cu" in f.name]
    assert texts
    assert all(any(text in source for source in sources) for text in texts)


def test_the_compiler_refuses_a_fault(nvrtc):
    with pytest.raises(Exception, match="undefined"):
        nvrtc(pool_source("max").replace("gradient[i]", "gradients[i]"), "sm_75")
