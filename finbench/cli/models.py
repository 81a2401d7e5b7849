"""finbench models"""

from finbench.cli.flags import AsJson

_FACTS = {"name", "kind", "price", "context_tokens", "cutoff", "released", "provider", "base_url", "key_variable"}


def models(as_json: AsJson = False) -> None:
    """List the known models, with prices and training cutoffs."""
    from finbench.harness.models.catalogue import catalogue, find_card
    from finbench.harness.models.providers import PROVIDERS
    from finbench.settings import load_settings
    from finbench.terminal.output import figure, paragraph, print_json, print_table, say
    from finbench.tracks.players.roster import PLAYERS

    configured = load_settings().models
    cards = [find_card(name, configured, needs_address=False) for name in {**configured, **catalogue()}]
    if as_json:
        cards += [player.card for player in PLAYERS.values()]
        print_json({"models": [card.model_dump(mode="json", include=_FACTS) for card in cards]})
        return
    print_table(
        ["model", "$/M in", "$/M out", "context", "cutoff", "released"],
        (
            [
                card.name,
                figure(card.price.input if card.price else None, "g"),
                figure(card.price.output if card.price else None, "g"),
                figure(card.context_tokens, ","),
                str(card.cutoff or "unknown"),
                str(card.released or "unknown"),
            ]
            for card in cards
        ),
    )
    say()
    kinds = {"baseline": "baseline", "simulated": "simulated player"}
    print_table(
        ["built in, free", "kind", "what it does"], ([n, kinds[p.kind], p.about] for n, p in PLAYERS.items()), 3
    )
    say()
    paragraph(
        "Prices and cutoffs are from models.dev and go stale; finbench.toml overrides them. Any other model is"
        f" provider/id ({', '.join(PROVIDERS)}), or any id with --base-url. NAME@high sets the reasoning effort.",
        "dim",
    )
