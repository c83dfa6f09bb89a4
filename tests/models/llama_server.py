"""llama-server on loopback, serving a small chat model.

python -m tests.models.llama_server     prints its address, and serves until Ctrl-C
"""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SLOTS, CONTEXT = 4, 1024
_FOLDER = Path(__file__).parents[2] / "build" / "gguf"


def program():
    return os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")


@contextmanager
def serving(model=MODEL):
    """Yields the server's address, without "/v1"."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [program(), "-m", converted(model), "--host", "127.0.0.1", "--port", port, "--jinja"]
    command += ["--parallel", SLOTS, "--ctx-size", SLOTS * CONTEXT, "--threads", 1, "--log-disable"]
    with subprocess.Popen(list(map(str, command))) as process:
        try:
            _wait_for(url := f"http://127.0.0.1:{port}", process)
            yield url
        finally:
            process.kill()


def _wait_for(url, process):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        assert process.poll() is None, "llama-server stopped while it loaded the model."
        with suppress(OSError), direct.open(f"{url}/health", timeout=5):
            return
        time.sleep(0.1)
    raise TimeoutError("llama-server did not start.")


def converted(model):
    """A model of the SmolLM2 family as a GGUF file. conda-forge's llama.cpp has no converter."""
    path = _FOLDER / f"{model.partition('/')[2]}.gguf"
    if not path.exists():
        from huggingface_hub import hf_hub_download

        _FOLDER.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        _write(lambda name: Path(hf_hub_download(model, name)), partial)
        partial.replace(path)
    return path


def _write(file, path):
    import gguf
    from safetensors.torch import load_file

    config = json.loads(file("config.json").read_text())
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads(file("tokenizer.json").read_text())
    ids, controls = tokenizer["model"]["vocab"], {t["content"] for t in tokenizer["added_tokens"]}
    tokens, kinds = sorted(ids, key=ids.get), gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in controls else kinds.NORMAL for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(file("tokenizer_config.json").read_text())["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, tensor in load_file(file("model.safetensors")).items():
        weights, target = tensor.float().numpy(), names.get_name(name, try_suffixes=[".weight"])
        if "q_proj" in name or "k_proj" in name:  # llama.cpp interleaves the halves of each head.
            halves = weights.reshape(-1, 2, config["hidden_size"] // heads // 2, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        if weights.ndim == 1:
            writer.add_tensor(target, weights)
        else:
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(target, gguf.quants.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    with serving() as address, suppress(KeyboardInterrupt):
        print(address, flush=True)
        time.sleep(10**8)
