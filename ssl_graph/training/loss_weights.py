"""The weight of each loss in words, for the start-up lines."""

from ssl_graph.settings import Settings
from ssl_graph.training.objective import Objective


def weights_in_words(names: list[str], objective: Objective, settings: Settings) -> str:
    """`names` are a step's losses: the method's, then the graph's, and then its builder's."""
    end = len(names) if objective.graph is None else names.index("graph")
    of_method = getattr(objective.method, "loss_weights", {})
    words = {}
    for name in names[:end]:
        weight = float(of_method.get(name, 1))
        if name == "consistency":
            ramp = " × w(t)" if settings.loss.consistency_ramp else ""
            words[name] = f"{weight * settings.loss.consistency_weight:g}{ramp}"
        else:
            words[name] = f"{weight:g}"
    if objective.graph is not None:
        words["graph"] = f"{settings.loss.scale * (settings.graph_weight or 0):g} × w(t)"
        of_builder = getattr(objective.graph, "weights_in_words", {})
        for name in names[end + 1 :]:
            words[name] = of_builder.get(name, "as its builder weighs it")
    return ", ".join(f"{name} {weight}" for name, weight in words.items())
