"""The effect runtime for one character, written the slow and obvious way: a clock that counts sixtieths of a second."""

import math
from dataclasses import dataclass

STEPS_PER_SECOND = 60  # every duration, period and tick in these tests is a whole number of steps


def to_steps(seconds):
    return round(seconds * STEPS_PER_SECOND)


def matches(held, tag):
    return any(each == tag or each.startswith(tag + ".") for each in held)


def passes(query, held):
    return (
        all(matches(held, tag) for tag in query.get("all", ()))
        and any(matches(held, tag) for tag in query.get("any", ())) == bool(query.get("any"))
        and not any(matches(held, tag) for tag in query.get("none", ()))
    )


def carries(effect, tags):
    return any(matches([*effect.get("tags", ()), *effect.get("grants", ())], tag) for tag in tags)


@dataclass(eq=False)
class Running:
    name: str
    effect: dict
    source: int
    ends: float
    fires: float
    stacks: int = 1
    was_on: bool = True


class Reference:
    """An effect's `ongoing` may name only the tags of effects that come before it in `effects`."""

    def __init__(self, effects, attributes):
        self.effects = effects
        self.attributes = attributes
        self.running = []
        self.now = 0
        self.bases = {name: settings["base"] for name, settings in attributes.items()}

    def switched_on(self):
        on = []
        for name, effect in self.effects.items():
            if passes(effect.get("ongoing", {}), [tag for each in on for tag in each.effect.get("grants", ())]):
                on += [each for each in self.running if each.name == name]
        return [each for each in self.running if each in on]

    def tags(self):
        return {tag for each in self.switched_on() for tag in each.effect.get("grants", ())}

    def clamped(self, name, value):
        settings = self.attributes[name]
        if "max_attribute" in settings:
            value = min(value, self.current(settings["max_attribute"]))
        return min(max(value, settings["min"]), settings["max"])

    def current(self, name):
        lasting = [each for each in self.switched_on() if "period" not in each.effect]

        def amounts(operation):
            chosen = [each for each in lasting if name in each.effect.get(operation, {})]
            return [each.effect[operation][name] for each in chosen for _ in range(each.stacks)]

        value = self.bases[name] * math.prod(amounts("multiply")) + sum(amounts("plus"))
        return self.clamped(name, [value * (1 + sum(amounts("percent")) / 100), *amounts("override")][-1])

    def execute(self, effect, stacks, ceilings):
        for operation, change in (
            ("multiply", lambda base, amount: base * amount**stacks),
            ("plus", lambda base, amount: base + amount * stacks),
            ("percent", lambda base, amount: base * (1 + amount * stacks / 100)),
            ("override", lambda base, amount: amount),
        ):
            for name, amount in effect.get(operation, {}).items():
                value = min(change(self.bases[name], amount), ceilings[name])
                self.bases[name] = max(value, self.attributes[name]["min"])

    def ceilings(self):
        return {name: self.clamped(name, math.inf) for name in self.attributes}

    def settle(self):
        while True:
            self.bases = {name: self.clamped(name, base) for name, base in self.bases.items()}
            held = self.tags()
            on = self.switched_on()
            ceilings = self.ceilings()
            ended = [each for each in self.running if any(matches(held, t) for t in each.effect.get("ended_by", ()))]
            resumed = [each for each in on if not each.was_on and "period" in each.effect and each not in ended]
            for each in self.running:
                each.was_on = each in on
            for each in resumed:
                self.resume(each, ceilings)
            self.running = [each for each in self.running if each not in ended]
            if not ended and not resumed:
                return

    def resume(self, each, ceilings):
        rule = each.effect["on_resume"]
        period = to_steps(each.effect["period"])
        while each.fires < self.now:
            each.fires += period
        if rule != "keep":
            each.fires = self.now + period
        if rule == "fire_and_restart":
            self.execute(each.effect, each.stacks, ceilings)

    def apply(self, name, source):
        effect = self.effects[name]
        held = self.tags()
        ceilings = self.ceilings()
        if not passes(effect.get("requires", {}), held) or not passes({"none": effect.get("ended_by", ())}, held):
            return
        if any(carries(effect, each.effect.get("blocks", ())) for each in self.switched_on()):
            return
        self.running = [each for each in self.running if not carries(each.effect, effect.get("removes", ()))]
        if "duration" in effect or "infinite" in effect:
            self.start(name, effect, source)
        else:
            self.execute(effect, 1, ceilings)
        self.settle()
        self.run_due()

    def start(self, name, effect, source):
        ends = self.now + to_steps(effect["duration"]) if "duration" in effect else math.inf
        fires = (
            self.now + to_steps(effect["period"]) * (not effect["fires_at_once"]) if "period" in effect else math.inf
        )
        for each in self.running:
            if each.name == name and effect["stacking"] in ("by_target", "by_source" * (each.source == source)):
                each.stacks = min(each.stacks + 1, effect["stack_limit"])
                each.source = source
                each.ends = ends if effect["refresh_duration"] else each.ends
                each.fires = fires if effect["refresh_period"] else each.fires
                return
        self.running.append(Running(name, effect, source, ends, fires))

    def remove(self, name, source):
        self.running = [each for each in self.running if each.name != name or source not in (0, each.source)]
        self.settle()
        self.run_due()

    def run_due(self):
        while True:
            firing = [each for each in self.switched_on() if each.fires <= self.now]
            expiring = [each for each in self.running if each.ends <= self.now]
            if not firing and not expiring:
                return
            ceilings = self.ceilings()
            for each in firing:
                each.fires += to_steps(each.effect["period"])
                self.execute(each.effect, each.stacks, ceilings)
            for each in expiring:
                if each.effect["expires_by_stack"] and each.stacks > 1:
                    each.stacks = each.stacks - 1
                    each.ends = each.ends + to_steps(each.effect["duration"])
                else:
                    self.running.remove(each)
            self.settle()

    def wait(self, seconds):
        for _ in range(to_steps(seconds)):
            self.now += 1
            self.run_due()
