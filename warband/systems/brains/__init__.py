"""Brains: state machines that choose a character's `Goal` and press its buttons.

`state_machine` runs the rules, `conditions` tests them, and `goal_selection` turns the state's `move` into a goal.
`barrier_updates` finds the obstacle that is in a brain's way.
"""
