from tests.support.readers import read_rows


def test_pajek_preserves_parallel_edges():
    pajek = '% made by hand\n*Vertices 3\n1 "Ann Lee"\n2 "b"\n3 "c"\n*Arcs\n1 2 2\n1 2 3\n*Edges\n3 2\n'
    assert read_rows(pajek) == [("Ann Lee", "b", 0, 2), ("Ann Lee", "b", 0, 3), ("c", "b", 0, 1)]


def test_pajek_without_vertex_list_uses_numbers():
    assert read_rows("*vertices 2\n*edges\n2 1\n") == [("2", "1", 0, 1)]


def test_gml_preserves_parallel_edges():
    nodes = 'node [ id 1 label "x" ] node [ id 2 label "x" ] '
    edges = "edge [ source 2 target 1 value 3 ] " * 2
    assert read_rows(f"graph [ directed 0 {nodes}{edges}]") == [("2", "1", 0, 3)] * 2


def test_gexf_edge_is_counted_throughout_its_spells():
    gexf = """<gexf xmlns="http://gexf.net/1.3"><graph mode="dynamic">
        <nodes><node id="0" label="a"/><node id="1" label="b"/><node id="2" label="c"/></nodes>
        <edges><edge source="0" target="1" weight="9">
        <spells><spell start="1" end="3"/><spell start="5"/></spells></edge>
        <edge source="1" target="2"><spells><spell timestamp="6"/></spells></edge></edges></graph></gexf>"""
    assert read_rows(gexf) == [*(("a", "b", time, 9) for time in (1, 2, 5, 6)), ("b", "c", 6, 1)]
    assert [row[2] for row in read_rows(gexf, spells="start")] == [1, 5, 6]
