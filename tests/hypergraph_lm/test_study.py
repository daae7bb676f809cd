import numpy as np
import pytest

from hypergraph_lm import compressors, study
from hypergraph_lm.artifact import Artifact
from hypergraph_lm.counts import Counts
from hypergraph_lm.models import Models, tune

pytestmark = pytest.mark.slow

pytest.importorskip("pyppmd")


def test_parts_cover_the_file_in_order(prose):
    parts = study.split(prose[:2019])
    assert [len(part) for part in parts] == [1819, 100, 100]
    assert b"".join(part.tobytes() for part in parts) == prose[:2019]


def test_no_model_beats_eight_bits_on_noise(network):
    report, _ = study.compare(np.random.default_rng(0).bytes(40_000), network)
    # By luck, a valid code saves 20 bits in all at most once in 2²⁰ tries.
    assert min(report["bits_per_byte"].values()) > 8 - 20 / report["bytes"]["test"]


def test_one_repeated_byte_costs_the_hybrid_almost_nothing():
    scores = study.compare(b"a" * study.MIN_BYTES, None)[0]["bits_per_byte"]
    assert np.isfinite(list(scores.values())).all()
    assert scores["hybrid"] < 0.1


def test_the_test_part_leaves_no_trace_in_the_artifact(prose):
    held = len(prose) // 20
    first, second = (study.compare(d, None) for d in (prose, prose[:-held] + bytes(held)))
    assert first[1] == second[1]
    assert first[0]["tuned"] == second[0]["tuned"]


def test_a_tight_budget_is_kept_by_counting_less():
    noise = np.frombuffer(np.random.default_rng(0).bytes(150_000), np.uint8)
    blob, _ = study.build(noise, noise[:200], study.MIN_BUDGET, None, 0)
    kept = Artifact.from_bytes(blob).text
    assert len(blob) <= study.MIN_BUDGET
    assert 10_000 < len(kept) < len(noise)
    np.testing.assert_array_equal(kept, noise[-len(kept) :])


def test_the_artifact_reloads_to_the_same_scores(models, prose):
    train, tuning, test = study.split(prose)
    live = Artifact(train, dict(models.artifact.groups), models.artifact.network)
    tune(live, Counts(train), tuning, seed=1)
    assert Models(Artifact.from_bytes(live.to_bytes())).score(test) == Models(live).score(test)


def test_compressors_are_primed_with_what_their_names_say():
    rng = np.random.default_rng(0)
    seen, other = rng.bytes(2000), rng.bytes(2000)
    assert max(compressors.score(seen, other, seen)[0].values()) < 3
    scores, _ = compressors.score(other, seen, seen)
    assert scores["ppmd_primed_with_tuning"] < 3 < 7.9 < min(scores["xz"], scores["ppmd"])
