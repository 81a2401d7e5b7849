"""A text track's prompt as a built-in model reads it. Like any model, it has the prompt and nothing else."""

import json
import re
from dataclasses import dataclass

import numpy as np

from finbench.core.hashing import seed_from
from finbench.harness.models.chat import Request
from finbench.tracks.text.prompt import WITHHELD


@dataclass(frozen=True)
class Question:
    request: Request
    ticker: str | None
    date: str
    document: str | None
    horizon: int

    @classmethod
    def of(cls, request: Request) -> "Question":
        header, _, rest = request.messages[-1]["content"].partition("<document>\n")
        document, _, footer = rest.rpartition("\n</document>")
        fields = dict(re.findall(r"^(Ticker|Date): (.+)$", header, re.MULTILINE))
        horizon = int(re.findall(r"(\d+) trading days later", footer)[0])
        return cls(request, fields.get("Ticker"), fields["Date"], None if document == WITHHELD else document, horizon)

    def dice(self, player: str) -> np.random.Generator:
        """Noise that is the same whenever this player meets this question under this seed."""
        return np.random.default_rng(seed_from(player, self.ticker, self.date, self.document, self.request.replicate))

    def answer(self, return_bps: float, confidence: float) -> str:
        """The same forecast for every asset that is asked about."""
        fields = (self.request.schema or {})["properties"]
        return json.dumps(dict.fromkeys(fields, round(float(return_bps), 3)) | {"confidence": round(confidence, 2)})
