import pytest

from anabranch.errors import BadInputError
from tests.support.readers import read_rows


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2 1082040961\n3 4 1082155839\n", ("1", "2", 1082040961, 1)),
        ("# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n3\t4\n", ("1", "2", 0, 1)),
        ("# t i j\n 5   1  2\n 9\t3  4 \n", ("1", "2", 5, 1)),
        ("% asym positive\n% 2 4 4\n1 2 3\t1262454010\n3 4 1\t1262454011\n", ("1", "2", 1262454010, 3)),
        ("% sym posweighted\n1 2 3\n3 4 7\n", ("1", "2", 0, 3)),
        ("20\t1\t2\t3B\t3B\n40\t2\t3\t3B\t4A\n60\t3\t1\t4A\t3B\n", ("1", "2", 20, 1)),
        ("1,2,4,1289241911.5\n6,5,2,1289241941.25\n", ("1", "2", 1289241911.5, 4)),
        ("a,b,0\nb,c,10\na,b,20\n", ("a", "b", 0, 1)),
        ("a,b\nc,d\n", ("a", "b", 0, 1)),
        ("a,b,1700000000\n", ("a", "b", 1700000000, 1)),
        ("2023-11-14T22:13:20Z,a,b\n2023-11-14T22:13:21Z,b,c\n", ("a", "b", 1700000000, 1)),
        ("1234567890 1234567891 1700000000\n", ("1234567890", "1234567891", 1700000000, 1)),
        ("hero,villain,seen\na,b,2023-11-14 22:13:20\n", ("a", "b", 1700000000, 1)),
        ("Source,Target,Type,Id,Weight\na,b,Undirected,0,2\n", ("a", "b", 0, 2)),
        ("from_name,from_id,to_name,to_id\nAnn,1,Bob,2\n", ("1", "2", 0, 1)),
        ("source,sender,recipient\nweb,a,b\n", ("a", "b", 0, 1)),
        ("SOURCE_PAGE,TARGET_PAGE,POST,WHEN\na,b,x,3\n", ("a", "b", 3, 1)),
        ('"from" "to" "time"\n"1" "a" "b" 5\n"2" "c" "d" 6\n', ("a", "b", 5, 1)),
        ("From May to June\nfrom to time\na b 5\nc d 6\n", ("a", "b", 5, 1)),
        ('from,to,body,t\na,b,"hi\nthere you\nare fine\nok bye\n-- a",5\n', ("a", "b", 5, 1)),
        ("sep=;\nuser1;user2;weight\na;b;1.234,5\n", ("a", "b", 0, 1234.5)),
        ('from,to,text,time\na,b,"one\n# two, ""three""",5\nc,d,5" disk,6\n', ("a", "b", 5, 1)),
    ],
)  # fmt: skip
def test_columns_are_inferred_from_common_layouts(text, expected):
    assert read_rows(text)[0] == expected


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("a b 5\nb c 2\n", "--time 3 or --weight 3", {"weight": 3}, ("a", "b", 0, 5)),
        ("x1,y1,z1,n\na,b,c,1\n", "--source and --target", {"source": "Z1", "target": 1}, ("c", "a", 0, 1)),
        ("from,to,time,timestamp\na,b,1,2\n", "--time", {"time": "timestamp"}, ("a", "b", 2, 1)),
        ('from,to,weight\na,b,"1,234"\n', "--decimal", {"decimal": "point"}, ("a", "b", 0, 1234)),
        ("from,to,weight\na,b,-2\n", "line 2.*--negative-weights", {"negative_weights": "absolute"},
         ("a", "b", 0, 2)),
        ("from,to,weight\na,b,NaN\n", "line 2.*--weight none", {"weight": "none"}, ("a", "b", 0, 1)),
        ("from,to,weight\na,b,inf\nc,d,1\n", "line 2", {"skip_bad_rows": True}, ("c", "d", 0, 1)),
        ("from;to;weight\na;b;1.000\n", "--decimal", {"decimal": "comma"}, ("a", "b", 0, 1000)),
        ("from,to,call_time\na,b,5\n", "--time 'call_time' or", {"time": "none"}, ("a", "b", 0, 1)),
        ("from,to,time,date\na,b,5,2024-01-01\n", "time or date", {"time": "time"}, ("a", "b", 5, 1)),
        ("a:b\nc:d\n", "--separator", {"separator": ":"}, ("a", "b", 0, 1)),
    ],
)  # fmt: skip
def test_ambiguous_input_error_names_required_option(text, message, options, expected):
    with pytest.raises(BadInputError, match=message):
        read_rows(text)
    assert read_rows(text, **options)[0] == expected
