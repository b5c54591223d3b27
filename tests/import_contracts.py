"""The import-linter contract that holds features apart. It takes them from the code, so a new one needs no entry."""

from importlinter import Contract, ContractCheck, fields, output

LAYERS = ("warband.components", "warband.content", "warband.systems", "warband.simulation.features")


def feature_of(module, features):
    """The feature whose place in some layer holds the module, or None."""
    for layer in LAYERS:
        name = module.removeprefix(f"{layer}.").partition(".")[0]
        if module.startswith(f"{layer}.") and name in features:
            return name
    return None


def forbidden_imports(graph, features, allowed_importers):
    """Each import of an optional feature's module from outside that feature."""
    for imported in sorted(graph.modules):
        feature = feature_of(imported, features)
        for importer in sorted(graph.find_modules_that_directly_import(imported)) if feature else ():
            if feature_of(importer, features) != feature and importer not in allowed_importers:
                yield importer, imported


class IndependentFeatures(Contract):
    allowed_importers = fields.SetField(subfield=fields.StringField())  # `x.**` is everything beneath `x`

    def check(self, graph, verbose):
        from warband.simulation.features import ALWAYS_ON

        features = {each.rpartition(".")[2] for each in graph.find_children("warband.simulation.features")}
        features -= {feature.name for feature in ALWAYS_ON}
        allowed = {module for each in self.allowed_importers for module in graph.find_matching_modules(each)}
        found = list(forbidden_imports(graph, features, allowed))
        return ContractCheck(kept=not found, metadata={"imports": found})

    def render_broken_contract(self, check):
        for importer, imported in check.metadata["imports"]:
            output.print_error(f"{importer} imports {imported}, which belongs to another feature.", bold=False)
