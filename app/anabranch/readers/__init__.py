"""Read files, data frames, graphs and records as typed interactions or node attributes.

Input passes through four stages:

1. open (`sources`): paths, uploads and archives become seekable, uncompressed files.
2. parse (`formats`): a file or Python object becomes a `Table` of cells.
3. infer (`inference`, `timestamps`): columns are assigned roles, and the time column a format.
4. validate (`validation`): cells become typed rows, and invalid rows are reported or skipped.

`sources.inputs.open_inputs` runs the first stage. `interactions` and `attributes` run the other three.
"""
