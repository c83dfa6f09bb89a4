"""A language model that plans: where it is kept, how it is prompted, and what it answers."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError, ModelError, UnavailableError, first_line, require
from butfor._core.progress import task
from butfor._core.validation import PositiveInt, validate
from butfor._decision import DecisionExplainer
from butfor._decision.deciders.causal.prompting import Prompting
from butfor._decision.deciders.task import INPUT, Task
from butfor._files.mappings import read_mapping
from butfor._models.local.causal import base_model_of, load_adapter
from butfor._models.local.loading import frozen, is_name, load_model, load_tokenizer
from butfor.driving._planners.forcing import Forcer, Form, has_strayed, token_pieces
from butfor.driving._scenes.answers import DECISION_LEAD, Plan
from butfor.driving._scenes.files import SYSTEM_MESSAGE
from butfor.driving._scenes.scene import Omit, Scene, check_omit, standard_text
from butfor.driving._scenes.template import scene_template

CARD = "planner.json"
"""Written when training ends: the prompt, the features omitted, and how the training went."""
CARD_FORMAT = 1
RECIPE = "training.json"
"""Written when training starts."""
FLUENCY = "fluency"
"""The subfolder, and the adapter, of the fluency model."""
DEFAULT_NAME = "small"
LABELS = ("0", "1", "2")

_PLANNER_ADAPTER = "planner"
_LONGEST_ANSWER = 320
"""In tokens: the full reasoning and a trajectory, under a tokenizer that splits every digit."""
_SMALL_WIDTH, _BATCH_IF_SMALL, _BATCH_IF_LARGE = 256, 64, 8
"""A model this narrow is slowed by its calls, and a wider one is limited by memory."""


def cache_folder() -> Path:
    """Where planners are kept unless a folder is given."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "butfor"
    return Path(os.environ.get("BUTFOR_CACHE") or usual) / "driving"


class Planner:
    """A causal language model that reads a scene, and answers with an intention and a trajectory.

    A planner from `train_planner` knows its own prompt, fluency model and omitted features.

    Args:
        model: A folder or a cached name from `train_planner`, a Hugging Face model or LoRA adapter
            by name or folder, or a loaded model. By default, the cached small planner.
        tokenizer: Its fast tokenizer, by name or as an object. By default, its own.
        fluency: A model or adapter that was trained on scene text, or the name of such an adapter
            within a loaded `PeftModel`.
        system: The system message that goes with the scene through the model's chat template.
        prompt: The whole text around one `{input}`, in the place of the chat template.
        omit: The features that it is not shown: "lateral" or "kinematics".
        device: Where a model that is given by name runs. By default, on a GPU if there is one.
        dtype: The precision of a model that is given by name, such as "bfloat16".
        batch_size: The most scenes in one pass. By default 64 for a small model, and otherwise 8.

    Raises:
        InputError: If an argument cannot be used, or the folder is of a newer format.
        ModelError: If the model cannot be loaded, or its training has not finished.

    Example:
        >>> from butfor import driving
        >>> planner = driving.Planner(driving.train_planner(steps=1, out="untrained"))
        >>> planner
        Planner('untrained')
    """

    def __init__(
        self,
        model: Any = DEFAULT_NAME,
        *,
        tokenizer: Any = None,
        fluency: Any = None,
        system: str | None = None,
        prompt: str | None = None,
        omit: Omit | None = None,
        device: str | None = None,
        dtype: Any = None,
        batch_size: int | None = None,
    ) -> None:
        require("torch", "llm")
        source = _located(model)
        self.name = str(source) if is_name(source) else type(source).__name__
        card = _card(source)
        self.omit = omit or card.get("omit")
        check_omit(self.omit)
        if fluency is None and card and Path(source, FLUENCY).is_dir():
            fluency = Path(source, FLUENCY)
        self._is_stored, self._fluency_source = is_name(source), fluency
        base = base_model_of(source)
        self._placement = {"device": device, "dtype": dtype}
        self.model = load_model(base or source, device=device, dtype=dtype)
        own_tokenizer = base is None or Path(source, "tokenizer_config.json").is_file()
        self.tokenizer = load_tokenizer(source if own_tokenizer else base, tokenizer)
        self._fluency = self._add_adapters(source if base else None, fluency)
        self.prompt = prompt or card.get("prompt") or chat_prompt(self.tokenizer, system)
        is_small = self.model.get_input_embeddings().weight.shape[1] <= _SMALL_WIDTH
        usual = _BATCH_IF_SMALL if is_small else _BATCH_IF_LARGE
        self.batch_size: int = validate("batch_size", batch_size, PositiveInt | None) or usual

    def text(self, scene: Scene) -> str:
        """Write a scene as this planner reads it.

        Args:
            scene: The scene.

        Returns:
            Its text in DRIV-EX's spelling, less the omitted features and without the prompt.

        Raises:
            InputError: If `scene` is no `Scene`.

        Example:
            >>> from butfor import driving
            >>> planner = driving.Planner(driving.train_planner(steps=1, out="untrained"))
            >>> planner.text(driving.generate_scenes(1)[0].scene).splitlines()[2]
            '  - Velocity (km/h): vx=123.66, vy=-0.60'
        """
        if not isinstance(scene, Scene):
            raise InputError(f"Expected a Scene, not {type(scene).__name__}. Use record.scene.")
        return standard_text(scene, self.omit)

    def plan(self, scene: Scene) -> Plan:
        """Plan one scene, by greedy decoding.

        If the answer cannot be read, or has a point that no car could reach, the planner writes its
        end again with the likeliest tokens that fit the form. The plan's `forced` then says so.

        Args:
            scene: The scene.

        Returns:
            The plan.

        Raises:
            InputError: If `scene` is no `Scene`.
            ModelError: If the model fails.

        Example:
            >>> from butfor import driving
            >>> planner = driving.Planner(driving.train_planner(steps=1, out="untrained"))
            >>> plan = planner.plan(driving.generate_scenes(1)[0].scene)
            >>> len(plan.trajectory), plan.forced  # An untrained planner needs forcing.
            (4, 'intention')
        """
        return self.plan_many([scene])[0]

    def plan_many(self, scenes: Iterable[Scene]) -> list[Plan]:
        """Plan many scenes, in batches.

        Args:
            scenes: The scenes.

        Returns:
            A plan for each, in their order.

        Raises:
            InputError: If one is no `Scene`.
            ModelError: If the model fails.

        Example:
            >>> from butfor import driving
            >>> planner = driving.Planner(driving.train_planner(steps=1, out="untrained"))
            >>> records = driving.generate_scenes(1)
            >>> plans = planner.plan_many(record.scene for record in records)
            >>> driving.score_plans(records, plans).forced
            1
        """
        rows = [self._prompting.encode(self.text(scene)).ids for scene in scenes]
        order = sorted(range(len(rows)), key=lambda index: len(rows[index]))
        plans: dict[int, Plan] = {}
        with frozen(self.model), task("Planning", len(rows)) as advance:
            for start in range(0, len(order), self.batch_size):
                batch = order[start : start + self.batch_size]
                plans.update(zip(batch, self._plans([rows[i] for i in batch]), strict=True))
                advance(len(batch))
        return [plans[index] for index in range(len(rows))]

    def explainer(self, *, coherent: bool = True) -> DecisionExplainer:
        """Build an explainer of this planner's intention, for questions that `audit` does not ask.

        Args:
            coherent: Whether an edit stays physically possible, as in `scene_template`.

        Returns:
            A `DecisionExplainer` of texts from `text`. Its labels are "0", "1" and "2".

        Example:
            >>> from butfor import driving
            >>> planner = driving.Planner(driving.train_planner(steps=1, out="untrained"))
            >>> type(planner.explainer(coherent=False)).__name__
            'DecisionExplainer'
        """
        return DecisionExplainer(
            self.model,
            tokenizer=self.tokenizer,
            labels=LABELS,
            prompt=self.prompt,
            after=DECISION_LEAD,
            template=scene_template(coherent=coherent, omit=self.omit),
            batch_size=self.batch_size,
            max_new_tokens=_LONGEST_ANSWER,
            **self._fluency,
        )

    def __repr__(self) -> str:
        return f"Planner({self.name!r})"

    @cached_property
    def _prompting(self) -> Prompting:
        return prompting(self.tokenizer, self.prompt)

    def _add_adapters(self, planner: Any, fluency: Any) -> dict[str, Any]:
        """Put both adapters on the one base, and return how the explainer finds fluency."""
        if planner is not None:
            self.model = load_adapter(self.model, _PLANNER_ADAPTER, planner)
        if fluency is None:
            return {}
        if isinstance(fluency, str) and fluency in getattr(self.model, "peft_config", ()):
            return {"fluency_adapter": fluency}
        if planner is None or base_model_of(fluency) is None:
            return {"fluency_model": load_model(fluency, **self._placement)}
        load_adapter(self.model, FLUENCY, fluency)
        return {"adapter": _PLANNER_ADAPTER, "fluency_adapter": FLUENCY}

    @cached_property
    def _pieces(self) -> list[str]:
        return token_pieces(self.tokenizer)

    def _plans(self, rows: list[list[int]]) -> list[Plan]:
        # The prompt may have begun the answer.
        begun = "".join(self.prompt.partition(INPUT)[2].partition("Thought:")[1:])
        answers = self._generate(rows, stopping_criteria=[self._has_trajectory])
        plans = [Plan.parse(begun + answer) for answer in answers]
        forms = {
            place: Form(answers[place]) for place, plan in enumerate(plans) if has_strayed(plan)
        }
        if forms:
            starts = [
                rows[at] + self._prompting.plain_ids(form.start) for at, form in forms.items()
            ]
            forcer = Forcer(list(forms.values()), self._pieces)
            self._generate(starts, logits_processor=[forcer], stopping_criteria=[forcer.has_ended])
        for place, form in forms.items():
            if form.is_whole:  # Unless the tokenizer cannot spell an answer.
                plans[place] = replace(
                    Plan.parse(DECISION_LEAD + form.rest),
                    text=begun + form.start + form.rest,
                    forced="intention" if form.intention is None else "trajectory",
                )
        return plans

    def _generate(self, rows: list[list[int]], **steering: Any) -> list[str]:
        torch = require("torch", "llm")
        longest, pad = max(map(len, rows)), self.tokenizer.eos_token_id or 0
        ids = [[pad] * (longest - len(row)) + row for row in rows]
        mask = [[0] * (longest - len(row)) + [1] * len(row) for row in rows]
        try:
            written = self.model.generate(
                input_ids=torch.tensor(ids, device=self.model.device),
                attention_mask=torch.tensor(mask, device=self.model.device),
                max_new_tokens=_LONGEST_ANSWER,
                do_sample=False,
                num_beams=1,
                repetition_penalty=1.0,
                pad_token_id=pad,
                **steering,
            )
        except (RuntimeError, ValueError, IndexError) as error:
            raise ModelError(f"The planner failed: {first_line(error)}") from error
        return self._decode(written[:, longest:])

    def _has_trajectory(self, ids: Any, scores: Any, **_: Any) -> Any:
        """The answer is whole once a list closes; what some models write after it only costs."""
        return ids.new_tensor([')]"' in end for end in self._decode(ids[:, -3:])]).bool()

    def _decode(self, ids: Any) -> list[str]:
        texts: list[str] = self.tokenizer.batch_decode(
            ids.tolist(), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return texts


def prompting(tokenizer: Any, prompt: str) -> Prompting:
    """The explainer's own encoding, so that training, plans and searches read the same tokens."""
    return Prompting(tokenizer, Task(LABELS, prompt, DECISION_LEAD, "auto"))


def chat_prompt(tokenizer: Any, system: str | None) -> str:
    """The text around a scene: the model's chat template if it takes a system message, or LC-LLM's.

    It is rendered once, as text, since many templates would trim the scene's last newline.
    """
    from jinja2 import TemplateError

    system = system or SYSTEM_MESSAGE
    messages = [{"role": "system", "content": system}, {"role": "user", "content": INPUT}]
    if tokenizer.chat_template:
        with suppress(TemplateError):
            return str(
                tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
            )
    return f"[INST] <<SYS>>{system}<</SYS>>\n\n{INPUT} [/INST]"


def _located(model: Any) -> Any:
    if not is_name(model) or Path(model).is_dir():
        return model
    if (cache_folder() / model).is_dir():
        return cache_folder() / model
    if model == DEFAULT_NAME:
        raise UnavailableError("The small planner is not trained yet. Run: butfor driving train")
    return model


def _card(source: Any) -> dict[str, Any]:
    if is_name(source) and Path(source, CARD).is_file():
        card = read_mapping(Path(source, CARD))
        if (written := card.get("format", CARD_FORMAT)) != CARD_FORMAT:
            raise InputError(
                f"The planner in '{source}' has format {written!r}, and this butfor reads format "
                f"{CARD_FORMAT}. Upgrade butfor."
            )
        return card
    if is_name(source) and Path(source, RECIPE).is_file():
        raise UnavailableError(
            f"The training of '{source}' has not finished. Repeat its command to resume it."
        )
    return {}
