"""The three configurations published with the original."""

from .config import CascadeConfig, ExciterConfig, ReadoutConfig, ReservoirConfig
from .spec.layers import Conv, Pool

_EXCITER = ExciterConfig(seed=3458567978345987, subcube_dim=5, weight_scaling=0.15)

SYNTH = CascadeConfig(
    dim=7,
    T=50,
    interstage_scale=5.5,
    exciter=_EXCITER,
    reservoir=ReservoirConfig(
        seed=7934791766227647176,
        spectral_radius=0.9,
        input_scaling=0.02,
        history_depth=4,
        bias_scaling=0.003,
    ),
    readout=ReadoutConfig(
        task="classification",
        num_outputs=6,
        layers=(Conv(4, "none"),),
        epochs=300,
        batch_size=48,
        lr_max=0.003,
        lr_min_frac=0.04,
    ),
)

MNIST = CascadeConfig(
    dim=10,
    T=50,
    ic_seed=12,
    exciter=_EXCITER.replace(input_scaling=0.1),
    reservoir=ReservoirConfig(
        seed=13871537636959942979,
        spectral_radius=0.9,
        input_scaling=1.0,
        leak_rate=0.9,
        history_depth=2,
        bias_scaling=0.0,
    ),
    readout=ReadoutConfig(
        task="classification",
        num_outputs=10,
        layers=(Conv(16, "none"), Pool("max")),
        epochs=35,
        batch_size=64,
        lr_max=0.0015,
        lr_min_frac=0.01,
    ),
)

RAMAN = CascadeConfig(
    dim=11,
    T=60,
    interstage_scale=5.0,
    readout_scale=0.84,
    exciter=_EXCITER,
    reservoir=ReservoirConfig(
        seed=13871537636959942979,
        spectral_radius=0.95,
        input_scaling=0.05,
        history_depth=8,
        bias_scaling=0.001,
    ),
    readout=ReadoutConfig(
        task="regression",
        num_outputs=2048,
        layers=(Conv(1, "none"),),
        epochs=60,
        batch_size=48,
        lr_max=0.003,
        lr_min_frac=0.04,
    ),
)
