from examples.train_duel import main


def test_a_short_training_beats_random_actions_on_new_seeds():
    scores = main(rounds=20, worlds=64, threads=1)
    (random, random_error), (trained, trained_error) = scores["random"], scores["trained"]
    assert trained - random > 5 * (random_error + trained_error)
