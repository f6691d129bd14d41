import numpy as np

from anabranch.storage.codecs import pack_arrays, unpack_arrays


def test_arrays_round_trip_exactly_and_are_writable():
    arrays = {
        "empty": np.zeros((0, 3)),
        "scalar": np.array(2.5),
        "transposed": np.arange(6, dtype=np.int32).reshape(2, 3).T,
        "flags": np.array([True, False]),
    }
    for name, array in unpack_arrays(pack_arrays(arrays)).items():
        np.testing.assert_array_equal(array, arrays[name], strict=True)
        assert array.flags.writeable
