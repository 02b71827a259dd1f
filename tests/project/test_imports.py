"""No module imports itself by way of others. An import inside a function, or only for types, counts too."""

from graphlib import TopologicalSorter

import grimp


def test_imports_form_no_cycle():
    graph = grimp.build_graph("tpext", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # its CycleError names the modules
    assert order.index("tpext.perfettosql.scope") < order.index("tpext.perfettosql.catalog")
