"""Train eight duellists by policy gradient, in NumPy alone, until they beat random actions on seeds they never saw.

python examples/train_duel.py
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from warband.adapters.learning import VectorEnvironment
from warband.components.body import Body, Transform
from warband.ecs import Mut, Query, Vec2, component, f32, system

ROUNDS = 60
WORLDS = 256
NOISE = 0.5  # of each action, while it learns
DISCOUNT = 0.95  # for each step
LEARNING_RATE = 0.08
TRAINING_SEED, TEST_SEED = 1, 2

Floats = NDArray[np.float32]
Policy = Callable[[Floats], Floats]


@component
class Enemy:
    """The nearest living one, however far. These are three more observations."""

    direction: Vec2 = Vec2(0, 0)  # ahead, and to the left
    nearness: f32 = 0


@system
def find_enemy(transform: Transform, body: Body, enemy: Mut[Enemy], others: Query[Transform, Body]) -> None:
    enemy.direction = Vec2(0, 0)
    enemy.nearness = 0
    for _, other, other_body in others:
        offset = other.position - transform.position
        nearness = 2 / (2 + offset.length())
        if other_body.alive and other_body.team != body.team and nearness > enemy.nearness:
            enemy.direction = Vec2(offset.x, offset.y).rotated(-transform.yaw).normalized()
            enemy.nearness = nearness


def make_worlds(worlds: int, threads: int) -> VectorEnvironment:
    """Duels of six seconds, so that it pays to be quick."""
    return VectorEnvironment(
        "duel",
        worlds=worlds,
        threads=threads,
        group="red",
        ticks=360,
        buttons=["strike", "counter"],
        neighbours=1,
        observe=Enemy,
        systems=[find_enemy],
    )


def with_bias(observations: Floats) -> Floats:
    return np.concatenate([observations, np.ones_like(observations[..., :1])], axis=-1)


def play(envs: VectorEnvironment, policy: Policy, seed: int | None = None) -> tuple[Floats, Floats, Floats]:
    """One episode in every world: the inputs, actions and rewards, by step, world and learner."""
    inputs, actions, rewards = [], [], []
    observations = envs.reset(seed)
    is_playing = envs.active
    while is_playing.any():
        inputs.append(with_bias(observations) * is_playing[..., None])
        actions.append(policy(inputs[-1]))
        observations, reward, terminated, truncated = envs.step(actions[-1])
        rewards.append(reward * is_playing)
        is_playing &= ~(terminated | truncated)  # a world that has ended goes on to another episode, which is ignored
    return np.array(inputs), np.array(actions), np.array(rewards)


def advantages_of(rewards: Floats) -> Floats:
    """How much better than usual things went after each action."""
    returns = rewards.copy()
    for step in reversed(range(len(returns) - 1)):
        returns[step] += DISCOUNT * returns[step + 1]
    return returns - returns.mean(axis=(1, 2), keepdims=True)


def train(envs: VectorEnvironment, rounds: int) -> Floats:
    """The weights of a linear policy, by REINFORCE. Each weight's step is scaled by its recent gradients."""
    random = np.random.default_rng(0)
    weights = np.zeros((len(envs.observation_names) + 1, len(envs.action_names)), np.float32)
    mean_square = np.zeros_like(weights)

    def explore(inputs: Floats) -> Floats:
        means = inputs @ weights
        return means + NOISE * random.standard_normal(means.shape, np.float32)

    envs.reset(TRAINING_SEED)
    for done in range(1, rounds + 1):
        inputs, actions, rewards = play(envs, explore)
        credit = (actions - inputs @ weights) * advantages_of(rewards)[..., None]
        gradient = np.tensordot(inputs, credit, axes=([0, 1, 2], [0, 1, 2]))
        mean_square += (gradient**2 - mean_square) / min(done, 10)
        weights += LEARNING_RATE * gradient / (np.sqrt(mean_square) + 1e-9)
        if done % 10 == 0:
            print(f"Round {done}: a reward of {rewards.sum(axis=0).mean():.2f} for each learner")
    return weights


def score(envs: VectorEnvironment, policy: Policy) -> tuple[float, float]:
    """The mean reward of a learner in episodes that training has not seen, and its standard error."""
    by_world = play(envs, policy, TEST_SEED)[2].sum(axis=0).mean(axis=1)
    return float(by_world.mean()), float(by_world.std() / np.sqrt(len(by_world)))


def main(rounds: int = ROUNDS, worlds: int = WORLDS, threads: int = 2) -> dict[str, tuple[float, float]]:
    envs = make_worlds(worlds, threads)
    weights = train(envs, rounds)
    random = np.random.default_rng(1)
    shape = (*envs.active.shape, len(envs.action_names))
    scores = {
        "random": score(envs, lambda _: random.uniform(-1, 1, shape).astype(np.float32)),
        "trained": score(envs, lambda inputs: inputs @ weights),
    }
    for name, (mean, error) in scores.items():
        print(f"On new seeds, {name} actions earn {mean:.2f}, give or take {error:.2f}")
    return scores


if __name__ == "__main__":
    main()
