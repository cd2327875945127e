"""Run every notebook, and save it with its outputs: python notebooks/run.py"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

os.environ["TQDM_DISABLE"] = "1"
for path in sorted(Path(__file__).parent.glob("*.ipynb")):
    notebook = nbformat.read(path, 4)
    with TemporaryDirectory() as folder:
        NotebookClient(notebook, record_timing=False).execute(cwd=folder)
    nbformat.write(notebook, path)
    print("ran", path.name)
