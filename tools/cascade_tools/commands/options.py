"""The options that the table commands share, and the model and samples that they describe."""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any

from cascade_ref import Cascade, CascadeConfig, presets
from cascade_ref.auto.choice import fixed
from cascade_ref.data.columns import is_number

from ..console import add_backend_options, positive, progress_bar
from ..tables.cells import SEPARATORS, Format
from ..tables.text import read_text
from .samples import DataFile, Samples

PRESETS = {"synth": presets.SYNTH, "mnist": presets.MNIST, "raman": presets.RAMAN}
DECIMALS = {"point": ".", "comma": ","}


def add_format_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading a text file (found from the file unless given)")
    group.add_argument("--separator", type=_separator, help="one character, 'tab' or 'space'")
    group.add_argument("--decimal", choices=DECIMALS, help="the decimal mark")
    group.add_argument("--encoding", help="for example cp1251 or shift_jis")
    group.add_argument("--header", type=_header, metavar="LINE", help="of the names, or 'none'")
    group.add_argument("--first-line", type=positive, metavar="LINE", help="of the data")
    group.add_argument("--last-line", type=positive, metavar="LINE", help="of the data")
    group.add_argument("--sheet", metavar="NAME", help="of an Excel workbook")


def format_of(args: argparse.Namespace) -> Format:
    lines = args.header, args.first_line, args.last_line
    return Format(args.separator, DECIMALS.get(args.decimal), args.encoding, *lines, args.sheet)


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", help="a CSV, TSV or other text table, or a .npy file")
    add_columns_option(parser, "--drop", "columns that are not features")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_backend_options(parser)
    add_format_options(parser)


def add_columns_option(parser: argparse.ArgumentParser, flag: str, text: str, **more: Any) -> None:
    text += ": names or numbers from 0, as in a,b or 2-5"
    parser.add_argument(flag, action="append", default=[], metavar="COLUMNS", help=text, **more)


def add_training_options(parser: argparse.ArgumentParser, *, required: bool) -> None:
    text = "a file of targets, or the target column(s)"
    add_columns_option(parser, "--target", text, required=required)
    parser.add_argument(
        "--config", help=f"a JSON file of some or all settings, or one of {', '.join(PRESETS)}"
    )


def add_stage_options(parser: argparse.ArgumentParser) -> None:
    """For the commands that need only the frozen stages."""
    parser.add_argument("model", nargs="?", help="a model from `cascade fit`; or give --config")
    add_training_options(parser, required=False)
    add_data_options(parser)


def _separator(text: str) -> str:
    separator = (SEPARATORS | {"\\t": "\t", "comma": ",", "semicolon": ";"}).get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"must be one character, 'tab' or 'space', got {text!r}")
    return separator


def _header(text: str) -> int:
    return 0 if text.lower() == "none" else positive(text)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A whole config, or the settings that automatic mode has to keep."""

    config: CascadeConfig | None
    settings: dict[str, Any]

    @classmethod
    def read(cls, source: str | None) -> "Recipe":
        if source is None:
            return cls(None, {})
        if source.lower() in PRESETS:
            return cls(PRESETS[source.lower()], {})
        if not Path(source).exists():
            raise ValueError(f"--config {source} is not a file, nor one of {', '.join(PRESETS)}")
        text = read_text(source)
        try:
            settings = json.loads(text)
            if not isinstance(settings, dict):
                raise ValueError('it must be an object of settings, such as {"dim": 10}')
            config = fixed(settings)
        except ValueError as error:
            raise ValueError(f"{source} is not a usable JSON config: {error}") from error
        return cls(config, {}) if _covers(settings, config.to_dict()) else cls(None, settings)

    @property
    def readout(self) -> dict[str, Any]:
        """The readout's settings that are fixed."""
        return self.config.readout.to_dict() if self.config else self.settings.get("readout", {})

    def model(self, args: argparse.Namespace, readout: dict[str, Any], **changes: Any) -> Cascade:
        settings = self.settings | changes | {"readout": self.settings.get("readout", {}) | readout}
        return Cascade(self.config, settings=settings, backend=args.backend, threads=args.threads)


def _covers(given: dict[str, Any], every: dict[str, Any]) -> bool:
    sections = (name for name, value in every.items() if isinstance(value, dict))
    return given.keys() == every.keys() and all(_covers(given[s], every[s]) for s in sections)


def open_data(args: argparse.Namespace, names: tuple[str, ...] | None = None) -> DataFile:
    """`names` are a model's columns. Without them, a named target marks the header."""
    keys = [key for key in getattr(args, "target", ()) if not Path(key).is_file()]
    named = [key for key in keys if "," not in key and not is_number(key.replace("-", ""))]
    return DataFile(args.data, format_of(args), names or named)


def unused_columns(args: argparse.Namespace, data: DataFile) -> list[int]:
    return data.columns.find_all(args.drop) + data.target_columns(getattr(args, "target", ()))


def input_paths(args: argparse.Namespace) -> list[str]:
    paths = [args.data, getattr(args, "model", None), getattr(args, "config", None)]
    return [path for path in (*paths, *getattr(args, "target", ())) if path]


def checked(model: Cascade, samples: Samples, data: DataFile) -> Samples:
    """Try one row, so that a file of the wrong width is refused before anything is written."""
    try:
        model.transform(samples.rows(model.backend, range(1)))
    except ValueError as error:
        cause = str(error).removeprefix("X ").partition(";")[0]
        raise ValueError(f"{data.path} {cause}; --drop leaves columns out") from error
    return samples


def load_stages(args: argparse.Namespace) -> tuple[Cascade, Samples]:
    """A model that can transform, from a file or from --config, and the samples for it."""
    if args.model and args.config:
        raise ValueError("give a model or --config, not both")
    if args.model:
        model = Cascade.load(args.model, args.backend, args.threads)
        data = open_data(args, model.columns)
        return model, checked(model, data.matching(model.columns, unused_columns(args, data)), data)
    recipe, data = Recipe.read(args.config), open_data(args)
    samples = data.features(unused_columns(args, data), skip_ids=True)
    if recipe.config or not args.target:
        model = recipe.model(args, {})
        if recipe.config and recipe.config.input == "field":
            return model, checked(model, samples, data)
        return model.fit_stages(samples.rows(model.backend)), samples
    # Only `fit` chooses gains by the targets. The readout is not needed, so it is the cheapest.
    y, task = data.targets(args.target, recipe.readout.get("task"))
    model = recipe.model(args, {"method": "ridge", "task": task})
    with progress_bar("choosing a config") as progress:
        return model.fit(samples.rows(model.backend), y, progress=progress), samples
