"""Fails if source files import each other in a circle, even only for type annotations.

import-linter's contract for cycles takes each sub-package as one unit, so it cannot check files.
"""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

if __name__ == "__main__":
    graph = grimp.build_graph("trusviewer", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        sys.exit("These files import each other in a circle: " + " -> ".join(error.args[1][::-1]))
