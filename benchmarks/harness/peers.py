"""The same prompts through a bare `openai` loop, or through Inspect AI: `peers.py bare|inspect URL CONNECTIONS`."""

import asyncio
import json
import sys
from pathlib import Path


async def bare(prompts: list[str], url: str, connections: int) -> None:
    """Nothing is recorded or scored."""
    import openai

    queue = iter(prompts)

    async def work() -> None:
        for prompt in queue:
            reply = await client.chat.completions.create(
                model="instant", messages=[{"role": "user", "content": prompt}]
            )
            assert reply.choices[0].message.content

    async with openai.AsyncOpenAI(api_key="none", base_url=url) as client:
        await asyncio.gather(*(work() for _ in range(connections)))


def inspect(prompts: list[str], url: str, connections: int) -> None:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import get_model
    from inspect_ai.scorer import includes

    task = inspect_ai.Task(dataset=[Sample(input=prompt, target="return_bps") for prompt in prompts], scorer=includes())
    model = get_model("openai-api/loopback/instant", base_url=url, api_key="none")
    (log,) = inspect_ai.eval(task, model=model, max_connections=connections, display="none", log_dir="inspect-logs")
    assert log.status == "success", log.error


if __name__ == "__main__":
    arguments = json.loads(Path("prompts.json").read_text()), sys.argv[2], int(sys.argv[3])
    asyncio.run(bare(*arguments)) if sys.argv[1] == "bare" else inspect(*arguments)
