"""python-statemachine's own interpreter, which the table must agree with."""

from types import SimpleNamespace

from statemachine.orderedset import OrderedSet

from turnkeeper.machines.runtime.declaring import actions_of, facts_of, regions, rule_of
from turnkeeper.machines.runtime.table import Step


class Interpreter:
    """Notes actions instead of carrying them out."""

    def __init__(self, chart):
        self._states = [state.id for states in regions(chart).values() for state in states]
        self._taken, self._called = [], []
        noters = {action: self._noter(action) for action in actions_of(chart)}
        listener = SimpleNamespace(
            before_transition=lambda transition: self._taken.append(transition), **noters
        )
        self.facts = SimpleNamespace(**dict.fromkeys(facts_of(chart), False))
        self.machine = chart(listeners=[listener, self.facts])
        self._containers = [value for value in self.machine.configuration_values if value not in self._states]

    def _noter(self, action):
        return lambda transition: self._called.append((transition.source.id, action))

    @property
    def configuration(self):
        return tuple(state for state in self._states if state in self.machine.configuration_values)

    @configuration.setter
    def configuration(self, configuration):
        self.machine.current_state_value = OrderedSet([*self._containers, *configuration])

    def send(self, event):
        self._taken.clear()
        self._called.clear()
        self.machine.send(event)
        # The library orders regions by when each last moved; SCXML, and the table, by declaration.
        self._called.sort(key=lambda called: self._states.index(called[0]))
        self._taken.sort(key=lambda taken: self._states.index(taken.source.id))
        actions = tuple(action for _, action in self._called)
        return Step(self.configuration, actions, tuple(map(rule_of, self._taken)))
