import json

import hugging_script
import pytest
from launch import private_host, run

import lumi_pack as lp


@pytest.fixture
def on_ranks(packed, tmp_path, need_tool):
    def launch(kind, ranks):
        with private_host(need_tool) as host:
            torchrun = ["torchrun", f"--nproc-per-node={ranks}", "--master-addr=127.0.0.1"]
            run(*host, *torchrun, hugging_script.__file__, kind, packed, tmp_path, GLOO_SOCKET_IFNAME="lo")
        return [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(ranks)]

    return launch


def check_accelerate(seen, packed):
    names = [name for name, _ in lp.Dataset(packed).samples]
    assert seen["resumed"] == seen["unbroken"] != seen["unbroken in order"] == seen["resumed in order"]
    assert seen["in order"] == sorted(seen["shuffled"]) == list(range(61))
    assert seen["names in order"] == names
    assert seen["names shuffled"] == [names[id] for id in seen["shuffled"]]
    assert seen["skipped"] == seen["whole"][3:]
    assert seen["decoded"] == sum(map(len, seen["skipped"]))


def test_accelerate_trains_scores_and_resumes_in_one_process(packed, tmp_path):
    import accelerate

    try:
        check_accelerate(hugging_script.with_accelerate(packed, tmp_path), packed)
        with pytest.raises(lp.UsageError, match=r"use lumi_pack\.huggingface"):
            list(lp.Loader(packed).batch_sampler)
    finally:
        accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [2, 3])
def test_accelerate_scores_each_sample_once_and_resumes_to_the_same_weights(on_ranks, packed, ranks):
    for seen in on_ranks("accelerate", ranks):
        check_accelerate(seen, packed)


@pytest.mark.slow
def test_the_trainer_scores_each_sample_once_and_resumes_to_the_same_weights(on_ranks, packed):
    for seen in on_ranks("trainer", 2):
        assert (seen["scored"], seen["predicted"]) == (13, lp.Dataset(packed).targets)
        assert seen["unbroken"] != hugging_script.weights(hugging_script.Model())
        # A rank has 31 samples in an epoch, and 8 in a step.
        assert seen["decoded"] == 62
        assert seen["resumed"] == {
            step: [seen["unbroken"], left] for step, left in [("1", 54), ("4", 31), ("5", 23)]
        }
