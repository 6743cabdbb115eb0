"""The models that --model takes: saved profiles, or the regressions of SysCall as published."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from miscall import syscall
from miscall.errors import DataError
from miscall.formats.stored import StoredFormat
from miscall.formats.streams import StrPath
from miscall.model.profile import Profile

MODEL_FORMAT = StoredFormat("miscall classifier model", 2)


@dataclass(frozen=True)
class Model:
    """With no profiles, each sample's is learned from its reads."""

    profiles: Mapping[str, Profile] = field(default_factory=dict)  # by sample
    # A model of format version 1, as it was stored. No verdict rests on it any more.
    regression: Mapping[str, Any] | None = None

    def profile_for(self, name: str, every: Sequence[str]) -> Profile:
        """A lone profile serves any sample. One sample's renamed files are matched in order."""
        if name in self.profiles or len(self.profiles) == 1:
            return self.profiles.get(name) or next(iter(self.profiles.values()))
        saved, given = (
            [its for its in names if its not in others and _sample(its) == _sample(name)]
            for names, others in ((self.profiles, every), (every, self.profiles))
        )
        if len(saved) != len(given):
            raise DataError(
                f"--model has no profile of {name!r}, only of {list(self.profiles)[:9]}; give "
                "the samples and libraries that it was saved from, or save a model of one alone"
            )
        return self.profiles[saved[given.index(name)]]

    def dumps(self) -> str:
        profiles = {name: profile.stored() for name, profile in self.profiles.items()}
        content = {"features": "default", "profiles": profiles, "regression": self.regression}
        return MODEL_FORMAT.dumps(content)


def _sample(library: str) -> str:
    """Without its file's name, as in "patient (lane1)"."""
    return re.sub(r" \((?!normal\)$).*\)$", "", library)


def load_model(path: StrPath) -> Model | syscall.Model:
    with MODEL_FORMAT.load(path) as content:
        if content["features"] == "paper":
            return syscall.Model.from_stored(content)
        if content["features"] != "default":
            raise ValueError("its features are unknown")
        if content["format_version"] == 1:
            return Model(regression={key: content[key] for key in ("trained_on", "models")})
        profiles = {name: Profile.from_stored(its) for name, its in content["profiles"].items()}
        return Model(profiles, content["regression"])


def bundled_model(features: str = "default") -> Model | syscall.Model:
    """The default one holds no profile, so it starts each run from the usual rates."""
    return syscall.bundled_model() if features == "paper" else Model()
