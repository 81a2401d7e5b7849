"""Noticing that a server cut a prompt and answered as if it had not. The only trace is its count of prompt tokens."""

import json
import re
from collections.abc import Sequence

from finbench.harness.models.card import ModelCard
from finbench.harness.models.chat import Message, Reply, message_text

# Tokenizers split at least here before they merge anything, so a text has about this many tokens at the least.
_PIECE = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*|\d{1,3}")
_MARGIN = 0.9
_SMALLEST_WINDOW = 256
_SMALLEST_USUAL_WINDOW = 1024
_REMEMBERED_CONVERSATIONS = 10_000


class PromptMeter:
    def __init__(self, card: ModelCard) -> None:
        self._card = card
        # A router may count each step with another host's tokenizer, so only one server's counts are compared.
        self._one_server = card.on_loopback or card.follows == "ollama"
        self._tokens_by_conversation: dict[int, int] = {}

    def evidence_of_a_cut(self, messages: Sequence[Message], counted: int, has_tools: bool) -> str | None:
        in_episode = has_tools and self._one_server
        at_edge = self._is_a_window(counted)
        if counted < _SMALLEST_USUAL_WINDOW and not at_edge and self._card.follows != "ollama":
            return None  # Too few to be a window: the server is not really counting.
        texts = [message_text(message) for message in messages]
        if at_edge or in_episode:
            texts += [str(call.arguments) for message in messages for call in Reply(message).tool_calls]
        elif counted >= sum(text.count(" ") + text.count("\n") for text in texts):
            return None  # A token for every word, as nearly always: this spares the slower count.
        fewest = sum(len(_PIECE.findall(text)) for text in texts)
        if counted < fewest * (1 if at_edge else _MARGIN):
            return f"it read {counted:,} tokens of at least {fewest:,}"
        return self._has_shrunk(messages, counted) if in_episode else None

    def _is_a_window(self, counted: int) -> bool:
        """Ollama keeps a whole window or half of one, give or take the few tokens that it always keeps."""
        context = self._card.context_tokens or 0
        sizes = (1 << (counted + 1).bit_length() - 1, context, context // 2)
        return any(size >= _SMALLEST_WINDOW and -1 <= counted - size <= 4 for size in sizes)

    def _has_shrunk(self, messages: Sequence[Message], counted: int) -> str | None:
        """Ollama drops a conversation's oldest messages, so a step can count fewer tokens than the step before."""
        remembered = self._tokens_by_conversation
        # Only after a tool's result: at a user's turn, a chat template may rightly drop the earlier reasoning.
        if messages[-1]["role"] == "tool":
            turn = max((n for n, message in enumerate(messages) if message["role"] == "assistant"), default=0)
            before = remembered.get(hash(json.dumps(messages[:turn])), 0)
            if counted < before:
                return f"it read {counted:,} tokens, and {before:,} at the step before"
        if len(remembered) >= _REMEMBERED_CONVERSATIONS:
            del remembered[next(iter(remembered))]
        remembered[hash(json.dumps(list(messages)))] = counted
        return None
