from tests.support.readers import build_upload, parse_seconds, read_rows


def read_file_times(*names, **options):
    uploads = [build_upload(f"n{index},b\n", name) for index, name in enumerate(names)]
    return [row[2] for row in read_rows(uploads, **options)]


def test_varying_number_in_file_name_is_time():
    assert read_file_times("v2-s1.csv", "v2-s10.csv", "v2-s2.csv") == [1, 10, 2]


def test_file_position_is_default_time():
    assert read_file_times("spring.csv", "autumn.csv") == [1, 2]


def test_date_in_file_name_is_time():
    assert read_file_times("e-2020-1-31.csv", "e-2020-2-1.csv")[1] == parse_seconds("2020-02-01T00:00:00")


def test_time_none_ignores_file_names():
    assert read_file_times("s1.csv", "s2.csv", time="none") == [0, 0]


def test_at_option_overrides_file_name():
    assert read_file_times("s1.csv", at="2023-11-14T22:13:20") == [parse_seconds("2023-11-14T22:13:20")]
