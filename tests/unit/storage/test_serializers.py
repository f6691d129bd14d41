"""The stored keys are a format: they must survive the renaming of fields."""

import hashlib
import json

import numpy as np

from anabranch.methods.contract import Memberships
from anabranch.snapshots.windows import Windowing
from anabranch.storage.analyses import AnalysisSettings, deserialize_settings
from anabranch.storage.queries.events import deserialize_event, serialize_event
from anabranch.storage.results.steps import deserialize_memberships, serialize_memberships
from anabranch.tracking.events import Event

SETTINGS = AnalysisSettings(Windowing("calendar", "2d", "1d"), "louvain", {"resolution": 2}, 7, True, ("dm",))
SETTINGS_JSON = (
    '{"hindsight": true, "kinds": ["dm"], "method": "louvain", "parameters": {"resolution": 2}, "seed": 7, '
    '"windowing": {"cumulative": false, "every": "1d", "time_kind": "calendar", "timezone": "UTC", '
    '"width": "2d"}}'
)


def test_fingerprint_hashes_released_json():
    assert SETTINGS.fingerprint == hashlib.sha256(SETTINGS_JSON.encode()).hexdigest()


def test_settings_load_from_released_json():
    assert deserialize_settings(json.loads(SETTINGS_JSON)) == SETTINGS


def test_event_round_trips_through_released_json():
    event = Event(3, "split", 1, {1: 9}, {1: 5, 2: 4}, True, {})
    expected = (
        '{"step": 3, "kind": "split", "community": 1, "before": {"1": 9}, "after": {"1": 5, "2": 4}, '
        '"confirmed": true, "evidence": {}}'
    )
    assert json.dumps(serialize_event(event)) == expected
    assert deserialize_event(json.loads(expected)) == event


def test_memberships_round_trip_through_released_keys():
    expected = {"node": np.array([0, 2]), "label": np.array([1, 1]), "strength": np.array([1, 0.5])}
    memberships = Memberships(*expected.values())
    np.testing.assert_equal(serialize_memberships(memberships), expected)
    np.testing.assert_equal(deserialize_memberships(expected), memberships)
