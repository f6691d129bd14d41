from tests.support.readers import read_input, read_rows

MEETINGS = "person,meeting,time\nb,m,1\na,m,1\nc,m,1\na,m,1\na,m,2\nd,m,2\n"


def test_meeting_connects_members_with_same_time():
    assert [row[:3] for row in read_rows(MEETINGS)] == [
        ("a", "b", 1),
        ("a", "c", 1),
        ("a", "d", 2),
        ("b", "c", 1),
    ]


def test_group_larger_than_max_group_is_omitted_and_noted():
    rows, summary = read_input(MEETINGS, max_group=2)
    assert rows == [("a", "d", 2, 1)]
    assert any("1 group of more than 2" in note for note in summary.notes)


def test_thread_connects_members_at_later_first_post():
    thread = "author,thread_id,time\nc,x,1\nb,x,2\nc,x,3\na,x,4\nz,y,5\n"
    assert [row[:3] for row in read_rows(thread)] == [("a", "b", 4), ("a", "c", 4), ("b", "c", 2)]
