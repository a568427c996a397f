"""Does weather advice come to fit a person? The people are simulated.

Each has hidden thresholds, and speaks up on a day when the advice does not fit them. One remark in ten is mistaken:
it is about any of the four things, either way. Advice fits a day when all four verdicts are the person's own.
"""

import random

from agent_core.features.weather.comfort import Comfort, Conditions, feelings_in, nudge, verdicts

PEOPLE = 200
ROUNDS = 20
MISTAKEN = 0.1
REMARKS = {
    "cold": ("I wasn't cold", "I was freezing"),
    "hot": ("it wasn't hot at all", "I was boiling"),
    "cloudy": ("it wasn't that cloudy", "it was so gloomy"),
    "windy": ("that wasn't windy at all", "it was really windy"),
}


def a_person(chance):
    cold = chance.gauss(15, 4)
    hot = max(chance.gauss(28, 3), cold + 4)
    return Comfort(cold, hot, min(chance.gauss(70, 12), 98), max(chance.gauss(30, 8), 8))


def a_day(chance):
    return Conditions(chance.gauss(18, 9), chance.uniform(0, 100), chance.gammavariate(3, 7))


def a_remark(chance, hidden, learned):
    """The next day on which the person speaks up, and what they say. Someone content for a year says nothing."""
    for _ in range(365):
        day = a_day(chance)
        felt = set(verdicts(day, hidden))
        if wrong := sorted(felt ^ set(verdicts(day, learned))):
            if chance.random() < MISTAKEN:
                return day, chance.choice(REMARKS[chance.choice(sorted(REMARKS))])
            name = chance.choice(wrong)
            return day, REMARKS[name][name in felt]
    return day, ""


def fitting_shares(seed=0, rounds=ROUNDS):
    """The share of fitting advice after each number of remarks. The first is that of the fixed thresholds."""
    chance, shares = random.Random(seed), [0.0] * (rounds + 1)
    for _ in range(PEOPLE):
        hidden, learned = a_person(chance), Comfort()
        trial = [(day, verdicts(day, hidden)) for day in (a_day(chance) for _ in range(100))]
        for number in range(rounds + 1):
            shares[number] += sum(verdicts(day, learned) == felt for day, felt in trial) / len(trial) / PEOPLE
            day, remark = a_remark(chance, hidden, learned)
            for name, felt in feelings_in(remark).items():
                learned = nudge(learned, name, felt, day)
    return shares


if __name__ == "__main__":
    shares = fitting_shares()
    print("| Remarks | Learned thresholds | Fixed thresholds |\n|--:|--:|--:|")
    for number in (0, 1, 2, 3, 5, 7, 10, 15, 20):
        print(f"| {number} | {shares[number]:.1%} | {shares[0]:.1%} |")
