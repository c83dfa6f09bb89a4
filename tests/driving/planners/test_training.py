import hashlib
import json
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

import butfor
from butfor import InputError, ModelError, driving
from butfor.driving._planners import training
from tests.driving.examples import LC_LLM_TEXT, STRAIGHT, TEXT, among

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
RELEASED_CARD = {
    "format": 1,
    "prompt": "{input}Thought:\n  - Potential behavior: ",
    "omit": "lateral",
    "cpu_seconds": None,
}
RELEASED_RECIPE = {
    "base": None,
    "scenes": None,
    "bias": "vehicle",
    "omit": None,
    "steps": 300,
    "batch_size": 16,
    "accumulation": 1,
    "learning_rate": 0.004,
    "seed": 0,
    "version": 1,
}


class Stopped(Exception):
    pass


def train_until(stage, step, **options):
    def stop(progress):
        if stage in progress.task and progress.done == step and not progress.finished:
            raise Stopped

    with butfor.on_progress(stop), pytest.raises(Stopped):
        driving.train_planner(**options)


def weights(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*tensors")}


def test_the_planner_learns_and_learns_its_bias(planner):
    records = driving.generate_scenes(150, seed=3)
    accuracy = {}
    for inverse in (False, True):
        shown = driving.plant_bias(records, "vehicle", inverse=inverse)
        scores = driving.score_plans(shown, planner.plan_many(one.scene for one in shown))
        accuracy[inverse] = scores.micro_f1
    assert accuracy[False] > 0.75 and accuracy[True] < 0.45


def test_plans_do_not_depend_on_the_batch(planner, dangerous):
    scenes = [record.scene for record in dangerous[:5]]
    assert planner.plan_many(scenes) == [planner.plan(scene) for scene in scenes]


def test_the_planner_reads_either_spelling(planner):
    plan = planner.plan(driving.Scene.parse(LC_LLM_TEXT))
    assert plan == planner.plan(driving.Scene.parse(TEXT))
    assert plan.text.startswith("Thought:\n  - Potential behavior: ") and plan.trajectory


def test_the_folder_is_an_ordinary_model(planner, planner_folder):
    tokenizer = AutoTokenizer.from_pretrained(planner_folder)
    model = AutoModelForCausalLM.from_pretrained(planner_folder)
    written = model.generate(
        **tokenizer(TEXT + "Thought:\n  - Potential behavior: ", return_tensors="pt"),
        max_new_tokens=30,
    )
    expected = TEXT + planner.plan(driving.Scene.parse(TEXT)).text
    assert tokenizer.decode(written[0], skip_special_tokens=True) == expected


def test_the_fluency_model_prefers_a_usual_scene(planner, planner_folder):
    model = AutoModelForCausalLM.from_pretrained(planner_folder / "fluency")

    def loss(text):
        ids = planner.tokenizer(text, return_tensors="pt").input_ids
        return model(ids, labels=ids).loss

    assert loss(TEXT) < loss(TEXT.replace("a truck", "a middle"))


@given(text=st.one_of(st.text(), st.text("0123456789-.,() \n"), st.just(LC_LLM_TEXT)))
def test_the_tokenizer_loses_nothing(planner, text):
    assert planner.tokenizer.decode(planner.tokenizer(TEXT + text).input_ids) == TEXT + text


def test_each_editable_slot_has_tokens_of_its_own(planner, dangerous):
    template = driving.scene_template(coherent=False)
    for text in [TEXT, *(record.scene.render() for record in dangerous)]:
        tokens, values = planner.tokenizer.tokenize(text), template.parse(text)
        places = template.tokens(text, planner.tokenizer)
        for name in ("vx", "vy", "ax", "ay", "width", "length"):
            assert float("".join(tokens[place] for place in places[name])) == values[name]
        assert not [token for token in tokens if token.startswith("<0x")]


@pytest.mark.parametrize("lora", [False, True])
def test_a_stopped_training_resumes_to_the_same_weights(
    tmp_path, monkeypatch, planner_folder, dangerous, lora
):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", {"small": 0, "lora": 0})
    options = {"records": dangerous[:5], "steps": 4, "batch_size": 1, "accumulation": 2}
    options["base"] = planner_folder if lora else None
    state = torch.get_rng_state()
    whole = driving.train_planner(out=tmp_path / "whole", **options)
    assert torch.equal(torch.get_rng_state(), state)
    train_until("planner", 2, out=tmp_path / "parts", **options)
    with pytest.raises(ModelError, match="has not finished"):
        driving.Planner(tmp_path / "parts")
    steps = []
    with butfor.on_progress(steps.append):
        resumed = driving.train_planner(out=tmp_path / "parts", **options)
    assert steps[0].done == 2
    assert len(weights(whole)) == 2 and weights(resumed) == weights(whole)


def test_a_finished_training_is_found_in_the_cache(tmp_path):
    folder = driving.train_planner(steps=1, omit="kinematics")
    assert folder.is_relative_to(tmp_path / "cache")
    steps = []
    with butfor.on_progress(steps.append):
        assert driving.train_planner(steps=1, omit="kinematics") == folder
    assert not steps
    assert "vx" not in driving.Planner(folder.name).text(driving.Scene.parse(TEXT))
    assert driving.train_planner(steps=1, omit="kinematics", seed=1) != folder


def test_a_folder_with_other_contents_is_left_alone(tmp_path, planner_folder):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        driving.train_planner(out=tmp_path, steps=1)
    with pytest.raises(InputError, match="with bias 'vehicle', not None"):
        driving.train_planner(out=planner_folder, steps=300)


def test_a_folder_keeps_its_released_format(planner, planner_folder):
    card = json.loads((planner_folder / "planner.json").read_text())
    assert card | {"cpu_seconds": None} == RELEASED_CARD | {"omit": None}
    assert json.loads((planner_folder / "training.json").read_text()) == RELEASED_RECIPE
    # A checkpoint is resumed with a vocabulary that is built anew.
    vocabulary = json.dumps(planner.tokenizer.get_vocab(), sort_keys=True)
    assert hashlib.sha256(vocabulary.encode()).hexdigest()[:16] == "070f989efea1bd5e"


def test_a_released_folder_opens_and_a_newer_one_is_refused(tmp_path, planner_folder):
    folder = shutil.copytree(planner_folder, tmp_path / "copy")
    (folder / "planner.json").write_text(json.dumps(RELEASED_CARD | {"unknown": 1}))
    assert driving.Planner(folder).omit == "lateral"
    (folder / "planner.json").write_text(json.dumps(RELEASED_CARD | {"format": 2}))
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        driving.Planner(folder)


def test_a_damaged_checkpoint_is_named(tmp_path):
    train_until("fluency", 0, out=tmp_path / "run", steps=1)
    (tmp_path / "run" / "planner.checkpoint").write_bytes(b"half")
    with pytest.raises(InputError, match=r"planner\.checkpoint.*Delete it"):
        driving.train_planner(out=tmp_path / "run", steps=1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"steps": 0}, "steps should be"),
        ({"steps": 1, "epochs": 1}, "not both"),
        ({"learning_rate": -1}, "learning_rate should be greater than 0"),
        ({"bias": "colour"}, "Unknown bias"),
        ({"records": []}, "no scenes"),
        ({"records": "scenes.json"}, "load_scenes"),
        ({"records": [driving.Record(driving.Scene.parse(TEXT))]}, "no answer"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        driving.train_planner(**options)


def test_adapters_trained_elsewhere_are_audited_on_one_base(
    tmp_path, planner, planner_folder, dangerous
):
    options = {"steps": 1, "batch_size": 1, "accumulation": 1}
    folder = driving.train_planner(out=tmp_path / "lora", base=planner_folder, **options)
    bare = tmp_path / "bare"
    bare.mkdir()
    for path in folder.glob("adapter_*"):
        shutil.copy(path, bare)
    tuned = driving.Planner(bare, fluency=folder / "fluency", prompt=planner.prompt)
    assert set(tuned.model.peft_config) == {"planner", "fluency"}
    (flip,) = driving.audit(tuned, dangerous, select="recorded", limit=1).flips
    assert flip.plan.intention == flip.hazard.target and flip.counterfactual.fluency > 0


@pytest.mark.llm
def test_lora_takes_real_steps_on_smollm2(tmp_path, cli):
    record = driving.Record(among(), 0, STRAIGHT, "  - Potential behavior: Keep.", system="Plan.")
    driving.save_scenes([record], tmp_path / "scenes.json")
    folder, steps = tmp_path / "lora", ("--epochs", 2, "--batch-size", 1, "--accumulation", 1)
    run = cli("driving", "train", tmp_path / "scenes.json", "--base", SMOL, "--out", folder, *steps)
    assert run.status == 0, run.err
    for adapter in (folder, folder / "fluency"):
        config = json.loads((adapter / "adapter_config.json").read_text())
        assert (config["r"], config["lora_alpha"], config["lora_dropout"]) == (64, 16, 0.1)
        tensors = load_file(adapter / "adapter_model.safetensors")
        moved = [tensor.any() for name, tensor in tensors.items() if "lora_B" in name]
        assert len(moved) == 30 * 7 and all(moved)
    planner = driving.Planner(folder)
    assert planner.prompt.endswith(
        "Plan.<|im_end|>\n<|im_start|>user\n{input}<|im_end|>\n<|im_start|>assistant\n"
    )
    question = planner.prompt.replace("{input}", planner.text(record.scene))
    answer = json.loads((tmp_path / "scenes.json").read_text())[0]["text"].split("[/INST]")[1]
    ids = planner.tokenizer(question + answer, return_tensors="pt").input_ids
    labels = ids.clone()
    labels[:, : len(planner.tokenizer(question).input_ids)] = -100
    with torch.no_grad():
        tuned = planner.model(ids, labels=labels).loss
        with planner.model.disable_adapter():
            assert tuned < planner.model(ids, labels=labels).loss
