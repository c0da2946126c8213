"""Hugging Face folders give what transformers gives. Each family is small, with random weights."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
import transformers as hf
from PIL import Image

SIZES = {"vocab_size": 120, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
SIZES |= {
    "intermediate_size": 48,
    "max_position_embeddings": 40,
    "bos_token_id": 0,
    "eos_token_id": 2,
}
GROUPED = SIZES | {"num_key_value_heads": 2}
LLAMA3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0}
LLAMA3 |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
LINEAR = {"rope_type": "linear", "rope_theta": 1e4, "factor": 2.0}
STAGES = {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [2, 1], "num_labels": 3}
ENCODERS = [
    "",
    "ForMaskedLM",
    "ForSequenceClassification",
    "ForTokenClassification",
    "ForQuestionAnswering",
]

CASES = {
    **{
        f"{family}{head or 'Model'}": (f"{family}{head or 'Model'}", SIZES | extra)
        for family, extra in [("Bert", {}), ("Roberta", {}), ("DistilBert", {"hidden_dim": 48})]
        for head in ENCODERS
    },
    "xlm-r": ("XLMRobertaForSequenceClassification", SIZES | {"hidden_act": "gelu_new"}),
    "gpt2": ("GPT2LMHeadModel", SIZES),
    "gpt2 scaled": ("GPT2Model", SIZES | {"scale_attn_by_inverse_layer_idx": True}),
    "llama": ("LlamaForCausalLM", GROUPED | {"tie_word_embeddings": True}),
    "llama 3": ("LlamaForCausalLM", SIZES | {"rope_parameters": LLAMA3, "head_dim": 16}),
    "llama linear": ("LlamaModel", GROUPED | {"rope_parameters": LINEAR, "mlp_bias": True}),
    "mistral": ("MistralForCausalLM", GROUPED | {"sliding_window": 4}),
    "qwen2": (
        "Qwen2ForCausalLM",
        GROUPED | {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 1},
    ),
    "qwen2 classifier": ("Qwen2ForSequenceClassification", GROUPED | {"pad_token_id": 1}),
    "resnet": ("ResNetForImageClassification", STAGES | {"hidden_act": "silu"}),
    "resnet basic": ("ResNetForImageClassification", STAGES | {"layer_type": "basic"}),
    "resnet v1": (
        "ResNetForImageClassification",
        STAGES | {"downsample_in_bottleneck": True, "downsample_in_first_stage": True},
    ),
    "vit": ("ViTForImageClassification", SIZES | {"image_size": 32, "patch_size": 8}),
}


def make(case):
    name, settings = CASES[case]
    kind = getattr(hf, name)
    torch.manual_seed(0)
    model = kind(kind.config_class(**settings)).eval()
    with torch.no_grad():
        for weight in model.state_dict().values():
            if weight.is_floating_point():
                weight += torch.rand_like(weight) * 0.3 - 0.1
    return model


def inputs_for(cli, model):
    chance = np.random.default_rng(0)
    mask = np.arange(11) < np.array([[11], [6]])
    every = {
        "input_ids": np.where(mask, chance.integers(3, 120, (2, 11)), 1),
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": chance.integers(2, size=(2, 11)),
        "pixel_values": chance.standard_normal((2, 3, 32, 32), "f4"),
    }
    described = json.loads(cli(f"inspect {model} --json"))
    return {port["name"]: every[port["name"]] for port in described["inputs"]}


def assert_runs_as(cli, tmp_path, path, model):
    inputs = inputs_for(cli, path)
    np.savez(tmp_path / "in.npz", **inputs)
    cli(f"run {path} in.npz -o out.npz")
    with torch.no_grad():
        expected = model(**{name: torch.from_numpy(x) for name, x in inputs.items()})
    found = dict(np.load(tmp_path / "out.npz"))
    for name, values in found.items():
        np.testing.assert_allclose(values, expected[name], atol=2e-5 * abs(values).max())
    return inputs, list(found.values())


@pytest.mark.parametrize("case", CASES)
def test_a_family_runs_saves_and_exports(cli, tmp_path, case):
    model = make(case)
    model.save_pretrained(tmp_path / "model")
    assert_runs_as(cli, tmp_path, "model", model)
    for name in ("m.weft", "m.onnx"):
        cli(f"convert model {name}")
        inputs, found = assert_runs_as(cli, tmp_path, name, model)
    exported = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, inputs)
    np.testing.assert_allclose(exported[0], found[0], atol=2e-5 * abs(found[0]).max())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("case", ["llama", "gpt2", "BertForMaskedLM", "vit"])
def test_shards_of_16_bits(cli, tmp_path, case, dtype):
    model = make(case)
    for weight in model.parameters():
        weight.data = weight.data.to(dtype)
    model.save_pretrained(tmp_path / "model", max_shard_size="10KB")
    assert (tmp_path / "model/model.safetensors.index.json").exists()
    assert_runs_as(cli, tmp_path, "model", model.float())


@pytest.mark.parametrize(
    "case", ["llama", "mistral", "gpt2", "RobertaForSequenceClassification", "vit"]
)
def test_a_step_of_training_moves_the_weights_as_in_pytorch(cli, tmp_path, case):
    """Adam's first step is the gradient's sign, and large gradients are sure of theirs."""
    model = make(case)
    for key in model.config.to_dict():
        if "drop" in key:
            setattr(model.config, key, 0.0)
    model.save_pretrained(tmp_path / "model")
    inputs = inputs_for(cli, "model")
    logits = model(**{name: torch.from_numpy(x) for name, x in inputs.items()}).logits
    labels = torch.randint(logits.shape[-1], logits.shape[:-1])
    torch.nn.functional.cross_entropy(logits.flatten(0, -2), labels.flatten()).backward()
    with torch.no_grad():
        for weight in model.parameters():
            weight -= 0.01 * weight.grad / (weight.grad.abs() + 1e-8)
        expected = model(**{name: torch.from_numpy(x) for name, x in inputs.items()}).logits
    np.savez(tmp_path / "data.npz", **inputs, logits=labels.numpy())
    cli(
        "train model --data data.npz -o t.weft --epochs 1 --rate 0.01 --weight-decay 0"
        " --task classification"
    )
    np.savez(tmp_path / "in.npz", **inputs)
    cli("run t.weft in.npz -o out.npy")
    change = (expected - logits).abs().max().item()
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=0.01 * change)


@pytest.mark.parametrize(
    ("case", "processor"),
    [
        (
            "resnet",
            hf.ConvNextImageProcessorPil(size={"shortest_edge": 28}, crop_pct=0.875, resample=3),
        ),
        ("vit", hf.ViTImageProcessorPil(size={"height": 32, "width": 32})),
    ],
)
def test_pictures_and_labels_are_as_the_folder_says(cli, tmp_path, case, processor):
    model = make(case)
    model.config.id2label = {i: f"kind {i}" for i in range(model.config.num_labels)}
    model.save_pretrained(tmp_path / "model")
    processor.save_pretrained(tmp_path / "model")
    picture = Image.fromarray(np.random.default_rng(0).integers(256, size=(50, 77, 3), dtype="u1"))
    picture.save(tmp_path / "p.png")
    expected = model(**processor(picture, return_tensors="pt")).logits.detach()
    cli("run model p.png -o out.npy")
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=1e-4, atol=1e-5)
    assert f"kind {expected.argmax()}" in cli("run model p.png --top 1")


@pytest.mark.parametrize(
    ("case", "setting"),
    [
        ("BertModel", {"position_embedding_type": "relative_key"}),
        ("BertModel", {"is_decoder": True}),
        ("BertModel", {"hidden_act": "laplace"}),
        ("BertModel", {"model_type": "electra"}),
        ("BertModel", {"architectures": ["BertForMultipleChoice"]}),
        ("llama", {"rope_parameters": {"rope_type": "yarn", "factor": 4}}),
        ("llama", {"partial_rotary_factor": 0.5}),
        ("llama", {"quantization_config": {"quant_method": "gptq"}}),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(cli, tmp_path, case, setting):
    make(case).save_pretrained(tmp_path / "model")
    path = tmp_path / "model/config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | setting))
    assert f"'{next(iter(setting))}'" in cli("inspect model", refused=True)
