"""What an endpoint's error means: wait, give up, stop the model, or an outcome of the model's own."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from finbench.core.numbers import read_number
from finbench.core.text import one_line
from finbench.harness.models.card import ModelCard
from finbench.harness.models.chat import Fault, Remedy, Reply
from finbench.harness.models.replies import read_bill, read_usage
from finbench.harness.trial import Json

_NO_MONEY = re.compile(r"insufficient[_ ](quota|balance|credits)|credit balance is too low|exceeded_current_quota")
_BAD_KEY = re.compile(r"api[_ ]key[_ ](is )?(not valid|invalid)|(invalid|incorrect)[_ ]api[_ ]key")
_NO_MODEL = re.compile(r"model_not_found|not a valid model|model not exist|unknown model|invalid model")
_CAP_TOO_HIGH = re.compile(r"max_(completion_)?tokens.{0,40}(too large|invalid|range|greater than|must be)")
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt (is )?too long"
    r"|exceeds the (available )?context|exceeds the maximum number of tokens|exceeded model token limit"
)
_FILTERED = re.compile(r"content_filter|content_policy|data_inspection_failed|was flagged|content exists risk")
_MALFORMED = re.compile(r"tool_use_failed|json_validate_failed")


def error_in(body: Json) -> object:
    """The error that a body reports, which it may do under status 200 and inside a choice."""
    choices = body.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    return body.get("error") or choice.get("error")


def explain(status: int, headers: Mapping[str, str], body: Json, card: ModelCard) -> Reply | Fault:
    error = error_in(body) or body
    said = one_line(str(error.get("message") or json.dumps(error)) if isinstance(error, dict) else str(error))
    wording = json.dumps(error).lower()
    usage, billed_usd = read_usage(body), read_bill(body)
    if 400 <= status < 500 and status != 408 and usage is None:
        billed_usd = 0.0  # Turned away before any work was done.
    code = error.get("code") if isinstance(error, dict) else None
    if status == 200 and isinstance(code, int) and 400 <= code < 600:
        status = code

    def fault(cause: str, remedy: Remedy, retry_after: float | None = None) -> Fault:
        return Fault(f"{cause} ({status}: {said})", remedy, usage=usage, billed_usd=billed_usd, retry_after=retry_after)

    def own(finish_reason: str, billed_usd: float | None) -> Reply:
        return Reply({"role": "assistant", "content": ""}, finish_reason, usage, billed_usd, detail=said)

    if status == 402 or _NO_MONEY.search(wording):
        return fault("the account has no credit left", Remedy.STOP_MODEL)
    if status in (408, 409, 429) or status >= 500:
        cause = "the provider is limiting requests" if status == 429 else "the provider failed"
        return fault(cause, Remedy.RETRY, _retry_after(headers, wording))
    if _MALFORMED.search(wording):
        return own("malformed", None)
    if _FILTERED.search(wording):
        return own("content_filter", billed_usd)
    if status in (401, 403) or _BAD_KEY.search(wording):
        return fault(f"the key was refused; check {card.key_variable}", Remedy.STOP_MODEL)
    if status in (404, 405) or 300 <= status < 400 or _NO_MODEL.search(wording):
        return fault(f"no model {card.id} at {card.base_url}; check the name and the address", Remedy.STOP_MODEL)
    if _cap_is_the_cause(wording, card):
        return fault(f"{card.output_cap} output tokens is too many; lower --max-output-tokens", Remedy.STOP_MODEL)
    if status == 413 or _TOO_LONG.search(wording):
        return own("too_long", billed_usd)
    if status == 200:
        return fault("the provider reported an error", Remedy.RETRY)
    return fault("the request was refused", Remedy.GIVE_UP)


def _cap_is_the_cause(wording: str, card: ModelCard) -> bool:
    """A cap that leaves no room for any prompt is our setting's fault, and must not count against the model."""
    context = re.search(r"maximum context length is (\d+)", wording)
    return int(context[1]) <= card.output_cap if context else bool(_CAP_TOO_HIGH.search(wording))


def _retry_after(headers: Mapping[str, str], wording: str) -> float | None:
    if (milliseconds := read_number(headers.get("retry-after-ms"))) is not None:
        return max(0.0, milliseconds / 1000)
    if stated := headers.get("retry-after"):
        if (seconds := read_number(stated)) is not None:
            return max(0.0, seconds)
        try:
            return max(0.0, parsedate_to_datetime(stated).timestamp() - time.time())
        except ValueError:
            return None
    delay = re.search(r'"retrydelay": "(\d+(?:\.\d+)?)s"', wording)
    return float(delay[1]) if delay else None
