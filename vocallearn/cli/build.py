"""Objects from config."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import hydra
import lightning
import torch
from hydra.errors import InstantiationException
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.environments import SLURMEnvironment, TorchElasticEnvironment
from omegaconf import DictConfig, OmegaConf

from vocallearn.data.corpus import Corpus
from vocallearn.errors import InputError, SimulatorError
from vocallearn.evaluation.scorer import Scorer
from vocallearn.features import MFCC, Ear
from vocallearn.nn import ConvNetwork, EchoStateNetwork, ensemble
from vocallearn.seeding import generator_for
from vocallearn.simulators import VocalTractLab
from vocallearn.simulators.base import PARAMETERS
from vocallearn.tasks.checkpoint import CHECKPOINT, CheckpointFiles, SaveEachEpoch
from vocallearn.tasks.closed_form import ClosedFormDDP
from vocallearn.tasks.learner import Learner

_SIDES = ("forward", "inverse")


def instantiate(node: Any, *arguments: Any, **keywords: Any) -> Any:
    """Hydra's `instantiate`, with our own errors left as they are."""
    try:
        return hydra.utils.instantiate(node, *arguments, _convert_="all", **keywords)
    except InstantiationException as error:
        if isinstance(error.__cause__, InputError | SimulatorError | OSError):
            raise error.__cause__ from None
        raise


def plain(config: DictConfig) -> dict[str, Any]:
    return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)  # type: ignore[return-value]


def refuse_groups(config: DictConfig, *unused: str) -> None:
    """Hydra lets any experiment be given any group."""
    if given := [group for group in unused if group in config]:
        raise InputError(f"experiment={config.name} has no use for {' or '.join(given)}")


def iterations(config: DictConfig) -> int:
    count = config.get("iterations", 0)
    if not isinstance(count, int) or count < 0:
        raise InputError(f"iterations must be a whole number, 0 or more; got {count}")
    return count


def members(model: DictConfig, seed: int, repeats: int) -> dict[str, dict[str, Any]]:
    """The ensemble that `model` spans, by name: each combination of its listed settings, `repeats` times."""
    base = {side: settings for side, settings in plain(model).items() if side in _SIDES and settings is not None}
    listed = {
        (side, key): value
        for side in base
        for key, value in base[side].items()
        if isinstance(value, list) and key != "dilations"
    }
    spanned = {}
    for *values, own_seed in product(*listed.values(), range(seed, seed + repeats)):
        settings: dict[str, Any] = {side: dict(base[side]) for side in base} | {"seed": own_seed}
        for (side, key), value in zip(listed, values, strict=True):
            settings[side][key] = value
        parts = [f"{side}.{key}={settings[side][key]}" for side, key in listed] + [f"seed={own_seed}"]
        spanned[",".join(parts)] = settings
    if not spanned:
        raise InputError("the ensemble is empty; repeats must be 1 or more, and no list may be empty")
    return spanned


def learner(
    settings: Sequence[Mapping[str, Any]], bounded: bool = False, ear: Ear | None = None, components: int = 1
) -> Learner:
    """A learner whose reservoirs are ensembles of these members."""
    ear = ear or MFCC()
    sizes = ear.out_features, ear.stride * len(PARAMETERS)

    def network(side: str, *sizes: int) -> Any:
        if side not in settings[0]:
            return None
        built = [instantiate(each[side], *sizes, generator=generator_for(each["seed"], side)) for each in settings]
        if isinstance(built[0], EchoStateNetwork):
            return ensemble(built)
        if len(built) > 1 or not isinstance(built[0], ConvNetwork):
            raise InputError(f"model.{side} must be reservoirs, or one ConvNetwork; use a sweep for several")
        return built[0]

    return Learner(network("forward", *reversed(sizes)), network("inverse", *sizes), bounded, ear, components)


def scorer(corpus: Corpus, listener: DictConfig, voice: VocalTractLab) -> Scorer:
    """Trained on variants from a stream of their own, which no learner draws from."""
    if listener.variants < 1 or listener.held_out < 1:
        raise InputError("listener.variants and listener.held_out must be 1 or more")
    separate, variants = corpus.with_seed("listener"), listener.variants + listener.held_out
    audio = separate.load(separate.takes(range(variants))).audio.unflatten(0, (variants, -1))
    warp = tract_ratio(corpus.tutor, voice)
    scale = (corpus.load(corpus.takes([variant])).audio for variant in range(listener.get("scale_variants", 0)))
    return Scorer(audio, corpus.labels, listener.held_out, listener.steps, warp, voice.mfcc.floor_db, scale)


def tract_ratio(tutor: VocalTractLab, voice: VocalTractLab) -> float:
    return round(tutor.tract_length() / voice.tract_length(), 2)


def logger(folder: Path, name: str) -> TensorBoardLogger:
    return TensorBoardLogger(folder, "tensorboard", name, default_hp_metric=False)


def fit(
    config: DictConfig,
    folder: Path,
    task: lightning.LightningModule,
    data: lightning.LightningDataModule,
    epochs: int,
    callbacks: Sequence[lightning.Callback],
    names: Sequence[str] = ("",),
) -> None:
    """Run a closed-form task with a checkpoint after each epoch, from the last one if there is one.

    Each of `names` gets a TensorBoard run.
    """
    checkpoint = folder / CHECKPOINT
    trainer = instantiate(
        config.trainer,
        strategy=_strategy(config.trainer),
        plugins=[CheckpointFiles()],
        logger=[logger(folder, name if len(names) > 1 else "") for name in names],
        callbacks=[*callbacks, SaveEachEpoch(checkpoint)],
        max_epochs=epochs,
        reload_dataloaders_every_n_epochs=1,
        use_distributed_sampler=False,
        num_sanity_val_steps=0,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(task, datamodule=data, ckpt_path=checkpoint if checkpoint.exists() else None)


def descend(config: DictConfig, folder: Path, stage: str, task: lightning.LightningModule, batches: Any) -> None:
    """Run a task that has an optimiser, with the steps and precision of `config[stage]`."""
    trainer = instantiate(
        config.trainer,
        max_steps=config[stage].steps,
        precision=config[stage].precision,
        logger=logger(folder, stage),
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )
    print(f"Fitting the {stage} in {config[stage].steps} steps", flush=True)
    trainer.fit(task, batches)


def device(config: DictConfig | None = None) -> torch.device:
    """The GPU if there is one, unless `trainer.accelerator` is `cpu`."""
    wanted = config is None or config.trainer.accelerator != "cpu"
    return torch.device("cuda" if wanted and torch.cuda.is_available() else "cpu")


def _strategy(trainer: DictConfig) -> ClosedFormDDP | str:
    if trainer.devices == 1 and trainer.num_nodes == 1:
        return "auto"
    # Spawned processes get the objects themselves, and so do not run Hydra again.
    launched = SLURMEnvironment.detect() or TorchElasticEnvironment.detect()
    return ClosedFormDDP(start_method="popen" if launched else "spawn")
