"""The code's shape: its imports and its declared dependencies."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp
import networkx as nx

from tests.conftest import ROOT


def test_no_import_circle_and_no_undeclared_dependency():
    graph = grimp.build_graph("tubeulator", include_external_packages=True, cache_dir=None)
    imports = nx.DiGraph([(a, b) for a in graph.modules for b in graph.find_modules_directly_imported_by(a)])
    assert [each for each in nx.strongly_connected_components(imports) if len(each) > 1] == []

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = project["dependencies"] + project["optional-dependencies"]["gym"]
    assert graph.find_modules_that_directly_import("gymnasium") == {"tubeulator.gym"}
    assert not graph.find_modules_that_directly_import("tubeulator.gym")
    declared, providers = {re.split("[<>=]", each)[0] for each in required}, packages_distributions()
    outside = {name for name in imports if not name.startswith("tubeulator")} - sys.stdlib_module_names
    assert [name for name in outside if declared.isdisjoint(d.lower().replace("_", "-") for d in providers[name])] == []
