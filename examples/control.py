"""An agent learns to drive a weak car up a hill, from each step as it happens and only once.

Its value function is Longhold's drift mode, or a plain perceptron. Neither has a replay buffer.
The task is Moore's mountain car, from Gymnasium: pip install gymnasium
"""

import argparse
from collections import deque

import gymnasium
import numpy as np

import longhold
from longhold.networks import MLPRegressor

DISCOUNT = 0.99
WORST_VALUE = -1 / (1 - DISCOUNT)  # without bounds, learning from its own guesses can run away
MOST_STEPS = 500


def drive(model, look_ahead, n_episodes, seed):
    """Sarsa, with a copy of `model` for each action. Yields each episode's number of steps.

    A state is learned `look_ahead` steps later, and then dropped.
    """
    world = gymnasium.make("MountainCar-v0", max_episode_steps=MOST_STEPS)
    world = gymnasium.wrappers.RescaleObservation(world, np.float32(-2), np.float32(2))
    states = np.random.default_rng(seed).uniform(-2, 2, (1000, 2))
    model.set_params(random_state=seed).calibrate(states)
    # Every step costs 1, so a first guess of 0 is hopeful enough to make the agent explore.
    values = [model.blank().partial_fit(states[:1], [0.0]) for _ in range(world.action_space.n)]

    def choose(state):
        guesses = [value.predict([state])[0] for value in values]
        return int(np.argmax(guesses)), np.clip(max(guesses), WORST_VALUE, 0)

    for episode in range(n_episodes):
        state, _ = world.reset(seed=1000 * seed + episode)
        (action, _), n_steps, is_over, waiting = choose(state), 0, False, deque()
        while not is_over:
            waiting.append((state, action))
            state, _, has_arrived, is_late, _ = world.step(action)
            action, future = choose(state)
            n_steps, is_over = n_steps + 1, has_arrived or is_late
            while len(waiting) >= (1 if is_over else look_ahead):
                weight = DISCOUNT ** len(waiting)
                target = (1 - weight) * WORST_VALUE + weight * (0 if has_arrived else future)
                old_state, old_action = waiting.popleft()
                values[old_action].partial_fit([old_state], [target])
        yield n_steps


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--episodes", type=int, default=50, help="a multiple of 10")
parser.add_argument("--runs", type=int, default=5)
options = parser.parse_args()

# Each has the look-ahead and the settings that did best on other seeds.
agents = {
    "Longhold": (longhold.Regressor(drift=True), 8),
    "Perceptron": (MLPRegressor(hidden=64, step_size=0.001, scale=False), 1),
}
print(f"Mean steps to the top in each ten episodes. An agent gives up after {MOST_STEPS}.")
steps = {}
for name, agent in agents.items():
    steps[name] = np.array([[*drive(*agent, options.episodes, run)] for run in range(options.runs)])
    by_tens = steps[name].reshape(options.runs, -1, 10).mean(axis=(0, 2))
    print(f"{name:10}", *(f"{mean:4.0f}" for mean in by_tens))
