"""Long labels are shared by results, fetched when they are asked for, and stored in a file."""

import numpy as np
import pandas as pd
import pytest

import pbdclient

LABELS = [f"{number:0100}" for number in range(20_000)]
SERIES = pd.Series(np.arange(len(LABELS), dtype=float), LABELS)


def test_a_result_keeps_long_labels_whatever_becomes_of_its_input(client):
    x = client.put(SERIES, "long", scratch=True)
    first, second = client.eval("x + 1", x=x), client.eval("x + 2", x=x)
    x.append(pd.Series([0.0], ["more"]))
    second.append(pd.Series([0.0], ["other"]))
    assert x.labels == ([*LABELS, "more"],)
    x.release()
    del client["long"]
    assert second.labels == ([*LABELS, "other"],)
    second.release()
    pd.testing.assert_series_equal(first.to_pandas(), SERIES + 1)


def test_long_labels_stay_in_the_daemon_until_they_are_asked_for(client):
    asked, unasked = (client.eval("x + 1", x=SERIES) for _ in range(2))
    assert asked.labels == (LABELS,)
    asked.release()
    unasked.release()
    assert asked.labels == (LABELS,)
    with pytest.raises(pbdclient.UsageError, match="released"):
        _ = unasked.labels


def test_long_labels_are_stored_once_and_outlive_the_catalogue(fresh):
    def stored():
        return sum(path.stat().st_size for path in fresh.home.rglob("*") if path.is_file())

    with pbdclient.connect(fresh.start().url) as client:
        before = stored()
        client.put(SERIES, "x")
        assert stored() - before < 1.5 * len("".join(LABELS))
        client.eval("@y <- @x + 1")
        client["x"].append(pd.Series([0.0], ["more"]))
    for lose_catalogue in False, True:
        fresh.ctl("stop")
        for path in fresh.home.glob("catalogue.sqlite*") if lose_catalogue else []:
            path.unlink()
        fresh.start().ctl("recover")
        with pbdclient.connect(fresh.url) as client:
            assert client["x"].labels == ([*LABELS, "more"],)
            pd.testing.assert_series_equal(client["y"].to_pandas(), SERIES + 1)
