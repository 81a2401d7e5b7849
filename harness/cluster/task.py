"""The Dask task that holds a worker's thread for an episode. The scheduler imports it, so it imports nothing heavy."""


def play_episode(run: str, episode: str) -> None:
    from finbench.harness.cluster.station import STATIONS

    if station := STATIONS.get(run):
        station.play(episode)
