import pytest

from anabranch.readers.options import ReadOptions
from anabranch.service.ingestion.batches import preview_input

REAL_FILES = [
    ("raw/CollegeMsg.txt.gz", {}, 1899, 59835, "calendar"),
    ("raw/collegemsg.csv.gz", {}, 1899, 59835, "calendar"),
    ("raw/email-Eu-core-temporal.txt.gz", {}, 986, 332334, "number"),
    ("raw/out.radoslaw_email", {}, 167, 82927, "calendar"),
    ("raw/soc-sign-bitcoinotc.csv.gz", {"negative_weights": "absolute"}, 5881, 35592, "calendar"),
    ("raw/sms.csv", {}, 568, 24333, "number"),
    ("raw/primaryschool.csv.gz", {}, 242, 125773, "number"),
    ("raw/workplace_InVS_tij.dat.zip", {}, 92, 9827, "number"),
    ("raw/ht2009_20sec.gexf.gz", {"spells": "start"}, 113, 9804, "calendar"),
    ("raw/CellPhoneCallRecords.csv", {"date_order": "mdy"}, 400, 9834, "calendar"),
    ("raw/got/*.csv", {}, 406, 4110, "number"),
    ("static/football.gml", {}, 115, 613, "none"),
]


@pytest.mark.parametrize(("pattern", "options", "nodes", "row_count", "time_kind"), REAL_FILES)
def test_real_files_have_their_published_sizes(shared, pattern, options, nodes, row_count, time_kind):
    summary = preview_input(sorted((shared / "data").glob(pattern)), ReadOptions(**options))
    assert (summary.nodes, summary.rows, summary.time_kind) == (nodes, row_count, time_kind)
