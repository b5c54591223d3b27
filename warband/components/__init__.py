"""Components, events and resources: data only. Features meet here, and never import one another.

docs/reference.md lists the classes and fields that are public. The rest may change.
"""

from warband.ecs.finite import require_finite

require_finite(__name__)
