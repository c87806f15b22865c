"""A model's tokenizer and identity, at hand at once, and its weights, read when first needed."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.util import find_spec
from typing import Any

import psutil
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from diy.errors import InputError
from diy.models.interface import Adapter, ModelInfo
from diy.models.loading import LoadOptions
from diy.models.local.adapters import AdapterSlot, restoring
from diy.models.local.hub import explained_load_errors, folder_revision, hub_revision
from diy.models.local.kernels import fast_kernels
from diy.models.local.renderer import Renderer
from diy.models.local.worker import Worker
from diy.storage import user_path


@dataclass
class Checkpoint:
    info: ModelInfo
    renderer: Renderer
    load: Callable[[], Any]
    # The layers without their weights.
    skeleton: Callable[[], Any]

    @cached_property
    def module(self) -> Any:
        return self.load()

    @cached_property
    def adapters(self) -> AdapterSlot:
        return AdapterSlot(self.module)

    @cached_property
    def worker(self) -> Worker:
        """One for all who serve these weights, since an adapter is on or off for all at once."""
        return Worker()

    @contextmanager
    def running(self, adapter: Adapter | None) -> Iterator[None]:
        """Dropout off, and this adapter on. A caller's module is afterwards as it came."""
        with ExitStack() as afterwards:
            if not self.info.stored:
                afterwards.enter_context(restoring(self.module))
                afterwards.callback(self.adapters.empty)
            with self.adapters.using(adapter), fast_kernels(self.module), torch.inference_mode():
                self.module.eval()
                yield

    def release(self) -> None:
        """Free the weights. They are read again when next needed."""
        for name in ("module", "adapters"):
            vars(self).pop(name, None)

    @classmethod
    def named(cls, name: str, options: LoadOptions) -> "Checkpoint":
        device = choose_device(options.device)
        if options.load_in_4bit and find_spec("bitsandbytes") is None:
            raise InputError("4-bit loading needs bitsandbytes: pip install bitsandbytes")
        source: dict[str, Any] = {"trust_remote_code": options.trust_remote_code}
        if (folder := user_path(name)).is_dir():
            if options.revision:
                raise InputError(f"--revision is for a model on the hub, and {name} is a folder.")
            revision, location = folder_revision(folder), str(folder)
        else:
            revision, location = hub_revision(name, options.revision), name
            source["revision"] = revision
        with explained_load_errors(name):
            config = AutoConfig.from_pretrained(location, **source)
            _check_causal(name, config)
            renderer = _renderer(name, AutoTokenizer.from_pretrained(location, **source), config)
            skeleton = cache(partial(_skeleton, config, options.trust_remote_code))
            dtype = _dtype(options, device, skeleton)
        quantization = "nf4" if options.load_in_4bit else None
        info = ModelInfo(name, revision, renderer.chat, dtype, quantization, device, stored=True)
        return cls(info, renderer, partial(_load, location, source, info), skeleton)

    @classmethod
    def loaded(cls, module: Any, tokenizer: Any) -> "Checkpoint":
        name = module.name_or_path or type(module).__name__
        _check_causal(name, module.config)
        if tokenizer is None:
            if not module.name_or_path:
                raise InputError("This model was not loaded by name, so pass its `tokenizer` too.")
            with explained_load_errors(name):
                tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        renderer = _renderer(name, tokenizer, module.config)
        info = ModelInfo(
            name,
            _weights_digest(module),
            renderer.chat,
            str(module.dtype).removeprefix("torch."),
            "nf4" if getattr(module, "is_loaded_in_4bit", False) else None,
            str(module.device),
        )
        return cls(info, renderer, lambda: module, lambda: module)


def _renderer(name: str, tokenizer: Any, config: Any) -> Renderer:
    # Without its files a tokenizer still loads, knowing only its special tokens.
    if not tokenizer("The", add_special_tokens=False)["input_ids"] or len(tokenizer) < 32:
        raise InputError(f"{name} has no tokenizer files. Save its tokenizer beside the weights.")
    limit = getattr(config.get_text_config(decoder=True), "max_position_embeddings", None)
    return Renderer(tokenizer, name, limit)


def _check_causal(name: str, config: Any) -> None:
    """transformers would load these too, and their scores would be believable and wrong."""
    masked = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    if config.is_encoder_decoder or (masked and not getattr(config, "is_decoder", False)):
        raise InputError(
            f"{name} is a {config.model_type} model, which does not predict text from left to "
            "right. Choose a causal language model."
        )


def choose_device(asked: str) -> str:
    gpus, mps = torch.cuda.device_count(), torch.backends.mps.is_available()
    if asked == "auto":
        return "cuda" if gpus else "mps" if mps else "cpu"
    cuda = re.fullmatch(r"cuda(?::(\d+))?", asked)
    if asked == "cpu" or (asked == "mps" and mps) or (cuda and int(cuda[1] or 0) < gpus):
        return asked
    present = ["cpu", *["mps"] * mps, *(f"cuda:{number}" for number in range(gpus))]
    raise InputError(f"There is no device '{asked}' here. Choose from: auto, {', '.join(present)}.")


def _skeleton(config: Any, trust_remote_code: bool) -> Any:
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(config, trust_remote_code=trust_remote_code)


def _dtype(options: LoadOptions, device: str, skeleton: Callable[[], Any]) -> str:
    if options.dtype != "auto":
        return options.dtype
    if device.startswith("cuda") or options.load_in_4bit:
        return "bfloat16"
    # bfloat16 flips about one sentence pair in a hundred, so float32 is preferred where it fits.
    fits = 4 * skeleton().num_parameters() < 0.6 * psutil.virtual_memory().total
    return "float32" if fits else "bfloat16"


def _load(location: str, source: dict[str, Any], info: ModelInfo) -> Any:
    settings: dict[str, Any] = {}
    if info.quantization:
        settings["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=info.dtype,
        )
    transformers.utils.logging.disable_progress_bar()
    with explained_load_errors(info.name):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            location,
            dtype=info.dtype,
            device_map="auto" if info.device == "cuda" else info.device,
            output_loading_info=True,
            # On a GPU, transformers would otherwise download and run code, and fail offline.
            use_kernels=False,
            **source,
            **settings,
        )
    module, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{info.name} lacks {len(missing)} weights, such as {missing[0]}, which would be "
            "random. Choose a whole causal language model."
        )
    return module


def _weights_digest(module: Any) -> str:
    hasher = hashlib.sha256()
    for name, tensor in module.state_dict().items():
        hasher.update(name.encode())
        if not tensor.is_meta:
            hasher.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy())
    return hasher.hexdigest()
